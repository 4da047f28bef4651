struct updating {
    i64 count;
    i64 starts[5]; /* of the slot's inputs */
};

#ifdef ON_DEVICE

KERNEL descend(GLOBAL T *x, GLOBAL const T *gradient, GLOBAL const T *rate,
               PARAMETERS(struct updating)) {
    if (THREAD < p.count)
        x[p.starts[0] + THREAD] -= rate[p.starts[2]] * gradient[p.starts[1] + THREAD];
}

KERNEL adam(GLOBAL T *x, GLOBAL T *means, GLOBAL T *squares, GLOBAL const T *gradient,
            GLOBAL const T *numbers, PARAMETERS(struct updating)) {
    enum { DECAY, MEAN_PULL, SQUARE_KEEP, SQUARE_PULL, CORRECTION, EPSILON, STRIDE };
    if (THREAD >= p.count) return;
    x += p.starts[0] + THREAD, means += p.starts[1] + THREAD, squares += p.starts[2] + THREAD;
    numbers += p.starts[4];
    const T g = gradient[p.starts[3] + THREAD], mean = *means + numbers[MEAN_PULL] * (g - *means),
            square = numbers[SQUARE_KEEP] * *squares + numbers[SQUARE_PULL] * g * g;
    *x = *x * numbers[DECAY] -
         numbers[STRIDE] * mean / (sqrt(square) * numbers[CORRECTION] + numbers[EPSILON]);
    *means = mean;
    *squares = square;
}

#endif
