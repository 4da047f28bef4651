#include <ivyc/version.h>

const char *ivyc_version(void) { return IVYC_VERSION; }
