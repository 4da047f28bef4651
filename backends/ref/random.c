#include "backends/cpu/philox.h"
#include "backends/ref/ref.h"

static struct philox_block block_at(const ivyc_view *state_view, int64_t n) {
    const uint64_t *state = ivyc_view_data(state_view);
    return philox(state[0], state[1], state[2] + (uint64_t)n);
}

SLOT(ref_uniform) {
    const void *range = ivyc_view_data(in[1]);
    bool single = out[0]->dtype == IVYC_FLOAT32;
    for (int64_t i = 0; i < out[0]->count; i++) {
        struct philox_block block = block_at(in[0], single ? i / 4 : i / 2);
        uint32_t words[] = {block.a, block.b, block.c, block.d};
        store_real(out[0], out[0]->offset + i,
                   single ? uniform_float(words[i % 4], range)
                          : uniform_double((uint64_t)words[i % 2 * 2 + 1] << 32 | words[i % 2 * 2],
                                           range));
    }
    return IVYC_OK;
}

SLOT(ref_integers) {
    const uint64_t *range = ivyc_view_data(in[1]);
    void *values = ivyc_view_data(out[0]);
    bool narrow = out[0]->dtype == IVYC_INT32;
    for (int64_t i = 0; i < out[0]->count; i++) {
        struct philox_block block = block_at(in[0], narrow ? i / 2 : i);
        if (narrow)
            ((int32_t *)values)[i] = i % 2 ? uniform_narrow(block.c, block.d, range)
                                           : uniform_narrow(block.a, block.b, range);
        else
            ((uint64_t *)values)[i] = range[0] + uniform_below(block, range[1]);
    }
    return IVYC_OK;
}

SLOT(ref_draw_rows) {
    ivyc_view state = *in[0], row = *out[0];
    int64_t rows = state.count / 3;
    row.count /= rows;
    ivyc_slot draw = is_real(out[0]) ? ref_uniform : ref_integers;
    for (int64_t i = 0; i < rows; i++, state.offset += 3, row.offset += row.count)
        draw(context, (const ivyc_view *[]){&state, in[1]}, (const ivyc_view *[]){&row}, settings);
    return IVYC_OK;
}
