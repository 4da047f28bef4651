/* Kernels' texts in memory. */
#include "backends/generator/generator.h"
#include "backends/jit/text.h"

#include <stdlib.h>
#include <string.h>

bool write_bodies(struct bodies *bodies, const struct kernel *kernels, int count,
                  body_writer *write, const void *target) {
    *bodies = (struct bodies){0, calloc((size_t)count + 1, sizeof(char *)),
                              calloc((size_t)count + 1, sizeof(int))};
    if (!bodies->texts || !bodies->first_equal) return false;
    for (int i = 0; i < count; i++) {
        char *text = NULL;
        size_t length;
        FILE *out = open_text(&text, &length);
        if (!out) return false;
        bool written = write(out, &kernels[i], target);
        if (!(bodies->texts[bodies->count++] = finish_text(out, &text)) || !written) return false;
        while (strcmp(bodies->texts[bodies->first_equal[i]], bodies->texts[i]) != 0)
            bodies->first_equal[i]++;
    }
    return true;
}

void free_bodies(struct bodies *bodies) {
    for (int i = 0; i < bodies->count; i++) free(bodies->texts[i]);
    free(bodies->texts);
    free(bodies->first_equal);
}
