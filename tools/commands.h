/* The subcommands of ivyc. Each takes its own name as argv[0] and gives the exit status. */
#ifndef TOOLS_COMMANDS_H
#define TOOLS_COMMANDS_H

#include <ivyc/ivyc.h>

enum { EXIT_USAGE = 2 };

int backends_command(int argc, char **argv);
int time_command(int argc, char **argv);
int verify_command(int argc, char **argv);

/* Prints "ivyc: " and the message to stderr, and gives the status. */
int complain(int status, const char *format, ...) IVYC_PRINTF(2, 3);

#endif
