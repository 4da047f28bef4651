#include "include/private/tools.h"
#include "tools/commands.h"

#include <stdio.h>
#include <stdlib.h>

static void describe(const char *name, const char *path, void *user) {
    printf("%s%s\n  path:    %s\n", (*(int *)user)++ ? "\n" : "", name, path);
    const ivyc_backend *backend = ivyc_private_backend(name);
    if (!backend) {
        printf("  does not load: %s\n", ivyc_last_error());
        return;
    }
    printf("  ABI:     %u\n  device:  %s\n", backend->abi_version, backend->device);
    if (backend->details) printf("  details: %s\n", backend->details);
}

int backends_command(int argc, char **argv) {
    if (argc > 1)
        return complain(EXIT_USAGE, "backends takes no argument, but was given '%s'", argv[1]);
    int found = 0;
    if (ivyc_find_backends(describe, &found) != IVYC_OK)
        return complain(EXIT_FAILURE, "%s", ivyc_last_error());
    const char *chosen = getenv("IVYC_BACKEND");
    if (chosen && chosen[0] == '/') describe(chosen, chosen, &found);

    ivyc_tensor *probe = ivyc_zeros(IVYC_RANK0, IVYC_FLOAT32);
    if (!probe)
        return complain(EXIT_FAILURE, "the default backend does not load: %s", ivyc_last_error());
    printf("\nThe default is %s.\n", ivyc_get_backend(probe));
    ivyc_free(probe);
    return EXIT_SUCCESS;
}
