#include "cli/console.h"

#include <stdarg.h>

#include "base/check.h"
#include "base/str.h"

void console_line(FILE *stream, const char *format, ...)
{
    va_list arguments;
    char *line;

    va_start(arguments, format);
    CHECK(vasprintf(&line, format, arguments) >= 0);
    va_end(arguments);
    for (char *at = line; *at != '\0'; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = ' ';
    fprintf(stream, "%s\n", line);
    free(line);
}

void console_detail(const char *text)
{
    while (*text != '\0') {
        size_t length = strcspn(text, "\n");

        console_line(stderr, "  %.*s", (int)length, text);
        text += length + (text[length] == '\n');
    }
}

int console_error(const struct error *error)
{
    fflush(stdout);
    console_line(stderr, "skink: %s", error->message);
    console_detail(error->hint);
    return EXIT_FAILURE;
}
