#include "state/restore.h"
#include "task/checkpointing.h"
#include "task/metrics.h"

/* Time goes on from where the slowest of those subtasks was whose state this one may have got. */
static void inherit(struct op *op, const operator_snapshot *snapshot)
{
    const struct task *task = op->task;

    if (snapshot->parallelism != task->vertex->parallelism || snapshot->subtask == task->subtask) {
        op->ended = snapshot->ended && (op->ended || !op->restored);
        if (!op->restored || snapshot->watermark < op->watermark)
            op->watermark = snapshot->watermark;
        op->restored = true;
    }
    if (!task->plan->from_savepoint &&
        snapshot->subtask % task->vertex->parallelism == task->subtask)
        operator_restore_metrics(op, snapshot->metrics);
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
                              .may_drop = from_savepoint && task->host->graph->may_drop_state};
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
    if (same != NULL && !from_savepoint && !restore.edited)
        snapshot_chain_resume(&op->chain, folder, same);

    /* An operator may be new since a savepoint, but not since a checkpoint of this very job. */
    return op->restored || from_savepoint
               ? 0
               : error_set(error, ERROR_CORRUPT, "it has no state for the uid \"%s\"",
                           op->spec->uid.ptr);
}

void task_restore(struct task *task)
{
    const char *path = task->plan->restore_from.ptr;
    const char *folder =
        arena_printf(&task->arena, "%.*s", (int)(strrchr(path, '/') - path), path).ptr;
    checkpoint_metadata *metadata = NULL;
    struct buffer sealed = {0};
    struct error error;

    if (fs_read_file(task->host->fs, path, SIZE_MAX, &sealed, &error) == 0)
        metadata = envelope_open(&checkpoint_metadata_format, buffer_bytes(&sealed), &error);
    buffer_free(&sealed);
    if (metadata == NULL) {
        error_prefix(&error, "cannot restore from \"%s\"", path);
        task_fail(task, &error);
        return;
    }
    for (size_t i = 0; i < task->operator_count && !task_is_over(task); i++) {
        if (operator_restore(task->operators[i], metadata->operators, folder, &error) != 0) {
            error_prefix(&error, "cannot restore checkpoint %llu",
                         (unsigned long long)metadata->id);
            if (task->plan->from_savepoint && error.code == ERROR_INVALID)
                error_prefix(&error, "it has changed too much to keep its uid");
            operator_fail(task->operators[i], &error);
        }
    }
    /* Stopped half way, the operators must not open on half their state. */
    task->failed |= task_is_over(task);
    free(metadata);
}
