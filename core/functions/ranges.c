#include "core/functions/ranges.h"

#include "core/functions/operands.h"

#include <math.h>

/* Whole blocks are counted with no branch, so that they vectorise. */
#define DEFINE_COUNT_WITHIN(name, T)                                                               \
    static int64_t name(const T *x, int64_t count, T least, T most) {                              \
        enum { BLOCK = 16 };                                                                       \
        int64_t within = 0, i = 0;                                                                 \
        for (; i + BLOCK <= count; i += BLOCK) {                                                   \
            int hits = 0;                                                                          \
            for (int j = 0; j < BLOCK; j++) hits += (x[i + j] >= least) & (x[i + j] <= most);      \
            within += hits;                                                                        \
        }                                                                                          \
        for (; i < count; i++) within += x[i] >= least && x[i] <= most;                            \
        return within;                                                                             \
    }
DEFINE_COUNT_WITHIN(count_floats_within, float)
DEFINE_COUNT_WITHIN(count_doubles_within, double)

bool is_known_within(const ivyc_tensor *x, double least, double most) {
    if (!x || !can_inspect(x) || !x->view.dense) return false;
    const void *data = ivyc_view_data(&x->view);
    int64_t count = x->view.count;
    return count == (dtype_of(x) == IVYC_FLOAT32
                         ? count_floats_within(data, count, (float)least, (float)most)
                         : count_doubles_within(data, count, least, most));
}

static const ivyc_tensor *strictly_between(const ivyc_tensor *x, double low, double high) {
    return ivyc_logical_and(ivyc_greater(x, ivyc_scalar(low)), ivyc_less(x, ivyc_scalar(high)));
}

const ivyc_tensor *unit_for(const ivyc_tensor *size, double power) {
    if (!size) return NULL;
    double most = pow(largest_safe_sum(dtype_of(size)), 1 / fmax(fabs(power), 1));
    const ivyc_tensor *unsafe = ivyc_logical_or(strictly_between(size, 0, 1 / most),
                                                strictly_between(size, most, INFINITY));
    return ivyc_where(unsafe, size, ivyc_scalar(1));
}
