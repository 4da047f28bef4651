/* Tensors as text for people to read. */
#include "core/files/input.h"
#include "core/functions/host.h"
#include "core/runtime/c_locale.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SHOWN_WHOLE = 1000, EDGE_ENTRIES = 3, LINE_WIDTH = 80 };

union element {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    float f32;
    double f64;
};

struct cell {
    char text[24];
};

/* The elements to be shown, in row-major order. */
struct table {
    const ivyc_tensor *x;
    struct cell *cells;
    int64_t next;
    int width;
};

static double from_float16(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                  : exponent == 0 ? ldexp(fraction, -24)
                                  : ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -size : size;
}

static float from_bfloat16(uint16_t bits) {
    return (union element){.u32 = (uint32_t)bits << 16}.f32;
}

IVYC_PRINTF(1, 2) static struct cell cell_of(const char *format, ...) {
    struct cell cell;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(cell.text, sizeof cell.text, format, values);
    va_end(values);
    return cell;
}

/* A NaN's sign means nothing, and differs between machines. */
static struct cell real_cell(double value, int digits) {
    return isnan(value) ? cell_of("nan") : cell_of("%.*g", digits, value);
}

static struct cell element_cell(union element element, ivyc_dtype dtype) {
    switch (dtype) {
    case IVYC_BOOL: return cell_of("%s", element.u8 ? "true" : "false");
    case IVYC_UINT8: return cell_of("%" PRIu8, element.u8);
    case IVYC_UINT16: return cell_of("%" PRIu16, element.u16);
    case IVYC_UINT32: return cell_of("%" PRIu32, element.u32);
    case IVYC_UINT64: return cell_of("%" PRIu64, element.u64);
    case IVYC_INT8: return cell_of("%" PRId8, element.i8);
    case IVYC_INT16: return cell_of("%" PRId16, element.i16);
    case IVYC_INT32: return cell_of("%" PRId32, element.i32);
    case IVYC_INT64: return cell_of("%" PRId64, element.i64);
    case IVYC_FLOAT16: return real_cell(from_float16(element.u16), FLT_DIG);
    case IVYC_BFLOAT16: return real_cell(from_bfloat16(element.u16), FLT_DIG);
    case IVYC_FLOAT32: return real_cell(element.f32, FLT_DIG);
    case IVYC_FLOAT64: break;
    }
    return real_cell(element.f64, DBL_DIG);
}

/* How many entries are left out of the middle of an axis. */
static int64_t hidden_along(const ivyc_tensor *x, int axis) {
    int64_t middle = length_of(x, axis) - EDGE_ENTRIES - EDGE_ENTRIES;
    return x->view.count > MOST_SHOWN_WHOLE && middle > 0 ? middle : 0;
}

static int64_t shown_along(const ivyc_tensor *x, int axis) {
    return length_of(x, axis) - hidden_along(x, axis);
}

/* Elements are fetched one by one, so that a large tensor is neither copied nor transferred. */
static bool fill_cells(struct table *table, int axis, int64_t offset) {
    const ivyc_tensor *x = table->x;
    if (axis == rank_of(x)) {
        union element element = {0};
        if (download(x->backend, &x->view, offset, &element, (size_t)x->view.item_size) != IVYC_OK)
            return false;
        struct cell *cell = &table->cells[table->next++];
        *cell = element_cell(element, dtype_of(x));
        int width = (int)strlen(cell->text);
        if (width > table->width) table->width = width;
        return true;
    }
    for (int64_t i = 0; i < shown_along(x, axis); i++) {
        int64_t index = i < EDGE_ENTRIES ? i : i + hidden_along(x, axis);
        if (!fill_cells(table, axis + 1, offset + index * x->view.strides[axis])) return false;
    }
    return true;
}

static bool fill_in_c_locale(struct table *table) {
    locale_t hosts = enter_c_locale();
    bool filled = fill_cells(table, 0, table->x->view.offset);
    uselocale(hosts);
    return filled;
}

/* Comes before the entry at this place of an axis. A row wraps where its brackets would not fit. */
static void write_separator(FILE *stream, const struct table *table, int axis, int64_t place) {
    int rank = rank_of(table->x), per_line = (LINE_WIDTH - 2 * rank + 2) / (table->width + 2);
    if (axis == rank - 1 && place % per_line != 0)
        (void)fputs(", ", stream);
    else
        (void)fprintf(stream, ",\n%s%*s", axis < rank - 2 ? "\n" : "", axis + 1, "");
}

static void write_cells(FILE *stream, struct table *table, int axis) {
    const ivyc_tensor *x = table->x;
    if (axis == rank_of(x)) {
        (void)fprintf(stream, "%*s", table->width, table->cells[table->next++].text);
        return;
    }
    (void)fputc('[', stream);
    for (int64_t i = 0, place = 0; i < shown_along(x, axis); i++, place++) {
        if (i == EDGE_ENTRIES && hidden_along(x, axis) > 0) {
            write_separator(stream, table, axis, place++);
            (void)fputs("...", stream);
        }
        if (place > 0) write_separator(stream, table, axis, place);
        write_cells(stream, table, axis + 1);
    }
    (void)fputc(']', stream);
}

/* The lock keeps other threads' output from coming between the rows. */
static ivyc_status write_table(FILE *stream, struct table *table) {
    flockfile(stream);
    (void)fprintf(stream, "%s %s\n", DTYPE_TEXT(table->x), SHAPE_TEXT(table->x));
    table->next = 0;
    if (table->x->view.count > 0)
        write_cells(stream, table, 0);
    else
        (void)fputs("[]", stream);
    bool written = fputc('\n', stream) != EOF && !ferror(stream);
    funlockfile(stream);
    return written ? IVYC_OK
                   : FAIL(IVYC_ERROR_IO, "cannot write to the stream: %s", strerror(errno));
}

static ivyc_status print(FILE *stream, const ivyc_tensor *x) {
    if (!CHECK_GIVEN(stream, "stream") || !check_readable(x)) return failure();
    int64_t shown = 1;
    for (int axis = 0; axis < rank_of(x); axis++) shown *= shown_along(x, axis);
    if (shown == 0) return write_table(stream, &(struct table){.x = x});
    struct table table = {.x = x, .cells = allocate_items((size_t)shown, sizeof *table.cells)};
    ivyc_status status =
        table.cells && fill_in_c_locale(&table) ? write_table(stream, &table) : failure();
    free(table.cells);
    return status;
}

ivyc_status ivyc_print(const ivyc_tensor *x) { return STATUS_CALL(print(stdout, x), x); }

ivyc_status ivyc_fprint(FILE *stream, const ivyc_tensor *x) {
    return STATUS_CALL(print(stream, x), x);
}
