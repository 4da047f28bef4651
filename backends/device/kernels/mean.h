/* A thread divides one sum, and only then rounds it to T. */
struct averaging {
    i64 count, terms, to;
};

#ifdef ON_DEVICE

KERNEL ivyc_divide_sums(GLOBAL const W *sums, GLOBAL T *y, PARAMETERS(struct averaging)) {
    if (THREAD < p.count) y[p.to + THREAD] = (T)(sums[THREAD] / (W)p.terms);
}

#endif
