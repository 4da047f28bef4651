/* What the fuzz targets share. Each is linked with libfuzzer.c, or with replay.c. */
#ifndef TESTS_FUZZ_TARGET_H
#define TESTS_FUZZ_TARGET_H

#include <ivyc/ivyc.h>

/* A target defines these two. It says whether libivyc accepted the input, and aborts if libivyc
 * broke a promise. The input has a NUL after it, and may be overwritten. */
extern const char target_name[];
bool try_input(char *input, size_t size);

/* Calls try_input on a copy of the data, inside a scope, on the ref backend. */
bool run_target(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : broken_promise(#condition, __FILE__, __LINE__))
_Noreturn void broken_promise(const char *condition, const char *file, int line);

/* The last call has left a message that holds the text, and a status that blames the input. */
void require_refusal(const char *text);

void require_same_bits(const ivyc_tensor *a, const ivyc_tensor *b);

/* The path of a file that holds these bytes until the next call. */
const char *file_holding(const char *bytes, size_t size);

/* A path to save to. */
const char *spare_path(void);

/* The text targets give a shape as a digit for each axis. */
enum { MOST_AXES = 16, MOST_ELEMENTS = 256 };
struct small_shape {
    int rank;
    int64_t lengths[MOST_AXES], size;
};

/* Moves past the digits. False if they are over either bound. */
bool take_shape(char **text, struct small_shape *shape);

/* An int64 tensor that counts up from `first` in row-major order. */
ivyc_tensor *numbered(const struct small_shape *shape, int64_t first);

/* x is an int64 tensor of this shape and these values. */
void require_tensor(const ivyc_tensor *x, ivyc_ints shape, const int64_t *values);

#endif
