typedef float T;
#define TABLE FOR_THIS_SET(fourier_f32)
#include "backends/openblas/loops/fourier_lanes.h"
