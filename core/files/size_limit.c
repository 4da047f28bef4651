#include "core/files/size_limit.h"

#include <errno.h>
#include <sys/resource.h>
#include <time.h>

static sigset_t only_size_signal(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGXFSZ);
    return set;
}

/* A signal that is pending already is the program's own, and a second would merge with it. */
static bool needs_guard(void) {
    struct rlimit limit;
    struct sigaction action;
    sigset_t pending;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
           sigaction(SIGXFSZ, NULL, &action) == 0 && action.sa_handler == SIG_DFL &&
           sigpending(&pending) == 0 && !sigismember(&pending, SIGXFSZ);
}

void guard_size_limit(struct size_limit_guard *guard) {
    sigset_t blocked = only_size_signal();
    guard->is_on = needs_guard() && pthread_sigmask(SIG_BLOCK, &blocked, &guard->hosts_mask) == 0;
}

void unguard_size_limit(const struct size_limit_guard *guard) {
    if (!guard->is_on) return;
    int error = errno;
    sigset_t blocked = only_size_signal();
    (void)sigtimedwait(&blocked, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &guard->hosts_mask, NULL);
    errno = error;
}
