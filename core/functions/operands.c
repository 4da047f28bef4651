#include "core/functions/operands.h"

#include "core/functions/batching.h"
#include "core/graph/rules.h"
#include "core/graph/transfer.h"

#include <string.h>

/* What tells a backend from another. */
static const char *mark_of(const struct backend *own, const struct backend *other) {
    const ivyc_backend *a = &own->plugin, *b = &other->plugin;
    if (strcmp(a->name, b->name) != 0 || strcmp(a->device, b->device) != 0) return a->device;
    return strcmp(own->path, other->path) == 0 && a->details ? a->details : own->path;
}

static bool refuse_mix(const struct backend *a, const struct backend *b) {
    return FAIL_FALSE(
        IVYC_ERROR_BACKEND,
        "the operands are on two backends, '%s' (%s) and '%s' (%s); move one with ivyc_to_backend",
        a->plugin.name, mark_of(a, b), b->plugin.name, mark_of(b, a));
}

bool common_backend(const ivyc_tensor *const *xs, int count, struct backend **backend) {
    *backend = NULL;
    for (int i = 0; i < count; i++) {
        if (!xs[i]) return false;
        if (is_scalar(xs[i])) continue;
        if (*backend && *backend != xs[i]->backend) return refuse_mix(*backend, xs[i]->backend);
        *backend = xs[i]->backend;
    }
    return true;
}

/* PyTorch's rule. Tensors with axes, tensors of rank 0 and scalars form three tiers, and a lower
 * tier decides the type only if it is of a higher kind. */
static ivyc_dtype promoted_dtype(const ivyc_tensor *const *xs, int count, ivyc_dtype scalar_float) {
    ivyc_dtype tiers[3] = {0};
    for (int i = 0; i < count; i++) {
        int tier = is_scalar(xs[i]) ? 2 : rank_of(xs[i]) == 0;
        ivyc_dtype dtype = tier == 2 && is_float(dtype_of(xs[i])) ? scalar_float : dtype_of(xs[i]);
        tiers[tier] = wider_dtype(tiers[tier], dtype);
    }
    ivyc_dtype result = tiers[0];
    for (int tier = 1; tier < 3; tier++)
        if (!result || (tiers[tier] && dtype_facts[tiers[tier]].kind > dtype_facts[result].kind))
            result = tiers[tier];
    return result;
}

ivyc_dtype promotion_on(const struct backend *backend, const ivyc_tensor *const *xs, int count,
                        enum needs needs) {
    bool alike = true;
    for (int i = 0; i < count; i++) {
        if (!xs[i]) return 0;
        alike &= dtype_of(xs[i]) == dtype_of(xs[0]);
    }
    for (int i = 0; i < count && (needs != NEEDS_STORAGE || !alike); i++)
        if (!check_arithmetic(dtype_of(xs[i]))) return 0;
    ivyc_dtype real = backend ? default_float() : IVYC_FLOAT64;
    ivyc_dtype dtype = promoted_dtype(xs, count, real);
    if (needs == NEEDS_NUMBERS && dtype == IVYC_BOOL)
        return FAIL_FALSE(IVYC_ERROR_DTYPE, "bool is not taken here; cast it to a number first");
    return needs == NEEDS_REAL && !is_float(dtype) ? real : dtype;
}

bool promote_on(struct backend *backend, const ivyc_tensor **xs, int count, enum needs needs) {
    bool is_ready = true;
    for (int i = 0; i < count; i++) {
        if (!xs[i]) return false;
        is_ready &= dtype_of(xs[i]) == dtype_of(xs[0]) && xs[i]->backend == backend;
    }
    if (count == 0 ||
        (is_ready && (dtype_of(xs[0]) == IVYC_FLOAT32 || dtype_of(xs[0]) == IVYC_FLOAT64)))
        return true;
    ivyc_dtype dtype = promotion_on(backend, xs, count, needs);
    if (!dtype) return false;
    if (needs != NEEDS_STORAGE) dtype = begin_working_in(dtype);
    for (int i = 0; i < count; i++)
        if (!(xs[i] = convert(xs[i], backend, dtype))) return false;
    return true;
}

bool promote(const ivyc_tensor **xs, int count, enum needs needs) {
    struct backend *backend;
    if (!common_backend(xs, count, &backend)) return false;
    if (!backend) backend = current_backend();
    return backend && promote_on(backend, xs, count, needs);
}

const ivyc_tensor *promoted(const ivyc_tensor *x, enum needs needs) {
    return promote(&x, 1, needs) ? x : NULL;
}

static bool conversion_gradient(const struct backward_step *step) {
    const ivyc_tensor *x = input_of(step, 0), *g = step->cotangents[0];
    return GIVE(step, 0, cast_to(is_scalar(x) ? g : transfer_to(g, x->backend), dtype_of(x)));
}

const struct primitive copy_primitive = {.name = "copy",
                                         .slot = SLOT_COPY,
                                         .fusion = FUSE_CAST,
                                         .kernel_cost = 1,
                                         .gradient = conversion_gradient,
                                         .is_linear = true,
                                         .batch = batch_leading};

static bool batch_transfer(const struct batching_step *step) {
    const ivyc_tensor *model = example_output(step, 0);
    return (step->outputs[0] = conform(transfer_to(step->inputs[0], model->backend), model));
}

#define TRANSFER                                                                                   \
    .name = "transfer", .execute = execute_transfer, .fusion = FUSE_TRANSFER, .kernel_cost = 1,    \
    .gradient = conversion_gradient, .batch = batch_transfer
static const struct primitive transfer_primitive = {TRANSFER, .effects = MAY_FAIL};

/* Any scalar fits a float. With no effects, this may leave a loop, and needs no branch around it.
 */
static const struct primitive float_transfer_primitive = {TRANSFER};

ivyc_tensor *copy_as(const ivyc_tensor *x, ivyc_dtype dtype) {
    return x ? APPLY(tensor_new(x->backend, dtype, shape_of(x)), PLAIN_OP(&copy_primitive), x)
             : NULL;
}

const ivyc_tensor *convert(const ivyc_tensor *x, struct backend *backend, ivyc_dtype dtype) {
    if (!x || (x->backend == backend && dtype_of(x) == dtype)) return x;
    if (!is_scalar(x) && x->backend != backend) {
        refuse_mix(backend, x->backend);
        return NULL;
    }
    adaptation_begin(is_scalar(x) ? SPAN_SCALAR : SPAN_CAST);
    if (is_scalar(x) && backend) {
        bool direct = !is_half(dtype) && dtype_facts[dtype].kind >= dtype_facts[dtype_of(x)].kind;
        x = APPLY(tensor_new(backend, direct ? dtype : dtype_of(x), IVYC_RANK0),
                  BARE_OP(is_float(dtype) ? &float_transfer_primitive : &transfer_primitive), x);
    }
    if (x && dtype_of(x) != dtype) x = copy_as(x, dtype);
    adaptation_end();
    return x;
}

const ivyc_tensor *transfer_to(const ivyc_tensor *x, struct backend *backend) {
    if (!x || !backend) return NULL;
    if (is_scalar(x)) return promote_on(backend, &x, 1, NEEDS_STORAGE) ? x : NULL;
    if (x->backend == backend) return x;
    return APPLY(tensor_new(backend, dtype_of(x), shape_of(x)), BARE_OP(&transfer_primitive), x);
}

const ivyc_tensor *adapted_copy(const ivyc_tensor *x) {
    adaptation_begin(SPAN_COPY);
    x = copy_as(x, dtype_of(x));
    adaptation_end();
    return x;
}

ivyc_tensor *ivyc_to_backend(const ivyc_tensor *x, const char *name) {
    return TENSOR_CALL(transfer_to(x, backend_named(name)), x);
}

static const ivyc_tensor *cast(const ivyc_tensor *x, ivyc_dtype dtype) {
    if (!check_dtype(dtype)) return NULL;
    if (!is_scalar(x)) return dtype_of(x) == dtype ? x : copy_as(x, dtype);
    struct backend *backend = current_backend();
    return backend ? convert(x, backend, dtype) : NULL;
}

ivyc_tensor *ivyc_cast(const ivyc_tensor *x, ivyc_dtype dtype) {
    return TENSOR_CALL(cast(x, dtype), x);
}

static ivyc_status set_default_float(ivyc_dtype dtype) {
    if (!check_dtype(dtype)) return failure();
    if (dtype != IVYC_FLOAT32 && dtype != IVYC_FLOAT64)
        return FAIL(IVYC_ERROR_DTYPE, "the default cannot be %s; it must be float32 or float64",
                    ivyc_dtype_name(dtype));
    this_thread.prefers_float64 = dtype == IVYC_FLOAT64;
    return IVYC_OK;
}

ivyc_status ivyc_set_default_float(ivyc_dtype dtype) {
    return STATUS_CALL0(set_default_float(dtype));
}

ivyc_dtype ivyc_get_default_float(void) { return default_float(); }
