/* Times two large independent branches on the current backend. */
#ifndef EXAMPLES_ORDERING_OVERLAP_H
#define EXAMPLES_ORDERING_OVERLAP_H

#include <ivyc/ivyc.h>

/* The best of several tries, in seconds, with the wait for the device. */
struct overlap {
    double apart;    /* a compiled call for each branch */
    double together; /* one compiled call for both */
};

ivyc_status measure_overlap(struct overlap *times);

#endif
