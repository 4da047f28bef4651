/* Errors that only a kernel can find, and that the host learns of later. So that no wrong number
 * is ever read, each buffer knows which unchecked work its contents depend on. */
#include "backends/device/shared.h"

#include "backends/device/kernels/faults.h"

#include <inttypes.h>
#include <string.h>

EMBED(fault_kernels, "backends/device/kernels/faults.h");

enum { PLAN_RECORD = TICKETS };

static const struct fault_record blank_records[TICKETS + 1];

static const struct named_kernel mover = {fault_kernels, "move_record", IVYC_INT32};

/* Unlike a pthread_t, it is never given to a later thread. */
static uint64_t own_thread(void) {
    static _Atomic uint64_t threads;
    static _Thread_local uint64_t own;
    return own ? own : (own = ++threads);
}

ivyc_status open_ledger(struct device *device) {
    void *function; /* loaded now, since it runs after a plan has changed its variables */
    TRY(find_named(device, mover, &function));
    struct buffer **records = &device->shared->ledger.records;
    TRY(own_buffer(device, sizeof blank_records, records));
    ivyc_status status =
        device->driver->write(device, (*records)->memory, 0, blank_records, sizeof blank_records);
    if (status != IVYC_OK) device_release(device, *records);
    return status;
}

static void unlink_suspect(struct buffer *buffer) {
    if (!buffer->tickets) return;
    *buffer->link = buffer->next_suspect;
    if (buffer->next_suspect) buffer->next_suspect->link = buffer->link;
    buffer->tickets = 0;
}

void clear_suspicion(void *context, void *buffer) {
    struct ledger *ledger = &((struct device *)context)->shared->ledger;
    if (is_forked()) return;
    pthread_mutex_lock(&ledger->lock);
    unlink_suspect(buffer);
    ((struct buffer *)buffer)->fault.number = 0;
    pthread_mutex_unlock(&ledger->lock);
}

void gather_suspicion(struct suspicion *suspicion, const struct buffer *buffer) {
    suspicion->tickets |= buffer->tickets;
    if (buffer->fault.number && !suspicion->fault.number) suspicion->fault = buffer->fault;
}

void cast_suspicion(struct device *device, const struct suspicion *suspicion,
                    struct buffer *buffer) {
    struct ledger *ledger = &device->shared->ledger;
    if (!suspicion->tickets && !suspicion->fault.number) return;
    pthread_mutex_lock(&ledger->lock);
    if (suspicion->tickets && !buffer->tickets) {
        buffer->link = &ledger->suspects;
        buffer->next_suspect = ledger->suspects;
        if (ledger->suspects) ledger->suspects->link = &buffer->next_suspect;
        ledger->suspects = buffer;
    }
    buffer->tickets |= suspicion->tickets;
    if (!buffer->fault.number) buffer->fault = suspicion->fault;
    pthread_mutex_unlock(&ledger->lock);
}

static void drop_unreported(struct ledger *ledger, int place) {
    memmove(&ledger->unreported[place], &ledger->unreported[place + 1],
            (size_t)(--ledger->num_unreported - place) * sizeof *ledger->unreported);
}

static void book_fault(struct ledger *ledger, int ticket, const struct fault_record *record) {
    struct fault fault = {++ledger->faults, *record};
    for (struct buffer *buffer = ledger->suspects; buffer; buffer = buffer->next_suspect)
        if (buffer->tickets >> ticket & 1 && !buffer->fault.number) buffer->fault = fault;
    if (ledger->num_unreported == TICKETS) drop_unreported(ledger, 0);
    ledger->unreported[ledger->num_unreported++] =
        (struct unreported){fault, ledger->holders[ticket]};
}

/* Waits for the tickets' work, and marks what it spoiled. */
static ivyc_status settle(struct device *device) {
    struct ledger *ledger = &device->shared->ledger;
    if (ledger->tickets == 0) return IVYC_OK;
    struct fault_record records[TICKETS];
    size_t bytes = (size_t)ledger->tickets * sizeof *records;
    TRY(device->driver->read(device, ledger->records->memory, 0, records, bytes));
    bool any = false;
    for (int ticket = 0; ticket < ledger->tickets; ticket++) any |= records[ticket].kind != 0;
    if (any) TRY(device->driver->write(device, ledger->records->memory, 0, blank_records, bytes));

    pthread_mutex_lock(&ledger->lock);
    for (int ticket = 0; ticket < ledger->tickets; ticket++)
        if (records[ticket].kind) book_fault(ledger, ticket, &records[ticket]);
    while (ledger->suspects) unlink_suspect(ledger->suspects);
    ledger->tickets = 0;
    pthread_mutex_unlock(&ledger->lock);
    return IVYC_OK;
}

ivyc_status take_ticket(struct device *device, i64 *record) {
    struct ledger *ledger = &device->shared->ledger;
    ledger->plan_may_fail |= ledger->in_plan;
    if (!ledger->in_plan && !ledger->slot_ticket) {
        if (ledger->tickets == TICKETS) TRY(settle(device));
        ledger->holders[ledger->tickets] = own_thread();
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): settle zeroed it */
        ledger->slot_ticket = UINT64_C(1) << ledger->tickets++;
    }
    *record = ledger->in_plan ? PLAN_RECORD : ledger->tickets - 1;
    return IVYC_OK;
}

uint64_t hand_in_ticket(struct device *device) {
    uint64_t ticket = device->shared->ledger.slot_ticket;
    device->shared->ledger.slot_ticket = 0;
    return ticket;
}

ivyc_status move_plan_record(struct device *device) {
    struct record_move move = {.from = PLAN_RECORD};
    TRY(take_ticket(device, &move.to));
    return launch(device, mover, 1, BUFFERS(device->shared->ledger.records), &move, sizeof move);
}

ivyc_status report_matrices(struct device *device, enum fault_kind kind, struct buffer *flags,
                            const ivyc_view *x) {
    struct failed_matrices batch = {.kind = kind, .count = 1, .rank = x->rank - 2};
    for (int axis = 0; axis < batch.rank; axis++) batch.count *= batch.shape[axis] = x->shape[axis];
    TRY(take_ticket(device, &batch.record));
    return LAUNCH(device, fault_kernels, find_failed_matrix, IVYC_INT32, 1,
                  BUFFERS(flags, device->shared->ledger.records), batch);
}

static ivyc_status report(struct ledger *ledger, struct fault fault) {
    static const char *const texts[] = {[FAULT_GATHER] = "gather",
                                        [FAULT_SCATTER] = "scatter",
                                        [FAULT_SINGULAR] = "is singular",
                                        [FAULT_INDEFINITE] = "is not positive definite",
                                        [FAULT_UNCONVERGED] = "did not converge"};
    for (int i = ledger->num_unreported - 1; i >= 0; i--)
        if (ledger->unreported[i].fault.number == fault.number) drop_unreported(ledger, i);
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

ivyc_status check_unspoiled(struct device *device, const struct buffer *buffer) {
    if (buffer->tickets) TRY(settle(device));
    return buffer->fault.number ? report(&device->shared->ledger, buffer->fault) : IVYC_OK;
}

ivyc_status check_no_fault(struct device *device) {
    struct ledger *ledger = &device->shared->ledger;
    TRY(settle(device));
    struct fault first = {0};
    for (int i = ledger->num_unreported - 1; i >= 0; i--) {
        if (ledger->unreported[i].thread != own_thread()) continue;
        first = ledger->unreported[i].fault;
        drop_unreported(ledger, i);
    }
    return first.number ? report(ledger, first) : IVYC_OK;
}
