#include "backends/jit/processor.h"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

typedef struct {
    unsigned eax, ebx, ecx, edx;
} registers;

/* Zeros, for a leaf that the CPU lacks. */
static registers ask(unsigned leaf, unsigned subleaf) {
    registers answer = {0};
    __get_cpuid_count(leaf, subleaf, &answer.eax, &answer.ebx, &answer.ecx, &answer.edx);
    return answer;
}

/* The register sets that the operating system has switched on. */
static unsigned enabled_state(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

void processor_describe(FILE *out) {
    registers vendor = ask(0, 0), model = ask(1, 0), features = ask(7, 0), later = ask(7, 1),
              extended = ask(0x80000001, 0);
    /* model.ebx is left out, since it numbers the core. */
    (void)fprintf(out, "x86/%zu %x %x %x, %x %x %x, %x %x %x, %x %x, %x %x, %x\n", sizeof(void *),
                  vendor.ebx, vendor.edx, vendor.ecx, model.eax, model.ecx, model.edx, features.ebx,
                  features.ecx, features.edx, later.eax, later.edx, extended.ecx, extended.edx,
                  model.ecx & bit_OSXSAVE ? enabled_state() : 0);
}

#else
#include <sys/auxv.h>
#include <sys/utsname.h>

void processor_describe(FILE *out) {
    struct utsname system = {0};
    (void)uname(&system);
    (void)fprintf(out, "%s/%zu %lx %lx\n", system.machine, sizeof(void *), getauxval(AT_HWCAP),
                  getauxval(AT_HWCAP2));
}
#endif
