/* The loops of window_loops.h, for each float type. */
#include "backends/openblas/loops/vectors.h"
#include "backends/openblas/window_loops.h"

#include <math.h>
#include <string.h>

#if defined(__AVX512F__)
#define WIDENED_f32(address) _mm512_cvtps_pd(_mm256_loadu_ps(address))
#elif defined(__AVX__)
#define WIDENED_f32(address) _mm256_cvtps_pd(_mm_loadu_ps(address))
#else
#define WIDENED_f32(address) ((wide_vector){(address)[0], (address)[1]})
#endif
#define WIDENED_f64(address) (*(const wide_vector *)(address))

typedef double wide_vector
    __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(double)), may_alias));
enum {
    WIDE_LANES = VECTOR_BYTES / sizeof(double),
    WIDE_VECTORS = 4,
    CHANNEL_BLOCK = WIDE_VECTORS * WIDE_LANES
};

/* A tile of 6 rows by 2 vectors keeps 12 sums and 3 operands in the 16 registers of AVX2. The 32
 * of AVX-512 take twice the vectors. */
enum {
    TILE_VECTORS = 2,
    MOST_VECTORS = VECTOR_BYTES == 64 ? 4 : TILE_VECTORS,
    NARROW_ROWS = 4,
    NARROW_WIDTH = 3,
    CELL_BLOCK = 8,
    LINES_AHEAD = 16
};

#define LANES ((int64_t)(VECTOR_BYTES / sizeof(T)))
#define VECTOR TYPED(vector)
#define MASK TYPED(mask)
#define LOAD(address) (*(const TYPED(unaligned) *)(address))
#define STORE(address, value) (*(TYPED(unaligned) *)(address) = (value))
/* Subtracting zero changes nothing, not even the sign of a zero. */
#define BROADCAST(value) ((value) - (VECTOR){0})

#define DEFINE_VECTORS(Integer)                                                                    \
    typedef T VECTOR __attribute__((vector_size(VECTOR_BYTES)));                                   \
    typedef T TYPED(unaligned)                                                                     \
        __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(T)), may_alias));                 \
    typedef Integer MASK __attribute__((vector_size(VECTOR_BYTES)))

#if VECTOR_BYTES == 64
#define WIDEST(name) TYPED(name##_widest)
#else
#define WIDEST(name) TYPED(name##_wide)
#endif

#define DEFINE_LOOPS                                                                               \
    static const struct window_loops TYPED(loops) = {                                              \
        {TILE_VECTORS * LANES, TYPED(pack_wide), TYPED(multiply_wide)},                            \
        {MOST_VECTORS * LANES, WIDEST(pack), WIDEST(multiply)},                                    \
        {NARROW_WIDTH, TYPED(pack_narrow), TYPED(multiply_narrow)},                                \
        TYPED(are_finite),                                                                         \
        TYPED(copy_rows),                                                                          \
        TYPED(depthwise),                                                                          \
        TYPED(depthwise_filters),                                                                  \
        TYPED(max_pool)}

static inline int64_t at_most(int64_t most, int64_t count) { return count < most ? count : most; }

#define T float
#define TYPED(name) name##_f32
DEFINE_VECTORS(int32_t);
#include "backends/openblas/loops/window_channels.h"
#include "backends/openblas/loops/window_products.h"
DEFINE_LOOPS;
#undef T
#undef TYPED

#define T double
#define TYPED(name) name##_f64
DEFINE_VECTORS(int64_t);
#include "backends/openblas/loops/window_channels.h"
#include "backends/openblas/loops/window_products.h"
DEFINE_LOOPS;

const struct window_loops *const FOR_THIS_SET(windows)[DTYPE_LIMIT] = {
    [IVYC_FLOAT32] = &loops_f32, [IVYC_FLOAT64] = &loops_f64};
