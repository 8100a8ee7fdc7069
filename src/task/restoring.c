#include "state/metadata.h"
#include "state/restore.h"
#include "task/checkpointing.h"
#include "task/holding.h"
#include "task/metrics.h"
#include "task/weighing.h"

/* Time goes on from where the slowest of those subtasks was whose state this one may have got. */
static void inherit(struct op *op, const operator_snapshot *snapshot)
{
    const struct task *task = op->task;

    op->rescaled |= snapshot->parallelism != task->vertex->parallelism;
    if (op->rescaled || snapshot->subtask == task->subtask) {
        op->ended = snapshot->ended && (op->ended || !op->restored);
        if (!op->restored || snapshot->watermark < op->watermark)
            op->watermark = snapshot->watermark;
        op->restored = true;
    }
    if (!task->plan->from_savepoint &&
        snapshot->subtask % task->vertex->parallelism == task->subtask)
        operator_restore_metrics(op, snapshot->metrics);
}

static bool fits_and_is_wanted(void *arg)
{
    struct op *op = arg;

    operator_weigh(op);
    return !task_is_over(op->task);
}

int operator_restore(struct op *op, operator_snapshots snapshots, const char *folder,
                     struct error *error)
{
    const struct task *task = op->task;
    bool from_savepoint = task->plan->from_savepoint;
    struct restore restore = {&op->backend,
                              task->host->fs,
                              folder,
                              task->subtask,
                              task->vertex->parallelism,
                              .may_drop = from_savepoint && task->host->graph->may_drop_state,
                              .goes_on = fits_and_is_wanted,
                              .arg = op};
    const operator_snapshot *same = NULL;

    for (const operator_snapshot *snapshot = snapshots.items;
         snapshot < snapshots.items + snapshots.len; snapshot++) {
        if (!str_equal(snapshot->uid, op->spec->uid))
            continue;
        if (restore_snapshot(&restore, snapshot, error) != 0)
            return -1;
        inherit(op, snapshot);
        if (snapshot->subtask == restore.subtask && snapshot->parallelism == restore.parallelism)
            same = snapshot;
    }
    holding_restore(op);
    if (same != NULL && !from_savepoint && !restore.edited)
        snapshot_chain_resume(&op->chain, folder, same);

    /* An operator may be new since a savepoint, but not since a checkpoint of this very job. */
    return op->restored || from_savepoint
               ? 0
               : error_set(error, ERROR_CORRUPT, "it has no state for the uid \"%s\"",
                           op->spec->uid.ptr);
}

/* A vertex that is all new to the job has not. */
static bool has_kept_parallelism(const graph_vertex *vertex, operator_snapshots all)
{
    size_t stored = 0;

    for (size_t i = 0; i < vertex->operators.len && stored == 0; i++)
        stored = snapshots_of(all, vertex->operators.items[i].uid).len;
    return stored == vertex->parallelism;
}

/* Then records reach other subtasks than before, so that none can keep its own time or its end. */
static bool is_rescaled_upstream(struct task *task, operator_snapshots all)
{
    const job_graph *graph = task->host->graph;
    bool *feeds = ARENA_NEW(&task->arena, bool, graph->vertices.len);

    /* Edges are in the order of the vertices that they lead to. */
    feeds[task->vertex - graph->vertices.items] = true;
    for (size_t i = graph->edges.len; i-- > 0;) {
        const graph_edge *edge = &graph->edges.items[i];

        if (!feeds[edge->to_vertex] || feeds[edge->from_vertex])
            continue;
        feeds[edge->from_vertex] = true;
        if (!has_kept_parallelism(&graph->vertices.items[edge->from_vertex], all))
            return true;
    }
    return false;
}

void task_restore(struct task *task)
{
    const char *folder = metadata_folder_of(task->plan->restore_from.ptr, &task->arena);
    struct error error;
    checkpoint_metadata *metadata = metadata_read(task->host->fs, folder, &error);
    bool rescaled;

    if (metadata == NULL) {
        error_prefix(&error, "cannot restore the state");
        task_fail(task, &error);
        return;
    }
    rescaled = is_rescaled_upstream(task, metadata->operators);
    for (size_t i = 0; i < task->operator_count && !task_is_over(task); i++) {
        struct op *op = task->operators[i];

        op->rescaled = rescaled;
        if (operator_restore(op, snapshots_of(metadata->operators, op->spec->uid), folder,
                             &error) != 0) {
            error_prefix(&error, "cannot restore checkpoint %llu",
                         (unsigned long long)metadata->id);
            operator_fail(op, &error);
        }
    }
    /* Stopped half way, the operators must not open on half their state. */
    task->failed |= task_is_over(task);
    free(metadata);
}
