/* Gathers and scatters. Each gives 0, or BAD_INDEX. */

#define BAD_INDEX 4

/* Indices [rows, axes] choose among the cells of a tensor [before, cells, after]. The cells are its
 * `axes` axes of these lengths, taken as one. The other tensor is [before, rows, after]. */
struct selection {
    i64 before, cells, after, rows, axes, lengths[16];
};

/* The cell that a row of the indices chooses, or -1. A negative index counts from the end. */
static inline i64 chosen_cell(const struct selection *s, const i64 *indices, i64 row) {
    i64 cell = 0;
    for (i64 axis = 0; axis < s->axes; axis++) {
        const i64 index = indices[row * s->axes + axis], length = s->lengths[axis];
        if (index < -length || index >= length) return -1;
        cell = cell * length + (index < 0 ? index + length : index);
    }
    return cell;
}

APART int gather_T(const T *x, const i64 *indices, T *RESTRICT y, const struct selection *s) {
    for (i64 row = 0; row < s->rows; row++) {
        const i64 cell = chosen_cell(s, indices, row);
        if (cell < 0) return BAD_INDEX;
        for (i64 i = 0; i < s->before; i++)
            memcpy(y + (i * s->rows + row) * s->after, x + (i * s->cells + cell) * s->after,
                   (size_t)s->after * sizeof *x);
    }
    return 0;
}

APART int scatter_replace_T(const T *x, const i64 *indices, T *RESTRICT y,
                            const struct selection *s) {
    for (i64 row = 0; row < s->rows; row++) {
        const i64 cell = chosen_cell(s, indices, row);
        if (cell < 0) return BAD_INDEX;
        for (i64 i = 0; i < s->before; i++)
            memcpy(y + (i * s->cells + cell) * s->after, x + (i * s->rows + row) * s->after,
                   (size_t)s->after * sizeof *x);
    }
    return 0;
}

/* Combines the updates with what y holds. `how` is 0 for a sum, 1 a minimum and 2 a maximum. */
APART int scatter_combine_T(const T *x, const i64 *indices, T *RESTRICT y,
                            const struct selection *s, int how) {
    for (i64 row = 0; row < s->rows; row++) {
        const i64 cell = chosen_cell(s, indices, row);
        if (cell < 0) return BAD_INDEX;
        for (i64 i = 0; i < s->before; i++) {
            const T *from = x + (i * s->rows + row) * s->after;
            T *to = y + (i * s->cells + cell) * s->after;
            for (i64 j = 0; j < s->after; j++)
                to[j] = how == 0   ? add_of_T(to[j], from[j])
                        : how == 1 ? minimum_of_T(to[j], from[j])
                                   : maximum_of_T(to[j], from[j]);
        }
    }
    return 0;
}
