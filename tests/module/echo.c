/* A module that uses the log of the process that loads it. */
#include "base/buffer.h"
#include "base/log.h"
#include "module/module.h"

static void echo(const char *text)
{
    struct buffer line = {0};

    buffer_printf(&line, "%s, %s", text, text);
    log_warn("%s", buffer_text(&line));
    buffer_free(&line);
}

static void (*const echo_fn)(const char *text) = echo;

MODULE({"echo", &echo_fn});
