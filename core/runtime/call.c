#include "core/runtime/call.h"

#include <pthread.h>
#include <string.h>

/* The timed paths stand apart, so that the others save no registers for them. */
__attribute__((noinline)) static bool begin_timed(const char *function) {
    timing_call_begin(this_thread.timer, function, this_thread.call_depth == 0);
    call_enter(function);
    return true;
}

bool call_begin(const char *function) {
    if (may_be_timed()) return begin_timed(function);
    call_enter(function);
    return true;
}

__attribute__((noinline)) void note_tensor(const ivyc_tensor *x, bool is_result) {
    timing_note_tensor(this_thread.timer, x->view.count,
                       x->backend ? x->backend->plugin.name : NULL, is_result);
}

static bool check_unusual_operand(const ivyc_tensor *x) {
    if (!x) {
        if (this_thread.status == IVYC_OK)
            record_error(IVYC_ERROR_ARGUMENT, "a tensor argument is NULL");
        return false;
    }
    if (x->flags & TENSOR_NONE)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "IVYC_NONE was given for a tensor that is not optional");
    if (x->flags & TENSOR_FREED)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "a stale handle: the tensor was freed, or its scope ended");
    return this_thread.trace ||
           FAIL_FALSE(
               IVYC_ERROR_ARGUMENT,
               "a traced tensor has no values outside its trace; return it as an output instead");
}

__attribute__((noinline)) static bool note_operands(const ivyc_tensor *const *operands, int count) {
    for (int i = 0; i < count; i++) note_tensor(operands[i], false);
    return true;
}

bool check_operands(const ivyc_tensor *const *operands, int count) {
    for (int i = 0; i < count; i++) {
        const ivyc_tensor *x = operands[i];
        bool usual = x && !(x->flags & (TENSOR_NONE | TENSOR_FREED | TENSOR_TRACED));
        if (UNLIKELY(!usual) && !check_unusual_operand(x)) return false;
    }
    return !is_timed() || note_operands(operands, count);
}

bool check_operand_list(ivyc_tensor *const *operands, int count, int least) {
    if (count < least)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the count of tensors is %d; it must be at least %d",
                          count, least);
    if (count > 0 && !operands)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the list of tensors is NULL");
    return check_operands(as_operands(operands), count);
}

bool read_options(void *defaults, size_t size, const void *options) {
    if (!options) return true;
    size_t given = *(const size_t *)options;
    if (given < sizeof given || given % sizeof given != 0)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "the options have a size of %zu; start from their macro or defaults",
                          given);
    if (given > size)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "the options have a size of %zu, and this libivyc knows only %zu", given,
                          size);
    memcpy(defaults, options, given);
    return true;
}

struct callback callback_begin(void) {
    struct callback callback = {this_thread.function,    this_thread.call_depth,
                                this_thread.scope_floor, this_thread.scope_around_call,
                                this_thread.scope_depth, this_thread.failures,
                                this_thread.blame,       this_thread.nans};
    this_thread.blame = (struct blame){0};
    this_thread.scope_around_call = this_thread.scope_depth - this_thread.call_depth;
    this_thread.scope_floor = ivyc_scope_begin().depth;
    this_thread.call_depth = 0;
    return callback;
}

ivyc_status callback_end(const struct callback *callback, ivyc_status status) {
    /* The call's scope takes over from the callback's, and from any that it left open. */
    for (ivyc_tensor *x = this_thread.newest_owned; x && x->listed > callback->scope_depth;
         x = x->older) {
        x->listed = callback->scope_depth;
        if (x->owner > x->listed) x->owner = x->listed;
    }
    this_thread.scope_depth = callback->scope_depth;
    this_thread.scope_floor = callback->scope_floor;
    this_thread.scope_around_call = callback->scope_around_call;
    this_thread.call_depth = callback->call_depth;
    this_thread.function = callback->function;
    this_thread.blame = callback->blame;
    this_thread.nans = callback->nans;
    if (status != IVYC_OK && this_thread.failures == callback->failures &&
        this_thread.status != status)
        record_error(status, "the callback failed without giving a cause through ivyc_fail");
    return status;
}

enum { DEEPEST_CALLBACK = 100000 }; /* for a stack that has no limit, or whose limit is unknown */

static _Thread_local struct {
    int depth;
    bool refused;
    uintptr_t stack_start; /* the lowest address of the thread's stack, or 0 until it is known */
    size_t stack_bytes;
} nesting __attribute__((tls_model("initial-exec")));

/* Whether under a quarter of the stack is left. False on another stack, such as a coroutine's. */
static bool stack_is_low(void) {
    pthread_attr_t attributes;
    if (!nesting.stack_start && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *start;
        if (pthread_attr_getstack(&attributes, &start, &nesting.stack_bytes) == 0)
            nesting.stack_start = (uintptr_t)start;
        pthread_attr_destroy(&attributes);
    }
    return (uintptr_t)__builtin_frame_address(0) - nesting.stack_start < nesting.stack_bytes / 4;
}

bool nesting_enter(void) {
    if (nesting.depth > 0 &&
        (nesting.refused || nesting.depth == DEEPEST_CALLBACK || stack_is_low())) {
        nesting.refused = true;
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "callbacks are nested over the limit of three quarters of the thread's "
                          "stack, or %d deep; does one call itself without end?",
                          DEEPEST_CALLBACK);
    }
    nesting.depth++;
    return true;
}

void nesting_leave(void) {
    if (--nesting.depth == 0) nesting.refused = false;
}
