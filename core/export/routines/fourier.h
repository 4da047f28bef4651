/* The Fourier transform along the middle axis of [outer, n, inner, 2]. `work` has room for 6 n
 * elements. */

APART void fourier_T(const T *x, T *y, i64 outer, i64 n, i64 inner, i64 real, i64 divisor,
                     double *work) {
    T *roots = (T *)(void *)work, *line = roots + 2 * n;
    const T factor = (T)(1 / (double)divisor);
    fill_roots_T(roots, n, n);
    for (i64 number = 0; number < outer * inner; number++) {
        const i64 start = 2 * (number / inner * n * inner + number % inner);
        for (i64 i = 0; i < 2 * n; i++) line[i ^ real] = x[start + i / 2 * 2 * inner + i % 2];
        const T *result = transform_line_T(line, line + 2 * n, roots, n, 1);
        for (i64 i = 0; i < 2 * n; i++)
            y[start + i / 2 * 2 * inner + i % 2] = result[i ^ real] * factor;
    }
}
