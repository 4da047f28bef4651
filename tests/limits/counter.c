/* A backend that counts the elements that its general slots are asked to write, and leaves the work
 * to ref. Its option is the address of the int64_t that it adds them to. With "solves=" before
 * the address, it counts those of its two solvers instead. */
#include <ivyc/backend.h>
#include <stdio.h>

static void *total;

static ivyc_status count(void *context, const ivyc_view *const *in, const ivyc_view *const *out,
                         const ivyc_settings *settings) {
    (void)context, (void)in, (void)settings;
    *(int64_t *)total += out[0]->count;
    return IVYC_ERROR_UNSUPPORTED;
}

const ivyc_backend *ivyc_backend_open(const ivyc_host *host, const char *option) {
    static const ivyc_general_slots general = {.size = sizeof general,
                                               .copy = count,
                                               .elementwise = count,
                                               .reduce = count,
                                               .iota = count,
                                               .concatenate = count,
                                               .gather = count,
                                               .scatter = count,
                                               .sort = count};
    static const ivyc_backend backend = {.abi_version = IVYC_ABI_VERSION,
                                         .size = sizeof backend,
                                         .name = "counter",
                                         .device = "cpu",
                                         .general = &general};
    static const ivyc_linalg_slots linalg = {
        .size = sizeof linalg, .solve = count, .solve_tridiagonal = count};
    static const ivyc_backend solver = {.abi_version = IVYC_ABI_VERSION,
                                        .size = sizeof solver,
                                        .name = "counter",
                                        .device = "cpu",
                                        .linalg = &linalg};
    if (sscanf(option, "solves=%p", &total) == 1) return &solver;
    if (sscanf(option, "%p", &total) == 1) return &backend;
    host->fail(IVYC_ERROR_BACKEND, "its option must be an address");
    return NULL;
}
