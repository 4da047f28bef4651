/* Errors that only a kernel can find, and that the host learns of later. So that no wrong number
 * is ever read, each buffer knows which unchecked work its contents depend on. */
#include "backends/device/shared.h"

#include "backends/device/kernels/faults.h"

#include <inttypes.h>
#include <string.h>

EMBED(fault_kernels, "backends/device/kernels/faults.h");

enum { PLAN_RECORD = FAULT_RECORDS };

static const struct fault_record blank_records[FAULT_RECORDS + 1];

static const struct named_kernel mover = {fault_kernels, "move_record", IVYC_INT32};

/* A number for the calling thread. Unlike a pthread_t, it is never given to a later thread. */
static uint64_t own_thread(void) {
    static _Atomic uint64_t threads;
    static _Thread_local uint64_t own;
    return own ? own : (own = ++threads);
}

ivyc_status open_fault_log(struct device *device) {
    void *function; /* loaded now, since it runs after a plan has changed its variables */
    TRY(find_named(device, mover, &function));
    struct buffer **records = &device->shared->fault_log.records;
    TRY(own_buffer(device, sizeof blank_records, records));
    ivyc_status status = write_memory(device, *records, 0, blank_records, sizeof blank_records);
    if (status != IVYC_OK) device_release(device, *records);
    return status;
}

static void unlink_marked(struct buffer *buffer) {
    if (!buffer->unread_records) return;
    *buffer->link = buffer->next_marked;
    if (buffer->next_marked) buffer->next_marked->link = buffer->link;
    buffer->unread_records = 0;
}

void clear_fault_marks(void *context, void *buffer) {
    struct fault_log *fault_log = &((struct device *)context)->shared->fault_log;
    if (is_forked()) return;
    pthread_mutex_lock(&fault_log->lock);
    unlink_marked(buffer);
    ((struct buffer *)buffer)->fault.number = 0;
    pthread_mutex_unlock(&fault_log->lock);
}

void collect_fault_marks(struct fault_marks *marks, const struct buffer *buffer) {
    marks->unread_records |= buffer->unread_records;
    if (buffer->fault.number && !marks->fault.number) marks->fault = buffer->fault;
}

void add_fault_marks(struct device *device, const struct fault_marks *marks,
                     struct buffer *buffer) {
    struct fault_log *fault_log = &device->shared->fault_log;
    if (!marks->unread_records && !marks->fault.number) return;
    pthread_mutex_lock(&fault_log->lock);
    if (marks->unread_records && !buffer->unread_records) {
        buffer->link = &fault_log->marked;
        buffer->next_marked = fault_log->marked;
        if (fault_log->marked) fault_log->marked->link = &buffer->next_marked;
        fault_log->marked = buffer;
    }
    buffer->unread_records |= marks->unread_records;
    if (!buffer->fault.number) buffer->fault = marks->fault;
    pthread_mutex_unlock(&fault_log->lock);
}

static void drop_unreported(struct fault_log *fault_log, int place) {
    memmove(&fault_log->unreported[place], &fault_log->unreported[place + 1],
            (size_t)(--fault_log->num_unreported - place) * sizeof *fault_log->unreported);
}

static void log_fault(struct fault_log *fault_log, int record_number,
                      const struct fault_record *record) {
    struct fault fault = {++fault_log->faults, *record};
    for (struct buffer *buffer = fault_log->marked; buffer; buffer = buffer->next_marked)
        if (buffer->unread_records >> record_number & 1 && !buffer->fault.number)
            buffer->fault = fault;
    if (fault_log->num_unreported == FAULT_RECORDS) drop_unreported(fault_log, 0);
    fault_log->unreported[fault_log->num_unreported++] =
        (struct unreported){fault, fault_log->threads[record_number]};
}

/* Waits for the device, reads the reserved records, and sets the fault of each buffer that depends
 * on one that failed. */
static ivyc_status read_records(struct device *device) {
    struct fault_log *fault_log = &device->shared->fault_log;
    if (fault_log->num_reserved == 0) return IVYC_OK;
    struct fault_record records[FAULT_RECORDS];
    size_t bytes = (size_t)fault_log->num_reserved * sizeof *records;
    TRY(read_memory(device, fault_log->records, 0, records, bytes));
    bool any = false;
    for (int record_number = 0; record_number < fault_log->num_reserved; record_number++)
        any |= records[record_number].kind != 0;
    if (any) TRY(write_memory(device, fault_log->records, 0, blank_records, bytes));

    pthread_mutex_lock(&fault_log->lock);
    for (int record_number = 0; record_number < fault_log->num_reserved; record_number++)
        if (records[record_number].kind)
            log_fault(fault_log, record_number, &records[record_number]);
    while (fault_log->marked) unlink_marked(fault_log->marked);
    fault_log->num_reserved = 0;
    fault_log->reads++;
    pthread_mutex_unlock(&fault_log->lock);
    return IVYC_OK;
}

/* The record that this thread's work shares, until the log's next read. */
static _Thread_local struct {
    int depth, record;
    const struct fault_log *log; /* or NULL, if there is none yet */
    uint64_t reads;
} sharing;

void share_faults(bool on) {
    sharing.depth += on ? 1 : -1;
    if (sharing.depth == 0) sharing.log = NULL;
}

static ivyc_status take_record(struct device *device) {
    struct fault_log *fault_log = &device->shared->fault_log;
    if (sharing.log != fault_log || sharing.reads != fault_log->reads) {
        if (fault_log->num_reserved == FAULT_RECORDS) TRY(read_records(device));
        sharing.record = fault_log->num_reserved++;
        sharing.log = sharing.depth > 0 ? fault_log : NULL;
        sharing.reads = fault_log->reads;
        fault_log->threads[sharing.record] = own_thread();
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it is below 64 */
    fault_log->slot_record = UINT64_C(1) << sharing.record;
    return IVYC_OK;
}

ivyc_status reserve_fault_record(struct device *device, i64 *record) {
    struct fault_log *fault_log = &device->shared->fault_log;
    fault_log->plan_may_fail |= fault_log->in_plan;
    if (!fault_log->in_plan && !fault_log->slot_record) TRY(take_record(device));
    *record = fault_log->in_plan ? PLAN_RECORD : __builtin_ctzll(fault_log->slot_record);
    return IVYC_OK;
}

uint64_t finish_slot_record(struct device *device) {
    uint64_t record_number = device->shared->fault_log.slot_record;
    device->shared->fault_log.slot_record = 0;
    return record_number;
}

ivyc_status move_plan_record(struct device *device) {
    struct record_move move = {.from = PLAN_RECORD};
    TRY(reserve_fault_record(device, &move.to));
    return launch(device, mover, 1, BUFFERS(device->shared->fault_log.records), &move, sizeof move);
}

ivyc_status report_matrices(struct device *device, enum fault_kind kind, struct buffer *flags,
                            const ivyc_view *x) {
    struct failed_matrices batch = {.kind = kind, .count = 1, .rank = x->rank - 2};
    for (int axis = 0; axis < batch.rank; axis++) batch.count *= batch.shape[axis] = x->shape[axis];
    TRY(reserve_fault_record(device, &batch.record));
    return LAUNCH(device, fault_kernels, find_failed_matrix, IVYC_INT32, 1,
                  BUFFERS(flags, device->shared->fault_log.records), batch);
}

static ivyc_status report(struct fault_log *fault_log, struct fault fault) {
    static const char *const texts[] = {[FAULT_GATHER] = "gather",
                                        [FAULT_SCATTER] = "scatter",
                                        [FAULT_SINGULAR] = "is singular",
                                        [FAULT_INDEFINITE] = "is not positive definite",
                                        [FAULT_UNCONVERGED] = "did not converge"};
    for (int i = fault_log->num_unreported - 1; i >= 0; i--)
        if (fault_log->unreported[i].fault.number == fault.number) drop_unreported(fault_log, i);
    const struct fault_record *record = &fault.record;
    if (record->kind <= FAULT_SCATTER)
        return host->fail(IVYC_ERROR_INDEX,
                          "in an earlier %s, index %" PRId64
                          " is out of range for an axis of length %" PRId64,
                          texts[record->kind], record->values[0], record->values[1]);
    char place[LAYOUT_RANK * sizeof ", 9223372036854775807"] = "";
    for (size_t axis = 0, used = 0; axis < record->count; axis++)
        used += (size_t)snprintf(place + used, sizeof place - used, "%s%" PRId64,
                                 axis > 0 ? ", " : " at [", record->values[axis]);
    return host->fail(IVYC_ERROR_NUMERICAL, "in an earlier factorisation, the matrix%s%s %s", place,
                      record->count ? "] in the batch" : "", texts[record->kind]);
}

ivyc_status check_buffer_valid(struct device *device, const struct buffer *buffer) {
    if (buffer->unread_records) TRY(read_records(device));
    return buffer->fault.number ? report(&device->shared->fault_log, buffer->fault) : IVYC_OK;
}

ivyc_status check_no_fault(struct device *device) {
    struct fault_log *fault_log = &device->shared->fault_log;
    TRY(read_records(device));
    struct fault first = {0};
    for (int i = fault_log->num_unreported - 1; i >= 0; i--) {
        if (fault_log->unreported[i].thread != own_thread()) continue;
        first = fault_log->unreported[i].fault;
        drop_unreported(fault_log, i);
    }
    return first.number ? report(fault_log, first) : IVYC_OK;
}
