/* The plugin interface. A backend is a shared object, libivyc_NAME.so, that defines
 * ivyc_backend_open and does not link libivyc.
 *
 * The core checks arguments and works out shapes, so a slot gets valid views and outputs to fill.
 * No view is empty. Inputs have any strides. Outputs are dense and overlap no input, unless a slot
 * says otherwise. Slots are called from many threads at once. A slot that is NULL, or that returns
 * IVYC_ERROR_UNSUPPORTED before writing anything, falls back to `ref`; one marked optional falls
 * back to other slots.
 *
 * Every struct here only ever grows at its end. A view and the settings have no size of their own:
 * when they grow so will ivyc_host, whose size then tells a backend what it may read. */
#ifndef IVYC_BACKEND_H
#define IVYC_BACKEND_H

#include <ivyc/types.h>

IVYC_BEGIN

/* Changes only when backends built for an earlier value can no longer work. */
#define IVYC_ABI_VERSION 1

/* Element (i, j, ...) is number offset + i * strides[0] + j * strides[1] + ... of the buffer. */
typedef struct {
    void *buffer; /* host memory, or what the backend's `allocate` returned */
    int64_t offset;
    int64_t count; /* the product of the shape */
    const int64_t *shape;
    const int64_t *strides; /* in elements; may be zero or negative */
    int rank;
    ivyc_dtype dtype;
    int item_size;
    bool dense; /* row-major with no gaps */
} ivyc_view;

/* The address of the first element of a view in host memory. */
static inline void *ivyc_view_data(const ivyc_view *view) {
    return (char *)view->buffer + view->offset * view->item_size;
}

typedef enum {
#define IVYC_OPERATION(code, NAME, ...) IVYC_OP_##NAME = (code),
#include <ivyc/operations.h>
    IVYC_OP_COUNT /* as of this header: return IVYC_ERROR_UNSUPPORTED for a later code */
} ivyc_operation;

/* The `op` of the attention slots: whether query i sees every key, or only keys 0 to i. */
typedef enum {
    IVYC_ATTEND_ALL = IVYC_OP_EXP,
    IVYC_ATTEND_CAUSAL = IVYC_OP_LESS_EQUAL
} ivyc_attention_order;

/* The bits of the `op` of the Fourier slots. BACKWARD has the exponent +2 pi i j k / N, and SCALED
 * divides by N. */
enum { IVYC_FOURIER_BACKWARD = 1, IVYC_FOURIER_SCALED = 2 };

/* The `op` of the slots for whole layers is an activation of one operand, or the first of these. It
 * may have the second as a bit, which allows a method that rounds more, such as Winograd's. */
enum { IVYC_NO_ACTIVATION = IVYC_OP_ADD, IVYC_FAST_MATH = 1 << 16 };

/* What a slot needs to know besides its views. */
typedef struct {
    int op;         /* an ivyc_operation, or for a scatter an ivyc_combine */
    int axis;       /* never negative */
    int64_t inputs; /* how many, for a slot that takes a varying number */
    /* For windows over three spatial axes: output cell o and tap t meet input cell
     * o * strides + t * dilations - pads, unless that is outside the input. */
    int64_t groups, strides[3], dilations[3], pads[3];
    int64_t kernel[3]; /* for max_pool: the number of taps */
} ivyc_settings;

typedef ivyc_status (*ivyc_slot)(void *context, const ivyc_view *const *in,
                                 const ivyc_view *const *out, const ivyc_settings *settings);

/* Each slot's comment reads inputs -> outputs. Types are the same, and are among the backend's
 * compute_dtypes, unless it says otherwise. */
typedef struct {
    size_t size;
    /* x -> x, cast as by ivyc_cast between any two types. The output may have any strides. */
    ivyc_slot copy;
    /* Operands of the output's shape -> op of them, as operations.h defines it. */
    ivyc_slot elementwise;
    /* x -> op (ADD, MUL, MINIMUM or MAXIMUM) folded over the axes where the output, of x's rank,
     * has length 1. Sums are pairwise or wider. Integer sums and products are int64. */
    ivyc_slot reduce;
    /* [batch..., M, K], [batch..., K, N] -> [batch..., M, N]. */
    ivyc_slot matmul;
    /* -> 0, 1, 2, ... as an int64 vector. */
    ivyc_slot iota;
    /* Pieces of any one type -> joined along `axis`. */
    ivyc_slot concatenate;
    /* x [before..., K axes, after...] of any type, int64 indices [M, K] -> [before..., M,
     * after...], with `axis` axes before. A negative index counts from the end. One out of range
     * is IVYC_ERROR_INDEX. */
    ivyc_slot gather;
    /* updates [before..., M, after...], int64 indices [M, K] -> [before..., K axes, after...],
     * combined by op in index order, and 0 where untouched. Indices are as for gather. */
    ivyc_slot scatter;
    /* Floats or int64 x -> its running sum or product (op is ADD or MUL) along `axis`. */
    ivyc_slot scan;
    /* Floats a and b -> y along `axis`, where y[0] = b[0] and y[i] = a[i] * y[i - 1] + b[i]. */
    ivyc_slot recurrence;
    /* x -> the int64 place along `axis` of its first minimum or maximum (op), or of its first NaN.
     * The output has x's rank, with length 1 there. */
    ivyc_slot arg_reduce;
    /* x -> its values sorted along `axis`, and the int64 places that they came from. The sort is
     * stable, with NaN as the largest. op is what comes first: MINIMUM or MAXIMUM. */
    ivyc_slot sort;
    /* Optional. x -> the values alone of a sort that has the minimum first. */
    ivyc_slot sort_values;
    /* Optional. x -> the places alone of that sort. */
    ivyc_slot sort_places;
    /* Optional. x -> the first values and places of a sort that has the maximum first: as many as
     * the outputs have along `axis`. */
    ivyc_slot top_k;
    /* Optional. Bools x, of rank 1 or more -> the int64 indices [count, rank] of its `count` true
     * elements, in row-major order. */
    ivyc_slot indices_where;
    /* Unused: the core calls `search` instead. */
    ivyc_slot search_sorted;
    /* Optional. int64 indices [...], as for gather -> float32 [..., depth], which is 1 at each
     * index and else 0. */
    ivyc_slot one_hot;
    /* Optional. Dense float64 (start, step, last) -> a vector of start + i * step, worked out in
     * float64, but for its last element. */
    ivyc_slot ramp;
    /* Optional. Floats [outer, N, inner] -> float64 [2, outer, inner]: the mean over N, and the
     * mean squared distance from it. */
    ivyc_slot moments;
    /* Optional. Floats [..., 3] of one shape -> their cross product. */
    ivyc_slot cross;
    /* Optional. Floats x -> its mean over the axes where the output, of x's rank, has length 1. A
     * float32 sum stays in float64 until it has been divided. */
    ivyc_slot mean;
    /* As scatter, but the output holds values already, and those that no index selects stay. op is
     * IVYC_REPLACE, for any type, or IVYC_SUM, which adds floats to what is there. On the host, an
     * index out of range must leave the whole output as it was. */
    ivyc_slot scatter_into;
    /* Optional. Sorted numbers [batch..., N], targets [batch..., M] -> int64 [batch..., M]: how
     * many of the N are less than each target or, if op is LESS_EQUAL, at most that. NaN is the
     * largest. */
    ivyc_slot search;
    /* Optional. x of any type, int64 indices of the output's shape -> the entries of x along
     * `axis`. On its other axes, x has the output's lengths or 1. Indices are as for gather. */
    ivyc_slot take_along_axis;
    /* Floats [outer, N, inner, 2] -> their complex Fourier transform along N, which is at least 2
     * and has no prime factor above 61. */
    ivyc_slot fourier;
    /* Optional. Floats [outer, N, inner] -> the first entries [outer, N / 2 + 1, inner, 2] of their
     * forward transform. N is as for `fourier`. */
    ivyc_slot fourier_from_real;
    /* Optional. Such entries -> the real backward transform [outer, N, inner] of the whole
     * spectrum. The imaginary parts at 0 and at exactly N / 2 take no part. */
    ivyc_slot fourier_to_real;
    /* Optional. Floats [..., 2] of one shape -> their complex product. */
    ivyc_slot complex_mul;
    /* Optional. Complex lines x [outer, N, inner, 2], a chirp [1, N, 1, 2] and a spectrum
     * [1, M, 1, 2] -> chirp times the first N entries of a circular convolution of length M. That
     * is of chirp times x with the filter whose forward transform is the spectrum. M is as N is for
     * `fourier`. If op has IVYC_FOURIER_SCALED, the result is divided by N. */
    ivyc_slot chirp_transform;
    /* Optional. Floats x [..., M], xp and fp [..., N], and int64 [..., M] that counts the xp that
     * are not above each x -> as ivyc_interp. */
    ivyc_slot interpolate;
} ivyc_general_slots;

/* Floats, with the same batch axes before the shapes shown, and K = min(M, N). The core fixes the
 * signs of the factors. A failure is IVYC_ERROR_NUMERICAL, and names the place in the batch. */
typedef struct {
    size_t size;
    /* Optional. [3] -> [3, 3]. */
    ivyc_slot skew_symmetric;
    /* [M, N] -> U [M, K], S [K] descending, Vh [K, N]. */
    ivyc_slot svd;
    /* The lower triangle of [N, N] -> eigenvalues [N] ascending, eigenvectors [N, N] in columns. */
    ivyc_slot eigh;
    /* [M, N] -> Q [M, K], R [K, N]. */
    ivyc_slot qr;
    /* The lower triangle of [N, N] -> L [N, N], with zeros above its diagonal. */
    ivyc_slot cholesky;
    /* A [N, N], B [N, P] -> X [N, P], by LU with partial pivoting. A zero pivot is a failure. */
    ivyc_slot solve;
    /* [N, N] -> the determinant []. */
    ivyc_slot det;
    /* Lower, main and upper diagonals and the right side, all [N] -> [N], with no pivoting and no
     * failure. lower[0] and upper[N - 1] take no part. */
    ivyc_slot solve_tridiagonal;
    /* Optional. A [N, N], B [N, P] -> X [N, P]. It reads only the triangle of A where the column is
     * LESS_EQUAL or GREATER_EQUAL (op) than the row. A zero on the diagonal is a failure. */
    ivyc_slot solve_triangular;
    /* Optional. [N, N] -> the determinant's sign [], and the logarithm of its magnitude []. */
    ivyc_slot slogdet;
} ivyc_linalg_slots;

typedef struct {
    size_t size;
    /* Optional. Float images [N, H, W, C], points [N, P, 2] -> [N, P, C]. */
    ivyc_slot bilinear_resample;
    /* Optional. Float images [N, H, W, C] -> [N, H', W', C], as a bilinear ivyc_resize. Both sides
     * change, and 2 H H' and 2 W W' fit an int64. */
    ivyc_slot resize;
} ivyc_image_slots;

/* The convolutions relate floats x [N, D, H, W, in], filters [kd, kh, kw, in / groups, out] and
 * y [N, D', H', W', out]. Each gives one from the other two. Outside x there are zeros. */
typedef struct {
    size_t size;
    /* x, filters -> y. */
    ivyc_slot conv;
    /* y, filters -> x: the adjoint in x. */
    ivyc_slot conv_input;
    /* x, y -> filters: the adjoint in the filters. */
    ivyc_slot conv_filters;
    /* As elementwise, for the operations of typing ACTIVATION. */
    ivyc_slot activation;
    /* x [N, D, H, W, C] -> the maximum of each window [N, D', H', W', C], and the int64 row-major
     * place in x of the first that has it, or of the last NaN. No window is all padding. */
    ivyc_slot max_pool;
    /* Optional. Floats x -> its softmax along the last axis, or if op is LOG the logarithm. */
    ivyc_slot softmax;
    /* Optional. Floats x [..., N...], weight and bias [N...], epsilon [] -> as ivyc_layer_norm. */
    ivyc_slot layer_norm;
    /* Optional. Floats x [..., C], and mean, factor and bias [C] -> (x - mean) * factor + bias. */
    ivyc_slot standardise;
    /* Optional. Floats query, which is already scaled, key and value, all of one batch shape -> as
     * ivyc_scaled_dot_product_attention with no mask. op is an ivyc_attention_order. */
    ivyc_slot attention;
    /* Optional. The same, with a fourth input: a mask [batch..., L, S] of bools, or of the floats'
     * type. What is hidden from a query does not reach its result, even if it is NaN. */
    ivyc_slot masked_attention;
    /* Optional. Floats x [N, cells, C], weight and bias [C], epsilon [] -> as ivyc_group_norm, with
     * `groups` groups. */
    ivyc_slot group_norm;
    /* Optional. As `attention` with IVYC_ATTEND_ALL, with a fourth input, int64 [batch..., L, 1]:
     * a query sees only the keys before this, which may lie outside 0 to S. A mask may follow. */
    ivyc_slot bounded_attention;
    /* The next three are whole layers, of float32. Up to two addends of the output's shape follow
     * the inputs that are shown. They are added to the result, and then `op` is applied.
     * Optional. x [M, K], weights [K, N] -> their product. */
    ivyc_slot linear;
    /* Optional. x [M, K], int8 weights [K, N], scales [G, N] -> the same, where each scale
     * multiplies K / G neighbouring weights. */
    ivyc_slot quantised_linear;
    /* Optional. As `conv`. */
    ivyc_slot conv_layer;
    /* Optional. Floats and places, both shaped as max_pool's outputs -> floats shaped as its x,
     * where each element is the sum of those that have its place. The settings are max_pool's. */
    ivyc_slot max_pool_gradient;
    /* Optional. Floats x [..., N...], weight [N...], epsilon [] -> as ivyc_rms_norm. */
    ivyc_slot rms_norm;
} ivyc_layers_slots;

/* These update in place: each output is the very same view as the input that it replaces. So that
 * an update changes all its variables or none, they may not return IVYC_ERROR_UNSUPPORTED. */
typedef struct {
    size_t size;
    /* Optional. Dense floats x and grad, a rate of one element -> x - rate * grad. */
    ivyc_slot descend;
    /* Optional. Dense floats x, m, v and g, and the numbers (k, 1 - b1, b2, 1 - b2, c, eps, step)
     * -> x * k - step * m' / (sqrt(v') * c + eps), m' = m + (1 - b1) * (g - m), and
     * v' = b2 * v + (1 - b2) * g * g. */
    ivyc_slot adam;
} ivyc_gradients_slots;

/* Inputs here are dense, the first being int64 (seed, stream, position). Block n is Philox4x32-10
 * with the key `seed` and the counter (position + n, stream), each split into words low half first.
 */
typedef struct {
    size_t size;
    /* state, (low, span, top) -> min(low + u * span, top), rounded after each step. For float32, u
     * is the top 24 bits of each word over 2^24. For float64 it is the top 53 bits of each pair of
     * words, low word first, over 2^53. */
    ivyc_slot uniform;
    /* state, int64 (low, span) -> low + floor(u * span), wrapping, with span unsigned. For int64, u
     * is each block as a 128-bit number, low word first, over 2^128. For int32, where span is at
     * most 2^24, it is each pair of words over 2^64. */
    ivyc_slot integers;
    /* Optional, and takes no state. Floats (u, v) [2, N] in [0, 1), (mean, deviation) -> the N
     * values mean + r cos(2 pi v), then as many of mean + r sin(2 pi v) as fill the output, where
     * r = deviation * sqrt(-2 log(1 - u)). */
    ivyc_slot box_muller;
    /* States [batch..., 3], and a range -> [batch..., any...]: for each state, what uniform gives
     * if the output is of floats, and else what integers gives. */
    ivyc_slot draw_rows;
} ivyc_random_slots;

#define IVYC_DTYPE_BIT(dtype) (UINT64_C(1) << (dtype))

typedef struct {
    uint32_t abi_version; /* IVYC_ABI_VERSION */
    size_t size;          /* sizeof(ivyc_backend) */
    const char *name;
    const char *device;  /* such as "cpu" */
    const char *details; /* for `ivyc backends`; may be NULL */
    void *context;       /* handed to every function */

    /* All NULL for a backend that computes in host memory, else all set. Offsets are in bytes.
     * `allocate` gives NULL when memory is out. The core pools the buffers. */
    void *(*allocate)(void *context, size_t bytes);
    void (*release)(void *context, void *buffer);
    ivyc_status (*upload)(void *context, void *buffer, size_t offset, const void *from,
                          size_t bytes);
    ivyc_status (*download)(void *context, void *buffer, size_t offset, void *to, size_t bytes);
    ivyc_status (*synchronize)(void *context);

    /* Any group may be NULL. */
    const ivyc_general_slots *general;
    const ivyc_linalg_slots *linalg;
    const ivyc_image_slots *image;
    const ivyc_layers_slots *layers;
    const ivyc_gradients_slots *gradients;
    const ivyc_random_slots *random;

    /* Leave this NULL. It links the core to private interfaces of libivyc's own backends. */
    const void *(*extension)(void *context, const char *name);

    /* May be NULL. A pooled buffer is about to hold something new, so a late error that spoiled its
     * contents no longer applies. */
    void (*recycle)(void *context, void *buffer);
    /* May be NULL. As `synchronize`, but leaves late errors for that to report. Timing uses it. */
    ivyc_status (*wait)(void *context);
    /* The device has no float64 arithmetic, so the core keeps its own working in float32. */
    bool lacks_float64;

    /* These two may be NULL, and the device's memory then cannot be shared through DLPack.
     * `wrap` makes a buffer that holds another library's `bytes` at `address`, from `*offset` on,
     * once that library's work is done. `release` of it waits for queued work, and frees no device
     * memory. `expose` waits, fails as `download` would, and gives a buffer's address. */
    ivyc_status (*wrap)(void *context, void *address, size_t bytes, void **buffer, size_t *offset);
    ivyc_status (*expose)(void *context, void *buffer, void **address);
    int32_t dlpack_type, dlpack_id; /* the DLDevice of those addresses */

    /* The types that it computes in, as IVYC_DTYPE_BIT(IVYC_FLOAT32) | ... 0 means bool, uint8,
     * int32, int64, float32 and float64. A call with any other type among its inputs or outputs,
     * even as indices or a mask, falls back as if the slot were NULL. The slots that only move
     * elements (copy, concatenate, gather, scatter_into and take_along_axis) still get every type.
     *
     * The core widens 16-bit floats to float32 for a backend that does not list them. One that does
     * gets them only in these places, and must take their sums and products in float32.
     * - `elementwise` and `activation`, where a scalar operand may be float32.
     * - On a device, `matmul` and the three convolutions. If these decline, the core widens.
     * - The weights of `linear`, and the keys and values of the attention slots. */
    uint64_t compute_dtypes;
    /* IVYC_OP_COUNT, or 0 for the 54 operations of release 0.1. A call with a later code falls back
     * as if the slot were NULL. */
    int64_t num_operations;
} ivyc_backend;

/* What the core offers a backend. It lasts as long as the process. */
typedef struct {
    uint32_t abi_version;
    size_t size;
    /* Pooled host memory for scratch work, aligned to 64 bytes. NULL, with the error recorded,
     * when memory is out. `release` ignores NULL. */
    void *(*allocate)(size_t bytes);
    void (*release)(void *memory);
    /* Records the cause of a failure, and returns the status. */
    ivyc_status (*fail)(ivyc_status status, const char *format, ...) IVYC_PRINTF(2, 3);
    /* Releases the pool's spare buffers, for a backend that has run out of device memory. */
    void (*trim)(void);

    /* The host of release 0.1 ends here, so check `size` before reading on. */

    /* A slot may put these around a copy that only changes an operand's layout. Timing logs then
     * count it as adaptation. `for_strides` says that a dense operand would not have been copied.
     * The first gives whether this thread is being timed; if not, the second need not be called.
     * They do not nest, and do not wait for a device. */
    bool (*layout_copy_begin)(bool for_strides);
    void (*layout_copy_end)(void);

    /* For the second input of matmul, conv or a whole layer, on the host and on the slot's own
     * thread: another form of it, such as a packed one, that is kept until it changes. `fill` makes
     * the form in `bytes` of memory, or gives false. It and `variant` tell the forms apart. Gives
     * NULL until the view has been seen twice, or if the form cannot be kept. That is no error. */
    const void *(*kept_form)(const ivyc_view *weights, bool (*fill)(void *form, const void *user),
                             const void *user, int64_t variant, size_t bytes);

    /* A slot calls this on its own thread when a vendor's library, such as "cuDNN", has refused the
     * call, and before it does the work in a far slower way. Profiles and `ivyc verify` count it.
     * Under IVYC_STRICT=2 it fails, and the slot must return that status. `slot` is the slot's
     * name, such as "conv", and must last for ever. */
    ivyc_status (*vendor_refused)(const char *library, const char *slot);
} ivyc_host;

/* A backend's one export, called once for each `option`: what follows a colon in the name that
 * chose it, or "". Returns a table that lasts for ever, or calls host->fail and returns NULL.
 * Options that get the same table are one backend. */
IVYC_API const ivyc_backend *ivyc_backend_open(const ivyc_host *host, const char *option);

IVYC_END

#endif
