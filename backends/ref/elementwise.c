#include "backends/ref/ref.h"

#include <math.h>

#define STATEMENTS(...) __VA_ARGS__

double operate_on_reals(int op, double a, double b, double c) {
    typedef double T;
    switch (op) {
#define IVYC_OPERATION(code, NAME, name, operands, typing, real, whole)                            \
    case code: {                                                                                   \
        STATEMENTS real                                                                            \
    } break;
#include <ivyc/operations.h>
    }
    return NAN;
}

int64_t operate_on_wholes(int op, int64_t a, int64_t b, int64_t c) {
    typedef int64_t T;
    typedef uint64_t U;
    switch (op) {
#define IVYC_OPERATION(code, NAME, name, operands, typing, real, whole)                            \
    case code: {                                                                                   \
        STATEMENTS whole                                                                           \
    } break;
#include <ivyc/operations.h>
    }
    return 0;
}

SLOT(ref_elementwise) {
    int op = settings->op;
    if (op >= IVYC_OP_COUNT) return IVYC_ERROR_UNSUPPORTED;
    int last = inputs_of_operation(op) - 1;
    const ivyc_view *a = in[0], *b = in[last > 0], *c = in[last];
    struct walk walk;
    walk_over(&walk, VIEWS(a, b, c, out[0]), ALL_AXES);
    const int64_t *at = walk.at;
    do {
        if (is_real(c))
            store_real(out[0], at[3],
                       operate_on_reals(op, load_real(a, at[0]), load_real(b, at[1]),
                                        load_real(c, at[2])));
        else
            store_whole(out[0], at[3],
                        operate_on_wholes(op, load_whole(a, at[0]), load_whole(b, at[1]),
                                          load_whole(c, at[2])));
    } while (walk_next(&walk));
    return IVYC_OK;
}

SLOT(ref_activation) { return ref_elementwise(context, in, out, settings); }
