#include "yarn/launch.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/limits.h"
#include "net/address.h"

#define BUNDLE_VARIABLE "SKINK_YARN_BUNDLE"

enum { TYPE_ARCHIVE = 1, VISIBLE_TO_APPLICATION = 3 };

/*
 * YARN kills a container whose processes have together reserved 2.1 times its size. glibc reserves
 * a stack for each thread, and 64 MiB for each arena of malloc but the first.
 */
enum { STACK_KIB = 2048, MIB_FOR_EACH_ARENA = 192, ARENAS_MOST = 8 };

static Url *url_of(const char *uri, struct arena *arena)
{
    size_t root = fs_root_length(uri), scheme = strlen("hdfs://");
    const char *authority = arena_str(arena, (skink_str){uri + scheme, root - scheme}).ptr;
    uint16_t port = 0;
    char *host = address_split(authority, &port, &(struct error){0});
    Url *url = NEW_MESSAGE(arena, Url, url, "hdfs",
                           (char *)arena_str(arena, str_of(host != NULL ? host : authority)).ptr,
                           host != NULL, port, (char *)uri + root);

    free(host);
    return url;
}

/* The command goes through a shell twice, and YARN replaces some of its text before that. */
static void append_quoted(struct buffer *command, const char *text)
{
    buffer_printf(command, "$'");
    for (; *text != '\0'; text++)
        if (isalnum((unsigned char)*text) || strchr("._-:", *text) != NULL)
            BUFFER_PUSH(command, char, *text);
        else
            buffer_printf(command, "\\x%02x", (unsigned char)*text);
    buffer_printf(command, "'");
}

static struct buffer begin_command(const char *role, const char *user,
                                   const struct staged_bundle *bundle, int64_t bytes_each)
{
    int64_t arenas = bytes_each / (int64_t)MIB / MIB_FOR_EACH_ARENA;
    struct buffer command = {0};

    /* YARN quotes the end of a log in its diagnostics if the name has "stderr" in it. */
    buffer_printf(&command, "exec 1><LOG_DIR>/stdout 2><LOG_DIR>/stderr; ulimit -S -s %d; ",
                  STACK_KIB);
    buffer_printf(&command, "MALLOC_ARENA_MAX=%" PRId64 " HADOOP_USER_NAME=",
                  MAX(1, MIN(arenas, ARENAS_MOST)));
    append_quoted(&command, user);
    buffer_printf(&command,
                  " " BUNDLE_VARIABLE "=%" PRId64 ",%" PRId64 " LD_LIBRARY_PATH=$PWD/" LAUNCH_PREFIX
                  "/lib exec " LAUNCH_PREFIX "/bin/skink deployed %s <" LAUNCH_PREFIX
                  "/" LAUNCH_ORDER_FORMAT,
                  bundle->size, bundle->modified_ms, role, role);
    return command;
}

static LaunchContext *describe_taking(struct buffer *command, const struct staged_bundle *bundle,
                                      struct arena *arena)
{
    NamedResource **resource = ARENA_NEW(arena, NamedResource *, 1);
    char **line = ARENA_NEW(arena, char *, 1);

    *resource = NEW_MESSAGE(arena, NamedResource, named_resource, LAUNCH_PREFIX,
                            NEW_MESSAGE(arena, LocalResource, local_resource,
                                        url_of(bundle->uri, arena), bundle->size,
                                        bundle->modified_ms, TYPE_ARCHIVE, VISIBLE_TO_APPLICATION));
    *line = (char *)arena_str(arena, str_of(buffer_text(command))).ptr;
    buffer_free(command);
    return NEW_MESSAGE(arena, LaunchContext, launch_context, 1, resource, 1, line);
}

LaunchContext *launch_jobmanager(const struct config *config, const char *user,
                                 const struct staged_bundle *bundle, struct arena *arena)
{
    /* Beside it there may be an entry function. */
    struct buffer command =
        begin_command("jobmanager", user, bundle, config->jobmanager_memory_size / 2);

    buffer_printf(&command, " jobmanager.rpc.address=$NM_HOST");
    return describe_taking(&command, bundle, arena);
}

LaunchContext *launch_taskmanager(const struct config *config, const char *user,
                                  const struct staged_bundle *bundle, const char *jobmanager,
                                  struct arena *arena)
{
    /* Beside it there may be a worker for each slot. */
    struct buffer command = begin_command(
        "taskmanager", user, bundle, config->process_memory_size / (config->taskmanager_slots + 1));
    uint16_t port = 0;
    char *host = address_split(jobmanager, &port, &(struct error){0});

    CHECK(host != NULL);
    buffer_printf(&command,
                  " taskmanager.resource-id=$CONTAINER_ID taskmanager.host=$NM_HOST"
                  " jobmanager.rpc.port=%u jobmanager.rpc.address=",
                  port);
    append_quoted(&command, host);
    free(host);
    return describe_taking(&command, bundle, arena);
}

bool launch_recall_bundle(struct staged_bundle *bundle)
{
    const char *numbers = getenv(BUNDLE_VARIABLE);

    if (numbers == NULL || strchr(numbers, ',') == NULL)
        return false;
    bundle->size = strtoll(numbers, NULL, 10);
    bundle->modified_ms = strtoll(strchr(numbers, ',') + 1, NULL, 10);
    return true;
}
