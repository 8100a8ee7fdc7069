#include "config/option.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sys/param.h>

#include "base/limits.h"

/* Longer keys are compared by their start. */
enum { KEY_COMPARED_MAX = 128 };

const struct config_option config_options[OPTION_COUNT] = {
#define SECTION(title)
#define OPTION(name, field, ...) \
    {.kind = OPTION_##name, .offset = offsetof(struct config, field), .key = __VA_ARGS__},
#define CHOICE(type, field, ...) OPTION(CHOICE, field, __VA_ARGS__)
#include "config/options.def"
};

static const char *const ignored_patterns[] = {
    "akka.*",
    "blob.*",
    "classloader.*",
    "cluster.registration.*",
    "env.java.*",
    "env.log.max",
    "execution.checkpointing.incremental",
    "external-resource.*.driver-factory.class",
    "external-resource.*.kubernetes.config-key",
    "historyserver.*",
    "jobmanager.archive.*",
    "jobmanager.execution.failover-strategy",
    "jobmanager.heap.*",
    "jobmanager.memory.*",
    "pekko.*",
    "pipeline.classpaths",
    "pipeline.closure-cleaner-level",
    "pipeline.force-*",
    "pipeline.generic-types",
    "pipeline.jars",
    "pipeline.object-reuse",
    "pipeline.serialization-config",
    "state.backend.incremental",
    "state.backend.rocksdb.*",
    "taskmanager.cpu.cores",
    "taskmanager.debug.memory.*",
    "taskmanager.heap.*",
    "taskmanager.jvm-exit-on-oom",
    "taskmanager.memory.framework.*",
    "taskmanager.memory.jvm-*",
    "taskmanager.memory.managed.consumer-weights",
    "taskmanager.memory.network.*",
    "taskmanager.memory.segment-size",
    "taskmanager.memory.task.*",
    "taskmanager.network.netty.*",
    "taskmanager.rpc.*",
};

/* Levenshtein's distance, blind to letter case. */
static size_t distance(skink_str typed, skink_str known)
{
    size_t row[KEY_COMPARED_MAX + 1];
    size_t length = MIN(typed.len, KEY_COMPARED_MAX);

    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (size_t k = 0; k < known.len; k++) {
        size_t diagonal = row[0]++;

        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (tolower((unsigned char)typed.ptr[i - 1]) !=
                                          tolower((unsigned char)known.ptr[k]));

            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

const struct config_option *option_find(const char *key)
{
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        skink_str rest = str_of(config_options[i].old_keys);
        skink_str name = str_of(config_options[i].key);

        do {
            if (str_equal(name, (skink_str){key, strlen(key)}))
                return &config_options[i];
        } while (str_cut(&rest, ' ', &name));
    }
    return NULL;
}

const struct config_option *option_find_of_resource(const char *key, skink_str *resource)
{
    const struct config_option *option;
    char *general;

    if (strncmp(key, RESOURCE_PREFIX, strlen(RESOURCE_PREFIX)) != 0)
        return NULL;
    resource->ptr = key + strlen(RESOURCE_PREFIX);
    resource->len = strcspn(resource->ptr, ".");
    general = xprintf(RESOURCE_PREFIX RESOURCE_NAME "%s", resource->ptr + resource->len);
    option = option_find(general);
    free(general);
    return option;
}

const char *option_nearest(const char *key)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;

    for (size_t i = 0; i < OPTION_COUNT; i++) {
        skink_str rest = str_of(config_options[i].old_keys);
        skink_str name = str_of(config_options[i].key);

        do {
            size_t edits = distance(str_of(key), name);

            if (edits < least) {
                least = edits;
                nearest = config_options[i].key;
            }
        } while (str_cut(&rest, ' ', &name));
    }
    return nearest;
}

bool option_is_ignored(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(ignored_patterns); i++)
        if (fnmatch(ignored_patterns[i], key, 0) == 0)
            return true;
    return false;
}
