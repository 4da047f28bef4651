/* Runs the passes in order, for a function and for each body that it runs, and has the backend
 * compile what they give. */
#include "core/compiler/body_programs.h"
#include "core/compiler/constants.h"
#include "core/compiler/formulas/formula.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool give_up(struct build *build, const char *format, ...) {
    va_list values;
    va_start(values, format);
    (void)vsnprintf(build->program->reason, sizeof build->program->reason, format, values);
    va_end(values);
    return false;
}

/* The backend of the trace's tensors, or NULL if it has none or several. */
static struct backend *sole_backend(const struct trace *trace, bool *has_several) {
    struct backend *sole = NULL;
    for (int value = 0; value < trace->graph.num_values; value++) {
        struct backend *backend = trace->graph.values[value]->backend;
        if ((*has_several = backend && sole && backend != sole)) return NULL;
        if (backend) sole = backend;
    }
    return sole;
}

bool has_kernels(const struct trace *trace) {
    bool has_several = false;
    const struct backend *backend = sole_backend(trace, &has_several);
    return backend && compiler_of(backend) && !switches.check_nan;
}

static bool find_compiler(struct build *build) {
    struct program *program = build->program;
    bool has_several = false;
    if (switches.check_nan) return give_up(build, "IVYC_CHECK_NAN is set");
    if (!(program->backend = sole_backend(program->trace, &has_several))) {
        if (has_several) return give_up(build, "it works on more than one backend");
        /* For a small part of a function, replaying a few scalars is no loss. */
        program->only_views = build->body != NULL;
        return program->only_views || give_up(build, "it works on no tensor but scalars");
    }
    program->device = device_of(program->backend);
    return (program->compiler = compiler_of(program->backend)) ||
           give_up(build, "backend '%s' generates no kernels", program->backend->plugin.name);
}

/* Kernels would copy what these only point to. */
static bool makes_only_views(const struct trace *trace) {
    for (int n = 0; n < trace->graph.num_nodes; n++) {
        const struct node *node = &trace->graph.nodes[n];
        if (fusion_of(node) != FUSE_VIEW && fusion_of(node) != FUSE_RESHAPE) return false;
    }
    return trace->graph.num_nodes > 0 && trace->num_variables == 0;
}

/* One program on its way to being compiled. */
struct job {
    struct build build;
    struct kernel *kernels;
    int num_kernels;
};

static bool run_passes(struct job *job, ivyc_tensor *const *inputs) {
    struct build *build = &job->build;
    struct program *program = build->program;
    if (!program->portable) {
        if (!find_compiler(build)) return false;
        if ((program->only_views |= makes_only_views(program->trace))) return true;
    }
    if (!expand(build, inputs) || !split_off_head(build) || !form_repeated_formula(build))
        return false;
    if (program->repeated) {
        job->kernels = (struct kernel *)&program->repeated->kernel;
        job->num_kernels = 1;
        return true;
    }
    if (!form_formulas(build)) return false;
    build->values = ARENA_NEW(&build->arena, struct value, build->graph->num_values);
    build->outputs = ARENA_NEW(&build->arena, int, program->trace->num_outputs);
    build->lasts = ARENA_NEW(&build->arena, int, program->trace->num_variables);
    if (!build->values || !build->outputs || !build->lasts || !fuse(build) || !schedule(build))
        return false;
    update_in_place(build);
    if (!plan_buffers(build) || !lower(build, &job->kernels, &job->num_kernels) ||
        !list_undos(build))
        return false;
    return program->portable || (program->device ? plan_for_device : plan_for_host)(build);
}

/* The first job is for the function itself, and the others follow the list of its bodies. */
struct jobs {
    struct job *list;
    int count, capacity;
    bool is_fast;
};

static bool add_body(void *programs, const struct body *body) {
    return body_programs_add(programs, body);
}

static bool add_bodies(struct body_programs *programs, const struct graph *head) {
    for (int n = 0; n < head->num_nodes; n++) {
        const struct op *op = &head->nodes[n].op;
        const struct control *control = op->primitive->control;
        if (control && control->list_bodies && !control->list_bodies(op, add_body, programs))
            return false;
        for (int i = 0; control && !control->list_bodies && i < 2 && body_of(op, i); i++)
            if (!add_body(programs, body_of(op, i))) return false;
    }
    return true;
}

/* Plans a program, and lists the bodies that it runs. `inputs` is NULL for a body. */
static bool plan(struct jobs *jobs, struct program *program, const struct body *body,
                 ivyc_tensor *const *inputs) {
    if (!GROW(jobs->list, jobs->count, jobs->capacity)) return false;
    struct job *job = &jobs->list[jobs->count++];
    if (body) program->trace = &body->trace;
    *job = (struct job){.build = {.program = program,
                                  .body = body,
                                  .is_fast = jobs->is_fast,
                                  .graph = &program->trace->graph}};
    if (body) {
        ivyc_tensor **models = ARENA_NEW(&job->build.arena, ivyc_tensor *, body->trace.num_inputs);
        if (!(inputs = models)) return false;
        for (int i = 0; i < body->trace.num_inputs; i++) models[i] = input_model(body, i);
    }
    if (!run_passes(job, inputs)) return program->reason[0];
    if (!program->head) return true;
    struct program *function = jobs->list[0].build.program;
    return (function->bodies || (function->bodies = body_programs_new())) &&
           add_bodies(function->bodies, &program->head->trace.graph);
}

static void compile(struct program *program, const struct kernel *kernels, int count) {
    if (count > 0 || program->device)
        program->compiler->compile(program->backend->plugin.context, kernels, count,
                                   &program->library, program->reason);
}

/* On the host one run of the C compiler serves them all, since each run takes long to start. */
static bool shares_library(const struct job *job, const struct program *function) {
    const struct program *program = job->build.program;
    return !program_replays(program) && !program->device && program->backend == function->backend;
}

static bool compile_together(const struct jobs *jobs) {
    struct program *function = jobs->list[0].build.program;
    const struct job *end = jobs->list + jobs->count;
    int count = 0;
    for (const struct job *job = jobs->list; job < end; job++)
        count += shares_library(job, function) ? job->num_kernels : 0;
    if (count == 0) return true;
    struct kernel *kernels = allocate_items((size_t)count, sizeof *kernels);
    if (!kernels) return false;
    count = 0;
    for (const struct job *job = jobs->list; job < end; job++)
        for (int k = 0; k < job->num_kernels && shares_library(job, function); k++)
            kernels[count++] = job->kernels[k];
    compile(function, kernels, count);
    free(kernels);
    count = 0;
    for (const struct job *job = jobs->list; job < end && !function->reason[0]; job++) {
        if (!shares_library(job, function)) continue;
        job->build.program->library.functions = function->library.functions + count;
        count += job->num_kernels;
    }
    return true;
}

static bool build_all(struct program *function, const struct body *body, ivyc_tensor *const *inputs,
                      bool is_fast) {
    struct jobs jobs = {.is_fast = is_fast};
    bool going = plan(&jobs, function, body, inputs);
    for (int i = 0; going && function->bodies && i < function->bodies->count; i++)
        going =
            plan(&jobs, &function->bodies->list[i]->program, function->bodies->list[i]->body, NULL);
    going = going && (program_replays(function) || compile_together(&jobs));
    for (int i = 0; i < jobs.count; i++) {
        struct job *job = &jobs.list[i];
        if (going && !program_replays(function) && !program_replays(job->build.program) &&
            !shares_library(job, function))
            compile(job->build.program, job->kernels, job->num_kernels);
        arena_free(&job->build.arena);
    }
    free(jobs.list);
    return going;
}

bool program_build(struct program *program, const struct trace *trace, ivyc_tensor *const *inputs,
                   bool is_fast) {
    program->trace = trace;
    return build_all(program, NULL, inputs, is_fast);
}

bool program_build_for_body(struct program *program, const struct body *body, bool is_fast) {
    return build_all(program, body, NULL, is_fast);
}

bool program_plan_portable(struct program *program, const struct trace *trace,
                           const struct body *body, ivyc_tensor *const *inputs, struct arena *arena,
                           struct kernel **kernels) {
    program->trace = trace;
    program->portable = true;
    struct job job = {
        .build = {
            .program = program, .body = body, .is_fast = trace->is_fast, .graph = &trace->graph}};
    bool planned = run_passes(&job, inputs);
    *arena = job.build.arena;
    *kernels = job.kernels;
    return planned;
}

void program_free(struct program *program) {
    body_programs_free(program->bodies);
    if (program->compiler) program->compiler->release(&program->library);
    for (int i = 0; i < program->num_buffers; i++) release_constant(&program->buffers[i]);
    arena_free(&program->arena);
    trace_free(&program->expanded);
    body_release(program->head);
    *program = (struct program){0};
}
