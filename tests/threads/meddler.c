/* Changes the floating-point mode as it loads, as an object linked with -ffast-math does. */
#include <fenv.h>

__attribute__((constructor)) static void meddle(void) { fesetround(FE_TOWARDZERO); }
