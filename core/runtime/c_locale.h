/* Writing and reading numbers alike in every locale. */
#ifndef CORE_C_LOCALE_H
#define CORE_C_LOCALE_H

#include <locale.h>

/* Puts this thread alone in the C locale, until the result is given to uselocale. glibc has that
 * locale ready, so this cannot fail and there is nothing to free. */
static inline locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

#endif
