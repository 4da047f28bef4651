/* Compiled gradients of loops over random stencils, as simulations have, match those of a C loop on
 * ref. GRAPH_SEEDS sets how many there are. */
#include "tests/transforms/helpers.h"

#include <stdlib.h>

enum { MOST_MOVES = 7, MOST_STEPS = 12, FIELDS = 2, INPUTS = FIELDS + 2, RESULTS = 1 + INPUTS };

/* Each move makes a field from two earlier ones, along one axis. */
struct move {
    int kind, first, second, axis, reach;
};

/* The loop carries two fields, captures a third, and slices a number to inject at each step. */
struct simulation {
    struct move moves[MOST_MOVES];
    int num_moves, steps, next[FIELDS];
    ivyc_scan_options options;
    ivyc_tensor *medium;
};

static ivyc_tensor *make_move(const struct move *m, const ivyc_tensor *a, const ivyc_tensor *b) {
    const char *before = m->axis == 0 ? "" : "..., ";
    int r = m->reach;
    ivyc_tensor *low = ivyc_slice(a, "%s:%d", before, -2 * r),
                *middle = ivyc_slice(b, "%s%d:%d", before, r, -r),
                *high = ivyc_slice(a, "%s%d:", before, 2 * r),
                *inside = ivyc_sub(ivyc_mul(ivyc_add(low, high), ivyc_scalar(0.4)), middle),
                *edge = ivyc_slice(b, "%s:%d", before, r);
    int64_t widths[6] = {0};
    int rank = ivyc_get_num_dims(a), place = m->axis == 0 ? 0 : 2 * rank - 2;
    widths[place] = widths[place + 1] = r;
    switch (m->kind) {
    case 0: return ivyc_set_slice(a, inside, "%s%d:%d", before, r, -r);
    case 1: return ivyc_zero_pad(inside, (ivyc_ints){widths, 2 * rank});
    case 2: return ivyc_concatenate(IVYC_TENSORS(edge, inside, ivyc_neg(edge)), m->axis);
    case 3: return ivyc_sub(ivyc_roll(a, IVYC_INTS(r), IVYC_INTS(m->axis)), b);
    case 4: return ivyc_set_slice(a, edge, "%s%d:", before, -r);
    case 5: return ivyc_sub(a, ivyc_reduce_mean(b, IVYC_INTS(m->axis), true));
    case 6: return ivyc_add(a, ivyc_flip(b, IVYC_INTS(m->axis)));
    default: return ivyc_mul(a, ivyc_tanh(b));
    }
}

/* It also gives one number to stack. */
CALLBACK(advance) {
    const struct simulation *s = user;
    ivyc_tensor *fields[FIELDS + 1 + MOST_MOVES] = {ivyc_set_slice(in[0], in[2], "3"), in[1],
                                                    s->medium};
    for (int i = 0; i < s->num_moves; i++)
        fields[FIELDS + 1 + i] =
            make_move(&s->moves[i], fields[s->moves[i].first], fields[s->moves[i].second]);
    for (int i = 0; i < FIELDS; i++) out[i] = fields[s->next[i]];
    out[FIELDS] = sum_of(ivyc_slice(out[0], "5"));
    return IVYC_OK;
}

static ivyc_tensor *misfit(ivyc_tensor *const *ends) {
    return ivyc_add(sum_of(ivyc_asinh(ivyc_sub(ends[0], times(ends[1], 2)))),
                    sum_of(ivyc_asinh(ends[2])));
}

CALLBACK(by_scan) {
    struct simulation *s = user;
    ivyc_tensor *ends[FIELDS + 1];
    s->medium = in[3];
    ivyc_status status = ivyc_scan(IVYC_FUNCTION(advance, s, 3, 3), in, FIELDS, ends, &s->options);
    if (status == IVYC_OK) out[0] = misfit(ends);
    return status;
}

CALLBACK(by_c_loop) {
    struct simulation *s = user;
    ivyc_tensor *ends[FIELDS + 1] = {in[0], in[1]}, *readings[MOST_STEPS];
    s->medium = in[3];
    for (int step = 0; step < s->steps; step++) {
        int row = s->options.reverse ? s->steps - 1 - step : step;
        ASSERT_OK(advance(IVYC_LIST(ends[0], ends[1], ivyc_slice(in[2], "%d", row)), ends, s));
        readings[row] = ends[FIELDS];
    }
    ends[FIELDS] = ivyc_stack(readings, s->steps, 0);
    out[0] = misfit(ends);
    return IVYC_OK;
}

static void choose_simulation(struct simulation *s) {
    s->num_moves = random_between(2, MOST_MOVES);
    s->steps = random_between(1, MOST_STEPS);
    s->options = ivyc_scan_defaults();
    s->options.reverse = random_between(0, 1);
    s->options.checkpoint_every = random_between(0, 4);
    for (int i = 0; i < s->num_moves; i++) {
        struct move *m = &s->moves[i];
        m->kind = random_between(0, 8);
        m->first = random_between(i, FIELDS + i);
        m->second = random_between(0, FIELDS + i);
        m->axis = -random_between(0, 1);
        m->reach = random_between(1, 3);
    }
    int newest = random_between(0, 1);
    s->next[newest] = FIELDS + s->num_moves;
    s->next[!newest] = random_between(0, 1) ? newest : random_between(0, FIELDS + s->num_moves);
}

/* Tests draw from a generator that their row has seeded. */
static void check_simulation(void) {
    const ivyc_ints shapes[] = {IVYC_INTS(9), IVYC_INTS(3001), IVYC_INTS(37, 70),
                                IVYC_INTS(200, 131), IVYC_INTS(19, 8, 23)};
    ivyc_ints shape = shapes[random_between(0, COUNT(shapes) - 1)];
    struct simulation s;
    ivyc_tensor *inputs[INPUTS], *got[RESULTS], *wanted[RESULTS];
    choose_simulation(&s);
    ASSERT_OK(ivyc_set_backend("ref"));
    for (int i = 0; i < INPUTS; i++)
        inputs[i] = random_tensor(i == 2 ? IVYC_INTS(s.steps) : shape, -1, 1, IVYC_FLOAT64);
    ASSERT_OK(run(DIRECTLY, with_slopes(&IVYC_FUNCTION(by_c_loop, &s, INPUTS, 1)), inputs, wanted));
    ASSERT_OK(ivyc_set_backend(test_backend = "openblas"));
    for (int i = 0; i < INPUTS; i++) inputs[i] = ivyc_to_backend(inputs[i], test_backend);
    ASSERT_OK(run(COMPILED, with_slopes(&IVYC_FUNCTION(by_scan, &s, INPUTS, 1)), inputs, got));
    for (int i = 0; i < RESULTS; i++) {
        double *values = values_of(wanted[i]);
        ASSERT_ARRAY(got[i], 1e-9, values, ivyc_size(wanted[i]));
        free(values);
    }
}

LONG_TEST(gradients_match_ref, setting("GRAPH_SEEDS", 3), row >= 1) { check_simulation(); }
