/* A call of attention, once its operands have been checked. */
#ifndef CORE_ATTENTION_H
#define CORE_ATTENTION_H

#include "core/graph/primitive.h"

struct attention {
    /* The query is already scaled. The others have its type or, if that is float32, 16 bits. */
    const ivyc_tensor *query, *key, *value;
    const ivyc_tensor *mask; /* bools, floats of the query's type, or IVYC_NONE */
    const ivyc_tensor *ends; /* int64 [..., L or 1, 1], the first key hidden; or IVYC_NONE */
    bool causal;
};

const ivyc_tensor *attend_by_steps(struct attention a);

#endif
