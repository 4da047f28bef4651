/* Files. */
#ifndef IVYC_FILES_H
#define IVYC_FILES_H

#include <ivyc/types.h>

#endif
