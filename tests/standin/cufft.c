/* The stand-in cuFFT, which sums the definition of the transform. */
#include "tests/standin/standin.h"

#include <complex.h>
#include <math.h>

enum { MOST_PLANS = 1024 };

struct fft_plan {
    struct object object;
    CUstream stream;
    bool owns_no_area;
    void *area;
    long long n, strides[2], distances[2], batch;
    size_t item, area_bytes;
};

static struct fft_plan *plans[MOST_PLANS];
static int num_plans;

static struct fft_plan *plan_of(cufftHandle handle) {
    REQUIRE(handle >= 0 && handle < num_plans);
    require_usable(plans[handle]);
    return plans[handle];
}

cufftResult cufftCreate(cufftHandle *handle) {
    ENTER();
    if (!charge_for_handle()) return CUFFT_ALLOC_FAILED;
    REQUIRE(num_plans < MOST_PLANS);
    plans[ *handle = num_plans++] = new_object(sizeof(struct fft_plan));
    return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle handle) {
    ENTER();
    plan_of(handle)->object.destroyed = true;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int allocates) {
    ENTER();
    REQUIRE(plan_of(handle)->n == 0);
    plan_of(handle)->owns_no_area = !allocates;
    return CUFFT_SUCCESS;
}

/* With no embedding, the real library would ignore the strides. */
cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long *n, long long *inembed,
                                long long istride, long long idist, long long *onembed,
                                long long ostride, long long odist, cufftType type, long long batch,
                                size_t *workSize) {
    ENTER();
    require_no_capture();
    struct fft_plan *plan = plan_of(handle);
    REQUIRE(plan->n == 0 && rank == 1 && *n > 0 && batch > 0 && inembed && onembed);
    REQUIRE(type == CUFFT_C2C || type == CUFFT_Z2Z);
    size_t item = type == CUFFT_C2C ? sizeof(float) : sizeof(double);
    *plan = (struct fft_plan){plan->object,
                              plan->stream,
                              plan->owns_no_area,
                              NULL,
                              *n,
                              {istride, ostride},
                              {idist, odist},
                              batch,
                              item,
                              *workSize = 2 * (size_t)*n * item};
    return CUFFT_SUCCESS;
}

cufftResult cufftSetWorkArea(cufftHandle handle, void *area) {
    ENTER();
    plan_of(handle)->area = area;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
    ENTER();
    plan_of(handle)->stream = stream;
    return CUFFT_SUCCESS;
}

struct transform {
    struct fft_plan plan;
    const void *sides[2];
    int direction;
};

static void run_transform(const void *arguments) {
    const struct transform *t = arguments;
    const struct fft_plan *p = &t->plan;
    void *sides[2];
    for (int i = 0; i < 2; i++) {
        long long points = (p->batch - 1) * p->distances[i] + (p->n - 1) * p->strides[i] + 1;
        sides[i] = reach(t->sides[i], 2 * (size_t)points * p->item, 2 * p->item);
    }
    scribble(p->area, p->area_bytes);
    for (long long entry = 0; entry < p->batch * p->n; entry++) {
        long long line = entry / p->n, k = entry % p->n;
        double complex sum = 0;
        for (long long j = 0; j < p->n; j++) {
            size_t at = 2 * (size_t)(line * p->distances[0] + j * p->strides[0]);
            sum += (load_real(sides[0], p->item, at) + I * load_real(sides[0], p->item, at + 1)) *
                   cexp(t->direction * 2 * M_PI * I * (double)(j * k % p->n) / (double)p->n);
        }
        size_t at = 2 * (size_t)(line * p->distances[1] + k * p->strides[1]);
        store_real(sides[1], p->item, at, creal(sum));
        store_real(sides[1], p->item, at + 1, cimag(sum));
    }
}

static cufftResult execute(cufftHandle handle, size_t item, const void *from, void *to,
                           int direction) {
    const struct fft_plan *plan = plan_of(handle);
    REQUIRE(plan->item == item && plan->owns_no_area && plan->area && from != to);
    REQUIRE(direction == CUFFT_FORWARD || direction == CUFFT_INVERSE);
    submit(plan->stream, run_transform, &(struct transform){*plan, {from, to}, direction},
           sizeof(struct transform));
    return CUFFT_SUCCESS;
}

cufftResult cufftExecC2C(cufftHandle handle, cufftComplex *from, cufftComplex *to, int direction) {
    ENTER();
    return execute(handle, sizeof(float), from, to, direction);
}

cufftResult cufftExecZ2Z(cufftHandle handle, cufftDoubleComplex *from, cufftDoubleComplex *to,
                         int direction) {
    ENTER();
    return execute(handle, sizeof(double), from, to, direction);
}
