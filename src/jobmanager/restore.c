#include "jobmanager/restore.h"

#include "base/limits.h"
#include "jobmanager/state_fit.h"
#include "state/metadata.h"
#include "state/snapshot_file.h"

#define DROPPED_BYTES_MAX (64 * KIB) /* of the list, which is stored with the job */

struct check {
    struct fs *fs;
    job_graph *graph;
    const char *folder;
    const checkpoint_metadata *metadata;
    struct arena *arena;
    struct buffer stored; /* of struct stored_operator */
    struct losses losses;
};

static int adopt_key_groups(const struct check *check, struct error *error)
{
    uint32_t key_groups = check->metadata->key_groups;
    job_graph *graph = check->graph;

    if (graph->key_groups_chosen && graph->key_groups != key_groups) {
        error_set(error, ERROR_INVALID, "it has %u key groups, and the job has %u", key_groups,
                  graph->key_groups);
        return error_hint(error, "Set pipeline.max-parallelism to %u, or not at all.", key_groups);
    }
    graph->key_groups = key_groups;
    for (size_t i = 0; i < graph->vertices.len; i++) {
        const graph_vertex *vertex = &graph->vertices.items[i];

        if (vertex->parallelism > key_groups)
            return error_set(error, ERROR_INVALID,
                             "it has %u key groups, so \"%s\" cannot have a parallelism of %u",
                             key_groups, vertex->name.ptr, vertex->parallelism);
    }
    return 0;
}

static int check_losses(const struct check *check, struct losses *losses, struct error *error)
{
    if (losses->unasked_count > 0 && !check->graph->may_drop_state) {
        if (losses->unasked_count == 1)
            error_set(error, ERROR_INVALID, "the job would drop %s", buffer_text(&losses->unasked));
        else
            error_set(error, ERROR_INVALID, "the job would drop %zu things: %s",
                      losses->unasked_count, buffer_text(&losses->unasked));
        return error_hint(error, "%s To allow the loss, run with -n.", losses->advice);
    }
    if (losses->lines.size > DROPPED_BYTES_MAX)
        return error_set(error, ERROR_LIMIT, "the list of what to drop has more than %zu bytes",
                         DROPPED_BYTES_MAX);
    return 0;
}

static int check_operators(struct check *check, struct error *error)
{
    operator_snapshots rest = check->metadata->operators, subtasks;
    struct stored_operator *stored;
    size_t count;

    while (snapshots_next_operator(&rest, &subtasks))
        BUFFER_PUSH(&check->stored, struct stored_operator, .snapshot = subtasks.items);
    stored = BUFFER_ITEMS(&check->stored, struct stored_operator);
    count = BUFFER_COUNT(&check->stored, struct stored_operator);
    match_uids(check->graph, stored, count, check->arena);
    for (size_t i = 0; i < count; i++)
        if (check_state_fit(&stored[i], &check->losses, check->arena, error) != 0)
            return -1;
    return check_losses(check, &check->losses, error);
}

/* Last, since it takes long. What is dropped whole need not be readable. */
static int check_files(const struct check *check, struct error *error)
{
    const struct stored_operator *stored = BUFFER_ITEMS(&check->stored, struct stored_operator);

    for (size_t i = 0; i < BUFFER_COUNT(&check->stored, struct stored_operator); i++)
        for (size_t j = 0; stored[i].heir != NULL && j < stored[i].snapshot->parallelism; j++)
            if (snapshot_verify(check->fs, check->folder, &stored[i].snapshot[j], error) != 0)
                return -1;
    return 0;
}

static int check_savepoint(struct check *check, struct buffer *sealed_graph, ha_origin *origin,
                           struct error *error)
{
    checkpoint_metadata *metadata = metadata_read(check->fs, check->folder, error);
    int status = -1;

    check->metadata = metadata;
    if (metadata != NULL && adopt_key_groups(check, error) == 0 &&
        check_operators(check, error) == 0 && check_files(check, error) == 0) {
        *origin = (ha_origin){
            str_of(check->folder), metadata->id,
            .dropped = arena_str(check->arena, str_of(buffer_text(&check->losses.lines)))};
        sealed_graph->size = 0;
        job_graph_seal(check->graph, sealed_graph);
        status = 0;
    }
    buffer_free(&check->stored);
    losses_free(&check->losses);
    free(metadata);
    return status;
}

int restore_check(struct fs *fs, struct buffer *sealed_graph, struct arena *arena,
                  ha_origin *origin, struct error *error)
{
    struct check check = {fs, job_graph_open(buffer_bytes(sealed_graph), error), .arena = arena};
    int status = check.graph != NULL ? 0 : -1;

    *origin = (ha_origin){0};
    if (status == 0 && check.graph->savepoint.len > 0) {
        check.folder = metadata_folder_of(check.graph->savepoint.ptr, arena);
        if (check_savepoint(&check, sealed_graph, origin, error) != 0)
            status = error_prefix(error, "cannot start from the savepoint \"%s\"", check.folder);
    }
    free(check.graph);
    return status;
}
