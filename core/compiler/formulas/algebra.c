#include "core/compiler/formulas/algebra.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Most are dropped or belong to work that stays with tensors, so this is far above what compiles.
 */
enum { MOST_SCALARS = 1 << 18 };

static bool are_equal(const struct scalar *a, const struct scalar *b) {
    return a->kind == b->kind && a->dtype == b->dtype && a->op == b->op && a->bits == b->bits &&
           a->stride == b->stride && memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

static int *entry_for(const struct algebra *algebra, const struct scalar *scalar) {
    const uint64_t odd = 0x9E3779B97F4A7C15U;
    uint64_t hash = (scalar->bits ^ scalar->bits >> 32) + scalar->op;
    for (int i = 0; i < 3; i++) hash = hash * odd + (uint64_t)scalar->operands[i];
    size_t mask = 2 * (size_t)algebra->capacity - 1, at = hash * odd >> 32 & mask;
    while (algebra->table[at] && !are_equal(&algebra->list[algebra->table[at] - 1], scalar))
        at = (at + 1) & mask;
    return &algebra->table[at];
}

static bool make_room(struct algebra *algebra) {
    if (algebra->count < algebra->capacity) return true;
    if ((algebra->is_full = algebra->count == MOST_SCALARS)) return false;
    free(algebra->table);
    algebra->table = NULL;
    algebra->out_of_memory =
        !GROW(algebra->list, algebra->count, algebra->capacity) ||
        !(algebra->table = allocate_items(2 * (size_t)algebra->capacity, sizeof(int)));
    for (int i = 0; i < algebra->count && algebra->table; i++)
        *entry_for(algebra, &algebra->list[i]) = i + 1;
    return !algebra->out_of_memory;
}

static int intern(struct algebra *algebra, struct scalar scalar) {
    if (has_failed(algebra) || !make_room(algebra)) return 0;
    int *entry = entry_for(algebra, &scalar);
    if (!*entry) {
        algebra->list[algebra->count++] = scalar;
        *entry = algebra->count;
    }
    return *entry - 1;
}

int literal_bits(struct algebra *algebra, ivyc_dtype dtype, uint64_t bits) {
    return intern(algebra, (struct scalar){TERM_LITERAL, dtype, 0, {-1, -1, -1}, bits, 0});
}

int literal(struct algebra *algebra, ivyc_dtype dtype, double value) {
    union {
        float real;
        uint32_t bits;
    } single = {dtype == IVYC_FLOAT32 ? (float)value : 0};
    union {
        double real;
        uint64_t bits;
    } wide = {value};
    if (is_float(dtype))
        return literal_bits(algebra, dtype, dtype == IVYC_FLOAT32 ? single.bits : wide.bits);
    return literal_bits(algebra, dtype,
                        (uint64_t)(int64_t)value & UINT64_MAX >> (64 - 8 * dtype_bytes(dtype)));
}

int loaded(struct algebra *algebra, ivyc_dtype dtype, int value, int64_t offset, int64_t stride) {
    return intern(algebra,
                  (struct scalar){TERM_LOAD, dtype, 0, {value, -1, -1}, (uint64_t)offset, stride});
}

/* A literal's value, or NaN for anything else, or for an integer that is not small. */
static double number_of(const struct algebra *algebra, int a) {
    const struct scalar *scalar = a < 0 ? NULL : &algebra->list[a];
    if (!scalar || scalar->kind != TERM_LITERAL) return NAN;
    union {
        uint32_t bits;
        float real;
    } single = {(uint32_t)scalar->bits};
    union {
        uint64_t bits;
        double real;
    } wide = {scalar->bits};
    if (is_float(scalar->dtype)) return scalar->dtype == IVYC_FLOAT32 ? single.real : wide.real;
    return scalar->bits < 1 << 24 ? (double)scalar->bits : NAN;
}

bool vanishes(const struct algebra *algebra, int a) {
    return !has_failed(algebra) && number_of(algebra, a) == 0 &&
           (algebra->is_fast || algebra->drops_zeros || !is_float(algebra->list[a].dtype));
}

int converted(struct algebra *algebra, int a, ivyc_dtype dtype) {
    if (has_failed(algebra) || algebra->list[a].dtype == dtype) return a;
    double number = number_of(algebra, a);
    if (is_float(dtype) && !isnan(number)) return literal(algebra, dtype, number);
    return intern(algebra, (struct scalar){TERM_CAST, dtype, 0, {a, -1, -1}, 0, 0});
}

static bool gives_bool(ivyc_operation op) {
    enum { ANY, NUMERIC, LOGICAL, TEST, SELECT, REAL, ACTIVATION };
    static const bool tests[] = {
#define IVYC_OPERATION(code, NAME, name, operands, typing, ...) [code] = (typing) == TEST,
#include <ivyc/operations.h>
    };
    return tests[op];
}

/* The result of the operations through which zeros and ones spread, on literals; or NaN. A float32
 * result that is computed in float64 and then rounded is the same. */
static double evaluate(ivyc_operation op, ivyc_dtype dtype, double a, double b) {
    bool wraps = dtype_bytes(dtype) == 1;
    switch (op) {
    case IVYC_OP_ADD: return wraps ? NAN : a + b;
    case IVYC_OP_SUB: return wraps ? NAN : a - b;
    case IVYC_OP_MUL: return wraps ? NAN : a * b;
    case IVYC_OP_DIV: return a / b;
    case IVYC_OP_NEG: return wraps ? NAN : -a;
    case IVYC_OP_ABS: return fabs(a);
    case IVYC_OP_EQUAL: return isnan(a + b) ? NAN : (double)(a == b);
    case IVYC_OP_GREATER: return isnan(a + b) ? NAN : (double)(a > b);
    default: return NAN;
    }
}

/* What a scalar is the negative of, or -1. */
static int negated(const struct algebra *algebra, int a) {
    const struct scalar *scalar = &algebra->list[a];
    return scalar->kind == TERM_OPERATION && scalar->op == IVYC_OP_NEG ? scalar->operands[0] : -1;
}

/* These give a simpler form with the same value, or -1. */
static int simpler_sum(struct algebra *algebra, int a, int b) {
    if (vanishes(algebra, a) || vanishes(algebra, b)) return vanishes(algebra, a) ? b : a;
    if (negated(algebra, b) >= 0) return binary(algebra, IVYC_OP_SUB, a, negated(algebra, b));
    if (negated(algebra, a) >= 0) return binary(algebra, IVYC_OP_SUB, b, negated(algebra, a));
    return a > b ? binary(algebra, IVYC_OP_ADD, b, a) : -1;
}

static int simpler_difference(struct algebra *algebra, int a, int b) {
    if (vanishes(algebra, b)) return a;
    if (vanishes(algebra, a)) return unary(algebra, IVYC_OP_NEG, b);
    return negated(algebra, b) >= 0 ? binary(algebra, IVYC_OP_ADD, a, negated(algebra, b)) : -1;
}

static int simpler_product(struct algebra *algebra, int a, int b) {
    for (int turn = 0, x = a, y = b; turn < 2; turn++, x = b, y = a) {
        if (vanishes(algebra, x)) return x;
        if (number_of(algebra, x) == 1) return y;
        if (number_of(algebra, x) == -1) return unary(algebra, IVYC_OP_NEG, y);
        if (negated(algebra, x) >= 0)
            return unary(algebra, IVYC_OP_NEG,
                         binary(algebra, IVYC_OP_MUL, negated(algebra, x), y));
    }
    return a > b ? binary(algebra, IVYC_OP_MUL, b, a) : -1;
}

static int simpler_quotient(struct algebra *algebra, int a, int b) {
    if (vanishes(algebra, a) || number_of(algebra, b) == 1) return a;
    if (!algebra->is_fast || number_of(algebra, a) == 1) return -1;
    int one = literal(algebra, algebra->list[a].dtype, 1);
    return binary(algebra, IVYC_OP_MUL, a, binary(algebra, IVYC_OP_DIV, one, b));
}

static int simpler(struct algebra *algebra, ivyc_operation op, int a, int b, int c) {
    switch (op) {
    case IVYC_OP_ADD: return simpler_sum(algebra, a, b);
    case IVYC_OP_SUB: return simpler_difference(algebra, a, b);
    case IVYC_OP_MUL: return simpler_product(algebra, a, b);
    case IVYC_OP_DIV: return simpler_quotient(algebra, a, b);
    case IVYC_OP_NEG: return negated(algebra, a);
    case IVYC_OP_SQUARE: return binary(algebra, IVYC_OP_MUL, a, a);
    case IVYC_OP_WHERE:
        if (!isnan(number_of(algebra, a))) return number_of(algebra, a) != 0 ? b : c;
        return b == c || (vanishes(algebra, b) && vanishes(algebra, c)) ? b : -1;
    default: return -1;
    }
}

int operation(struct algebra *algebra, ivyc_operation op, int a, int b, int c) {
    if (has_failed(algebra)) return 0;
    ivyc_dtype operands = algebra->list[op == IVYC_OP_WHERE ? b : a].dtype,
               dtype = gives_bool(op) ? IVYC_BOOL : operands;
    double number = evaluate(op, operands, number_of(algebra, a), number_of(algebra, b));
    if (!isnan(number)) return literal(algebra, dtype, number);
    int found = simpler(algebra, op, a, b, c);
    return found >= 0
               ? found
               : intern(algebra, (struct scalar){TERM_OPERATION, dtype, op, {a, b, c}, 0, 0});
}

int folded(struct algebra *algebra, ivyc_operation op, int *terms, int64_t count) {
    for (int64_t width = 1; width < count; width *= 2)
        for (int64_t i = 0; i + width < count; i += 2 * width)
            terms[i] = binary(algebra, op, terms[i], terms[i + width]);
    return terms[0];
}

void algebra_free(struct algebra *algebra) {
    free(algebra->list);
    free(algebra->table);
}

int true_division(struct algebra *algebra, int a, int b) {
    if (vanishes(algebra, a)) return a;
    bool is_fast = algebra->is_fast;
    algebra->is_fast = false;
    int result = binary(algebra, IVYC_OP_DIV, a, b);
    algebra->is_fast = is_fast;
    return result;
}
