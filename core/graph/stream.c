#include "core/graph/stream.h"

#include "core/graph/trace.h"
#include "core/graph/transfer.h"

static _Atomic uint64_t latest_seed, next_stream;

static ivyc_random_state *thread_stream(void) {
    if (!this_thread.has_stream) {
        this_thread.stream = (ivyc_random_state){latest_seed, atomic_fetch_add(&next_stream, 1), 0};
        this_thread.has_stream = true;
    }
    return &this_thread.stream;
}

static void restart(ivyc_random_state state) {
    this_thread.stream = state;
    this_thread.has_stream = true;
    latest_seed = state.seed;
    /* Stream 0 is now taken, so that an unseeded thread does not repeat this one's numbers. */
    atomic_compare_exchange_strong(&next_stream, &(uint64_t){0}, 1);
}

ivyc_random_state take_draw(const struct draw *draw) {
    if (draw->restarts) restart(draw->state);
    ivyc_random_state state = *thread_stream();
    this_thread.stream.position += draw->blocks;
    return state;
}

static ivyc_status execute_draw(const struct op *op, const ivyc_tensor *const *inputs,
                                ivyc_tensor *out) {
    (void)inputs;
    ivyc_random_state state = take_draw(op->parameters);
    return fill_from_host(out, &state);
}

const struct primitive draw_primitive = {.name = "draw", .effects = DRAWS, .execute = execute_draw};

void ivyc_set_random_state(ivyc_random_state state) {
    if (!this_thread.trace) {
        restart(state);
        return;
    }
    struct draw draw = {.restarts = 1, .state = state};
    call_begin(__func__);
    ivyc_status status = call_end(status_of(apply_for(tensor_new(NULL, IVYC_INT64, IVYC_INTS(0)),
                                                      OP(&draw_primitive, &draw), NULL, 0)));
    /* The caller cannot be told, so the trace must fail. */
    if (status != IVYC_OK) spoil_trace(status, "set the random state");
}

void ivyc_seed(uint64_t seed) { ivyc_set_random_state((ivyc_random_state){seed, 0, 0}); }

static ivyc_status get_state(ivyc_random_state *state) {
    if (!state) return FAIL(IVYC_ERROR_ARGUMENT, "the place for the state is NULL");
    if (this_thread.trace)
        return FAIL(
            IVYC_ERROR_ARGUMENT,
            "the state cannot be read inside a compiled function or a transform's callback, since "
            "it differs at each call");
    *state = *thread_stream();
    return IVYC_OK;
}

ivyc_status ivyc_get_random_state(ivyc_random_state *state) {
    return note_read(STATUS_CALL0(get_state(state)));
}
