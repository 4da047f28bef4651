// A C++ user of the headers. The lists must outlast the statements that make them, and must not
// pile up.
extern "C" {
#include <ivyc/ivyc.h>
}

#include <cstdio>
#include <cstdlib>

static long live_allocations;

// Weak, since a sanitizer may link its own.
__attribute__((weak)) void *operator new(size_t bytes) {
    live_allocations++;
    return std::malloc(bytes);
}

__attribute__((weak)) void operator delete(void *memory) noexcept {
    live_allocations--;
    std::free(memory);
}

__attribute__((weak)) void operator delete(void *memory, size_t) noexcept {
    operator delete(memory);
}

// Each list must be whole after 1,024 more, and only a few thousand may be held.
static bool lists_last_and_are_bounded() {
    static ivyc_ints latest[1025];
    for (int i = 0; i < 20000; i++) {
        latest[i % 1025] = IVYC_INTS(i);
        if (i >= 1024 && latest[(i + 1) % 1025].values[0] != i - 1024) return false;
    }
    return live_allocations < 3000;
}

int main(int argc, char **) {
    const size_t stride = 1 + argc;
    auto options = ivyc_conv_defaults();
    options.strides = IVYC_INTS(stride);
    ivyc_ints shape = IVYC_INTS(1, 8, 1);
    if (!lists_last_and_are_bounded()) return 1;
    ivyc_scope scope = ivyc_scope_begin();
    const ivyc_tensor *start = ivyc_ones(shape, IVYC_FLOAT32);
    ivyc_tensor *x =
        ivyc_concatenate(IVYC_TENSORS(start, ivyc_ones(IVYC_INTS(1, 4, 1), IVYC_FLOAT32)), 1);
    ivyc_tensor *y = ivyc_conv1d(x, ivyc_ones(IVYC_INTS(1, 1, 1), IVYC_FLOAT32), &options);
    std::printf("%d cells\n", static_cast<int>(ivyc_size(y)));
    ivyc_scope_end(scope);
}
