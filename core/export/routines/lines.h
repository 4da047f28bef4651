/* Routines that run along the middle axis of [outer, n, inner]. */

APART void scan_T(const T *x, T *y, i64 outer, i64 n, i64 inner, bool multiplies) {
    for (i64 line = 0; line < outer * inner; line++) {
        W total = multiplies;
        for (i64 i = 0, at = line / inner * n * inner + line % inner; i < n; i++, at += inner) {
            total = multiplies ? total * (W)x[at] : total + (W)x[at];
            y[at] = (T)total;
        }
    }
}

/* y[0] = b[0], and y[i] = a[i] * y[i - 1] + b[i]. */
APART void recurrence_T(const T *a, const T *b, T *y, i64 outer, i64 n, i64 inner) {
    for (i64 line = 0; line < outer * inner; line++) {
        double value = 0;
        for (i64 i = 0, at = line / inner * n * inner + line % inner; i < n; i++, at += inner) {
            value = (i > 0 ? value * a[at] : 0) + b[at];
            y[at] = (T)value;
        }
    }
}

/* The place of the first extreme, or of the first NaN. */
APART void arg_reduce_T(const T *x, i64 *places, i64 outer, i64 n, i64 inner, bool largest) {
    for (i64 line = 0; line < outer * inner; line++) {
        const T *values = x + line / inner * n * inner + line % inner;
        i64 best = 0;
        for (i64 i = 1; i < n && !isnan_of_T(values[best * inner]); i++) {
            const T value = values[i * inner], held = values[best * inner];
            if (isnan_of_T(value) || (largest ? value > held : value < held)) best = i;
        }
        places[line] = best;
    }
}

/* Whether place i sorts after place j. NaN is the largest, and ties keep their order. */
static inline bool sorts_after_T(const T *x, i64 step, i64 i, i64 j, bool descends) {
    const T a = x[i * step], b = x[j * step];
    const int order =
        isnan_of_T(a) || isnan_of_T(b) ? isnan_of_T(a) - isnan_of_T(b) : (a > b) - (a < b);
    return order == 0 ? i > j : (order > 0) != descends;
}

/* Lets an entry sink in a heap of places, whose top is the one that sorts last. */
static void sink_T(const T *x, i64 *heap, i64 step, i64 count, i64 parent, bool descends) {
    const i64 sinking = heap[parent * step];
    for (i64 child = 2 * parent + 1; child < count; parent = child, child = 2 * parent + 1) {
        if (child + 1 < count &&
            sorts_after_T(x, step, heap[(child + 1) * step], heap[child * step], descends))
            child++;
        if (!sorts_after_T(x, step, heap[child * step], sinking, descends)) break;
        heap[parent * step] = heap[child * step];
    }
    heap[parent * step] = sinking;
}

/* A heap sort, which needs no memory and has no bad case. */
APART void sort_T(const T *x, T *y, i64 *places, i64 outer, i64 n, i64 inner, bool descends) {
    for (i64 line = 0; line < outer * inner; line++) {
        const i64 start = line / inner * n * inner + line % inner;
        i64 *heap = places + start;
        for (i64 i = 0; i < n; i++) heap[i * inner] = i;
        for (i64 i = n / 2 - 1; i >= 0; i--) sink_T(x + start, heap, inner, n, i, descends);
        for (i64 count = n - 1; count > 0; count--) {
            const i64 last = heap[0];
            heap[0] = heap[count * inner];
            heap[count * inner] = last;
            sink_T(x + start, heap, inner, count, 0, descends);
        }
        for (i64 i = 0; i < n; i++) y[start + i * inner] = x[start + heap[i * inner] * inner];
    }
}
