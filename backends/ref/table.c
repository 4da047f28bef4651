#include "backends/groups.h"
#include "backends/ref/ref.h"

/* ref defines no optional slot, since the composed form in the core is its meaning. */
#define LINK_SLOT(group, member, NAME, inputs, outputs, work, need) LINK_##need SLOT(ref_##member);
EACH_SLOT(LINK_SLOT)

#define ENTRY(group, member, ...) .group.member = ref_##member,
static const struct groups groups = {EACH_GROUP(GROUP_SIZE) EACH_SLOT(ENTRY)};

static const ivyc_backend backend = {.abi_version = IVYC_ABI_VERSION,
                                     .size = sizeof backend,
                                     .name = "ref",
                                     .device = "cpu",
                                     .details = "plain C, no BLAS",
                                     .num_operations = IVYC_OP_COUNT,
                                     EACH_GROUP(GROUP_POINTER)};

const ivyc_backend *ivyc_backend_open(const ivyc_host *given_host, const char *option) {
    if (*option) {
        given_host->fail(IVYC_ERROR_BACKEND, "it takes no option, but was given '%s'", option);
        return NULL;
    }
    host = given_host;
    return &backend;
}
