/* Casts between any two types, in integer arithmetic, so that they need no type of the device's. */
struct number_format {
    i64 bytes;
    i64 fraction_bits; /* 0 for an integer */
    i64 is_signed, is_bool;
};

struct conversion {
    struct number_format from, to;
    struct layout layout;
};

#ifdef ON_DEVICE

/* digits * 2^exponent. An infinity has an exponent beyond every format's. */
struct number {
    u64 digits;
    int exponent, negative, is_nan;
};

INLINE int top_exponent(struct number_format format) {
    return (1 << (8 * format.bytes - 1 - format.fraction_bits)) - 1;
}

INLINE u64 load_bits(GLOBAL const u8 *x, i64 at, struct number_format format) {
    u64 bits = format.bytes == 1   ? (u64)x[at]
               : format.bytes == 2 ? (u64)((GLOBAL const u16 *)x)[at]
               : format.bytes == 4 ? (u64)((GLOBAL const u32 *)x)[at]
                                   : ((GLOBAL const u64 *)x)[at];
    int spare = 64 - 8 * (int)format.bytes;
    return format.is_signed ? (u64)((i64)(bits << spare) >> spare) : bits;
}

INLINE void store_bits(GLOBAL u8 *y, i64 at, struct number_format format, u64 bits) {
    if (format.bytes == 1) y[at] = (u8)bits;
    if (format.bytes == 2) ((GLOBAL u16 *)y)[at] = (u16)bits;
    if (format.bytes == 4) ((GLOBAL u32 *)y)[at] = (u32)bits;
    if (format.bytes == 8) ((GLOBAL u64 *)y)[at] = bits;
}

INLINE struct number decode(u64 bits, struct number_format format) {
    struct number x = {bits, 0, format.is_signed && (i64)bits < 0, 0};
    int fraction = (int)format.fraction_bits;
    if (fraction == 0) {
        if (x.negative) x.digits = 0 - bits;
        return x;
    }
    int top = top_exponent(format), field = (int)(bits >> fraction) & top;
    x.digits = bits & (((u64)1 << fraction) - 1);
    x.is_nan = field == top && x.digits != 0;
    if (field > 0) x.digits |= (u64)1 << fraction;
    x.exponent = field == top ? 4096 : (field > 0 ? field : 1) - top / 2 - fraction;
    return x;
}

/* To nearest, with ties to even. */
INLINE u64 encode_float(struct number x, struct number_format format) {
    int fraction = (int)format.fraction_bits, top = top_exponent(format), bias = top / 2;
    u64 infinity = (u64)top << fraction, sign = (u64)x.negative << (8 * format.bytes - 1);
    if (x.is_nan) return sign | infinity | (u64)1 << (fraction - 1);
    if (x.digits == 0) return sign;
    int exponent = 63 - (int)LEADING_ZEROS(x.digits) + x.exponent;
    if (exponent > bias) return sign | infinity;
    if (exponent < 1 - bias) exponent = 1 - bias;
    int dropped = exponent - fraction - x.exponent;
    u64 digits = dropped <= 0   ? x.digits << -dropped
                 : dropped < 64 ? x.digits >> dropped
                                : 0,
        rest = dropped > 0 && dropped <= 64 ? x.digits << (64 - dropped) : 0;
    digits += (rest | (digits & 1)) > (u64)1 << 63;
    /* The leading digit, and any carry from rounding, add into the exponent's field. */
    return sign | (((u64)(exponent + bias - 1) << fraction) + digits);
}

/* Toward zero and saturating, with 0 for NaN. */
INLINE u64 encode_integer(struct number x, struct number_format format) {
    if (x.is_nan || x.digits == 0 || x.exponent <= -64) return 0;
    u64 most = ~(u64)0 >> (64 - 8 * format.bytes + format.is_signed);
    if (x.negative) most = format.is_signed ? most + 1 : 0;
    u64 size = x.exponent < 0                               ? x.digits >> -x.exponent
               : x.exponent <= (int)LEADING_ZEROS(x.digits) ? x.digits << x.exponent
                                                            : most;
    if (size > most) size = most;
    return x.negative ? 0 - size : size;
}

KERNEL ivyc_convert_any(GLOBAL const u8 *x, GLOBAL u8 *y, PARAMETERS(struct conversion)) {
    if (THREAD >= p.layout.count) return;
    i64 at[LAYOUT_OPERANDS];
    locate(&p.layout, THREAD, at);
    u64 bits = load_bits(x, at[0], p.from);
    struct number number = decode(bits, p.from);
    if (p.to.is_bool)
        bits = number.digits != 0;
    else if (p.to.fraction_bits)
        bits = encode_float(number, p.to);
    else if (p.from.fraction_bits)
        bits = encode_integer(number, p.to);
    store_bits(y, at[1], p.to, bits);
}

#endif
