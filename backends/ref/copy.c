/* Reading, writing and casting elements. */
#include "backends/ref/ref.h"

#include <math.h>
#include <string.h>

/* float16 and bfloat16 differ only in where the fraction ends and the exponent begins. */

static double from_16_bits(uint16_t bits, int fraction) {
    int top = (1 << (15 - fraction)) - 1, exponent = (bits & 0x7FFF) >> fraction,
        digits = bits & ((1 << fraction) - 1);
    double size;
    if (exponent == top)
        size = digits ? NAN : INFINITY;
    else if (exponent == 0)
        size = ldexp(digits, 1 - top / 2 - fraction);
    else
        size = ldexp(digits + (1 << fraction), exponent - top / 2 - fraction);
    return bits >> 15 ? -size : size;
}

static uint16_t to_16_bits(double value, int fraction) {
    int top = (1 << (15 - fraction)) - 1, bias = top / 2, infinity = top << fraction,
        bits = infinity;
    if (isnan(value)) {
        bits |= (1 << fraction) / 2;
    } else if (isfinite(value)) {
        int exponent = value == 0 || ilogb(value) < 1 - bias ? 1 - bias : ilogb(value);
        /* The leading digit, and any carry from rounding, add into the exponent's field. */
        bits = ((exponent + bias - 1) << fraction) +
               (int)rint(ldexp(fabs(value), fraction - exponent));
        if (bits > infinity) bits = infinity;
    }
    return (uint16_t)(signbit(value) ? bits | 0x8000 : bits);
}

#define ELEMENT(type) (((type *)view->buffer)[at])

int64_t load_whole(const ivyc_view *view, int64_t at) {
    switch (view->dtype) {
    case IVYC_BOOL:
    case IVYC_UINT8: return ELEMENT(uint8_t);
    case IVYC_INT8: return ELEMENT(int8_t);
    case IVYC_INT16: return ELEMENT(int16_t);
    case IVYC_UINT16: return ELEMENT(uint16_t);
    case IVYC_INT32: return ELEMENT(int32_t);
    case IVYC_UINT32: return ELEMENT(uint32_t);
    default: return ELEMENT(int64_t);
    }
}

double load_real(const ivyc_view *view, int64_t at) {
    switch (view->dtype) {
    case IVYC_FLOAT32: return ELEMENT(float);
    case IVYC_FLOAT64: return ELEMENT(double);
    case IVYC_FLOAT16:
    case IVYC_BFLOAT16: return from_16_bits(ELEMENT(uint16_t), fraction_bits(view->dtype));
    case IVYC_UINT64: return (double)ELEMENT(uint64_t);
    default: return (double)load_whole(view, at);
    }
}

void store_real(const ivyc_view *view, int64_t at, double value) {
    switch (view->dtype) {
    case IVYC_FLOAT32: ELEMENT(float) = (float)value; break;
    case IVYC_FLOAT64: ELEMENT(double) = value; break;
    case IVYC_FLOAT16:
    case IVYC_BFLOAT16: ELEMENT(uint16_t) = to_16_bits(value, fraction_bits(view->dtype)); break;
    case IVYC_BOOL: ELEMENT(uint8_t) = value != 0; break;
    case IVYC_UINT8: ELEMENT(uint8_t) = SATURATED(uint8_t, value, 0, UINT8_MAX); break;
    case IVYC_INT8: ELEMENT(int8_t) = SATURATED(int8_t, value, INT8_MIN, INT8_MAX); break;
    case IVYC_INT16: ELEMENT(int16_t) = SATURATED(int16_t, value, INT16_MIN, INT16_MAX); break;
    case IVYC_UINT16: ELEMENT(uint16_t) = SATURATED(uint16_t, value, 0, UINT16_MAX); break;
    case IVYC_INT32: ELEMENT(int32_t) = SATURATED(int32_t, value, INT32_MIN, INT32_MAX); break;
    case IVYC_UINT32: ELEMENT(uint32_t) = SATURATED(uint32_t, value, 0, UINT32_MAX); break;
    case IVYC_INT64: ELEMENT(int64_t) = SATURATED(int64_t, value, INT64_MIN, INT64_MAX); break;
    case IVYC_UINT64: ELEMENT(uint64_t) = SATURATED(uint64_t, value, 0, UINT64_MAX); break;
    }
}

void store_whole(const ivyc_view *view, int64_t at, int64_t value) {
    if (view->dtype == IVYC_FLOAT32)
        ELEMENT(float) = (float)value; /* not through double, which would round twice */
    else if (is_real(view) || view->dtype == IVYC_BOOL)
        store_real(view, at, (double)value);
    else if (view->item_size == 1)
        ELEMENT(uint8_t) = (uint8_t)value;
    else if (view->item_size == 2)
        ELEMENT(uint16_t) = (uint16_t)value;
    else if (view->item_size == 4)
        ELEMENT(uint32_t) = (uint32_t)value;
    else
        ELEMENT(int64_t) = value;
}

SLOT(ref_copy) {
    const ivyc_view *from = in[0], *to = out[0];
    bool through_double = is_real(from) || (from->dtype == IVYC_UINT64 && is_real(to));
    struct walk walk;
    walk_over(&walk, VIEWS(from, to), ALL_AXES);
    struct walk_axis row = walk_take_row(&walk);
    do {
        for (int64_t i = 0; i < row.length; i++) {
            int64_t source = walk.at[0] + i * row.steps[0], target = walk.at[1] + i * row.steps[1];
            if (from->dtype == to->dtype)
                memcpy(element_at(to, target), element_at(from, source), (size_t)to->item_size);
            else if (from->dtype == IVYC_UINT64 && to->dtype == IVYC_FLOAT32)
                *(float *)element_at(to, target) = (float)*(uint64_t *)element_at(from, source);
            else if (through_double)
                store_real(to, target, load_real(from, source));
            else
                store_whole(to, target, load_whole(from, source));
        }
    } while (walk_next(&walk));
    return IVYC_OK;
}

SLOT(ref_concatenate) { return concatenate_by(ref_copy, in, out[0], settings); }
