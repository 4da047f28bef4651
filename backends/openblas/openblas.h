/* The default backend: OpenBLAS for products, and vector loops chosen for the CPU for the rest. */
#ifndef BACKENDS_OPENBLAS_H
#define BACKENDS_OPENBLAS_H

#include "backends/cpu/common.h"
#include "backends/openblas/loops.h"
#include "include/private/kernel.h"

/* Set by ivyc_backend_open. */
extern struct loops loops;
extern struct kernel_compiler compiler;

/* Sets `loops` to the widest that the CPU runs, up to those that IVYC_CPU names. False, with the
 * error recorded, if that is no name of one. */
bool choose_loops(void);

kernel_draw draw_for_kernel;

const void *openblas_extension(void *context, const char *name);

/* Gives how many threads to use, or 0 with the error recorded. */
int start_threads(void);
void in_parallel(int parts, void (*work)(void *user, int part), void *user);

/* Calls `work` on stretches that cover 0 to count - 1, and waits. Each item takes about
 * `nanoseconds`, and threads join only if there is enough for each. Stretches start at multiples of
 * `grain`. No result may depend on where they are cut. `work` may be on another thread, so it must
 * not call host->fail. The status is that of a stretch that failed. */
typedef ivyc_status stretch_work(void *user, int64_t first, int64_t end);
ivyc_status share_widely(int64_t count, double nanoseconds, int64_t grain, stretch_work *work,
                         void *user);

/* Waking a thread that has gone to sleep takes about this long. */
enum { NANOSECONDS_FOR_A_THREAD = 25000 };

static inline ivyc_status share(int64_t count, double nanoseconds, int64_t grain,
                                stretch_work *work, void *user) {
    bool is_small =
        (double)count * nanoseconds < 2 * NANOSECONDS_FOR_A_THREAD || compiler.threads == 1;
    return is_small ? work(user, 0, count) : share_widely(count, nanoseconds, grain, work, user);
}

/* Between these, BLAS keeps to the calling thread, so that ours can each call it. They nest. */
void hold_blas_threads(void);
void release_blas_threads(void);

/* Keeps short work off our threads for as long as those of BLAS go on spinning. */
void note_blas_threads_ran(void);

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

static inline int64_t pieces_of(int64_t count, int64_t size) {
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the core refuses a stride or dilation of 0 */
    return (count + size - 1) / size;
}

/* The size of blocks, a multiple of `grain`, that cut `count` about evenly and near `wanted`. */
static inline int64_t even_block(int64_t count, int64_t wanted, int64_t grain) {
    return pieces_of(pieces_of(count, pieces_of(count, wanted)), grain) * grain;
}

/* Copies n elements of any type. The steps are in elements. */
void copy_run(int item_size, void *to, int64_t to_step, const void *from, int64_t from_step,
              int64_t n);

/* A view's elements in row-major order. A copy, if one was needed, is left in *scratch for
 * host->release; else that is NULL. Gives NULL when memory is out. */
const void *dense_data(const ivyc_view *view, void **scratch);

/* Runs a loop over operands of the output's shape, packing those that are not adjacent. */
void run_elementwise(elementwise_loop *loop, bool whole_vectors, const ivyc_view *const *in,
                     int operands, const ivyc_view *out);

/* The fastest loop for an operation on a type that computes. */
elementwise_loop *loop_for(ivyc_operation op, ivyc_dtype dtype);

/* The elementwise slot, where an operand or the result has 16-bit floats. */
ivyc_status run_on_halves(ivyc_operation op, const ivyc_view *const *in, const ivyc_view *out);

/* A row-major matrix as BLAS takes it. */
struct matrix {
    const void *data;
    int64_t leading;
    bool transposed;
};

/* Whether BLAS can read a view's last two axes in place. If so, sets *matrix to the first one. */
bool blas_can_read(const ivyc_view *view, struct matrix *matrix);

#define NANOSECONDS_FOR_A_PRODUCT 0.025 /* of two float32 elements, within a large GEMM */

/* c = a * b, or c += a * b, for an m by k and a k by n matrix of floats. Sizes fit BLAS's int. */
void multiply(ivyc_dtype dtype, int64_t m, int64_t n, int64_t k, struct matrix a, struct matrix b,
              bool adds, void *c, int64_t c_leading);

/* Whether multiply_small suits a product of floats. That does matrices `first` to end - 1 of the
 * matmul slot's work. */
bool is_small_product(int64_t m, int64_t n, int64_t k, int item_size);
void multiply_small(const ivyc_view *a, const ivyc_view *b, const ivyc_view *c, int64_t first,
                    int64_t end);

#define DECLARE_SLOT(group, member, ...) SLOT(openblas_##member);
EACH_SLOT(DECLARE_SLOT)

#endif
