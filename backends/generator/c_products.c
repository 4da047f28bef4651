/* Products of small matrices in C. A tile of the result stays in vector registers while the sum
 * runs. All the sizes are constants, so nothing is spent on choosing or packing. */
#include "backends/generator/c_steps.h"

#include <inttypes.h>

enum { TILE_VECTORS = 12, WIDEST_TILE = 4 };

struct product {
    FILE *out;
    const char *type;
    int lanes;
    int64_t rows, columns, depth;
    int64_t a_row, a_sum, b_sum; /* strides */
};

/* The last vector of a row moves back to end with it. */
static int64_t column_of(const struct product *p, int64_t vector) {
    return (vector + 1) * p->lanes <= p->columns ? vector * p->lanes : p->columns - p->lanes;
}

/* Tiles of this height, for the rows from `first` up to `end`. */
static void write_tiles(const struct product *p, int64_t first, int64_t end, int height,
                        int64_t vector, int width) {
    if (first == end) return;
    FILE *out = p->out;
    fprintf(out, "        for (i64 i = %" PRId64 "; i < %" PRId64 "; i += %d) {\n", first, end,
            height);
    for (int r = 0; r < height; r++)
        for (int v = 0; v < width; v++) fprintf(out, "            vector c%d_%d = {0};\n", r, v);
    fprintf(out, "            for (i64 k = 0; k < %" PRId64 "; k++) {\n", p->depth);
    for (int v = 0; v < width; v++)
        fprintf(out,
                "                const vector b%d = *(const vector *)&b[k * %" PRId64 " + %" PRId64
                "];\n",
                v, p->b_sum, column_of(p, vector + v));
    for (int r = 0; r < height; r++)
        for (int v = 0; v < width; v++)
            fprintf(out,
                    "                c%d_%d += a[(i + %d) * %" PRId64 " + k * %" PRId64
                    "] * b%d;\n",
                    r, v, r, p->a_row, p->a_sum, v);
    fputs("            }\n", out);
    for (int r = 0; r < height; r++)
        for (int v = 0; v < width; v++)
            fprintf(out,
                    "            *(vector *)&c[(i + %d) * %" PRId64 " + %" PRId64 "] = c%d_%d;\n",
                    r, p->columns, column_of(p, vector + v), r, v);
    fputs("        }\n", out);
}

static void declare_matrix(const struct product *p, const struct kernel *kernel,
                           struct access access, const char *name) {
    for (int loop = kernel->rank - 3; loop < kernel->rank; loop++) access.strides[loop] = 0;
    fprintf(p->out, "        %s *const __restrict %s = (%s *)buffers[%d] + ", p->type, name,
            p->type, access.buffer);
    write_index(p->out, kernel, &access);
    fputs(";\n", p->out);
}

void write_c_product(FILE *out, const struct kernel *kernel, const struct c_target *target) {
    int rows = kernel->rank - 3, columns = rows + 1, sum = rows + 2,
        size = dtype_bytes(kernel->stores->dtype);
    const struct access *a = &kernel->terms[0].access, *b = &kernel->terms[1].access;
    struct product p = {out,
                        memory_type(kernel->stores->dtype),
                        target->vector_bytes / size,
                        kernel->shape[rows],
                        kernel->shape[columns],
                        kernel->shape[sum],
                        a->strides[rows],
                        a->strides[sum],
                        b->strides[sum]};
    while (p.lanes > p.columns) p.lanes /= 2;
    fputs("#ifdef __clang__\n#pragma clang fp contract(fast)\n#endif\n", out);
    fprintf(out,
            "    typedef %s vector __attribute__((vector_size(%d), aligned(%d), may_alias));\n",
            p.type, p.lanes * size, size);
    fputs("    for (i64 i0 = first; i0 < end; i0++)\n", out);
    for (int loop = 1; loop < rows; loop++)
        fprintf(out, "    for (i64 i%d = 0; i%d < %" PRId64 "; i%d++)\n", loop, loop,
                kernel->shape[loop], loop);
    fputs("    {\n", out);
    declare_matrix(&p, kernel, *a, "a");
    declare_matrix(&p, kernel, *b, b->strides[columns] == 1 ? "b" : "spread");
    declare_matrix(&p, kernel, kernel->stores->access, "c");
    if (b->strides[columns] != 1) {
        fprintf(out, "        %s b[%" PRId64 "];\n", p.type, p.depth * p.columns);
        fprintf(out,
                "        for (i64 j = 0; j < %" PRId64 "; j++) for (i64 k = 0; k < %" PRId64
                "; k++) b[k * %" PRId64 " + j] = spread[k * %" PRId64 " + j * %" PRId64 "];\n",
                p.columns, p.depth, p.columns, p.b_sum, b->strides[columns]);
        p.b_sum = p.columns;
    }
    int64_t vectors = (p.columns + p.lanes - 1) / p.lanes;
    for (int64_t vector = 0; vector < vectors;) {
        /* A lone row needs wide tiles to keep enough sums in flight. Others need registers for b.
         */
        int widest = p.rows == 1                       ? 2 * WIDEST_TILE
                     : vectors - vector == WIDEST_TILE ? 2
                                                       : WIDEST_TILE - 1;
        int width = vectors - vector < widest ? (int)(vectors - vector) : widest;
        int64_t tiles = (p.rows * width + TILE_VECTORS - 1) / TILE_VECTORS;
        int height = (int)((p.rows + tiles - 1) / tiles);
        int64_t whole = p.rows / height * height;
        write_tiles(&p, 0, whole, height, vector, width);
        write_tiles(&p, whole, p.rows, (int)(p.rows - whole), vector, width);
        vector += width;
    }
    fputs("    }\n", out);
}
