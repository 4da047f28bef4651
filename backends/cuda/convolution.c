/* The convolution slots. They bring their operands into the form that cuDNN takes. */
#include "backends/cuda/dnn.h"

/* cuDNN's faster kernels need this, so a less aligned operand could also change the bits. */
enum { ALIGNMENT = 16 };

/* Beyond this many times x's size, and this many cells, written-out padding is not worth it. */
enum { MOST_GROWTH = 4, FEW_CELLS = 1 << 20 };

/* An operand, with its axes in a dnn_problem's order. */
struct operand {
    struct own_view given;
    int64_t shape[5];  /* as cuDNN is to see it */
    int64_t origin[5]; /* where the given first cell lies in that */
};

/* An operand as cuDNN gets it, with its axes in the order that they are stored. */
struct packing {
    struct own_view packed;
    bool is_copy;
    struct own_view given_part, packed_part; /* the cells that the two forms share */
};

static void reorder_axes(struct own_view *own, const ivyc_view *x, const int order[5]) {
    own_view(own, x);
    for (int axis = 0; axis < 5; axis++) {
        own->shape[axis] = x->shape[order[axis]];
        own->strides[axis] = x->strides[order[axis]];
    }
    refresh_view(own);
}

static const int channels_to_second[] = {0, 4, 1, 2, 3}, channels_to_last[] = {0, 2, 3, 4, 1},
                 channels_in_place[] = {0, 1, 2, 3, 4}, filters_by_output[] = {4, 3, 0, 1, 2};

static void begin_operand(struct operand *operand, const ivyc_view *view, enum role role) {
    reorder_axes(&operand->given, view, role == FILTERS ? filters_by_output : channels_to_second);
    for (int axis = 0; axis < 5; axis++) {
        operand->shape[axis] = operand->given.shape[axis];
        operand->origin[axis] = 0;
    }
}

static bool fits_int(int64_t value) { return value >= 0 && value <= INT32_MAX; }

/* cuDNN pads both ends alike, and takes every window that fits. Where that would not give y's
 * length, x is lengthened with zeros or cut, so that it does. */
static bool fit_axis(struct operand *operands, const ivyc_settings *settings, int spatial_axis,
                     struct dnn_problem *problem) {
    int axis = spatial_axis + 2;
    int64_t length = operands[X].shape[axis], taps = operands[FILTERS].shape[axis],
            windows = operands[Y].shape[axis], before = settings->pads[spatial_axis],
            stride = settings->strides[spatial_axis],
            dilation = taps > 1 ? settings->dilations[spatial_axis] : 1;
    if (!fits_int(taps) || !fits_int(windows) || !fits_int(before) || !fits_int(stride) ||
        !fits_int(dilation))
        return false;
    int64_t span = (windows - 1) * stride + (taps - 1) * dilation + 1;
    if (!fits_int(span) || before >= span) return false;

    int64_t after = span - before - length, pad = before;
    if (before < after || before >= after + stride) {
        pad = after < 0 ? 0 : lesser(before, after);
        operands[X].shape[axis] = span - 2 * pad;
        operands[X].origin[axis] = before - pad;
    }
    problem->pads[spatial_axis] = (int)pad;
    problem->strides[spatial_axis] = (int)stride;
    problem->dilations[spatial_axis] = (int)dilation;
    return fits_int(operands[X].shape[axis] + 2 * pad);
}

/* False for what is past cuDNN's 32-bit sizes, or nearly all padding. */
static bool pose_problem(struct operand *operands, const ivyc_settings *settings,
                         struct dnn_problem *problem) {
    for (int axis = 0; axis < 3; axis++)
        if (!fit_axis(operands, settings, axis, problem)) return false;
    for (enum role role = X; role < NUM_ROLES; role++) {
        int64_t count = 1;
        for (int axis = 0; axis < 5; axis++) {
            int64_t length = operands[role].shape[axis];
            if (!fits_int(length) || !fits_int(count *= length)) return false;
            problem->shapes[role][axis] = (int)length;
        }
        if (count > FEW_CELLS && count / MOST_GROWTH > operands[role].given.view.count)
            return false;
    }
    problem->groups = (int)settings->groups;
    return true;
}

static ivyc_status begin_packing(struct device *device, const struct operand *operand,
                                 const int order[5], struct packing *packing) {
    struct own_view *given = &packing->given_part, *packed = &packing->packed_part;
    reorder_axes(given, &operand->given.view, order);
    packing->is_copy =
        !given->view.dense || given->view.offset * given->view.item_size % ALIGNMENT != 0;
    int64_t shape[5];
    for (int axis = 0; axis < 5; axis++) {
        shape[axis] = operand->shape[order[axis]];
        packing->is_copy |= shape[axis] != given->shape[axis] || operand->origin[order[axis]] != 0;
    }
    if (!packing->is_copy) {
        own_view(&packing->packed, &given->view);
        return IVYC_OK;
    }

    TRY(scratch_view(device, &packing->packed, given->view.dtype, 5, shape));
    own_view(packed, &packing->packed.view);
    for (int axis = 0; axis < 5; axis++) {
        int64_t origin = operand->origin[order[axis]];
        packed->view.offset += origin * packed->strides[axis];
        packed->shape[axis] = given->shape[axis] = lesser(given->shape[axis], shape[axis] - origin);
    }
    refresh_view(given);
    refresh_view(packed);
    return IVYC_OK;
}

/* Fills `whole` with zeros, but for a part of it that is copied. */
static ivyc_status copy_into(struct device *device, const ivyc_view *from, const ivyc_view *part,
                             const ivyc_view *whole) {
    if (part->count < whole->count) TRY(fill_with_zeros(device, whole));
    return copy_view(device, from, part);
}

static ivyc_status convolve_in_layout(struct device *device, const struct operand *operands,
                                      const struct dnn_problem *problem, const ivyc_view *whole) {
    enum role result = (enum role)problem->result;
    struct dnn_choice choice;
    TRY(dnn_choose(card_of(device), problem, &choice));

    struct packing packings[NUM_ROLES];
    void *addresses[NUM_ROLES];
    for (enum role role = X; role < NUM_ROLES; role++) {
        struct packing *packing = &packings[role];
        TRY(begin_packing(device, &operands[role],
                          problem->channels_last ? channels_to_last : channels_in_place, packing));
        if (packing->is_copy && role != result)
            TRY(copy_into(device, &packing->given_part.view, &packing->packed_part.view,
                          &packing->packed.view));
        addresses[role] = first_element(&packing->packed.view);
    }
    TRY(dnn_run(card_of(device), problem, &choice, addresses));
    const struct packing *output = &packings[result];
    if (!output->is_copy) return IVYC_OK;
    return copy_into(device, &output->packed_part.view, &output->given_part.view, whole);
}

/* cuDNN's kernels for channels last are those that use tensor cores. */
static ivyc_status convolve(struct device *device, const ivyc_view *const views[NUM_ROLES],
                            enum role result, const ivyc_settings *settings) {
    struct operand operands[NUM_ROLES];
    for (enum role role = X; role < NUM_ROLES; role++)
        begin_operand(&operands[role], views[role], role);
    struct dnn_problem problem = {.result = (int)result,
                                  .dtype = (int)views[X]->dtype,
                                  .channels_last =
                                      is_half(views[X]->dtype) ||
                                      (card_of(device)->tf32 && views[X]->dtype == IVYC_FLOAT32)};
    ivyc_status status = IVYC_ERROR_UNSUPPORTED;
    bool is_posed = pose_problem(operands, settings, &problem);
    for (int layout = 0; layout < 2 && is_posed && status == IVYC_ERROR_UNSUPPORTED; layout++) {
        status = convolve_in_layout(device, operands, &problem, views[result]);
        problem.channels_last = !problem.channels_last;
    }
    static const char *const slots[] = {
        [X] = "conv_input", [FILTERS] = "conv_filters", [Y] = "conv"};
    if (status == IVYC_ERROR_UNSUPPORTED) TRY(host->vendor_refused("cuDNN", slots[result]));
    return status;
}

DEVICE_SLOT(cuda_conv) {
    return convolve(device, (const ivyc_view *[]){in[0], in[1], out[0]}, Y, settings);
}

DEVICE_SLOT(cuda_conv_input) {
    return convolve(device, (const ivyc_view *[]){out[0], in[1], in[0]}, X, settings);
}

DEVICE_SLOT(cuda_conv_filters) {
    return convolve(device, (const ivyc_view *[]){in[0], out[0], in[1]}, FILTERS, settings);
}
