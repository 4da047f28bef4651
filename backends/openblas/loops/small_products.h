/* A small matrix product of one float type T, in tiles of ROWS rows by one or two vectors. */

typedef T TYPED(vector) __attribute__((vector_size(VECTOR_BYTES)));
typedef T TYPED(unaligned)
    __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(T)), may_alias));

__attribute__((noinline, cold)) static void TYPED(store_part)(void *to, TYPED(vector) from,
                                                              int64_t n) {
    memcpy(to, &from, (size_t)n * sizeof(T));
}

/* A row's last vector may run over into the next row, which is written later. */
INLINED void TYPED(tile)(const struct small_product *p, int64_t row, int64_t column, int vectors) {
    const int64_t lanes = VECTOR_BYTES / sizeof(T);
    const T *a[ROWS], *b = (const T *)p->b + column;
    TYPED(vector) sums[ROWS][2] = {0};
    UNROLLED
    for (int i = 0; i < ROWS; i++)
        a[i] = (const T *)p->a + (row + i < p->m ? row + i : p->m - 1) * p->a_row_step;
    int64_t left = p->k, along = 0;
    do {
        UNROLLED
        for (int i = 0; i < ROWS; i++) {
            UNROLLED
            for (int v = 0; v < vectors; v++)
                sums[i][v] = TYPED(MULTIPLY_ADD)(a[i][along] - (TYPED(vector)){0},
                                                 ((const TYPED(unaligned) *)b)[v], sums[i][v]);
        }
        along += p->a_column_step;
        b += p->b_row_step;
    } while (--left > 0);
    UNROLLED
    for (int i = 0; i < ROWS; i++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            int64_t at = (row + i) * p->n + column + v * lanes;
            if (row + i < p->m && at + lanes <= p->c_room)
                *(TYPED(unaligned) *)((T *)p->c + at) = sums[i][v];
            else if (row + i < p->m)
                TYPED(store_part)((T *)p->c + at, sums[i][v], p->c_room - at);
        }
    }
}

static void TYPED(multiply)(const struct small_product *product) {
    const struct small_product p = *product;
    const int64_t lanes = VECTOR_BYTES / sizeof(T), vectors = (p.n + lanes - 1) / lanes;
    for (int64_t row = 0; row < p.m; row += ROWS) {
        if (vectors % 2) TYPED(tile)(&p, row, (vectors - 1) * lanes, 1);
        for (int64_t pair = vectors / 2 - 1; pair >= 0; pair--)
            TYPED(tile)(&p, row, 2 * pair * lanes, 2);
    }
}
