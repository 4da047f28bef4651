/* Runs the passes in order, and has the backend compile what they give. */
#include "core/compiler/constants.h"

#include <stdarg.h>
#include <stdio.h>

bool give_up(struct build *build, const char *format, ...) {
    va_list values;
    va_start(values, format);
    (void)vsnprintf(build->program->reason, sizeof build->program->reason, format, values);
    va_end(values);
    return false;
}

static bool find_compiler(struct build *build) {
    struct program *program = build->program;
    for (int value = 0; value < build->graph->num_values; value++) {
        struct backend *backend = tensor_of(build, value)->backend;
        if (backend && program->backend && backend != program->backend)
            return give_up(build, "it works on more than one backend");
        if (backend) program->backend = backend;
    }
    if (!program->backend) return give_up(build, "it works on no tensor but scalars");
    const ivyc_backend *plugin = &program->backend->plugin;
    program->device = device_of(program->backend);
    if (plugin->extension) program->compiler = plugin->extension(plugin->context, KERNEL_EXTENSION);
    return program->compiler || give_up(build, "backend '%s' generates no kernels", plugin->name);
}

/* Kernels would copy what these only point to. */
static bool makes_only_views(const struct trace *trace) {
    for (int n = 0; n < trace->graph.num_nodes; n++) {
        const struct node *node = &trace->graph.nodes[n];
        if (fusion_of(node) != FUSE_VIEW && fusion_of(node) != FUSE_RESHAPE) return false;
    }
    return trace->graph.num_nodes > 0 && trace->num_variables == 0;
}

static bool run_passes(struct build *build, ivyc_tensor *const *inputs) {
    struct program *program = build->program;
    if (!find_compiler(build)) return false;
    if ((program->only_views = makes_only_views(program->trace))) return true;
    if (!expand(build, inputs)) return false;
    build->values = ARENA_NEW(&build->arena, struct value, build->graph->num_values);
    build->outputs = ARENA_NEW(&build->arena, int, program->trace->num_outputs);
    build->lasts = ARENA_NEW(&build->arena, int, program->trace->num_variables);
    if (!build->values || !build->outputs || !build->lasts || !fuse(build) || !schedule(build))
        return false;
    update_in_place(build);
    struct kernel *kernels;
    int count;
    if (!plan_buffers(build) || !lower(build, &kernels, &count)) return false;
    if (program->device && !plan_for_device(build)) return false;
    return (count == 0 && !program->device) ||
           program->compiler->compile(program->backend->plugin.context, kernels, count,
                                      &program->library, program->reason);
}

bool program_build(struct program *program, const struct trace *trace, ivyc_tensor *const *inputs) {
    program->trace = trace;
    struct build build = {.program = program, .graph = &trace->graph};
    bool built = run_passes(&build, inputs);
    arena_free(&build.arena);
    return built || program->reason[0];
}

void program_free(struct program *program) {
    if (program->compiler) program->compiler->release(&program->library);
    for (int i = 0; i < program->num_buffers; i++) release_constant(&program->buffers[i]);
    arena_free(&program->arena);
    trace_free(&program->expanded);
    *program = (struct program){0};
}
