#include "backends/ref/ref.h"

const ivyc_linalg_slots ref_linalg = {.size = sizeof ref_linalg};
