/* Numbers for products that may be taken in any order. A part of a float product could leave the
 * type's range where the whole does not, so its exponent is kept apart. */
#ifdef ON_DEVICE

struct unbounded {
    W fraction;
    i64 exponent;
};

INLINE struct unbounded unbounded_of(W x, i64 exponent) {
    int own = 0;
#if REAL
    if (isfinite(x)) x = frexp(x, &own);
#endif
    const struct unbounded number = {x, exponent + own};
    return number;
}

INLINE struct unbounded times(struct unbounded a, struct unbounded b) {
    return unbounded_of(mul(a.fraction, b.fraction), a.exponent + b.exponent);
}

/* In units of 2^unit. */
INLINE W value_in(struct unbounded x, i64 unit) {
#if REAL
    enum { FAR = 2000 };
    const i64 shift = x.exponent - unit;
    return ldexp(x.fraction, shift < -FAR ? -FAR : shift > FAR ? FAR : (int)shift);
#else
    return x.fraction;
#endif
}

INLINE struct unbounded plus(struct unbounded a, struct unbounded b) {
    const bool a_leads = b.fraction == 0 || (a.fraction != 0 && a.exponent > b.exponent);
    const i64 unit = a_leads ? a.exponent : b.exponent;
    return unbounded_of(add(value_in(a, unit), value_in(b, unit)), unit);
}

#endif
