// A C++ user of the headers. The lists must outlast the statements that make them.
extern "C" {
#include <ivyc/ivyc.h>
}

#include <cstdio>

int main(int argc, char **) {
    const size_t stride = 1 + argc;
    auto options = ivyc_conv_defaults();
    options.strides = IVYC_INTS(stride);
    ivyc_ints shape = IVYC_INTS(1, 12, 1);
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *filter = ivyc_ones(IVYC_INTS(1, 1, 1), IVYC_FLOAT32);
    ivyc_tensor *y = ivyc_conv1d(ivyc_ones(shape, IVYC_FLOAT32), filter, &options);
    std::printf("%d cells\n", static_cast<int>(ivyc_size(y)));
    ivyc_scope_end(scope);
}
