/* Cheaper forms of a division by a constant, and of a power with a constant exponent. */
#include "backends/generator/c_steps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_EXPONENT = 64 };

static double value_of(const struct kernel_term *literal) {
    uint32_t low = (uint32_t)literal->bits;
    float single;
    double wide;
    memcpy(&single, &low, sizeof single);
    memcpy(&wide, &literal->bits, sizeof wide);
    return literal->dtype == IVYC_FLOAT32 ? single : wide;
}

/* Sets `high` to `base` to a whole power, by squaring. Each rounding error is carried in `low`, so
 * that the result is within 1 ULP. That is not finite, or is 0, wherever `high` needs no help. */
static void write_whole_power(const struct c_writer *w, const char *suffix, int exponent) {
    if (exponent < 0)
        line(w, "factor = 1 / base, rest = __builtin_fma%s(-factor, base, 1) * factor;", suffix);
    line(w, "high = factor, low = rest;");
    for (int bit = ilogb(abs(exponent)) - 1; bit >= 0; bit--) {
        line(w, "next = high * high, error = __builtin_fma%s(high, high, -next);", suffix);
        line(w, "low = __builtin_fma%s(high + high, low, error), high = next;", suffix);
        if (!(abs(exponent) >> bit & 1)) continue;
        line(w, "next = high * factor, error = __builtin_fma%s(high, factor, -next);", suffix);
        if (exponent < 0) line(w, "error = __builtin_fma%s(high, rest, error);", suffix);
        line(w, "low = __builtin_fma%s(low, factor, error), high = next;", suffix);
    }
    line(w, "error = __builtin_fabs%s(low);", suffix);
    line(w, "high = (error > 0) & (error < __builtin_inf%s()) ? high + low : high;", suffix);
}

/* For a multiple of a half. Unlike sqrt, pow takes -0 as 0, and -infinity as infinity. */
static void write_power(const struct c_writer *w, int number, double exponent) {
    const struct kernel_term *term = &w->kernel->terms[number];
    const char *type = value_type(term->dtype), *suffix = term->dtype == IVYC_FLOAT32 ? "f" : "";
    int whole = (int)exponent;
    line(w, "const %s t%d = ({", type, number);
    line(w, "%s base = t%d;", type, term->operands[0]);
    if (whole != exponent) line(w, "base = base == -__builtin_inf%s() ? -base : base + 0;", suffix);
    line(w, "%s factor = base, rest = 0, high = 1, low, next, error;", type);
    if (whole != 0) write_whole_power(w, suffix, whole);
    if (whole != exponent)
        line(w, "high %s= __builtin_sqrt%s(base);", exponent > 0 ? "*" : "/", suffix);
    line(w, "high; });");
}

bool write_with_constant(const struct c_writer *w, int number) {
    const struct kernel_term *term = &w->kernel->terms[number];
    if (term->kind != TERM_OPERATION || term->num_operands != 2 || !is_float(term->dtype))
        return false;
    const struct kernel_term *constant = &w->kernel->terms[term->operands[1]];
    if (constant->kind != TERM_LITERAL) return false;
    double value = value_of(constant);
    if (term->op == IVYC_OP_POW && w->has_fma && fabs(value) <= LARGEST_EXPONENT &&
        2 * value == rint(2 * value)) {
        write_power(w, number, value);
        return true;
    }
    /* A reciprocal must neither overflow nor lose digits. */
    if (term->op == IVYC_OP_DIV && w->kernel->is_fast &&
        (term->dtype == IVYC_FLOAT32 ? isnormal(1 / (float)value) : isnormal(1 / value))) {
        line(w, "const %s t%d = t%d * (1 / t%d);", value_type(term->dtype), number,
             term->operands[0], term->operands[1]);
        return true;
    }
    return false;
}
