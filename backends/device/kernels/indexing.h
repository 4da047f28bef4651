/* The layout's operand 0 is what is indexed, 1 the indices and 2 the output. After its own axes
 * come the `depth` indexed ones, each with its stride and its column's place in a row of indices.
 */
struct selection {
    i64 depth, record;
    struct layout layout;
};

/* Dense updates [outer, length, inner] go to a dense output [outer, cells, inner]. */
struct scattering {
    struct lines lines;
    i64 cells, combine, from, to, amends;
};

#ifdef ON_DEVICE

/* Adds the offset that a row of indices selects to at[0]. False if one is out of range. */
INLINE bool select_cell(const struct selection *p, GLOBAL const i64 *indices, i64 *at,
                        GLOBAL struct fault_record *record, u32 kind) {
    for (i64 axis = p->layout.rank; axis < p->layout.rank + p->depth; axis++) {
        i64 length = p->layout.shape[axis], index = indices[at[1] + p->layout.strides[axis][1]],
            place = index < 0 ? index + length : index;
        if (place < 0 || place >= length) {
            if (record->kind != FAULT_NONE || !CLAIM(&record->kind, kind)) return false;
            record->values[0] = index;
            record->values[1] = length;
            return false;
        }
        at[0] += place * p->layout.strides[axis][0];
    }
    return true;
}

KERNEL gather(GLOBAL const T *x, GLOBAL const i64 *indices, GLOBAL T *y,
              GLOBAL struct fault_record *records, PARAMETERS(struct selection)) {
    if (THREAD >= p.layout.count) return;
    i64 at[LAYOUT_OPERANDS];
    locate(&p.layout, THREAD, at);
    y[at[2]] = select_cell(&p, indices, at, records + p.record, FAULT_GATHER) ? x[at[0]] : (T)0;
}

KERNEL find_cells(GLOBAL const i64 *indices, GLOBAL i64 *cells, GLOBAL struct fault_record *records,
                  PARAMETERS(struct selection)) {
    if (THREAD >= p.layout.count) return;
    i64 at[LAYOUT_OPERANDS];
    locate(&p.layout, THREAD, at);
    cells[THREAD] = select_cell(&p, indices, at, records + p.record, FAULT_SCATTER) ? at[0] : -1;
}

/* With the updates sorted by cell, the thread of each cell's last writes it. */
KERNEL replace_cells(GLOBAL const T *updates, GLOBAL const i64 *cells, GLOBAL const i64 *places,
                     GLOBAL T *y, PARAMETERS(struct scattering)) {
    if (THREAD >= p.lines.outer * p.lines.length * p.lines.inner) return;
    i64 outer = THREAD, inner = take_digit(&outer, p.lines.inner),
        last = take_digit(&outer, p.lines.length), cell = cells[last];
    if (cell < 0 || (last + 1 < p.lines.length && cells[last + 1] == cell)) return;
    y[p.to + (outer * p.cells + cell) * p.lines.inner + inner] =
        updates[p.from + (outer * p.lines.length + places[last]) * p.lines.inner + inner];
}

#ifdef add
/* With the updates sorted by cell, the thread of each cell's first combines them all, in order. */
KERNEL combine_updates(GLOBAL const T *updates, GLOBAL const i64 *cells, GLOBAL const i64 *places,
                       GLOBAL T *y, PARAMETERS(struct scattering)) {
    enum { SUM, MIN, MAX };
    if (THREAD >= p.lines.outer * p.lines.length * p.lines.inner) return;
    i64 outer = THREAD, inner = take_digit(&outer, p.lines.inner),
        first = take_digit(&outer, p.lines.length), cell = cells[first];
    if (cell < 0 || (first > 0 && cells[first - 1] == cell)) return;
    GLOBAL const T *line = updates + p.from + outer * p.lines.length * p.lines.inner + inner;
    y += p.to + (outer * p.cells + cell) * p.lines.inner + inner;
    W value = p.combine != SUM ? (W)line[places[first] * p.lines.inner]
              : p.amends       ? (W)*y
                               : (W)0,
      lost = 0;
    for (i64 i = first; i < p.lines.length && cells[i] == cell; i++) {
        const W update = line[places[i] * p.lines.inner];
        if (p.combine == SUM && REAL && sizeof(W) == sizeof(float))
            ADD_EXACTLY(W, value, lost, update);
        else
            value = p.combine == SUM   ? add(value, update)
                    : p.combine == MIN ? minimum(value, update)
                                       : maximum(value, update);
    }
    *y = (T)WITH_LOST(value, lost);
}
#endif

#endif
