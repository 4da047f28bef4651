/* A backend whose one slot, a float32 add, takes a known time.
 *
 *   spin:N             takes N nanoseconds on the monotonic clock, the add included
 *   spin:simulated:N   adds N to spin_simulated_time, which a test uses as its clock */
#include <ivyc/backend.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SIMULATED "simulated:"

IVYC_API int64_t spin_simulated_time;

struct spinner {
    ivyc_backend backend;
    int64_t nanoseconds;
    bool simulated;
};

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static float element(const ivyc_view *view, int64_t place) {
    int64_t offset = view->offset;
    for (int axis = view->rank - 1; axis >= 0; place /= view->shape[axis--])
        offset += place % view->shape[axis] * view->strides[axis];
    return ((const float *)view->buffer)[offset];
}

static ivyc_status add(void *context, const ivyc_view *const *in, const ivyc_view *const *out,
                       const ivyc_settings *settings) {
    if (settings->op != IVYC_OP_ADD || out[0]->dtype != IVYC_FLOAT32) return IVYC_ERROR_UNSUPPORTED;
    const struct spinner *spinner = context;
    int64_t start = now();
    float *sums = ivyc_view_data(out[0]);
    for (int64_t i = 0; i < out[0]->count; i++) sums[i] = element(in[0], i) + element(in[1], i);
    if (spinner->simulated)
        spin_simulated_time += spinner->nanoseconds;
    else
        while (now() - start < spinner->nanoseconds) continue;
    return IVYC_OK;
}

const ivyc_backend *ivyc_backend_open(const ivyc_host *host, const char *option) {
    static const ivyc_general_slots general = {.size = sizeof general, .elementwise = add};
    bool simulated = strncmp(option, SIMULATED, strlen(SIMULATED)) == 0;
    char *end;
    int64_t nanoseconds = strtoll(option + (simulated ? strlen(SIMULATED) : 0), &end, 10);
    if (*end || nanoseconds < 0) {
        host->fail(IVYC_ERROR_BACKEND, "'%s' is not a number of nanoseconds", option);
        return NULL;
    }
    struct spinner *spinner = host->allocate(sizeof *spinner);
    if (!spinner) return NULL;
    *spinner = (struct spinner){.backend = {.abi_version = IVYC_ABI_VERSION,
                                            .size = sizeof(ivyc_backend),
                                            .name = "spin",
                                            .device = "cpu",
                                            .context = spinner,
                                            .general = &general},
                                .nanoseconds = nanoseconds,
                                .simulated = simulated};
    return &spinner->backend;
}
