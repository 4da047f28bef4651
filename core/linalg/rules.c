#include "core/gradients/rules.h"

const struct rule linalg_rules[PRIMITIVE_COUNT];
