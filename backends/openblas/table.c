#include "backends/groups.h"
#include "backends/openblas/openblas.h"

#include <cblas.h>
#include <stdio.h>

/* Any slot may be left out here, since the core falls back to ref. */
#define LINK_SLOT(group, member, ...) LINK_OPTIONAL SLOT(openblas_##member);
EACH_SLOT(LINK_SLOT)

#define ENTRY(group, member, ...) .group.member = openblas_##member,
static const struct groups groups = {EACH_GROUP(GROUP_SIZE) EACH_SLOT(ENTRY)};

static char details[256];

static const ivyc_backend backend = {.abi_version = IVYC_ABI_VERSION,
                                     .size = sizeof backend,
                                     .name = "openblas",
                                     .device = "cpu",
                                     .details = details,
                                     .extension = openblas_extension,
                                     .compute_dtypes = DTYPES_WITH_ARITHMETIC,
                                     .num_operations = IVYC_OP_COUNT,
                                     EACH_GROUP(GROUP_POINTER)};

const ivyc_backend *ivyc_backend_open(const ivyc_host *given_host, const char *option) {
    if (*option) {
        given_host->fail(IVYC_ERROR_BACKEND, "it takes no option, but was given '%s'", option);
        return NULL;
    }
    host = given_host;
    if (!choose_loops() || !(compiler.threads = start_threads())) return NULL;
#ifdef HAVE_LIBMVEC
    const char *math = "libmvec";
#else
    const char *math = "scalar libm";
#endif
    (void)snprintf(details, sizeof details, "BLAS kernel %s, %s loops, %s, %d thread(s)",
                   openblas_get_corename(), loops.name, math, compiler.threads);
    return &backend;
}
