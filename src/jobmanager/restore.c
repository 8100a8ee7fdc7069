#include "jobmanager/restore.h"

#include "base/limits.h"
#include "state/checkpoint.h"
#include "state/snapshot_file.h"

#define METADATA_BYTES_MAX (1024 * MIB)
#define DROPPED_BYTES_MAX  (64 * KIB) /* of the list, which is stored with the job */

struct check {
    struct fs *fs;
    const job_graph *graph;
    const char *folder;
    struct arena *arena;
    struct buffer dropped; /* the uids, each in quotes */
};

static const graph_vertex *find_vertex(const job_graph *graph, skink_str uid)
{
    for (size_t v = 0; v < graph->vertices.len; v++)
        for (size_t i = 0; i < graph->vertices.items[v].operators.len; i++)
            if (str_equal(graph->vertices.items[v].operators.items[i].uid, uid))
                return &graph->vertices.items[v];
    return NULL;
}

static int check_snapshot(struct check *check, const operator_snapshot *snapshot,
                          struct error *error)
{
    const graph_vertex *vertex = find_vertex(check->graph, snapshot->uid);

    if (vertex == NULL) {
        if (snapshot->subtask == 0)
            buffer_printf(&check->dropped, "%s\"%s\"", check->dropped.size > 0 ? ", " : "",
                          snapshot->uid.ptr);
        return 0;
    }
    if (vertex->parallelism != snapshot->parallelism) {
        error_set(error, ERROR_INVALID,
                  "the operator with the uid \"%s\" had a parallelism of %u, and now has %u",
                  snapshot->uid.ptr, snapshot->parallelism, vertex->parallelism);
        return error_hint(error, "An operator with state has to keep its parallelism.");
    }
    return snapshot_verify(check->fs, check->folder, snapshot, error);
}

/* Default uids count namesakes. A new one may have come first, and taken an older one's number. */
static int check_namesakes(const struct check *check, const checkpoint_metadata *metadata,
                           skink_str uid, struct error *error)
{
    const char *mark = strrchr(uid.ptr, '#');
    skink_str next;

    if (mark == NULL)
        return 0;
    next = arena_printf(check->arena, "%.*s#%llu", (int)(mark - uid.ptr), uid.ptr,
                        strtoull(mark + 1, NULL, 10) + 1);
    if (find_vertex(check->graph, next) == NULL)
        return 0;
    for (size_t i = 0; i < metadata->operators.len; i++)
        if (str_equal(metadata->operators.items[i].uid, next))
            return 0;
    error_set(error, ERROR_INVALID,
              "the uid \"%s\" is new, so the state for \"%s\" might go to the wrong operator",
              next.ptr, uid.ptr);
    return error_hint(error, "Give the operator that was added a .uid of its own.");
}

static int check_fit(struct check *check, const checkpoint_metadata *metadata, struct error *error)
{
    for (size_t i = 0; i < metadata->operators.len; i++) {
        const operator_snapshot *snapshot = &metadata->operators.items[i];

        if (snapshot->size > 0 && (check_snapshot(check, snapshot, error) != 0 ||
                                   (snapshot->subtask == 0 &&
                                    check_namesakes(check, metadata, snapshot->uid, error) != 0)))
            return -1;
    }
    if (metadata->key_groups != check->graph->key_groups) {
        error_set(error, ERROR_INVALID, "it has %u key groups, and the job has %u",
                  metadata->key_groups, check->graph->key_groups);
        return error_hint(error, "Set pipeline.max-parallelism to %u.", metadata->key_groups);
    }
    if (check->dropped.size > DROPPED_BYTES_MAX)
        return error_set(error, ERROR_LIMIT, "the list of uids to drop has more than %zu bytes",
                         DROPPED_BYTES_MAX);
    if (check->dropped.size > 0 && !check->graph->may_drop_state) {
        error_set(error, ERROR_INVALID, "it has state for uids that the job lacks: %s",
                  buffer_text(&check->dropped));
        return error_hint(error, "Give the operators those uids, or drop the state with -n.");
    }
    return 0;
}

static checkpoint_metadata *read_metadata(const struct check *check, struct error *error)
{
    const char *path =
        arena_printf(check->arena, "%s/" CHECKPOINT_METADATA_NAME, check->folder).ptr;
    checkpoint_metadata *metadata = NULL;
    struct buffer sealed = {0};

    if (fs_read_file(check->fs, path, METADATA_BYTES_MAX, &sealed, error) == 0) {
        metadata = envelope_open(&checkpoint_metadata_format, buffer_bytes(&sealed), error);
        if (metadata == NULL)
            error_prefix(error, "\"%s\"", path);
    }
    buffer_free(&sealed);
    return metadata;
}

/* As in Flink, the metadata file may be named in place of its folder. */
static skink_str folder_of(skink_str path, struct arena *arena)
{
    const char *slash = strrchr(path.ptr, '/');

    if (slash != NULL && strcmp(slash + 1, CHECKPOINT_METADATA_NAME) == 0)
        path.len = (size_t)(slash - path.ptr);
    return arena_str(arena, path);
}

int restore_check(struct fs *fs, const job_graph *graph, struct arena *arena, ha_origin *origin,
                  struct error *error)
{
    struct check check = {fs, graph, folder_of(graph->savepoint, arena).ptr, .arena = arena};
    checkpoint_metadata *metadata;
    int status;

    *origin = (ha_origin){0};
    if (graph->savepoint.len == 0)
        return 0;
    metadata = read_metadata(&check, error);
    status = metadata != NULL ? check_fit(&check, metadata, error) : -1;
    if (status == 0)
        *origin = (ha_origin){str_of(check.folder), metadata->id,
                              .dropped = arena_str(arena, str_of(buffer_text(&check.dropped)))};
    else
        error_prefix(error, "cannot start from the savepoint \"%s\"", check.folder);
    buffer_free(&check.dropped);
    free(metadata);
    return status;
}
