/* Exports what a backend is compiled against. No function of libivyc mentions it, so abidiff would
 * not find it there. */
#include <ivyc/backend.h>

IVYC_API __typeof__(ivyc_backend_open) *ivyc_abi_entry;
IVYC_API ivyc_operation ivyc_abi_operation;
IVYC_API ivyc_combine ivyc_abi_combine;
IVYC_API char ivyc_abi_version[IVYC_ABI_VERSION];
