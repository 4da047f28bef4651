/* Keeping an OpenCL driver and the host's signals out of each other's way. */
#ifndef BACKENDS_OPENCL_SIGNALS_H
#define BACKENDS_OPENCL_SIGNALS_H

#include <ivyc/types.h>
#include <signal.h>

struct signals {
    struct sigaction actions[NSIG];
    stack_t stack;
};

void save_signals(struct signals *saved);

/* Undoes what the driver did. A handler that another thread of the host set meanwhile stays. */
void restore_signals(const struct signals *saved);

/* An error for a driver that would end the program at its first kernel. */
ivyc_status check_driver_can_compile(const char *device_version);

#endif
