#include "config/memory_size.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/check.h"
#include "base/limits.h"
#include "base/str.h"

#define MANAGED_BYTES_LEAST (4 * MIB)

/* The kernel's files have no size. The text is empty if there is none, and for free(). */
static char *read_text(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    bool is_read = file != NULL && getdelim(&text, &(size_t){0}, '\0', file) > 0;

    if (file != NULL)
        fclose(file);
    if (is_read)
        return text;
    free(text);
    return xstrdup("");
}

static int64_t read_limit(const char *path)
{
    char *text = read_text(path);
    int64_t limit = strtoll(text, NULL, 10);

    free(text);
    return limit > 0 ? limit : INT64_MAX;
}

/* In a container the mount may begin somewhere along the path, so every level is tried. */
static int64_t lowest_along(const char *mount, const char *tree, skink_str group, const char *file)
{
    int64_t lowest = INT64_MAX;

    for (size_t length = 0; length <= group.len; length++) {
        char *path;
        int64_t limit;

        if (length < group.len && group.ptr[length] != '/')
            continue;
        path = xprintf("%s%s%.*s/%s", mount, tree, (int)length, group.ptr, file);
        limit = read_limit(path);
        lowest = MIN(lowest, limit);
        free(path);
    }
    return lowest;
}

int64_t memory_size_of_cgroup(const char *membership, const char *mount)
{
    skink_str rest = str_of(membership), line, id, controllers = {0};
    int64_t lowest = INT64_MAX, limit = INT64_MAX;

    while (str_cut(&rest, '\n', &line)) {
        if (!str_cut(&line, ':', &id) || !str_cut(&line, ':', &controllers) || line.len == 0)
            continue;
        if (controllers.len == 0)
            limit = lowest_along(mount, "", line, "memory.max");
        else if (str_is(controllers, "memory"))
            limit = lowest_along(mount, "/memory", line, "memory.limit_in_bytes");
        lowest = MIN(lowest, limit);
    }
    return lowest;
}

static int64_t machine_memory(void)
{
    int64_t physical = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    char *membership = read_text("/proc/self/cgroup");
    int64_t limit = memory_size_of_cgroup(membership, "/sys/fs/cgroup");

    free(membership);
    return MIN(physical, limit);
}

int memory_size_complete(struct config *config, struct error *error)
{
    if (config->managed_memory_size == 0) {
        int64_t total =
            config->process_memory_size > 0 ? config->process_memory_size : machine_memory();
        char *size =
            xprintf("%" PRId64, (int64_t)((double)total * config->managed_memory_fraction));

        CHECK(config_set(config, "taskmanager.memory.managed.size", size, error) == 0);
        free(size);
    }
    if (config->managed_memory_size >= (int64_t)MANAGED_BYTES_LEAST)
        return 0;
    error_set(error, ERROR_INVALID,
              "managed memory comes to %" PRId64 " bytes, and the least is %zu MiB",
              config->managed_memory_size, MANAGED_BYTES_LEAST / MIB);
    return error_hint(error, "Raise taskmanager.memory.managed.size or .fraction. It holds all "
                             "state and buffers, also with the hashmap backend.");
}
