#include "backends/cuda/options.h"

#include <stdlib.h>
#include <string.h>

#include "backends/device/device.h"

/* So that the number fits an int. */
enum { MOST_DIGITS = 9 };

ivyc_status read_options(const char *text, struct options *options) {
    *options = (struct options){0};
    if (!*text) return IVYC_OK;
    bool numbered = false;
    for (const char *word = text;; word++) {
        size_t length = strcspn(word, ",");
        if (length == strlen("tf32") && strncmp(word, "tf32", length) == 0) {
            options->tf32 = true;
        } else if (length == 0 || length > MOST_DIGITS || strspn(word, "0123456789") != length) {
            return host->fail(IVYC_ERROR_ARGUMENT,
                              "cuda has no option '%.*s': it takes a card's number and tf32, as in "
                              "cuda:1, cuda:tf32 or cuda:1,tf32",
                              (int)length, word);
        } else if (numbered) {
            return host->fail(IVYC_ERROR_ARGUMENT, "cuda:%s names more than one card", text);
        } else {
            options->card_number = (int)strtol(word, NULL, 10);
            numbered = true;
        }
        word += length;
        if (!*word) return IVYC_OK;
    }
}
