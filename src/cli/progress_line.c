#include "cli/progress_line.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

bool progress_line_is_wanted(void)
{
    struct stat out;

    return isatty(STDERR_FILENO) && !str_is(str_of(getenv("TERM")), "dumb") &&
           fstat(STDOUT_FILENO, &out) == 0 && !S_ISFIFO(out.st_mode) && !S_ISSOCK(out.st_mode);
}

/* A command in the background leaves the shell's prompt alone. */
static bool is_in_foreground(void)
{
    pid_t owner = tcgetpgrp(STDERR_FILENO);

    return owner <= 0 || owner == getpgrp();
}

static void add_amount(struct buffer *line, int64_t amount)
{
    static const char units[] = "kMGTPE";
    double scaled = (double)amount / 1000;
    size_t unit = 0;

    for (; scaled >= 999.95; unit++)
        scaled /= 1000;
    if (amount < 10000)
        buffer_printf(line, "%jd", (intmax_t)amount);
    else
        buffer_printf(line, "%.1f%c", scaled, units[unit]);
}

void progress_line_show(const json_t *news)
{
    const json_t *headway = json_object_get(news, "progress");
    struct winsize window = {0};
    struct buffer line = {0};

    if (headway == NULL || !is_in_foreground())
        return;
    buffer_printf(&line, "%s  ", json_text_at(news, "state"));
    if (json_is_integer(json_object_get(headway, "percent")))
        buffer_printf(&line, "%jd%%  ", (intmax_t)json_integer_at(headway, "percent"));
    add_amount(&line, json_integer_at(headway, "records"));
    buffer_printf(&line, " records  ");
    add_amount(&line, json_integer_at(headway, "records-per-second"));
    if (json_integer_at(headway, "last-checkpoint") != 0)
        buffer_printf(&line, "/s  checkpoint %jd, %jd s ago",
                      (intmax_t)json_integer_at(headway, "last-checkpoint"),
                      (intmax_t)json_integer_at(headway, "last-checkpoint-age") / 1000);
    else
        buffer_printf(&line, "/s  no checkpoint yet");
    /* A line that wraps cannot be erased. */
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 &&
        line.size >= window.ws_col)
        line.size = window.ws_col - 1U;
    fprintf(stderr, ERASE_LINE "%s", buffer_text(&line));
    buffer_free(&line);
}

void progress_line_clear(void)
{
    if (is_in_foreground())
        fputs(ERASE_LINE, stderr);
}
