#include "task/checkpointing.h"

#include "state/snapshot.h"
#include "task/metrics.h"

/* A snapshot up to this size travels in the acknowledgement, and costs no file and no sync. */
enum { INLINE_BYTES_MOST = 16 << 10 };

/* ---- Restoring ---- */

static int restore_from_file(struct op *op, const operator_snapshot *snapshot, bool union_only,
                             struct error *error)
{
    const char *metadata = op->task->plan->restore_from.ptr;
    char *path =
        xprintf("%.*s/%s", (int)(strrchr(metadata, '/') - metadata), metadata, snapshot->file.ptr);
    struct buffer bytes = {0};
    int status = fs_read_file(op->task->host->fs, path, SIZE_MAX, &bytes, error);

    if (status == 0 && bytes.size != snapshot->size)
        status = error_set(error, ERROR_CORRUPT, "\"%s\" has %zu bytes instead of %llu", path,
                           bytes.size, (unsigned long long)snapshot->size);
    else if (status == 0 &&
             snapshot_read(&op->backend, buffer_bytes(&bytes), union_only, error) != 0)
        status = error_prefix(error, "\"%s\"", path);
    buffer_free(&bytes);
    free(path);
    return status;
}

static bool has_union_state(const struct op *op)
{
    for (size_t i = 0; i < op->backend.state_count; i++)
        if (op->backend.states[i].scope == SCOPE_UNION)
            return true;
    return false;
}

static int restore_operator(struct op *op, const checkpoint_metadata *metadata, struct error *error)
{
    bool wants_others = has_union_state(op);
    bool is_savepoint = op->task->plan->from_savepoint;

    for (size_t i = 0; i < metadata->operators.len; i++) {
        const operator_snapshot *snapshot = &metadata->operators.items[i];
        bool own = snapshot->subtask == op->task->subtask &&
                   snapshot->parallelism == op->task->vertex->parallelism;

        if ((!own && !wants_others) || !str_equal(snapshot->uid, op->spec->uid))
            continue;
        if ((snapshot->file.len > 0
                 ? restore_from_file(op, snapshot, !own, error)
                 : snapshot_read(&op->backend, snapshot->bytes, !own, error)) != 0)
            return -1;
        if (own) {
            op->ended = snapshot->ended;
            op->watermark = snapshot->watermark;
            op->restored = true;
        }
        if (own && !is_savepoint)
            operator_restore_metrics(op, snapshot->metrics);
    }
    /* An operator may be new since a savepoint, but not since a checkpoint of this very job. */
    return op->restored || is_savepoint
               ? 0
               : error_set(error, ERROR_CORRUPT, "it has no state for the uid \"%s\"",
                           op->spec->uid.ptr);
}

void task_restore(struct task *task)
{
    const char *path = task->plan->restore_from.ptr;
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
        if (restore_operator(task->operators[i], metadata, &error) != 0) {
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

/* ---- Taking snapshots ---- */

struct snapshot_chore {
    struct chore chore;
    struct task *task;
    checkpoint_trigger *trigger;
    size_t count;
    operator_snapshot *snapshots;
    struct buffer *contents;
    struct arena names;
};

static int store_snapshot(struct snapshot_chore *self, size_t index, struct error *error)
{
    const struct task *task = self->task;
    operator_snapshot *snapshot = &self->snapshots[index];
    skink_bytes bytes = buffer_bytes(&self->contents[index]);

    snapshot->size = bytes.len;
    if (bytes.len <= INLINE_BYTES_MOST) {
        snapshot->bytes = bytes;
        return 0;
    }
    snapshot->file = arena_printf(&self->names, "state-%td.%zu-%u-%llu",
                                  task->vertex - task->host->graph->vertices.items, index,
                                  task->subtask, (unsigned long long)task->plan->id.attempt);
    return fs_write_file(
        task->host->fs,
        arena_printf(&self->names, "%s/%s", self->trigger->folder.ptr, snapshot->file.ptr).ptr,
        bytes, error);
}

/* A snapshot that cannot be stored costs one checkpoint, not the task. */
static int store_snapshots(struct chore *chore, struct error *error)
{
    struct snapshot_chore *self = CONTAINER_OF(chore, struct snapshot_chore, chore);
    struct task_news news = {.kind = TASK_SNAPSHOT, .checkpoint = self->trigger->checkpoint};
    size_t stored = 0;

    (void)error;
    if (self->task->mailbox.stopping)
        return 0;
    while (stored < self->count && store_snapshot(self, stored, &news.error) == 0)
        stored++;
    if (stored == self->count)
        news.snapshots =
            RECORD_CLONE(operator_snapshots, &((operator_snapshots){self->snapshots, stored}));
    task_tell(self->task, news);
    return 0;
}

static void release_snapshots(struct chore *chore)
{
    struct snapshot_chore *self = CONTAINER_OF(chore, struct snapshot_chore, chore);

    for (size_t i = 0; i < self->count; i++)
        buffer_free(&self->contents[i]);
    arena_free(&self->names);
    free(self->contents);
    free(self->snapshots);
    free(self->trigger);
    free(self);
}

void task_snapshot(struct task *task)
{
    struct snapshot_chore *self = NEW(struct snapshot_chore);

    *self = (struct snapshot_chore){.chore = {.run = store_snapshots, .release = release_snapshots},
                                    .task = task,
                                    .trigger = RECORD_CLONE(checkpoint_trigger, task->trigger),
                                    .count = task->operator_count,
                                    .snapshots = NEW_ARRAY(operator_snapshot, task->operator_count),
                                    .contents = NEW_ARRAY(struct buffer, task->operator_count)};
    for (size_t i = 0; i < task->operator_count; i++) {
        const struct op *op = task->operators[i];

        self->snapshots[i] =
            (operator_snapshot){.uid = op->spec->uid,
                                .subtask = task->subtask,
                                .parallelism = task->vertex->parallelism,
                                .ended = op->ended,
                                .watermark = op->watermark,
                                .metrics = operator_sample_metrics(op, &self->names)};
        snapshot_write(&op->backend, !(task->trigger->final && op->ended), &self->contents[i]);
    }
    background_add(&task->background, &self->chore);
}

/* ---- Committing ---- */

struct commit_chore {
    struct chore chore;
    struct task *task;
    uint64_t checkpoint;
};

static int report_commit(struct chore *chore, struct error *error)
{
    struct commit_chore *self = CONTAINER_OF(chore, struct commit_chore, chore);

    (void)error;
    task_tell(self->task,
              (struct task_news){.kind = TASK_COMMITTED, .checkpoint = self->checkpoint});
    return 0;
}

static void release_commit(struct chore *chore)
{
    free(chore);
}

void task_commit(struct task *task, uint64_t checkpoint)
{
    struct commit_chore chore = {
        {.run = report_commit, .release = release_commit}, task, checkpoint};

    for (size_t i = 0; i < task->operator_count; i++)
        OPERATOR_CALL(task->operators[i], commit, task->operators[i], checkpoint);
    if (task->failed)
        return;
    if (task->ended)
        task_tell_metrics(task);
    background_add(&task->background, xmemdup(&chore, sizeof chore));
}
