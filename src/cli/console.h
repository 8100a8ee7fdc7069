/* Text for people. A job's names and messages cannot steer the terminal, or forge a line. */
#ifndef SKINK_CLI_CONSOLE_H
#define SKINK_CLI_CONSOLE_H

#include <stdio.h>

#include "base/error.h"

/* Writes one line, with control characters as spaces. */
void console_line(FILE *stream, const char *format, ...) PRINTF_LIKE(2, 3);

/* Writes any number of lines to stderr, indented. */
void console_detail(const char *text);

/* Writes the message and the hint to stderr, and returns EXIT_FAILURE. */
int console_error(const struct error *error);

#endif
