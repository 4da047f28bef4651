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
    i64 cells, from, to;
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

KERNEL ivyc_gather(GLOBAL const T *x, GLOBAL const i64 *indices, GLOBAL T *y,
                   GLOBAL struct fault_record *records, PARAMETERS(struct selection)) {
    if (THREAD >= p.layout.count) return;
    i64 at[LAYOUT_OPERANDS];
    locate(&p.layout, THREAD, at);
    y[at[2]] = select_cell(&p, indices, at, records + p.record, FAULT_GATHER) ? x[at[0]] : (T)0;
}

KERNEL ivyc_find_targets(GLOBAL const i64 *indices, GLOBAL struct target *targets,
                         GLOBAL struct fault_record *records, PARAMETERS(struct selection)) {
    if (THREAD >= p.layout.count) return;
    i64 at[LAYOUT_OPERANDS];
    locate(&p.layout, THREAD, at);
    const bool in_range = select_cell(&p, indices, at, records + p.record, FAULT_SCATTER);
    const struct target target = {in_range ? at[0] : -1, THREAD};
    targets[THREAD] = target;
}

/* With the targets sorted by cell, the thread of each cell's last writes it. */
KERNEL ivyc_replace_cells(GLOBAL const T *updates, GLOBAL const struct target *targets, GLOBAL T *y,
                          PARAMETERS(struct scattering)) {
    if (THREAD >= p.lines.outer * p.lines.length * p.lines.inner) return;
    i64 outer = THREAD, inner = take_digit(&outer, p.lines.inner),
        index = take_digit(&outer, p.lines.length);
    GLOBAL const struct target *target = targets + index;
    if (!ends_cell(target, p.lines.length - index)) return;
    y[p.to + (outer * p.cells + target->cell) * p.lines.inner + inner] =
        updates[p.from + (outer * p.lines.length + target->update) * p.lines.inner + inner];
}

#endif
