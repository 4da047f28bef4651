/* Constants, as arrays that are only read. */
#include "backends/generator/generator.h"
#include "core/export/steps.h"
#include "core/graph/transfer.h"
#include "core/runtime/c_locale.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A smaller constant is stored whole, even if it repeats itself. */
enum { LEAST_PACKED = 64, NUMBERS_IN_A_LINE = 4 };

/* With enough digits to read back the same. C++ has hexadecimal floats only since 2017. */
static void write_real(FILE *out, double value, bool single) {
    if (isfinite(value))
        fprintf(out, single ? "%.8ef" : "%.16e", value);
    else
        fprintf(out, "%s%s", signbit(value) ? "-" : "", isnan(value) ? "NAN" : "INFINITY");
}

static void write_element(FILE *out, const void *data, int64_t i, ivyc_dtype dtype) {
    int size = dtype_bytes(dtype);
    if (computes_in_float(dtype))
        write_real(out, size == 4 ? ((const float *)data)[i] : ((const double *)data)[i],
                   size == 4);
    else if (dtype == IVYC_INT32)
        fprintf(out, "%" PRId32, ((const int32_t *)data)[i]);
    else if (dtype == IVYC_INT64 && ((const int64_t *)data)[i] == INT64_MIN)
        fputs("INT64_MIN", out);
    else if (dtype == IVYC_INT64)
        fprintf(out, "%" PRId64, ((const int64_t *)data)[i]);
    else
        fprintf(out, "%" PRIu64 "u",
                size == 1   ? ((const uint8_t *)data)[i]
                : size == 2 ? ((const uint16_t *)data)[i]
                : size == 4 ? ((const uint32_t *)data)[i]
                            : ((const uint64_t *)data)[i]);
}

static struct place add_array(struct listing *listing, const void *data, int64_t count,
                              ivyc_dtype dtype) {
    struct text text;
    if (!text_begin(listing, &text)) return place_named("work");
    locale_t outer = enter_c_locale();
    fprintf(text.out, "static const %s @[%" PRId64 "] = {", memory_type(dtype), count);
    for (int64_t i = 0; i < count; i++) {
        fputs(i % NUMBERS_IN_A_LINE == 0 ? "\n    " : " ", text.out);
        write_element(text.out, data, i, dtype);
        fputc(',', text.out);
    }
    fputs("\n};\n", text.out);
    uselocale(outer);
    return place_named("(char *)%s", add_definition(listing, "constant", &text).text);
}

/* If dense data [outer, length, inner bytes] are alike along their middle axis, drops that axis. */
static bool pack_axis(char *data, int64_t outer, int64_t length, size_t inner) {
    size_t stretch = (size_t)length * inner;
    for (char *first = data; first < data + (size_t)outer * stretch; first += stretch)
        if (memcmp(first, first + inner, stretch - inner) != 0) return false;
    for (size_t i = 1; i < (size_t)outer; i++) memmove(data + i * inner, data + i * stretch, inner);
    return true;
}

/* A constant that repeats along an axis, as one that is batched does, is stored without that axis.
 * It is spread out in the workspace. */
static struct place add_packed(struct function *f, const ivyc_tensor *x, char *data) {
    int64_t strides[MAX_RANK], outer = x->view.count, inner = 1;
    for (int axis = rank_of(x) - 1; axis >= 0; axis--) {
        outer /= x->dims[axis];
        bool repeats = x->view.count >= LEAST_PACKED &&
                       pack_axis(data, outer, x->dims[axis], (size_t)(inner * x->view.item_size));
        strides[axis] = repeats ? 0 : inner;
        inner *= repeats ? 1 : x->dims[axis];
    }
    ivyc_view packed = x->view;
    packed.offset = 0;
    packed.strides = strides;
    packed.dense = inner == packed.count;
    struct place array = add_array(f->listing, data, inner, dtype_of(x));
    return dense_place_of(f, &array, &packed);
}

struct place write_constant(struct function *f, const ivyc_tensor *x, bool dense) {
    const ivyc_view *view = &x->view;
    struct place place = place_named("work");
    if (view->count == 0 || f->listing->failed) return place;
    int64_t before = 0, count = 1;
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t reach = view->strides[axis] * (view->shape[axis] - 1);
        before += reach < 0 ? -reach : 0;
        count += llabs(reach);
    }
    bool keeps_strides = !view->dense && (!dense || count < view->count);
    size_t bytes = keeps_strides ? (size_t)(count * view->item_size) : bytes_of(x);
    char *data = allocate_items(1, bytes);
    f->listing->failed =
        !data || (keeps_strides ? download(x->backend, view, view->offset - before, data, bytes)
                                : read_to_host(x, data)) != IVYC_OK;
    if (!f->listing->failed && keeps_strides) {
        struct place array = add_array(f->listing, data, count, dtype_of(x));
        ivyc_view stored = *view;
        stored.offset = before;
        stored.dense = !dense;
        place = dense_place_of(f, &array, &stored);
    } else if (!f->listing->failed) {
        place = add_packed(f, x, data);
    }
    free(data);
    return place;
}
