// A C++ user of the headers. The lists must outlast the statements that make them.
extern "C" {
#include <ivyc/ivyc.h>
}

#include <cstdio>
#include <cstdlib>
#include <vector>

// A list is whole after thousands more, and an equal one takes no more memory.
static bool lists_last() {
    std::vector<ivyc_ints> lists;
    for (int i = 0; i < 5000; i++) lists.push_back(IVYC_INTS(i, 2));
    for (int i = 0; i < 5000; i++)
        if (lists[i].values[0] != i || lists[i].values != IVYC_INTS(i, 2).values) return false;
    return true;
}

// A function's counts may be of any integer type, its callback a lambda, and its inputs const.
static bool transforms_run() {
    const ivyc_fn add = [](ivyc_tensor *const *in, ivyc_tensor **out, void *) {
        out[0] = ivyc_add(in[0], in[1]);
        return IVYC_OK;
    };
    const size_t inputs = 2;
    const ivyc_tensor *steps = ivyc_arange(1, 5, 1, IVYC_FLOAT32);
    ivyc_scan_options options = ivyc_scan_defaults();
    options.reverse = true;
    ivyc_tensor *total, *tangent;
    return ivyc_scan(IVYC_FUNCTION(add, nullptr, inputs, 1), IVYC_LIST(ivyc_scalar(0), steps), 1,
                     &total, &options) == IVYC_OK &&
           ivyc_jvp(IVYC_FUNCTION(add, NULL, 2, 1), IVYC_LIST(total, total),
                    IVYC_LIST(total, IVYC_NONE), nullptr, &tangent) == IVYC_OK &&
           ivyc_item(tangent) == 10;
}

static struct Late {
    ~Late() {
        if (!lists_last()) std::abort();
    }
} late;

int main(int argc, char **) {
    const size_t stride = 1 + argc;
    auto options = ivyc_conv_defaults();
    options.strides = IVYC_INTS(stride);
    ivyc_ints shape = IVYC_INTS(1, 8, 1);
    if (!lists_last()) return 1;
    ivyc_scope scope = ivyc_scope_begin();
    if (!transforms_run()) return 1;
    const ivyc_tensor *start = ivyc_ones(shape, IVYC_FLOAT32);
    ivyc_tensor *x =
        ivyc_concatenate(IVYC_TENSORS(start, ivyc_ones(IVYC_INTS(1, 4, 1), IVYC_FLOAT32)), 1);
    ivyc_tensor *y = ivyc_conv1d(x, ivyc_ones(IVYC_INTS(1, 1, 1), IVYC_FLOAT32), &options);
    std::printf("%d cells\n", static_cast<int>(ivyc_size(y)));
    ivyc_scope_end(scope);
}
