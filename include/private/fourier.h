/* The fast Fourier transform, in Stockham's form. Each stage reads one array and writes another,
 * and the result comes out in order. A complex number is two neighbouring elements.
 *
 * This one text serves ref, openblas, the GPU kernels and exported code. So it keeps to what C99,
 * C++ and OpenCL C share, and to the rules of core/export/routines.c. Its user defines:
 *
 *     i64, INLINE, GLOBAL   as for a GPU kernel
 *     T                     the type of the roots of unity
 *     U                     the type of the data: T, or a vector of T with a lane for each line
 *     W                     the widest float
 */

/* Gives the radix of the next stage, for n > 1 points that are still to be combined. It is a prime
 * of up to 61, or 4. The core transforms a length with a larger factor by Bluestein's method. */
INLINE int next_radix(i64 n) {
    int radix = n % 4 == 0 ? 4 : 2;
    while (n % radix != 0) radix += radix == 2 ? 1 : 2;
    return radix;
}

/* Sets root to exp(-2 pi i t / n), for 0 <= t < n. Quarter turns are exact. */
INLINE void find_root_T(i64 t, i64 n, W *root) {
    const i64 quarters = (8 * t + n) / (2 * n);
    const W angle = (W)(4 * t - quarters * n) / (W)n * (W)1.57079632679489661923;
    const W along = cos(angle), across = sin(angle);
    const W real = quarters % 2 ? -across : along, imaginary = quarters % 2 ? -along : -across;
    root[0] = quarters % 4 >= 2 ? -real : real;
    root[1] = quarters % 4 >= 2 ? -imaginary : imaginary;
}

/* Sets roots[t] to exp(-2 pi i t / n) for each t below `count`. Each is the product of a coarse
 * root and a fine one, so few sines are needed. */
INLINE void fill_roots_T(GLOBAL T *roots, i64 count, i64 n) {
    W fine[2 * 32], coarse[2];
    const i64 width = count > 256 ? 32 : count > 16 ? 8 : 1;
    for (i64 t = 0; t < width; t++) find_root_T(t, n, fine + 2 * t);
    for (i64 first = 0; first < count; first += width) {
        find_root_T(first, n, coarse);
        for (i64 t = 0; t < width && first + t < count; t++) {
            roots[2 * (first + t)] = (T)(coarse[0] * fine[2 * t] - coarse[1] * fine[2 * t + 1]);
            roots[2 * (first + t) + 1] = (T)(coarse[0] * fine[2 * t + 1] + coarse[1] * fine[2 * t]);
        }
    }
}

/* One stage, on an array [radix, groups, span] that becomes [groups, radix, span]. Entry `turn` of
 * the roots is exp(-2 pi i / (radix * groups)). Exchanging the real and imaginary parts reverses
 * the transform's direction, so `real` is where the real part is taken to lie: 0 or 1. */
struct fourier_stage {
    i64 groups, span, turn, real;
};

/* Stores output k of a butterfly in group g, times its twiddle factor. */
INLINE void store_twiddled_T(GLOBAL U *y, GLOBAL const T *roots, struct fourier_stage stage, i64 g,
                             int k, U real, U imaginary) {
    GLOBAL const T *root = roots + 2 * g * k * stage.turn;
    const bool turns = g > 0 && k > 0;
    y += 2 * stage.span * k;
    y[stage.real] = turns ? real * root[0] - imaginary * root[1] : real;
    y[1 - stage.real] = turns ? real * root[1] + imaginary * root[0] : imaginary;
}

/* A transform of an odd number of points. Outputs k and radix - k share their products. */
INLINE void odd_butterfly_T(GLOBAL const U *re, GLOBAL const U *im, GLOBAL U *y,
                            GLOBAL const T *roots, struct fourier_stage stage, i64 g, int radix) {
    const i64 step = 2 * stage.groups * stage.span;
    const U first_re = re[0], first_im = im[0];
    U sums[61 - 1], differences[61 - 1], total_re = first_re, total_im = first_im;
    for (i64 j = 1; 2 * j < radix; j++) {
        total_re += sums[2 * j - 2] = re[j * step] + re[(radix - j) * step];
        total_im += sums[2 * j - 1] = im[j * step] + im[(radix - j) * step];
        differences[2 * j - 2] = re[j * step] - re[(radix - j) * step];
        differences[2 * j - 1] = im[j * step] - im[(radix - j) * step];
    }
    store_twiddled_T(y, roots, stage, g, 0, total_re, total_im);
    for (int k = 1; 2 * k < radix; k++) {
        GLOBAL const T *root = roots + 2 * stage.groups * stage.turn * k;
        U even_re = first_re + sums[0] * root[0], even_im = first_im + sums[1] * root[0];
        U odd_re = differences[1] * root[1], odd_im = differences[0] * root[1];
        for (i64 j = 2, power = k; 2 * j < radix; j++) {
            power += power + k < radix ? k : k - radix;
            root = roots + 2 * stage.groups * stage.turn * power;
            even_re += sums[2 * j - 2] * root[0];
            even_im += sums[2 * j - 1] * root[0];
            odd_re += differences[2 * j - 1] * root[1];
            odd_im += differences[2 * j - 2] * root[1];
        }
        store_twiddled_T(y, roots, stage, g, k, even_re - odd_re, even_im + odd_im);
        store_twiddled_T(y, roots, stage, g, radix - k, even_re + odd_re, even_im - odd_im);
    }
}

/* The butterfly at place s of group g. */
INLINE void butterfly_T(GLOBAL const U *x, GLOBAL U *y, GLOBAL const T *roots,
                        struct fourier_stage stage, i64 g, i64 s, int radix) {
    const i64 step = 2 * stage.groups * stage.span, from = 2 * (g * stage.span + s);
    GLOBAL const U *re = x + from + stage.real, *im = x + from + 1 - stage.real;
    y += 2 * (g * radix * stage.span + s);
    if (radix == 2) {
        const U a_re = re[0], a_im = im[0], b_re = re[step], b_im = im[step];
        store_twiddled_T(y, roots, stage, g, 0, a_re + b_re, a_im + b_im);
        store_twiddled_T(y, roots, stage, g, 1, a_re - b_re, a_im - b_im);
    } else if (radix == 4) {
        const U a_re = re[0] + re[2 * step], a_im = im[0] + im[2 * step];
        const U b_re = re[0] - re[2 * step], b_im = im[0] - im[2 * step];
        const U c_re = re[step] + re[3 * step], c_im = im[step] + im[3 * step];
        const U d_re = re[step] - re[3 * step], d_im = im[step] - im[3 * step];
        store_twiddled_T(y, roots, stage, g, 0, a_re + c_re, a_im + c_im);
        store_twiddled_T(y, roots, stage, g, 1, b_re + d_im, b_im - d_re);
        store_twiddled_T(y, roots, stage, g, 2, a_re - c_re, a_im - c_im);
        store_twiddled_T(y, roots, stage, g, 3, b_re - d_im, b_im + d_re);
    } else {
        odd_butterfly_T(re, im, y, roots, stage, g, radix);
    }
}

/* The first group has no twiddle factors, and a loop of its own lets a compiler see that. */
INLINE void run_stage_T(GLOBAL const U *x, GLOBAL U *y, GLOBAL const T *roots,
                        struct fourier_stage stage, int radix) {
    for (i64 s = 0; s < stage.span; s++) butterfly_T(x, y, roots, stage, 0, s, radix);
    for (i64 g = 1; g < stage.groups; g++)
        for (i64 s = 0; s < stage.span; s++) butterfly_T(x, y, roots, stage, g, s, radix);
}

/* The forward transform of the n points in x, with `spare` as more room. Entry `turn` of the roots
 * is exp(-2 pi i / n). Gives whichever of the two arrays has the result. */
INLINE GLOBAL U *transform_line_T(GLOBAL U *x, GLOBAL U *spare, GLOBAL const T *roots, i64 n,
                                  i64 turn) {
    for (i64 span = 1; span < n;) {
        const int radix = next_radix(n / span);
        const struct fourier_stage stage = {n / span / radix, span, turn * span, 0};
        GLOBAL U *y = spare;
        if (radix == 4)
            run_stage_T(x, y, roots, stage, 4);
        else if (radix == 2)
            run_stage_T(x, y, roots, stage, 2);
        else if (radix == 3)
            run_stage_T(x, y, roots, stage, 3);
        else if (radix == 5)
            run_stage_T(x, y, roots, stage, 5);
        else
            run_stage_T(x, y, roots, stage, radix);
        spare = x;
        x = y;
        span *= radix;
    }
    return x;
}
