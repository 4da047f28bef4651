/* A thread makes one Philox4x32-10 block. Each row has a state, `count` values and `blocks`. */
struct drawing {
    i64 rows, count, blocks, state, range, to;
};

#ifdef ON_DEVICE

INLINE void philox(GLOBAL const u64 *state, i64 block, u32 *words) {
    u64 position = state[2] + (u64)block;
    u32 a = (u32)position, b = (u32)(position >> 32), c = (u32)state[1], d = (u32)(state[1] >> 32);
    u32 key_low = (u32)state[0], key_high = (u32)(state[0] >> 32);
    for (int turn = 0; turn < 10; turn++) {
        u64 first = (u64)a * 0xD2511F53U, second = (u64)c * 0xCD9E8D57U;
        a = (u32)(second >> 32) ^ b ^ key_low;
        b = (u32)second;
        c = (u32)(first >> 32) ^ d ^ key_high;
        d = (u32)first;
        key_low += 0x9E3779B9U;
        key_high += 0xBB67AE85U;
    }
    words[0] = a, words[1] = b, words[2] = c, words[3] = d;
}

INLINE u64 word_pair(const u32 *words) { return (u64)words[1] << 32 | words[0]; }

#if REAL
KERNEL ivyc_draw(GLOBAL const u64 *state, GLOBAL const T *range, GLOBAL T *y,
                 PARAMETERS(struct drawing)) {
    const int per_block = 16 / sizeof(T);
    i64 row = THREAD, block = take_digit(&row, p.blocks);
    if (row >= p.rows) return;
    u32 words[4];
    philox(state + p.state + 3 * row, block, words);
    range += p.range;
    y += p.to + row * p.count;
    for (int i = 0; i < per_block && block * per_block + i < p.count; i++) {
        T unit = per_block == 4
                     ? (T)(i32)(words[i] >> 8) * ((T)1 / (T)(1 << 24))
                     : (T)(i64)(word_pair(words + 2 * i) >> 11) * ((T)1 / (T)((i64)1 << 53));
        T value = range[0] + unit * range[1];
        y[block * per_block + i] = value < range[2] ? value : range[2];
    }
}
#else
KERNEL ivyc_draw(GLOBAL const u64 *state, GLOBAL const u64 *range, GLOBAL u64 *y,
                 PARAMETERS(struct drawing)) {
    i64 row = THREAD, block = take_digit(&row, p.blocks);
    if (row >= p.rows) return;
    u32 words[4];
    philox(state + p.state + 3 * row, block, words);
    u64 span = range[p.range + 1], high = word_pair(words + 2),
        carried = MULTIPLY_HIGH(word_pair(words), span);
    y[p.to + THREAD] =
        range[p.range] + MULTIPLY_HIGH(high, span) + (high * span + carried < carried);
}

KERNEL ivyc_draw_narrow(GLOBAL const u64 *state, GLOBAL const u64 *range, GLOBAL u32 *y,
                        PARAMETERS(struct drawing)) {
    i64 row = THREAD, block = take_digit(&row, p.blocks);
    if (row >= p.rows) return;
    u32 words[4];
    philox(state + p.state + 3 * row, block, words);
    y += p.to + row * p.count;
    for (int i = 0; i < 2 && block * 2 + i < p.count; i++)
        y[block * 2 + i] =
            (u32)(range[p.range] + MULTIPLY_HIGH(word_pair(words + 2 * i), range[p.range + 1]));
}
#endif

#endif
