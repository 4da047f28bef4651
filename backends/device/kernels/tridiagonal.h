/* The Thomas algorithm, with a thread for each system. */

struct tridiagonal {
    struct layout systems; /* of the lower, main and upper diagonals and the right side */
    i64 steps[4], unknowns, solutions_start;
    i64 first, count; /* the slice of the systems */
};

#ifdef ON_DEVICE

/* Neighbouring threads' systems lie far apart. So a thread touches a 32-byte sector's worth of each
 * operand at once, before the other threads can push it out of the cache. */
enum { RUN = 32 / sizeof(T) };

/* `work` is [unknowns, 2, count]: each equation's upper entry and right side, after elimination. */
KERNEL ivyc_solve_tridiagonal(GLOBAL const T *lower, GLOBAL const T *diagonal,
                              GLOBAL const T *upper, GLOBAL const T *right, GLOBAL T *solutions,
                              GLOBAL T *work, PARAMETERS(struct tridiagonal)) {
    if (THREAD >= p.count) return;
    i64 number = p.first + THREAD, last = p.unknowns - 1, at[LAYOUT_OPERANDS];
    locate(&p.systems, number, at);
    solutions += p.solutions_start + number * p.unknowns;
    work += THREAD;

    T ratio = 0, value = 0;
    for (i64 start = 0; start <= last; start += RUN) {
        T lowers[RUN], pivots[RUN], uppers[RUN], rights[RUN];
#pragma unroll
        for (int k = 0; k < RUN; k++) {
            i64 i = start + k < last ? start + k : last;
            lowers[k] = lower[at[0] + i * p.steps[0]];
            pivots[k] = diagonal[at[1] + i * p.steps[1]];
            uppers[k] = upper[at[2] + i * p.steps[2]];
            rights[k] = right[at[3] + i * p.steps[3]];
        }
#pragma unroll
        for (int k = 0; k < RUN; k++) {
            i64 i = start + k;
            if (i > last) continue;
            T coupling = i > 0 ? lowers[k] : (T)0, pivot = pivots[k] - coupling * ratio;
            ratio = uppers[k] / pivot;
            value = (rights[k] - coupling * value) / pivot;
            work[2 * i * p.count] = ratio;
            work[(2 * i + 1) * p.count] = value;
        }
    }

    solutions[last] = value;
    for (i64 start = last - 1; start >= 0; start -= RUN) {
        T ratios[RUN], values[RUN];
#pragma unroll
        for (int k = 0; k < RUN; k++) {
            i64 i = start > k ? start - k : 0;
            ratios[k] = work[2 * i * p.count];
            values[k] = work[(2 * i + 1) * p.count];
        }
#pragma unroll
        for (int k = 0; k < RUN; k++) {
            if (k > start) continue;
            value = values[k] - ratios[k] * value;
            solutions[start - k] = value;
        }
    }
}

#endif
