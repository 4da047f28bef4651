/* Gives a target each of its files in tests/fuzz/inputs. Those named good-* must be accepted, and
 * the others refused. */
#include "tests/fuzz/target.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool is_accepted(const char *path) {
    static uint8_t data[1 << 16];
    FILE *file = fopen(path, "rb");
    REQUIRE(file);
    size_t size = fread(data, 1, sizeof data, file);
    REQUIRE(feof(file) && fclose(file) == 0);
    return run_target(data, size);
}

int main(void) {
    const char *set = getenv("TEST_SET");
    if (set && strcmp(set, "long") == 0) return 77; /* skipped, as these are all quick */
    const char *source = getenv("SOURCE");
    char pattern[PATH_MAX];
    (void)snprintf(pattern, sizeof pattern, "%s/tests/fuzz/inputs/%s/*", source ? source : ".",
                   target_name);
    glob_t inputs;
    REQUIRE(glob(pattern, 0, NULL, &inputs) == 0);
    for (size_t i = 0; i < inputs.gl_pathc; i++) {
        const char *path = inputs.gl_pathv[i];
        (void)fprintf(stderr, "%s\n", path);
        REQUIRE(is_accepted(path) == (strncmp(basename(path), "good-", strlen("good-")) == 0));
    }
    printf("%zu passed, 0 failed\n", inputs.gl_pathc);
    globfree(&inputs);
    return EXIT_SUCCESS;
}
