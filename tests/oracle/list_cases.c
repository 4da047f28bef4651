/* Prints the case list for the generator, a function to a line, with tabs between its module, its
 * name, its types, whether it has a gradient, and its cases. */
#include "tools/cases/cases.h"

#include <stdio.h>

int main(void) {
    for (const struct module *module = modules; module->name; module++)
        for (const struct function *function = module->functions; function->name; function++) {
            printf("%s\t%s\t", module->name, function->name);
            for (ivyc_dtype dtype = IVYC_BOOL; dtype <= IVYC_UINT64; dtype++)
                if (function->types & 1U << dtype) printf("%s ", ivyc_dtype_name(dtype));
            printf("\t%d\t%s\n", !(function->traits & NO_GRADIENT), function->cases);
        }
    return fflush(stdout) != 0;
}
