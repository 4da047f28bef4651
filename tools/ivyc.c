#include "tools/commands.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: ivyc COMMAND [OPTION]...\n"
    "\n"
    "  ivyc backends\n"
    "      List each backend found, or the reason that it does not load.\n"
    "\n"
    "  ivyc time [--dim N]... [--backend B]... [--function F]... [--rounds N] [--out DIR]\n"
    "      Time functions, and log them to DIR/<N>/<module>/<function>.txt for ivyc-analyse.\n"
    "      The defaults are 10000, every backend that loads, every function, 20 rounds, and\n"
    "      runtime_analysis.\n"
    "\n"
    "  ivyc verify BACKEND [--function F]... [--all-compiled] [--large] [--every N] [--list]\n"
    "      Compare a backend, given by name or absolute path, with ref. F is a function, or a\n"
    "      check's name as a failure gives it, or that name up to any of its slashes. One case\n"
    "      of each function is also compiled, or with --all-compiled every case. --list shows\n"
    "      the cases and runs none. --every runs only one check in N. --large runs cases of\n"
    "      real sizes instead, which takes minutes.\n"
    "\n"
    "  ivyc verify [BACKEND] --exported[=COMMAND] [--function F]... [--every N]\n"
    "      Export each case and its gradients as C, build them with COMMAND, and compare them\n"
    "      with ref. The defaults are ref and 'cc -std=c99 -O2'.\n"
    "\n"
    "  ivyc --help, ivyc --version\n";

int complain(int status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    fputs("ivyc: ", stderr);
    vfprintf(stderr, format, values);
    fputs(status == EXIT_USAGE ? "; see 'ivyc --help'\n" : "\n", stderr);
    va_end(values);
    return status;
}

static int run(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return fputs(usage, stdout) < 0;
    if (argc < 2) return complain(EXIT_USAGE, "a command is needed");
    if (strcmp(argv[1], "--version") == 0) return puts("ivyc " PACKAGE_VERSION) < 0;
    if (strcmp(argv[1], "backends") == 0) return backends_command(argc - 1, argv + 1);
    if (strcmp(argv[1], "time") == 0) return time_command(argc - 1, argv + 1);
    if (strcmp(argv[1], "verify") == 0) return verify_command(argc - 1, argv + 1);
    return complain(EXIT_USAGE, "there is no command '%s'", argv[1]);
}

int main(int argc, char **argv) {
    int status = run(argc, argv);
    return fflush(stdout) == 0 ? status : complain(EXIT_FAILURE, "cannot write the output");
}
