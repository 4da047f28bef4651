/* PoCL and LLVM assume that the process is theirs. As they start, they take over SIGINT, SIGSEGV
 * and a dozen more, swallow SIGUSR1, and step over the host's divisions by zero. Kernels need none
 * of that. */
#include "backends/opencl/signals.h"

#include "backends/opencl/opencl.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/resource.h>

void save_signals(struct signals *saved) {
    for (int number = 1; number < NSIG; number++) sigaction(number, NULL, &saved->actions[number]);
    sigaltstack(NULL, &saved->stack);
}

static bool is_from_driver(void (*handler)(int)) {
    void *address;
    memcpy(&address, &handler, sizeof address);
    Dl_info found;
    return dladdr(address, &found) &&
           (strstr(found.dli_fname, "libLLVM") || strstr(found.dli_fname, "libpocl"));
}

void restore_signals(const struct signals *saved) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 && is_from_driver(now.sa_handler))
            sigaction(number, &saved->actions[number], NULL);
    }
    sigaltstack(&saved->stack, NULL);
}

/* PoCL's largest file is a kernel's preprocessed source, of about 1 MiB. If LLVM cannot finish it,
 * it exits, even when SIGXFSZ is ignored. */
enum { POCL_FILE_MIB = 4 };

ivyc_status check_driver_can_compile(const char *device_version) {
    if (!strcasestr(device_version, "pocl")) return IVYC_OK;
    struct sigaction action = {0};
    sigaction(SIGCHLD, NULL, &action);
    if (action.sa_handler == SIG_IGN || action.sa_flags & SA_NOCLDWAIT)
        return host->fail(IVYC_ERROR_BACKEND,
                          "PoCL must wait for its linker, and this program ignores SIGCHLD");
    struct rlimit size;
    if (getrlimit(RLIMIT_FSIZE, &size) == 0 && size.rlim_cur < (rlim_t)POCL_FILE_MIB << 20)
        return host->fail(
            IVYC_ERROR_BACKEND,
            "PoCL needs to write files of up to %d MiB, and ulimit -f allows %ju bytes",
            POCL_FILE_MIB, (uintmax_t)size.rlim_cur);
    return IVYC_OK;
}
