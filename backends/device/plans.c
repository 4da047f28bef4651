/* The kernels of a compiled function, each generated for its own shape. */
#include "backends/device/shared.h"

#include <stdlib.h>
#include <string.h>

struct planned_kernel {
    void *function;
    struct fold_plan fold;
    int num_buffers;
    bool folds, is_formula, has_checks;
};

struct device_plan {
    struct device *device;
    void *module;
    struct buffer *parts; /* held from the start, so that no call runs out of memory half way */
    struct graphs graphs;
    struct planned_kernel kernels[];
};

/* A kernel's parameters, of which it takes only the first starts. */
struct starts {
    struct fold_plan fold;
    i64 starts[KERNEL_BUFFERS];
};

struct formula_parameters FORMULA_PARAMETERS(KERNEL_BUFFERS);

static size_t parameter_bytes(bool is_formula, int num_buffers) {
    return is_formula ? offsetof(struct formula_parameters, places) +
                            (size_t)num_buffers * sizeof(struct formula_place)
                      : offsetof(struct starts, starts) + (size_t)num_buffers * sizeof(i64);
}

static const char *obstacle(const struct device *device, const struct kernel *kernel) {
    bool is_formula = kernel->kind != KERNEL_NEST;
    size_t pointers = (size_t)(kernel->num_buffers + 1 + is_formula) * sizeof(i64);
    if (pointers + parameter_bytes(is_formula, kernel->num_buffers) > device->most_parameter_bytes)
        return "a kernel would use more buffers than the device can be given";
    for (int i = 0; i < kernel->num_terms && !device->has_float64; i++)
        if (kernel->terms[i].dtype == IVYC_FLOAT64) return "the device has no float64";
    return NULL;
}

/* A thread has 255 registers, and needs some for addresses and for the math library. */
static bool fits(void *context, const struct kernel *kernel) {
    enum { MOST_REGISTERS = 200 };
    int registers = 0, *order = obstacle(context, kernel) ? NULL : order_terms(kernel, &registers);
    bool has_room = order && registers <= MOST_REGISTERS;
    free(order);
    return has_room;
}

static struct planned_kernel plan_kernel(const struct device *device, const struct kernel *kernel) {
    int64_t kept, reduced;
    count_device_points(kernel, &kept, &reduced);
    return (struct planned_kernel){
        .fold = plan_fold(device, kept, reduced, kernel->reduced >> (kernel->rank - 1)),
        .num_buffers = kernel->num_buffers,
        .folds = kernel_folds(kernel),
        .is_formula = kernel->kind != KERNEL_NEST,
        .has_checks = kernel->num_checks > 0};
}

static void write_kernels(FILE *out, const struct kernel *kernels, const struct bodies *bodies) {
    bool declared[KERNEL_BUFFERS + 1] = {false};
    for (int i = 0; i < bodies->count; i++) {
        int count = kernels[i].num_buffers;
        if (!declared[count])
            fprintf(out,
                    "struct starts%d { struct fold_plan fold; i64 starts[%d]; };\n"
                    "struct formula%d FORMULA_PARAMETERS(%d);\n",
                    count, count, count, count);
        declared[count] = true;
        if (bodies->first_equal[i] == i)
            fprintf(out, "\nKERNEL ivyc_kernel%d%s", i, bodies->texts[i]);
    }
}

static ivyc_status build_module(struct device_plan *plan, const struct kernel *kernels,
                                const struct bodies *bodies, char **text) {
    struct device *device = plan->device;
    struct source source;
    TRY(begin_source(device, &source));
    write_half_casts(source.out, kernels, bodies->count, false);
    write_operations(source.out, kernels, bodies->count, device->has_float64);
    write_kernels(source.out, kernels, bodies);
    ivyc_status status = end_source(device, &source, &plan->module);
    *text = source.text;
    TRY(status);

    size_t most_parts = sizeof(i64);
    for (int i = 0; i < bodies->count; i++) {
        struct planned_kernel *planned = &plan->kernels[i];
        *planned = plan_kernel(device, &kernels[i]);
        size_t parts = bytes_for_parts(&planned->fold, kernels[i].num_stores);
        if (parts > most_parts) most_parts = parts;
        char name[32];
        (void)snprintf(name, sizeof name, "ivyc_kernel%d", i);
        if (bodies->first_equal[i] == i)
            TRY(device->driver->find(device, plan->module, name, &planned->function));
        planned->function = plan->kernels[bodies->first_equal[i]].function;
    }
    return own_buffer(device, most_parts, &plan->parts);
}

static const char *build_plan(struct device *device, const struct kernel *kernels, int count,
                              struct kernel_library *library) {
    for (int i = 0; i < count; i++)
        if (obstacle(device, &kernels[i])) return obstacle(device, &kernels[i]);
    struct device_plan *plan = calloc(1, sizeof *plan + (size_t)count * sizeof *plan->kernels);
    if (!(library->handle = plan)) return "there was no memory for its kernels";
    plan->device = device;
    if (count == 0) return NULL;

    struct bodies bodies;
    const char *reason = "there was no memory for the kernels' source";
    if (write_bodies(&bodies, kernels, count, write_device_body,
                     &(struct device_target){.has_float64 = device->has_float64})) {
        bool built = device_lock(device) == IVYC_OK &&
                     device_unlock(
                         device, build_module(plan, kernels, &bodies, &library->source)) == IVYC_OK;
        reason = built ? NULL : "its kernels could not be built, and ivyc_last_error said why";
    }
    free_bodies(&bodies);
    return reason;
}

static bool compile(void *context, const struct kernel *kernels, int count,
                    struct kernel_library *library, char reason[REASON_BYTES]) {
    const char *why = build_plan(context, kernels, count, library);
    if (why) (void)snprintf(reason, REASON_BYTES, "%s", why);
    return !why;
}

static void release(struct kernel_library *library) {
    struct device_plan *plan = library->handle;
    if (plan && !is_forked() && device_lock(plan->device) == IVYC_OK) {
        free_graphs(plan->device, &plan->graphs);
        if (plan->module) plan->device->driver->unload(plan->device, plan->module);
        if (plan->parts) device_release(plan->device, plan->parts);
        device_unlock(plan->device, IVYC_OK);
    }
    free(plan);
    free(library->source);
}

static ivyc_status run(const struct kernel_library *library, const struct kernel_pass *pass) {
    struct device_plan *plan = library->handle;
    TRY(device_lock(plan->device));
    return device_unlock(plan->device, run_pass(plan->device, &plan->graphs, pass));
}

/* `buffers` has the kernel's own, and then the plan's parts. */
static ivyc_status launch_formula(struct device *device, const struct planned_kernel *planned,
                                  struct buffer **buffers, const struct kernel_place *places,
                                  struct kernel_control *control) {
    int count = planned->num_buffers;
    struct formula_parameters p;
    p.record = 0;
    p.steps = control ? control->steps : 1;
    p.stops = control && control->stops;
    for (int i = 0; i < count; i++) {
        struct kernel_strides strides = control ? control->strides[i] : (struct kernel_strides){0};
        p.places[i] = (struct formula_place){places[i].offset, strides.step, strides.point};
    }
    if (planned->has_checks) TRY(reserve_fault_record(device, &p.record));
    buffers[count + 1] = device->shared->fault_log.records;
    TRY(launch_groups(device, planned->function, divide_up(planned->fold.kept, device->group_size),
                      buffers, count + 2, &p, parameter_bytes(true, count)));
    if (!p.stops) return IVYC_OK;
    return read_memory(device, buffers[count], 0, &control->steps, sizeof control->steps);
}

static ivyc_status launch_planned(const struct kernel_library *library, int kernel,
                                  const struct kernel_place *places,
                                  struct kernel_control *control) {
    const struct device_plan *plan = library->handle;
    const struct planned_kernel *planned = &plan->kernels[kernel];
    struct buffer *buffers[KERNEL_BUFFERS + 1];
    for (int i = 0; i < planned->num_buffers; i++) buffers[i] = places[i].buffer;
    buffers[planned->num_buffers] = plan->parts;
    if (planned->is_formula) return launch_formula(plan->device, planned, buffers, places, control);
    struct starts parameters;
    parameters.fold = planned->fold;
    for (int i = 0; i < planned->num_buffers; i++) parameters.starts[i] = places[i].offset;
    return launch_generated(plan->device, planned->function, buffers,
                            planned->num_buffers + planned->folds, &parameters.fold,
                            parameter_bytes(false, planned->num_buffers));
}

const struct kernel_compiler device_compiler = {.compile = compile,
                                                .release = release,
                                                .threads = 1,
                                                .fits = fits,
                                                .run = run,
                                                .launch = launch_planned,
                                                .share_faults = share_faults};
