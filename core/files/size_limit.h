/* Under `ulimit -f`, a write past the limit raises SIGXFSZ, which by default kills the program.
 * Between these two calls, this thread's write only fails with EFBIG. A program that handles the
 * signal still gets it. The mask, the handlers and errno are left as they were found. */
#ifndef CORE_SIZE_LIMIT_H
#define CORE_SIZE_LIMIT_H

#include <signal.h>
#include <stdbool.h>

struct size_limit_guard {
    bool is_on;
    sigset_t hosts_mask;
};

void guard_size_limit(struct size_limit_guard *guard);
void unguard_size_limit(const struct size_limit_guard *guard);

#endif
