/* The slots that are one generated kernel each, compiled once for all shapes. */
#include "backends/device/shared.h"

#include <stdlib.h>
#include <string.h>

static struct access operand(int number) {
    struct access access = {.buffer = number};
    access.strides[number] = 1;
    return access;
}

/* Appends a cast of one term, and gives its number. */
static int add_cast(struct kernel_term *terms, int *count, int operand, ivyc_dtype dtype) {
    terms[*count] = (struct kernel_term){
        .kind = TERM_CAST, .dtype = dtype, .num_operands = 1, .operands = {operand}};
    return (*count)++;
}

/* Gives the number of terms. An operation on 16-bit floats is done in float32. */
static int list_terms(struct recipe recipe, const ivyc_view *const *inputs,
                      struct kernel_term *terms) {
    terms[0] = (struct kernel_term){.kind = recipe.op == ZEROS ? TERM_LITERAL : TERM_INDEX,
                                    .dtype = recipe.to,
                                    .access = operand(1)};
    int count = recipe.inputs > 0 ? recipe.inputs : 1;
    for (int i = 0; i < recipe.inputs; i++)
        terms[i] = (struct kernel_term){.kind = TERM_LOAD,
                                        .dtype = recipe.op == NO_OPERATION ? recipe.from
                                                                           : inputs[i]->dtype,
                                        .access = operand(i)};
    if (recipe.op == NO_OPERATION || recipe.op == ZEROS) {
        if (recipe.from != recipe.to && recipe.fold == NO_FOLD)
            add_cast(terms, &count, 0, recipe.to);
        return count;
    }
    struct kernel_term operation = {.kind = TERM_OPERATION,
                                    .dtype = is_half(recipe.to) ? IVYC_FLOAT32 : recipe.to,
                                    .op = (ivyc_operation)recipe.op,
                                    .num_operands = recipe.inputs};
    for (int i = 0; i < recipe.inputs; i++)
        operation.operands[i] =
            is_half(terms[i].dtype) ? add_cast(terms, &count, i, IVYC_FLOAT32) : i;
    terms[count++] = operation;
    if (is_half(recipe.to)) add_cast(terms, &count, count - 1, recipe.to);
    return count;
}

static int width_of_packs(struct recipe recipe, const ivyc_view *const *inputs) {
    int largest = recipe.fold == NO_FOLD ? dtype_bytes(recipe.to) : 1;
    for (int i = 0; i < recipe.inputs; i++)
        if (inputs[i]->item_size > largest) largest = inputs[i]->item_size;
    return pack_width(largest);
}

static ivyc_status build_recipe(struct device *device, struct recipe recipe,
                                const ivyc_view *const *inputs, struct module_key key,
                                void **module) {
    struct kernel_term terms[2 * LAYOUT_OPERANDS];
    int count = list_terms(recipe, inputs, terms);
    struct kernel_store store = {count - 1, recipe.fold, recipe.to, operand(recipe.inputs),
                                 .rough = recipe.from == IVYC_FLOAT32 && recipe.to == IVYC_FLOAT64};
    struct kernel kernel = {.rank = LAYOUT_OPERANDS,
                            .num_buffers = recipe.inputs + 1,
                            .num_terms = count,
                            .num_stores = 1,
                            .terms = terms,
                            .stores = &store};
    struct source source;
    TRY(begin_source(device, &source));
    write_half_casts(source.out, &kernel, 1, false);
    write_operations(source.out, &kernel, 1, device->has_float64);
    fputs("KERNEL ivyc_eager", source.out);
    write_device_body(
        source.out, &kernel,
        &(struct device_target){device->has_float64, true, width_of_packs(recipe, inputs)});
    return keep_module(device, key, &source, module);
}

static ivyc_status find_recipe(struct device *device, struct recipe recipe,
                               const ivyc_view *const *inputs, void **function) {
    static const char owner;
    int8_t fields[sizeof(int64_t)] = {(int8_t)recipe.inputs, (int8_t)recipe.op, (int8_t)recipe.fold,
                                      (int8_t)recipe.from, (int8_t)recipe.to};
    for (int i = 0; i < recipe.inputs && recipe.op != NO_OPERATION; i++)
        fields[sizeof fields - 1 - i] = (int8_t)inputs[i]->dtype;
    _Static_assert(IVYC_OP_COUNT <= INT8_MAX, "an operation's code fits in the key");
    struct module_key key = {.owner = &owner};
    memcpy(&key.variant, fields, sizeof fields);
    void *module = recall(&device->shared->modules, key);
    if (!module) TRY(build_recipe(device, recipe, inputs, key, &module));
    return find_function(device, module, "eager", function);
}

/* Whether the reduced axis is the one that is adjacent in memory, so that neighbouring threads
 * should work on the same result. */
static bool reduces_innermost(const struct layout *kept, const struct layout *reduced) {
    if (kept->rank == 0 || reduced->rank == 0) return kept->rank == 0;
    return llabs(reduced->strides[reduced->rank - 1][0]) == 1 &&
           llabs(kept->strides[kept->rank - 1][0]) != 1;
}

/* Makes a layout's last axis count packs, and notes its old length and strides. */
static void divide_into_packs(struct layout *layout, int width, struct any_layout *p) {
    if (layout->rank == 0) layout->shape[layout->rank++] = 1;
    i64 *length = &layout->shape[layout->rank - 1], *strides = layout->strides[layout->rank - 1];
    p->row_length = *length;
    *length = divide_up(*length, width);
    layout->count = layout->count / p->row_length * *length;
    for (int i = 0; i < LAYOUT_OPERANDS; i++) {
        p->steps[i] = strides[i];
        strides[i] *= width;
    }
}

ivyc_status run_recipe(struct device *device, struct recipe recipe,
                       const ivyc_view *const *operands, int count, unsigned folded) {
    struct any_layout p;
    struct layout reduced;
    layout_over(&p.layout, operands, count, ~folded);
    layout_over(&reduced, operands, folded ? count - 1 : count, folded);
    if (recipe.inputs == 0) p.layout.strides[0][1] = 1;
    bool lanes_adjoin = reduces_innermost(&p.layout, &reduced);
    divide_into_packs(recipe.fold == NO_FOLD ? &p.layout : &reduced,
                      width_of_packs(recipe, operands), &p);
    p.kept_rank = p.layout.rank;
    for (int axis = 0; axis < reduced.rank; axis++) {
        p.layout.shape[p.layout.rank] = reduced.shape[axis];
        memcpy(p.layout.strides[p.layout.rank++], reduced.strides[axis], sizeof *reduced.strides);
    }
    p.fold = plan_fold(device, p.layout.count, reduced.count, lanes_adjoin);

    struct buffer *buffers[LAYOUT_OPERANDS + 1];
    for (int i = 0; i < count; i++) buffers[i] = operands[i]->buffer;
    if (recipe.fold != NO_FOLD)
        TRY(scratch(device, bytes_for_parts(&p.fold, 1), &buffers[count++]));
    void *function;
    TRY(find_recipe(device, recipe, operands, &function));
    return launch_generated(device, function, buffers, count, &p.fold, sizeof p);
}

DEVICE_SLOT(device_elementwise) {
    int inputs = inputs_of_operation(settings->op);
    const ivyc_view *operands[LAYOUT_OPERANDS];
    for (int i = 0; i < inputs; i++) operands[i] = in[i];
    operands[inputs] = out[0];
    struct recipe recipe = {inputs, settings->op, NO_FOLD, in[inputs - 1]->dtype, out[0]->dtype};
    return run_recipe(device, recipe, operands, inputs + 1, 0);
}

DEVICE_SLOT(device_activation) { return device_elementwise(device, in, out, settings); }

DEVICE_SLOT(device_reduce) {
    struct recipe recipe = {1, NO_OPERATION, settings->op, in[0]->dtype, out[0]->dtype};
    return run_recipe(device, recipe, VIEWS(in[0], out[0]), folded_axes(out[0]));
}

DEVICE_SLOT(device_iota) {
    struct recipe recipe = {0, NO_OPERATION, NO_FOLD, IVYC_INT64, IVYC_INT64};
    return run_recipe(device, recipe, out, 1, 0);
}
