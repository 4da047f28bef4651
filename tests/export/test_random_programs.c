/* Random programs that nest the transforms, exported, give the same results as with loops and
 * branches in C. PROGRAM_SEEDS sets how many run, and FIRST_PROGRAM_SEED where they start. */
#include "tests/export/jobs.h"
#include "tests/transforms/program.h"

enum { BATCH = 4 };

static void make_pure_program(struct program *program, int seed, const struct toolkit *toolkit) {
    program_make(program, seed, toolkit);
    for (int i = 0; i < program->num_nodes; i++) program->nodes[i].permissions &= MAY_READ;
}

LONG_TEST(exported_programs_match, setting("PROGRAM_SEEDS", BATCH) / BATCH, true) {
    /* The library's toolkit takes its sine through ivyc_external. */
    struct toolkit toolkit = library_toolkit;
    toolkit.sine = plain_toolkit.sine;
    ASSERT_OK(ivyc_set_backend("ref"));
    for (int k = 0; k < BATCH; k++) {
        int seed = setting("FIRST_PROGRAM_SEED", 0) + row * BATCH + k;
        struct program program;
        char label[32];
        ivyc_tensor *inputs[2], *expected[2];
        ivyc_seed((uint64_t)seed);
        for (int i = 0; i < 2; i++)
            inputs[i] = ivyc_random_uniform(-1, 1, IVYC_INTS(LENGTH), IVYC_FLOAT64);
        make_pure_program(&program, seed, &plain_toolkit);
        ASSERT_OK(run_node(inputs, expected, &program.nodes->closed_frame));
        program_free(&program);

        (void)snprintf(label, sizeof label, "seed %d", seed);
        make_pure_program(&program, seed, &toolkit);
        /* Fourth derivatives of a few hundred operations lose several digits. */
        add_job(label, program.nodes->closed, inputs, expected, 1e-9);
        program_free(&program);
    }
    check_jobs();
}
