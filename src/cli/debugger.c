#include "cli/debugger.h"

#include <stdio.h>

#include "base/str.h"

/* What follows `field` in a process's status file, or "". */
static void read_status(const char *process, const char *field, char *value, size_t size)
{
    char *path = xprintf("/proc/%s/status", process), line[256];
    FILE *file = fopen(path, "re");

    value[0] = '\0';
    while (file != NULL && fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, field, strlen(field)) == 0) {
            const char *text = line + strlen(field);

            snprintf(value, size, "%.*s", (int)strcspn(text, "\n"), text);
            break;
        }
    }
    if (file != NULL)
        fclose(file);
    free(path);
}

bool debugger_is_attached(void)
{
    char tracer[32], name[32];

    read_status("self", "TracerPid:\t", tracer, sizeof tracer);
    read_status(tracer, "Name:\t", name, sizeof name);
    return strstr(name, "gdb") != NULL || strstr(name, "lldb") != NULL;
}

/* Each of its tools preloads this library. */
bool debugger_is_valgrind(void)
{
    const char *preloaded = getenv("LD_PRELOAD");

    return preloaded != NULL && strstr(preloaded, "vgpreload_core") != NULL;
}
