#include "backends/cuda/dnn.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cuda/libraries.h"

/* The limit is a share of all the card's memory, not of what is free, which varies by run. */
enum { WORKSPACE_SHARE = 8 };

/* Asked about a layout that it does not take, cuDNN may call it a bad parameter. */
static ivyc_status check_query(cudnnStatus_t result, const char *call) {
    if (CUDNN_STATUS_CATEGORY(result) == CUDNN_STATUS_BAD_PARAM) return IVYC_ERROR_UNSUPPORTED;
    return check_attempt(result, call);
}

#define QUERY(function, ...) check_query(function(__VA_ARGS__), #function)

/* cuDNN has more, and faster, kernels for two spatial axes than for three. */
static int spatial_rank(const struct dnn_problem *problem) {
    for (enum role role = X; role < NUM_ROLES; role++)
        if (problem->shapes[role][2] != 1) return 3;
    return problem->pads[0] == 0 ? 2 : 3;
}

static void drop_unused_depth(const int shape[5], int rank, int lengths[5]) {
    for (int axis = 0; axis < rank; axis++)
        lengths[axis] = shape[axis < 2 ? axis : axis + 5 - rank];
}

static ivyc_status describe_tensor(cudnnTensorDescriptor_t tensor, cudnnDataType_t type, int rank,
                                   const int shape[5], bool channels_last) {
    int lengths[5] = {0}, strides[5];
    drop_unused_depth(shape, rank, lengths);
    int stride = channels_last ? lengths[1] : 1;
    for (int axis = rank - 1; axis >= 2; axis--) {
        strides[axis] = stride;
        stride *= lengths[axis];
    }
    strides[1] = channels_last ? 1 : stride;
    strides[0] = channels_last ? stride : stride * lengths[1];
    return ATTEMPT(cudnnSetTensorNdDescriptor, tensor, type, rank, lengths, strides);
}

static ivyc_status describe(struct card *card, const struct dnn_problem *problem) {
    bool channels_last = problem->channels_last, single = problem->dtype == IVYC_FLOAT32;
    cudnnDataType_t sums = problem->dtype == IVYC_FLOAT64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT,
                    type = problem->dtype == IVYC_FLOAT16    ? CUDNN_DATA_HALF
                           : problem->dtype == IVYC_BFLOAT16 ? CUDNN_DATA_BFLOAT16
                                                             : sums;
    int spatial = spatial_rank(problem), rank = spatial + 2, first = 3 - spatial, lengths[5];
    TRY(describe_tensor(card->dnn.x, type, rank, problem->shapes[X], channels_last));
    TRY(describe_tensor(card->dnn.y, type, rank, problem->shapes[Y], channels_last));
    drop_unused_depth(problem->shapes[FILTERS], rank, lengths);
    TRY(ATTEMPT(cudnnSetFilterNdDescriptor, card->dnn.filters, type,
                channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW, rank, lengths));
    TRY(ATTEMPT(cudnnSetConvolutionNdDescriptor, card->dnn.window, spatial, problem->pads + first,
                problem->strides + first, problem->dilations + first, CUDNN_CROSS_CORRELATION,
                sums));
    TRY(DNN(cudnnSetConvolutionGroupCount, card->dnn.window, problem->groups));
    /* Unlike cuBLAS's, cuDNN's default allows TF32. */
    return DNN(cudnnSetConvolutionMathType, card->dnn.window,
               type != sums            ? CUDNN_TENSOR_OP_MATH
               : single && !card->tf32 ? CUDNN_FMA_MATH
                                       : CUDNN_DEFAULT_MATH);
}

/* Takes the algorithm if cuDNN has it for what is described, with a workspace within the limit. */
static ivyc_status consider(struct card *card, enum role result, int algorithm,
                            struct dnn_choice *choice) {
    size_t bytes = 0;
    if (result == Y)
        TRY(QUERY(cudnnGetConvolutionForwardWorkspaceSize, card->dnn.handle, card->dnn.x,
                  card->dnn.filters, card->dnn.window, card->dnn.y, algorithm, &bytes));
    else if (result == X)
        TRY(QUERY(cudnnGetConvolutionBackwardDataWorkspaceSize, card->dnn.handle, card->dnn.filters,
                  card->dnn.y, card->dnn.window, card->dnn.x, algorithm, &bytes));
    else
        TRY(QUERY(cudnnGetConvolutionBackwardFilterWorkspaceSize, card->dnn.handle, card->dnn.x,
                  card->dnn.y, card->dnn.window, card->dnn.filters, algorithm, &bytes));
    if (bytes > card->memory_bytes / WORKSPACE_SHARE) return IVYC_ERROR_UNSUPPORTED;
    choice->algorithm = algorithm;
    choice->workspace_bytes = bytes;
    return IVYC_OK;
}

/* The FFT and Winograd algorithms mix neighbouring windows, and so spread a NaN or an infinity. */
static bool sums_directly(cudnnConvolutionFwdAlgo_t algorithm) {
    return algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM ||
           algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM ||
           algorithm == CUDNN_CONVOLUTION_FWD_ALGO_GEMM;
}

static ivyc_status choose_forward(struct card *card, struct dnn_choice *choice) {
    /* An algorithm may be listed once for each kind of arithmetic. */
    enum { MOST_RANKED = 2 * CUDNN_CONVOLUTION_FWD_ALGO_COUNT };
    cudnnConvolutionFwdAlgoPerf_t ranked[MOST_RANKED];
    int count = 0;
    TRY(QUERY(cudnnGetConvolutionForwardAlgorithm_v7, card->dnn.handle, card->dnn.x,
              card->dnn.filters, card->dnn.window, card->dnn.y, MOST_RANKED, &count, ranked));
    ivyc_status status = IVYC_ERROR_UNSUPPORTED;
    for (int i = 0; i < count && status == IVYC_ERROR_UNSUPPORTED; i++)
        if (ranked[i].status == CUDNN_STATUS_SUCCESS &&
            ranked[i].determinism == CUDNN_DETERMINISTIC && sums_directly(ranked[i].algo))
            status = consider(card, Y, (int)ranked[i].algo, choice);
    return status;
}

/* Each backward pass has just one algorithm that sums directly and may do so in a fixed order.
 * Whether it does depends on the shape. */
#define DEFINE_BACKWARD_CHOICE(name, Perf, query, first, last, role, ALGORITHMS)                   \
    static ivyc_status name(struct card *card, struct dnn_choice *choice) {                        \
        Perf ranked[2 * ALGORITHMS##COUNT];                                                        \
        int count = 0;                                                                             \
        TRY(QUERY(query, card->dnn.handle, card->dnn.first, card->dnn.y, card->dnn.window,         \
                  card->dnn.last, 2 * ALGORITHMS##COUNT, &count, ranked));                         \
        for (int i = 0; i < count; i++)                                                            \
            if (ranked[i].algo == ALGORITHMS##1 && ranked[i].status == CUDNN_STATUS_SUCCESS &&     \
                ranked[i].determinism == CUDNN_DETERMINISTIC)                                      \
                return consider(card, role, ALGORITHMS##1, choice);                                \
        return IVYC_ERROR_UNSUPPORTED;                                                             \
    }
DEFINE_BACKWARD_CHOICE(choose_for_x, cudnnConvolutionBwdDataAlgoPerf_t,
                       cudnnGetConvolutionBackwardDataAlgorithm_v7, filters, x, X,
                       CUDNN_CONVOLUTION_BWD_DATA_ALGO_)
DEFINE_BACKWARD_CHOICE(choose_for_filters, cudnnConvolutionBwdFilterAlgoPerf_t,
                       cudnnGetConvolutionBackwardFilterAlgorithm_v7, x, filters, FILTERS,
                       CUDNN_CONVOLUTION_BWD_FILTER_ALGO_)

static ivyc_status choose_in_layout(struct card *card, const struct dnn_problem *problem,
                                    struct dnn_choice *choice) {
    TRY(describe(card, problem));
    switch (problem->result) {
    case X: return choose_for_x(card, choice);
    case FILTERS: return choose_for_filters(card, choice);
    default: return choose_forward(card, choice);
    }
}

struct kept_choice {
    struct dnn_problem problem;
    struct dnn_choice choice;
};

static int compare_problems(const void *a, const void *b) {
    return memcmp(a, b, sizeof(struct dnn_problem));
}

/* Without the memory for this, the same choice is made again next time. */
static void remember(struct card *card, const struct dnn_problem *problem,
                     const struct dnn_choice *choice) {
    struct kept_choice *entry = malloc(sizeof *entry);
    if (!entry) return;
    *entry = (struct kept_choice){*problem, *choice};
    if (!tsearch(entry, &card->dnn.choices, compare_problems)) free(entry);
} /* NOLINT(clang-analyzer-unix.Malloc): the tree holds it */

ivyc_status dnn_choose(struct card *card, const struct dnn_problem *problem,
                       struct dnn_choice *choice) {
    struct kept_choice *const *known = tfind(problem, &card->dnn.choices, compare_problems);
    if (known) {
        *choice = (*known)->choice;
        return choice->found ? IVYC_OK : IVYC_ERROR_UNSUPPORTED;
    }
    TRY(prepare_dnn(card));
    *choice = (struct dnn_choice){0};
    ivyc_status status = choose_in_layout(card, problem, choice);
    choice->found = status == IVYC_OK;
    if (choice->found || status == IVYC_ERROR_UNSUPPORTED) remember(card, problem, choice);
    return status;
}

static ivyc_status execute(struct card *card, const struct dnn_problem *problem,
                           const struct dnn_choice *choice, void *const operands[NUM_ROLES]) {
    TRY(prepare_dnn(card));
    TRY(describe(card, problem));
    size_t bytes = choice->workspace_bytes;
    struct buffer *buffer = NULL;
    if (bytes > 0) TRY(scratch(&card->device, bytes, &buffer));
    void *workspace = buffer ? memory_of(buffer) : NULL;
    const void *alpha = host_scalar(problem->dtype, 1), *beta = host_scalar(problem->dtype, 0);
    switch (problem->result) {
    case X:
        return ATTEMPT(cudnnConvolutionBackwardData, card->dnn.handle, alpha, card->dnn.filters,
                       operands[FILTERS], card->dnn.y, operands[Y], card->dnn.window,
                       choice->algorithm, workspace, bytes, beta, card->dnn.x, operands[X]);
    case FILTERS:
        return ATTEMPT(cudnnConvolutionBackwardFilter, card->dnn.handle, alpha, card->dnn.x,
                       operands[X], card->dnn.y, operands[Y], card->dnn.window, choice->algorithm,
                       workspace, bytes, beta, card->dnn.filters, operands[FILTERS]);
    default:
        return ATTEMPT(cudnnConvolutionForward, card->dnn.handle, alpha, card->dnn.x, operands[X],
                       card->dnn.filters, operands[FILTERS], card->dnn.window, choice->algorithm,
                       workspace, bytes, beta, card->dnn.y, operands[Y]);
    }
}

/* A problem that is refused only here is not tried again. */
ivyc_status dnn_run(struct card *card, const struct dnn_problem *problem,
                    const struct dnn_choice *choice, void *const operands[NUM_ROLES]) {
    ivyc_status status = execute(card, problem, choice, operands);
    struct kept_choice *const *known = tfind(problem, &card->dnn.choices, compare_problems);
    if (known && status == IVYC_ERROR_UNSUPPORTED) (*known)->choice.found = false;
    return status;
}
