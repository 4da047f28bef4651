typedef double T;
#define TABLE FOR_THIS_SET(fourier_f64)
#include "backends/openblas/loops/fourier_lanes.h"
