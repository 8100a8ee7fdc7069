/*
 * A task's part in one checkpoint. At the barrier it encodes the states that are not keyed, and
 * begins a capture of those that are. The task's thread advances that between its steps, and its
 * background thread writes what comes of it, and at last reports.
 */
#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "task/checkpointing.h"
#include "task/metrics.h"
#include "task/weighing.h"

enum {
    HELD_BYTES_MOST = 16 << 10, /* such a file travels in the report, and costs no sync */
    PIECE_BYTES = 512 << 10,
    QUEUED_BYTES_MOST = 8 << 20, /* then the pass waits for the disk */
};

/* One operator's. */
struct part {
    struct op *op;
    operator_snapshot described;
    struct snapshot_writer unkeyed, keyed;
    struct capture capture; /* has no backend if there is no keyed state to keep */
};

struct task_snapshot {
    struct chore report;
    struct task *task;
    uint64_t checkpoint;
    bool is_shared; /* its keyed files lie in the shared folder */
    struct arena arena;
    struct part *parts;
    size_t captured; /* of the parts */
    bool abandoned;
    atomic_size_t queued; /* bytes */
    size_t queued_most;

    /* The background thread's. A snapshot that cannot be stored costs a checkpoint, not the task.
     */
    bool failed;
    struct error error;
};

/* ---- The background thread ---- */

struct piece {
    struct chore chore;
    struct task_snapshot *snapshot;
    struct snapshot_writer *writer;
    struct sealed_blocks blocks;
};

static int write_piece(struct chore *chore, struct error *error)
{
    struct piece *piece = CONTAINER_OF(chore, struct piece, chore);
    struct task_snapshot *self = piece->snapshot;

    (void)error;
    self->failed = self->failed || self->task->mailbox.stopping ||
                   snapshot_writer_add(piece->writer, &piece->blocks, &self->error) != 0;
    return 0;
}

static void release_piece(struct chore *chore)
{
    struct piece *piece = CONTAINER_OF(chore, struct piece, chore);

    if (atomic_fetch_sub(&piece->snapshot->queued, piece->blocks.bytes.size) >=
        piece->snapshot->queued_most)
        mailbox_wake(&piece->snapshot->task->mailbox);
    sealed_blocks_free(&piece->blocks);
    free(piece);
}

static int finish_keyed(struct task_snapshot *self, struct part *part, struct buffer *files)
{
    const key_group_range whole = part->capture.whole, groups = part->op->backend.groups;
    struct snapshot_chain *chain = &part->op->chain;
    bool is_whole = key_groups_equal(whole, groups);
    snapshot_file file = {0};

    /* A file with no rows still matters if it empties key groups that older ones have. */
    if (part->keyed.written > 0 || (!is_whole && whole.first < whole.end)) {
        if (snapshot_writer_finish(&part->keyed, part->described.states.len, &file, &self->error) !=
            0)
            return -1;
        file.keyed = true;
        file.whole = whole;
        part->described.written += file.size;
    }
    if (self->is_shared && file.path.len > 0)
        file.path = arena_printf(&self->arena, CHECKPOINT_SHARED_PREFIX "%s", file.path.ptr);
    if (is_whole)
        snapshot_chain_break(chain);
    else if (chain->files == NULL)
        return error_set(&self->error, ERROR_UNAVAILABLE,
                         "the snapshot before it could not be written");
    if (file.keyed)
        snapshot_chain_add(chain, groups, &file);
    if (chain->files != NULL)
        buffer_append(files, chain->files->items, chain->files->len * sizeof file);
    return 0;
}

static int finish_part(struct task_snapshot *self, struct part *part)
{
    operator_snapshot *described = &part->described;
    struct buffer files = {0};
    snapshot_file file = {0};
    int status = 0;

    if (part->unkeyed.written > 0) {
        status = snapshot_writer_finish(&part->unkeyed, described->states.len, &file, &self->error);
        buffer_append(&files, &file, sizeof file);
        described->written = file.size;
    }
    if (part->capture.backend == NULL)
        snapshot_chain_break(&part->op->chain);
    else if (status == 0)
        status = finish_keyed(self, part, &files);
    described->files = (snapshot_files){arena_copy(&self->arena, files.data, files.size),
                                        BUFFER_COUNT(&files, snapshot_file)};
    for (size_t i = 0; i < described->files.len; i++)
        described->size += described->files.items[i].size;
    buffer_free(&files);
    return status;
}

static int report(struct chore *chore, struct error *error)
{
    struct task_snapshot *self = CONTAINER_OF(chore, struct task_snapshot, report);
    struct task_news news = {.kind = TASK_SNAPSHOT, .checkpoint = self->checkpoint};
    size_t count = self->task->operator_count;
    operator_snapshot *all = ARENA_NEW(&self->arena, operator_snapshot, count);

    (void)error;
    if (self->abandoned || self->task->mailbox.stopping)
        return 0;
    for (size_t i = 0; i < count; i++) {
        struct part *part = &self->parts[i];

        self->failed = self->failed || finish_part(self, part) != 0;
        if (self->failed)
            snapshot_chain_break(&part->op->chain);
        all[i] = part->described;
    }
    if (self->failed)
        news.error = self->error;
    else
        news.snapshots = RECORD_CLONE(operator_snapshots, &((operator_snapshots){all, count}));
    task_tell(self->task, news);
    return 0;
}

static void release_snapshot(struct chore *chore)
{
    struct task_snapshot *self = CONTAINER_OF(chore, struct task_snapshot, report);

    for (size_t i = 0; i < self->task->operator_count; i++) {
        snapshot_writer_free(&self->parts[i].unkeyed);
        snapshot_writer_free(&self->parts[i].keyed);
    }
    arena_free(&self->arena);
    free(self);
}

/* ---- The task's thread ---- */

/* Takes the blocks, and leaves none. */
static void hand_over(struct task_snapshot *self, struct snapshot_writer *writer,
                      struct sealed_blocks *blocks)
{
    struct piece piece = {{.run = write_piece, .release = release_piece}, self, writer, *blocks};

    if (blocks->bytes.size == 0)
        return;
    self->queued += blocks->bytes.size;
    *blocks = (struct sealed_blocks){0};
    background_add(&self->task->background, xmemdup(&piece, sizeof piece));
}

operator_snapshot operator_describe(const struct op *op, struct arena *arena)
{
    operator_snapshot described = {.uid = op->spec->uid,
                                   .subtask = op->task->subtask,
                                   .parallelism = op->task->vertex->parallelism,
                                   .ended = op->ended,
                                   .watermark = op->watermark,
                                   .metrics = operator_sample_metrics(op, arena)};

    if (op->task->subtask == 0)
        described.identity = op->spec->identity;
    capture_describe(&op->backend, arena, &described);
    return described;
}

static void begin_part(struct task_snapshot *self, size_t index)
{
    const struct task *task = self->task;
    const checkpoint_trigger *trigger = task->trigger;
    struct part *part = &self->parts[index];
    struct op *op = part->op = task->operators[index];
    const char *name =
        arena_printf(&self->arena, "%" PRIu64 "-%td.%zu-%u-%" PRIu64, self->checkpoint,
                     task->vertex - task->host->graph->vertices.items, index, task->subtask,
                     task->plan->id.attempt)
            .ptr;
    struct sealed_blocks unkeyed = {0};
    key_group_range whole;

    part->described = operator_describe(op, &self->arena);
    part->unkeyed = (struct snapshot_writer){
        task->host->fs, arena_str(&self->arena, trigger->folder).ptr,
        arena_printf(&self->arena, "%s.operator", name).ptr, .held_most = HELD_BYTES_MOST};
    for (struct unkeyed_place place = {0}; capture_unkeyed(&op->backend, &place, &unkeyed);)
        hand_over(self, &part->unkeyed, &unkeyed);
    hand_over(self, &part->unkeyed, &unkeyed);
    if (part->described.key_schema.len == 0 || (trigger->final && op->ended)) {
        part->described.key_count = 0;
        return;
    }
    whole = snapshot_chain_plan(&op->chain, &op->backend, trigger->shared.ptr);

    /* Changes that the metadata held would be repeated in that of every later checkpoint. */
    part->keyed = (struct snapshot_writer){
        task->host->fs,
        arena_str(&self->arena, self->is_shared ? trigger->shared : trigger->folder).ptr,
        arena_printf(&self->arena, "%s.keyed", name).ptr,
        .held_most = key_groups_equal(whole, op->backend.groups) ? HELD_BYTES_MOST : 0};
    capture_begin(&part->capture, &op->backend, whole);
}

/* Returns whether its capture is over. */
static bool advance_part(struct task_snapshot *self, struct part *part)
{
    struct capture *capture = &part->capture;

    if (capture->backend == NULL)
        return true;
    if (!capture_step(capture))
        return false;
    if (capture->has_stray_key) {
        operator_refuse(part->op, "it has state for a key that is another subtask's. A key "
                                  "function must give the same key each time for one record");
        self->abandoned = true;
    }
    part->op->chain.grew = capture->has_changes;
    hand_over(self, &part->keyed, &capture->out);
    capture_free(capture);
    return true;
}

static void end(struct task *task)
{
    background_add(&task->background, &task->snapshot->report);
    task->snapshot = NULL;
}

static void advance(struct task *task)
{
    struct task_snapshot *self = task->snapshot;

    while (self->captured < task->operator_count &&
           advance_part(self, &self->parts[self->captured]))
        self->captured++;
    if (self->captured == task->operator_count)
        end(task);
}

bool task_advance_snapshot(struct task *task)
{
    struct task_snapshot *self = task->snapshot;
    int64_t began_ns;

    if (self == NULL)
        return false;
    if (self->queued >= self->queued_most)
        return false;
    for (struct part *part = &self->parts[self->captured];
         part < self->parts + task->operator_count; part++)
        if (part->capture.out.bytes.size >= MIN(PIECE_BYTES, self->queued_most))
            hand_over(self, &part->keyed, &part->capture.out);
    began_ns = clock_monotonic_ns();
    advance(task);
    task->snapshot_ns = 2 * clock_monotonic_ns() - began_ns;
    return true;
}

void task_snapshot(struct task *task)
{
    struct task_snapshot *self = NEW(struct task_snapshot);

    /* The JobMaster has given that one up, but the next builds on it. */
    while (task->snapshot != NULL && !task_is_over(task))
        task_wait(task);
    task_abandon_snapshot(task);
    *self = (struct task_snapshot){.report = {.run = report, .release = release_snapshot},
                                   .task = task,
                                   .checkpoint = task->trigger->checkpoint,
                                   .is_shared = task->trigger->shared.len > 0,
                                   .queued_most =
                                       MIN(task_buffer_allowance(task) / 2 + 1, QUEUED_BYTES_MOST),
                                   .abandoned = task_is_over(task)};
    self->parts = ARENA_NEW(&self->arena, struct part, task->operator_count);
    for (size_t i = 0; i < task->operator_count; i++)
        begin_part(self, i);
    task->snapshot = self;
    task_advance_snapshot(task);
}

size_t task_snapshot_memory(const struct task *task)
{
    return task->snapshot != NULL ? task->snapshot->queued : 0;
}

void task_abandon_snapshot(struct task *task)
{
    struct task_snapshot *self = task->snapshot;

    if (self == NULL)
        return;
    for (size_t i = self->captured; i < task->operator_count; i++)
        if (self->parts[i].capture.backend != NULL)
            capture_free(&self->parts[i].capture);
    self->abandoned = true;
    end(task);
}
