#include "ha/recovery.h"

/* The replies about one id. */
struct found {
    const char *id;
    const znode_reply *job;
    const znode_reply *result;
    const znode_reply *parts[PART_COUNT];
};

struct recovery {
    struct round *round;
    const char *root;
    const znode_reply *job_ids;
    const znode_reply *result_ids;
    struct found *jobs;
    struct found *results;
    const znode_reply *takeovers;
    const znode_reply *fence;
};

static const znode_reply *list(struct round *round, const char *root, const char *folder)
{
    return round_read(round, ZNODE_CHILDREN, arena_printf(&round->arena, "%s/%s", root, folder),
                      false);
}

struct recovery *recovery_list(struct round *round, const char *root)
{
    struct recovery *recovery = ARENA_NEW(&round->arena, struct recovery, 1);

    recovery->round = round;
    recovery->root = root;
    recovery->job_ids = list(round, root, LAYOUT_JOBS);
    recovery->result_ids = list(round, root, LAYOUT_RESULTS);
    recovery->takeovers = round_read(
        round, ZNODE_GET, arena_printf(&round->arena, "%s/" LAYOUT_TAKEOVERS, root), false);
    return recovery;
}

static const znode_reply *get(struct recovery *recovery, const char *folder, const char *id,
                              const char *part)
{
    skink_str path = arena_printf(&recovery->round->arena, "%s/%s/%s%s%s", recovery->root, folder,
                                  id, part[0] != '\0' ? "/" : "", part);

    return round_read(recovery->round, ZNODE_GET, path, false);
}

static struct found *read_all(struct recovery *recovery, str_list ids, bool with_parts)
{
    struct found *all = ARENA_NEW(&recovery->round->arena, struct found, ids.len);

    for (size_t i = 0; i < ids.len; i++) {
        const char *id = ids.items[i].ptr;

        all[i].id = id;
        all[i].job = get(recovery, LAYOUT_JOBS, id, "");
        all[i].result = get(recovery, LAYOUT_RESULTS, id, "");
        for (enum job_part part = 0; with_parts && part < PART_COUNT; part++)
            all[i].parts[part] = get(recovery, LAYOUT_JOBS, id, layout_parts[part].name);
    }
    return all;
}

void recovery_read(struct recovery *recovery, const struct store *store)
{
    struct multi fence = {0};
    znode_request request;

    recovery->jobs = read_all(recovery, recovery->job_ids->children, true);
    recovery->results = read_all(recovery, recovery->result_ids->children, false);

    /* If the fence holds after the last read, nobody wrote between the reads. */
    store_add_fence(store, &fence);
    request = multi_request(&fence);
    recovery->fence = round_submit(recovery->round, &request);
    multi_free(&fence);
}

static int compare_age(const void *left, const void *right)
{
    const struct found *a = left, *b = right;
    int64_t first = a->result->status == ZNODE_OK ? a->result->created : a->job->created;
    int64_t second = b->result->status == ZNODE_OK ? b->result->created : b->job->created;

    return first != second ? (first > second) - (first < second) : strcmp(a->id, b->id);
}

/* Copies the value to `out`, or notes the first damage. */
static void open_into(struct round *round, const znode_reply *reply,
                      const struct envelope_format *format, void *out, const char **damage)
{
    struct error error;
    const void *value = round_open(round, reply, format, &error);

    if (value != NULL)
        memcpy(out, value, format->type->value_size);
    else if (*damage == NULL)
        *damage = arena_str(&round->arena, str_of(error.message)).ptr;
}

static struct ha_job recover_job(struct round *round, const struct found *found,
                                 struct store *store)
{
    struct ha_job job = {.id = found->id};
    struct job_nodes nodes = {.has_job = true};
    stored_part parts[PART_COUNT] = {0};

    open_into(round, found->job, &layout_job, &job.record, &job.damage);
    for (enum job_part part = 0; part < PART_COUNT; part++) {
        const znode_reply *reply = found->parts[part];

        open_into(round, reply, &layout_parts[part].format, &parts[part], &job.damage);
        nodes.part_versions[part] = reply->status == ZNODE_MISSING ? STORE_ABSENT : reply->version;
    }
    job.attempts = parts[PART_ATTEMPTS].attempts;
    job.parallelisms = parts[PART_ATTEMPTS].parallelisms;
    job.history = parts[PART_ATTEMPTS].history;
    job.checkpoint_counter = parts[PART_COUNTER].counter;
    job.checkpoints = parts[PART_CHECKPOINTS].checkpoints;
    store_remember(store, found->id, &nodes);
    return job;
}

static struct ha_result recover_result(struct round *round, const struct found *found,
                                       struct store *store)
{
    struct ha_result result = {.id = found->id, .dirty = found->job->status != ZNODE_MISSING};

    open_into(round, found->result, &layout_result, &result.result, &result.damage);
    store_remember(store, found->id,
                   &(struct job_nodes){.has_job = result.dirty, .has_result = true});
    return result;
}

bool recovery_finish(struct recovery *recovery, struct store *store, struct ha_contents *contents)
{
    struct round *round = recovery->round;
    size_t job_ids = recovery->job_ids->children.len;
    size_t result_ids = recovery->result_ids->children.len;
    struct ha_job *jobs = ARENA_NEW(&round->arena, struct ha_job, job_ids);
    struct ha_result *results = ARENA_NEW(&round->arena, struct ha_result, result_ids);

    if (round_has(round, ZNODE_LOST) || recovery->fence->status != ZNODE_OK ||
        recovery->job_ids->status != ZNODE_OK || recovery->result_ids->status != ZNODE_OK)
        return false;
    qsort(recovery->jobs, job_ids, sizeof(struct found), compare_age);
    qsort(recovery->results, result_ids, sizeof(struct found), compare_age);
    *contents = (struct ha_contents){.jobs = jobs, .results = results};
    open_into(round, recovery->takeovers, &layout_takeovers, &contents->takeovers,
              &(const char *){NULL});
    for (size_t i = 0; i < job_ids; i++)
        if (recovery->jobs[i].result->status == ZNODE_MISSING)
            jobs[contents->job_count++] = recover_job(round, &recovery->jobs[i], store);
    for (size_t i = 0; i < result_ids; i++)
        results[contents->result_count++] = recover_result(round, &recovery->results[i], store);
    return true;
}
