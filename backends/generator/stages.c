/* A CPU overlaps only a few hundred instructions, so a loop whose body is one long chain runs at
 * the speed of that chain. Cut into stages, each a short loop of its own over the same points, it
 * keeps several turns in flight. */
#include "backends/generator/c_steps.h"

/* The limits of a stage. Processors with AVX-512 have twice the registers, and look further ahead.
 */
static const struct limits {
    int cycles, instructions;
} usual_limits = {60, 64}, avx512_limits = {100, 128};

enum { FEWEST_INSTRUCTIONS = 8 }; /* that are worth a loop */
enum { MATH_CYCLES = 60, MATH_INSTRUCTIONS = 30, DIVISION_CYCLES = 14, PLAIN_CYCLES = 3 };

static bool is_math(const struct kernel_term *term) {
    return term->kind == TERM_OPERATION && calls_math(term->op, term->dtype);
}

static int cycles_of(const struct kernel_term *term) {
    if (is_math(term)) return MATH_CYCLES;
    return term->kind == TERM_OPERATION && (term->op == IVYC_OP_DIV || term->op == IVYC_OP_SQRT)
               ? DIVISION_CYCLES
               : PLAIN_CYCLES;
}

int instructions_of(const struct kernel_term *term) {
    return is_math(term) ? MATH_INSTRUCTIONS : 1;
}

int assign_stages(const struct kernel *kernel, const unsigned *varies, int axis, int vector_bytes,
                  int *stages) {
    struct limits most = vector_bytes == 64 ? avx512_limits : usual_limits;
    int ready[KERNEL_TERMS], stage = 0, instructions = 0;
    for (int number = 0; number < kernel->num_terms; number++) {
        const struct kernel_term *term = &kernel->terms[number];
        stages[number] = -1;
        if (!(varies[number] >> axis & 1) || term->num_operands == 0) continue;
        int start = 0, size = instructions_of(term);
        for (int i = 0; i < term->num_operands; i++)
            if (stages[term->operands[i]] == stage && ready[term->operands[i]] > start)
                start = ready[term->operands[i]];

        bool too_long = start > 0 && start + cycles_of(term) > most.cycles &&
                        instructions >= FEWEST_INSTRUCTIONS;
        if (too_long || instructions + size > most.instructions) {
            stage++;
            start = instructions = 0;
        }
        stages[number] = stage;
        ready[number] = start + cycles_of(term);
        instructions += size;
    }
    return stage + 1;
}
