/* The kernels of a compiled function, each generated for its own shape. */
#include "backends/device/shared.h"

#include <stdlib.h>
#include <string.h>

struct planned_kernel {
    void *function;
    struct fold_plan fold;
    int num_buffers;
    bool folds;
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

static size_t parameter_bytes(int num_buffers) {
    return offsetof(struct starts, starts) + (size_t)num_buffers * sizeof(i64);
}

static const char *obstacle(const struct device *device, const struct kernel *kernel) {
    size_t pointers = (size_t)(kernel->num_buffers + 1) * sizeof(i64);
    if (pointers + parameter_bytes(kernel->num_buffers) > device->most_parameter_bytes)
        return "a kernel would use more buffers than the device can be given";
    for (int i = 0; i < kernel->num_terms && !device->has_float64; i++)
        if (kernel->terms[i].dtype == IVYC_FLOAT64) return "the device has no float64";
    return NULL;
}

static struct planned_kernel plan_kernel(const struct device *device, const struct kernel *kernel) {
    int64_t points[2] = {1, 1};
    for (int loop = 0; loop < kernel->rank; loop++)
        points[kernel->reduced >> loop & 1] *= kernel->shape[loop];
    return (struct planned_kernel){
        .fold = plan_fold(device, points[0], points[1], kernel->reduced >> (kernel->rank - 1)),
        .num_buffers = kernel->num_buffers,
        .folds = kernel_folds(kernel)};
}

static void write_kernels(FILE *out, const struct kernel *kernels, const struct bodies *bodies) {
    bool declared[KERNEL_BUFFERS + 1] = {false};
    for (int i = 0; i < bodies->count; i++) {
        int count = kernels[i].num_buffers;
        if (!declared[count])
            fprintf(out, "struct starts%d { struct fold_plan fold; i64 starts[%d]; };\n", count,
                    count);
        declared[count] = true;
        if (bodies->first_equal[i] == i) fprintf(out, "\nKERNEL kernel%d%s", i, bodies->texts[i]);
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
        (void)snprintf(name, sizeof name, "kernel%d", i);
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
                     &(struct device_target){device->has_float64, false})) {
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

static ivyc_status launch_planned(const struct kernel_library *library, int kernel,
                                  const struct kernel_place *places) {
    const struct device_plan *plan = library->handle;
    const struct planned_kernel *planned = &plan->kernels[kernel];
    struct starts parameters;
    struct buffer *buffers[KERNEL_BUFFERS + 1];
    parameters.fold = planned->fold;
    for (int i = 0; i < planned->num_buffers; i++) {
        buffers[i] = places[i].buffer;
        parameters.starts[i] = places[i].offset;
    }
    buffers[planned->num_buffers] = plan->parts;
    return launch_generated(plan->device, planned->function, buffers,
                            planned->num_buffers + planned->folds, &parameters.fold,
                            parameter_bytes(planned->num_buffers));
}

const struct kernel_compiler device_compiler = {.compile = compile,
                                                .release = release,
                                                .threads = 1,
                                                .run = run,
                                                .launch = launch_planned,
                                                .share_faults = share_faults};
