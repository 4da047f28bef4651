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
    const ivyc_tensor *start = ivyc_ones(shape, IVYC_FLOAT32);
    ivyc_tensor *x =
        ivyc_concatenate(IVYC_TENSORS(start, ivyc_ones(IVYC_INTS(1, 4, 1), IVYC_FLOAT32)), 1);
    ivyc_tensor *y = ivyc_conv1d(x, ivyc_ones(IVYC_INTS(1, 1, 1), IVYC_FLOAT32), &options);
    std::printf("%d cells\n", static_cast<int>(ivyc_size(y)));
    ivyc_scope_end(scope);
}
