/* What a test can ask the stand-in. */
#ifndef TESTS_STANDIN_CALLS_H
#define TESTS_STANDIN_CALLS_H

/* How many calls there have been to functions whose names hold this text. */
long standin_calls(const char *text);

#endif
