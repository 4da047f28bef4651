#include "tests/fuzz/target.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void broken_promise(const char *condition, const char *file, int line) {
    (void)fprintf(stderr, "%s:%d: not true: %s\nThe last error: %s\n", file, line, condition,
                  ivyc_last_error());
    abort();
}

bool run_target(const uint8_t *data, size_t size) {
    char *input = calloc(size + 1, 1);
    REQUIRE(input && ivyc_set_backend("ref") == IVYC_OK);
    memcpy(input, data, size);
    ivyc_clear_error();
    ivyc_scope scope = ivyc_scope_begin();
    bool accepted = try_input(input, size);
    ivyc_scope_end(scope);
    free(input);
    return accepted;
}

void require_refusal(const char *text) {
    ivyc_status status = ivyc_last_status();
    REQUIRE(status == IVYC_ERROR_SHAPE || status == IVYC_ERROR_DTYPE ||
            status == IVYC_ERROR_ARGUMENT || status == IVYC_ERROR_INDEX || status == IVYC_ERROR_IO);
    const char *found = strstr(ivyc_last_error(), text);
    REQUIRE(found && strlen(found) > strlen(text));
    ivyc_clear_error();
}

static void require_contents(const ivyc_tensor *x, ivyc_ints shape, ivyc_dtype dtype,
                             const void *expected) {
    REQUIRE(x && ivyc_get_dtype(x) == dtype && ivyc_get_num_dims(x) == shape.count);
    for (int axis = 0; axis < shape.count; axis++) REQUIRE(ivyc_dim(x, axis) == shape.values[axis]);
    size_t bytes = (size_t)ivyc_size(x) * ivyc_dtype_size(dtype);
    char *found = malloc(bytes + 1);
    REQUIRE(found && ivyc_to_host(x, found, bytes, dtype) == IVYC_OK);
    REQUIRE(memcmp(found, expected, bytes) == 0);
    free(found);
}

void require_tensor(const ivyc_tensor *x, ivyc_ints shape, const int64_t *values) {
    require_contents(x, shape, IVYC_INT64, values);
}

void require_same_bits(const ivyc_tensor *a, const ivyc_tensor *b) {
    REQUIRE(a && b);
    size_t bytes = (size_t)ivyc_size(b) * ivyc_dtype_size(ivyc_get_dtype(b));
    char *expected = malloc(bytes + 1);
    REQUIRE(expected && ivyc_to_host(b, expected, bytes, ivyc_get_dtype(b)) == IVYC_OK);
    require_contents(a, ivyc_shape(b), ivyc_get_dtype(b), expected);
    free(expected);
}

const char *file_holding(const char *bytes, size_t size) {
    static char path[32];
    static int descriptor = -1;
    if (descriptor < 0) {
        descriptor = memfd_create("input", 0);
        (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    }
    REQUIRE(pwrite(descriptor, bytes, size, 0) == (ssize_t)size);
    REQUIRE(ftruncate(descriptor, (off_t)size) == 0);
    return path;
}

static char spare[PATH_MAX];

static void remove_spare(void) { unlink(spare); }

const char *spare_path(void) {
    if (*spare) return spare;
    const char *folder = getenv("TMPDIR");
    (void)snprintf(spare, sizeof spare, "%s/ivyc-fuzz-XXXXXX", folder ? folder : "/tmp");
    int descriptor = mkstemp(spare);
    REQUIRE(descriptor >= 0 && close(descriptor) == 0 && atexit(remove_spare) == 0);
    return spare;
}

bool take_shape(char **text, struct small_shape *shape) {
    for (*shape = (struct small_shape){.size = 1}; isdigit((unsigned char)**text); ++*text) {
        if (shape->rank == MOST_AXES) return false;
        shape->size *= shape->lengths[shape->rank++] = **text - '0';
    }
    return shape->size <= MOST_ELEMENTS;
}

ivyc_tensor *numbered(const struct small_shape *shape, int64_t first) {
    int64_t values[MOST_ELEMENTS];
    for (int i = 0; i < shape->size; i++) values[i] = first + i;
    ivyc_tensor *x = ivyc_array(values, (size_t)shape->size * sizeof *values,
                                (ivyc_ints){shape->lengths, shape->rank}, IVYC_INT64);
    REQUIRE(x);
    return x;
}
