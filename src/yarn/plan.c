#include "yarn/plan.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/limits.h"

#define USUAL_SIZE "1 gb"

/* What is not managed: the code, stacks and buffers of a TaskManager, and as much for a worker. */
enum { PROCESS_MIB = 32 };

static int divide_memory(struct config *config, struct error *error)
{
    int64_t managed = config->managed_memory_size;
    int64_t kept_mib = (int64_t)PROCESS_MIB * (config->taskmanager_slots + 1), most;

    if (config->process_memory_size == 0)
        config_set_valid(config, "taskmanager.memory.process.size", USUAL_SIZE);
    most = config->process_memory_size - kept_mib * (int64_t)MIB;
    if (most <= 0 || managed > most) {
        error_set(error, ERROR_INVALID,
                  "a TaskManager of %" PRId64 " MB is too small: with %d slot%s it needs %" PRId64
                  " MB beside its managed memory",
                  config->process_memory_size / (int64_t)MIB, config->taskmanager_slots,
                  config->taskmanager_slots == 1 ? "" : "s", kept_mib);
        return error_hint(error, "Raise taskmanager.memory.process.size, as -tm and -ytm do.");
    }
    if (managed == 0 &&
        (double)config->process_memory_size * config->managed_memory_fraction > (double)most)
        config_set_valid(config, "taskmanager.memory.managed.size", "%" PRId64, most);
    return 0;
}

/* Its znodes are locked with its own secret, so no later application could use its HA data. */
static int keep_apart(struct config *config, const struct yarn_access *access, const char *id,
                      struct error *error)
{
    const char *storage =
        config->ha_storage_dir[0] != '\0' ? config->ha_storage_dir : access->staging_root;
    char *own = xprintf("%s/%s", storage, id), *checkpoints = xprintf("%s/checkpoints", storage);
    int status =
        config_set(config, "execution.checkpointing.dir",
                   config->checkpoint_dir[0] != '\0' ? config->checkpoint_dir : checkpoints, error);

    if (status == 0)
        status = config_set(config, "high-availability.storageDir", own, error);
    config_set_valid(config, "high-availability.cluster-id", "%s", id);
    free(checkpoints);
    free(own);
    return status;
}

int plan_complete(struct config *config, const struct yarn_access *access,
                  const char *application_id, struct error *error)
{
    static const char *const settings[][2] = {{"resourcemanager.driver", "yarn"},
                                              {"jobmanager.rpc.port", "0"},
                                              {"rest.port", "0"},
                                              {"rest.behind-tls-proxy", "false"},
                                              {"security.ssl.rest.enabled", "true"}};
    /* A client takes these from the cluster only if they are set there. */
    static const char *const pinned[] = {"high-availability.type",
                                         "high-availability.zookeeper.path.root"};

    for (size_t i = 0; i < COUNT_OF(settings); i++)
        config_set_valid(config, settings[i][0], "%s", settings[i][1]);
    for (size_t i = 0; i < COUNT_OF(pinned); i++)
        config_set_valid(config, pinned[i], "%s", config_text(config, pinned[i]));
    if (config_set(config, "yarn.staging-directory", access->staging_root, error) != 0 ||
        keep_apart(config, access, application_id, error) != 0)
        return -1;
    return divide_memory(config, error);
}

static Resource *resource_new(struct arena *arena, int64_t bytes, int32_t cores)
{
    return NEW_MESSAGE(arena, Resource, resource, .has_mebibytes = true,
                       .mebibytes = (int64_t)(align_up((size_t)bytes, MIB) / MIB),
                       .has_cores = true, .cores = cores);
}

Resource *plan_jobmanager(const struct config *config, struct arena *arena)
{
    return resource_new(arena, config->jobmanager_memory_size, config->yarn_master_cores);
}

Resource *plan_taskmanager(const struct config *config, struct arena *arena)
{
    int32_t cores = config->yarn_container_cores;
    Resource *resource = resource_new(arena, config->process_memory_size,
                                      cores > 0 ? cores : config->taskmanager_slots);
    skink_str rest = str_of(config->external_resources), name;

    resource->others = ARENA_NEW(arena, Amount *, rest.len);
    while (config_next_resource(&rest, &name)) {
        const struct config *own = config_of_resource(config, name);

        if (own->resource_yarn_key[0] != '\0')
            resource->others[resource->n_others++] = NEW_MESSAGE(
                arena, Amount, amount, (char *)own->resource_yarn_key, true, own->resource_amount);
    }
    return resource;
}

/* YARN would pass over a type that it does not know, and grant a container without it. */
static int check_amount(const Amount *wanted, const Resource *largest, struct error *error)
{
    int64_t most = 0;

    for (size_t i = 0; i < largest->n_others; i++)
        if (strcmp(largest->others[i]->type, wanted->type) == 0)
            most = largest->others[i]->value;
    if (wanted->value <= most)
        return 0;
    return error_set(error, ERROR_LIMIT,
                     "a TaskManager with %" PRId64 " of %s does not fit: YARN's maximum allocation "
                     "has %" PRId64,
                     wanted->value, wanted->type, most);
}

static int check_container(const char *role, const Resource *wanted, const Resource *largest,
                           struct error *error)
{
    for (size_t i = 0; i < wanted->n_others; i++)
        if (check_amount(wanted->others[i], largest, error) != 0)
            return -1;
    if (wanted->mebibytes <= largest->mebibytes && wanted->cores <= largest->cores)
        return 0;
    error_set(error, ERROR_LIMIT,
              "a %s of <memory:%" PRId64 ", vCores:%d> does not fit: YARN's maximum allocation is "
              "<memory:%" PRId64 ", vCores:%d>",
              role, wanted->mebibytes, wanted->cores, largest->mebibytes, largest->cores);
    return error_hint(error, "Ask for less. Memory is in MB, and a TaskManager takes a core for "
                             "each slot unless yarn.containers.vcores is set.");
}

/* Cores are left out of the sum, since YARN's usual scheduler does not count them. */
static int check_nodes(const Resource *jobmanager, const Resource *taskmanager, int64_t count,
                       const NodesAnswer *nodes, struct error *error)
{
    int64_t total = 0, places = 0;

    for (size_t i = 0; i < nodes->n_nodes; i++) {
        total += nodes->nodes[i]->capacity->mebibytes;
        places += nodes->nodes[i]->capacity->mebibytes / taskmanager->mebibytes;
    }
    if (count <= places && jobmanager->mebibytes + count * taskmanager->mebibytes <= total)
        return 0;
    return error_set(error, ERROR_LIMIT,
                     "a JobManager of %" PRId64 " MB and %" PRId64 " TaskManager%s of %" PRId64
                     " MB do not fit: YARN has %" PRId64 " MB on %zu running node%s",
                     jobmanager->mebibytes, count, count == 1 ? "" : "s", taskmanager->mebibytes,
                     total, nodes->n_nodes, nodes->n_nodes == 1 ? "" : "s");
}

int plan_check_fit(const struct config *config, uint32_t slots, const Resource *largest,
                   const NodesAnswer *nodes, struct error *error)
{
    int64_t needed = howmany((int64_t)MAX(slots, 1), config->taskmanager_slots);
    struct arena arena = {0};
    const Resource *jobmanager = plan_jobmanager(config, &arena);
    const Resource *taskmanager = plan_taskmanager(config, &arena);
    bool fits = check_container("JobManager", jobmanager, largest, error) == 0 &&
                check_container("TaskManager", taskmanager, largest, error) == 0 &&
                check_nodes(jobmanager, taskmanager, MAX(needed, config->yarn_initial_taskmanagers),
                            nodes, error) == 0;

    arena_free(&arena);
    return fits ? 0 : -1;
}
