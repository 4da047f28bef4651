struct failed_matrices {
    i64 record, kind, count, rank;
    i64 shape[LAYOUT_RANK];
};

struct record_move {
    i64 from, to;
};

#ifdef ON_DEVICE

/* One group finds the first flag that is set. */
KERNEL ivyc_find_failed_matrix(GLOBAL const i32 *flags, GLOBAL struct fault_record *records,
                               PARAMETERS(struct failed_matrices)) {
    SHARED i64 firsts[GROUP];
    i64 first = p.count;
    /* With no early exit, the loads need not wait for each other. */
    for (i64 i = LANE; i < p.count; i += GROUP) first = flags[i] != 0 && i < first ? i : first;
    firsts[LANE] = first;
    BARRIER();
    if (LANE != 0) return;
    for (int lane = 1; lane < GROUP; lane++) first = firsts[lane] < first ? firsts[lane] : first;
    GLOBAL struct fault_record *record = records + p.record;
    if (first >= p.count || !CLAIM(&record->kind, (u32)p.kind)) return;
    record->count = (u32)p.rank;
    for (int axis = (int)p.rank - 1; axis >= 0; axis--)
        record->values[axis] = take_digit(&first, p.shape[axis]);
}

KERNEL ivyc_move_record(GLOBAL struct fault_record *records, PARAMETERS(struct record_move)) {
    if (THREAD != 0 || records[p.from].kind == FAULT_NONE) return;
    /* A loop's steps share one record, which keeps the first fault. */
    if (records[p.to].kind == FAULT_NONE) records[p.to] = records[p.from];
    records[p.from].kind = FAULT_NONE;
}

#endif
