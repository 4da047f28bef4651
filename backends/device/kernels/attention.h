/* Attention that never stores its scores. A group takes a tile of queries and a tile of the
 * result's columns, and runs through the keys a tile at a time. Each query keeps its largest score
 * so far, and its sums are scaled down when that rises.
 *
 * A group's threads form rows of ACROSS. A thread has WIDTH queries, and COLUMNS_EACH keys or
 * columns. Where groups would be too few, `splits` of them take turns with the tiles of keys. Each
 * then leaves its sums, its largest score and its total weight in `parts`. */
enum { ACROSS = 16, COLUMNS_EACH = 4, TILE_COLUMNS = ACROSS * COLUMNS_EACH };
enum attention_operand { QUERY, KEY, VALUE, MASK };
enum stored_as { ABSENT, AS_T, AS_BOOL, AS_FLOAT16, AS_BFLOAT16 };

struct attention {
    struct layout batch;
    i64 steps[4][2]; /* from row to row, and from column to column */
    unsigned char formats[4];
    i64 queries, keys, depth, columns;
    i64 is_causal, has_ends, ends_start, to;
    i64 query_tiles, column_tiles, splits;
};

#ifdef ON_DEVICE

enum { DOWN = GROUP / ACROSS, TILE_QUERIES = DOWN * WIDTH };

/* One matrix of an operand. */
struct matrix {
    GLOBAL const u8 *memory;
    i64 start, down, across;
    int format;
};

INLINE struct matrix matrix_of(const struct attention *p, int operand, GLOBAL const u8 *memory,
                               const i64 *starts) {
    const struct matrix matrix = {memory, starts[operand], p->steps[operand][0],
                                  p->steps[operand][1], p->formats[operand]};
    return matrix;
}

/* A bool is read as the float that has its effect in a mask. */
INLINE T entry_of(struct matrix matrix, i64 row, i64 column) {
    const i64 at = matrix.start + row * matrix.down + column * matrix.across;
    if (matrix.format == AS_T) return ((GLOBAL const T *)matrix.memory)[at];
    if (matrix.format == AS_BOOL) return matrix.memory[at] ? (T)0 : (T)-INFINITY;
    const u16 bits = ((GLOBAL const u16 *)matrix.memory)[at];
    return matrix.format == AS_FLOAT16 ? from_float16(bits) : from_bfloat16(bits);
}

/* A query sees no key from this one on. `ends` starts at its matrix. */
INLINE i64 end_of_keys(const struct attention *p, GLOBAL const i64 *ends, i64 query) {
    if (query >= p->queries) return 0;
    return lesser(p->keys, p->has_ends ? ends[query] : p->is_causal ? query + 1 : p->keys);
}

/* exp(score - top), where top is at least the score. */
INLINE T weight_of(T score, T top) { return score == -INFINITY ? (T)0 : exp(score - top); }

/* A query that sees nothing gives zeros. */
INLINE T average(T sum, T total) { return total == 0 ? (T)0 : sum / total; }

KERNEL ivyc_attend(GLOBAL const u8 *queries, GLOBAL const u8 *keys, GLOBAL const u8 *values,
                   GLOBAL const u8 *masks, GLOBAL const i64 *ends, GLOBAL T *y, GLOBAL T *parts,
                   PARAMETERS(struct attention)) {
    /* The odd lengths spread the threads over the banks. A hidden key's weight is -1. */
    SHARED T left[ACROSS][TILE_QUERIES + 1], right[ACROSS][TILE_COLUMNS + 1],
        weights[TILE_QUERIES][TILE_COLUMNS + 1];
    const int row = LANE / ACROSS, column = LANE % ACROSS, own = row * WIDTH;
    i64 number = GROUP_NUMBER, starts[LAYOUT_OPERANDS];
    const i64 split = take_digit(&number, p.splits),
              first_column = take_digit(&number, p.column_tiles) * TILE_COLUMNS + column,
              tile_start = take_digit(&number, p.query_tiles) * TILE_QUERIES,
              first_query = tile_start + own;
    locate(&p.batch, number, starts);
    const struct matrix query = matrix_of(&p, QUERY, queries, starts),
                        key = matrix_of(&p, KEY, keys, starts),
                        value = matrix_of(&p, VALUE, values, starts),
                        mask = matrix_of(&p, MASK, masks, starts);
    const int steps = first_query < p.queries ? ACROSS : 0;
    ends += p.ends_start + number * p.queries;
    i64 end = 0;
    for (i64 i = tile_start; i < lesser(tile_start + TILE_QUERIES, p.queries); i++)
        if (end_of_keys(&p, ends, i) > end) end = end_of_keys(&p, ends, i);

    T tops[WIDTH], totals[WIDTH] = {0}, sums[WIDTH][COLUMNS_EACH] = {{0}};
    FOR_EACH(i, WIDTH) tops[i] = -INFINITY;
    for (i64 first = split * TILE_COLUMNS; first < end; first += p.splits * TILE_COLUMNS) {
        T scores[WIDTH][COLUMNS_EACH] = {{0}};
        for (i64 depth = 0; depth < p.depth; depth += ACROSS) {
            const bool is_inside = depth + column < p.depth;
            BARRIER();
            for (int i = 0; i < WIDTH; i++)
                left[column][own + i] = is_inside && first_query + i < p.queries
                                            ? entry_of(query, first_query + i, depth + column)
                                            : (T)0;
            for (int j = row; j < TILE_COLUMNS; j += DOWN)
                right[column][j] =
                    is_inside && first + j < end ? entry_of(key, first + j, depth + column) : (T)0;
            BARRIER();
            for (int k = 0; k < steps; k++)
                FOR_EACH(i, WIDTH)
                    FOR_EACH(j, COLUMNS_EACH)
                        scores[i][j] =
                            fma(left[k][own + i], right[k][column + j * ACROSS], scores[i][j]);
        }

        BARRIER();
        int hidden = 0; /* a bit for each score */
        FOR_EACH(i, WIDTH) {
            const i64 own_end = end_of_keys(&p, ends, first_query + i);
            T top = -INFINITY;
            FOR_EACH(j, COLUMNS_EACH) {
                const i64 place = first + column + j * ACROSS;
                const T bias = place >= own_end        ? (T)-INFINITY
                               : mask.format == ABSENT ? (T)0
                                                       : entry_of(mask, first_query + i, place);
                hidden |= (bias == -INFINITY) << (i * COLUMNS_EACH + j);
                scores[i][j] = bias == -INFINITY ? bias : scores[i][j] + bias;
                top = fmax(top, scores[i][j]);
            }
            left[column][own + i] = top;
        }
        BARRIER();
        FOR_EACH(i, WIDTH) {
            T top = tops[i];
            for (int k = 0; k < steps; k++) top = fmax(top, left[k][own + i]);
            const T decay = top > tops[i] ? weight_of(tops[i], top) : (T)1;
            tops[i] = top;
            totals[i] *= decay;
            FOR_EACH(j, COLUMNS_EACH) {
                const T weight = weight_of(scores[i][j], top);
                sums[i][j] *= decay;
                totals[i] += weight;
                weights[own + i][column + j * ACROSS] =
                    hidden >> (i * COLUMNS_EACH + j) & 1 ? (T)-1 : weight;
            }
        }

        for (int done = 0; done < TILE_COLUMNS && first + done < end; done += ACROSS) {
            BARRIER();
            for (int k = row; k < ACROSS; k += DOWN)
                for (int j = 0; j < TILE_COLUMNS; j += ACROSS)
                    right[k][column + j] = first + done + k < end && first_column + j < p.columns
                                               ? entry_of(value, first + done + k, first_column + j)
                                               : (T)0;
            BARRIER();
            for (int k = 0; k < steps; k++) {
                FOR_EACH(i, WIDTH) {
                    const T weight = weights[own + i][done + k];
                    FOR_EACH(j, COLUMNS_EACH)
                        if (!(weight < 0))
                            sums[i][j] = fma(weight, right[k][column + j * ACROSS], sums[i][j]);
                }
            }
        }
    }

    BARRIER();
    FOR_EACH(i, WIDTH) left[column][own + i] = totals[i];
    BARRIER();
    FOR_EACH(i, WIDTH) {
        if (first_query + i >= p.queries) continue;
        const i64 line = number * p.queries + first_query + i;
        GLOBAL T *to = p.splits > 1 ? parts + (line * p.splits + split) * (p.columns + 2)
                                    : y + p.to + line * p.columns;
        T total = 0;
        for (int k = 0; k < ACROSS; k++) total += left[k][own + i];
        FOR_EACH(j, COLUMNS_EACH)
            if (first_column + j * ACROSS < p.columns)
                to[first_column + j * ACROSS] =
                    p.splits > 1 ? sums[i][j] : average(sums[i][j], total);
        if (p.splits > 1 && first_column == 0) to[p.columns] = tops[i], to[p.columns + 1] = total;
    }
}

KERNEL ivyc_merge_attention(GLOBAL const T *parts, GLOBAL T *y, PARAMETERS(struct attention)) {
    i64 line = THREAD;
    const i64 column = take_digit(&line, p.columns), length = p.columns + 2;
    if (line >= p.batch.count * p.queries) return;
    parts += line * p.splits * length;
    T top = -INFINITY, sum = 0, total = 0;
    for (i64 split = 0; split < p.splits; split++)
        top = fmax(top, parts[split * length + p.columns]);
    for (i64 split = 0; split < p.splits; split++, parts += length) {
        const T decay = weight_of(parts[p.columns], top);
        sum += decay * parts[column];
        total += decay * parts[p.columns + 1];
    }
    y[p.to + THREAD] = average(sum, total);
}

#endif
