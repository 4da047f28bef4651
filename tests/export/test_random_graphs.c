/* The compiler's random graphs, alone and as the bodies of loops, give the same results exported as
 * they do on ref. GRAPH_SEEDS and FIRST_GRAPH_SEED choose the seeds. */
#include "tests/compiler/graphs.h"
#include "tests/export/jobs.h"

enum { BATCH = 6, STEPS = 3, CARRIED = 2, EXACT_OUTPUTS = OUTPUTS - 1 };

struct subject {
    int seed;
    ivyc_tensor *variables[VARIABLES];
};

CALLBACK(play_graph) {
    const struct subject *subject = user;
    struct graph g = {.family = subject->seed % 3 ? SMALL : STENCIL,
                      .calls = true,
                      .is_pure = true,
                      .state = (uint64_t)subject->seed << 16,
                      .variables = {subject->variables[0], subject->variables[1]}};
    ivyc_tensor *outputs[OUTPUTS];
    play(&g, IVYC_LIST(in[0], in[1], in[2], ivyc_scalar(1.5)), outputs);
    ivyc_tensor *first = successor_of(&g, in[0], NULL);
    out[0] = ivyc_stop_gradient(first);
    out[1] = ivyc_stop_gradient(successor_of(&g, in[1], first));
    for (int i = 0; i < EXACT_OUTPUTS; i++) out[CARRIED + i] = ivyc_stop_gradient(outputs[i]);
    return IVYC_OK;
}

CALLBACK(play_in_loop) {
    return ivyc_scan(IVYC_FUNCTION(play_graph, user, CARRIED + 1, CARRIED + EXACT_OUTPUTS), in,
                     CARRIED, out, NULL);
}

LONG_TEST(exported_graphs_match, setting("GRAPH_SEEDS", 2 * BATCH) / BATCH, row >= 1) {
    static const struct shape shapes[] = {{{19}, 1}, {{5, 13}, 2}, {{3, 4, 7}, 3}, {{23, 19}, 2}};
    ASSERT_OK(ivyc_set_backend("ref"));
    for (int k = 0; k < BATCH; k++) {
        struct subject subject = {.seed = setting("FIRST_GRAPH_SEED", 0) + row * BATCH + k};
        ivyc_ints shape = ints_of(&shapes[subject.seed % 3 ? subject.seed / 6 % 3 : 3]);
        ivyc_tensor *sources[CARRIED + VARIABLES + STEPS], **rows = &sources[CARRIED + VARIABLES];
        ivyc_seed((uint64_t)subject.seed);
        for (int i = 0; i < COUNT(sources); i++)
            sources[i] = ivyc_random_uniform(-6, 6, shape,
                                             subject.seed % 4 < 2 ? IVYC_FLOAT32 : IVYC_FLOAT64);
        for (int i = 0; i < VARIABLES; i++)
            subject.variables[i] = ivyc_variable(sources[CARRIED + i]);
        bool loops = subject.seed % 2;
        char label[32];
        (void)snprintf(label, sizeof label, "seed %d", subject.seed);
        add_eager_job(
            label,
            IVYC_FUNCTION(loops ? play_in_loop : play_graph, &subject, CARRIED + 1,
                          CARRIED + EXACT_OUTPUTS),
            IVYC_LIST(sources[0], sources[1], loops ? ivyc_stack(rows, STEPS, 0) : rows[0]), 0);
        for (int i = 0; i < VARIABLES; i++) ivyc_free(subject.variables[i]);
    }
    check_jobs();
}
