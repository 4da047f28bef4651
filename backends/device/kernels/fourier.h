/* Fourier transforms, with a launch for each stage and a thread for each butterfly. On the device,
 * include/private/fourier.h comes before this text. */

struct fourier_roots {
    i64 n;
};

/* The lines of one outer index lie side by side, so they are all part of a stage's span. */
struct fourier_launch {
    struct fourier_stage stage;
    i64 radix, butterflies, x_start, y_start;
};

struct fourier_scaling {
    i64 start, count, n;
};

#ifdef ON_DEVICE

KERNEL ivyc_find_roots(GLOBAL T *roots, PARAMETERS(struct fourier_roots)) {
    if (THREAD >= p.n) return;
    W root[2];
    find_root_T(THREAD, p.n, root);
    roots[2 * THREAD] = (T)root[0];
    roots[2 * THREAD + 1] = (T)root[1];
}

KERNEL ivyc_run_butterflies(GLOBAL const T *x, GLOBAL T *y, GLOBAL const T *roots,
                            PARAMETERS(struct fourier_launch)) {
    if (THREAD >= p.butterflies) return;
    i64 outer = THREAD, s = take_digit(&outer, p.stage.span),
        g = take_digit(&outer, p.stage.groups);
    i64 start = 2 * outer * p.radix * p.stage.groups * p.stage.span;
    butterfly_T(x + p.x_start + start, y + p.y_start + start, roots, p.stage, g, s, (int)p.radix);
}

KERNEL ivyc_scale_transform(GLOBAL T *y, PARAMETERS(struct fourier_scaling)) {
    if (THREAD < p.count) y[p.start + THREAD] /= (T)p.n;
}

#endif
