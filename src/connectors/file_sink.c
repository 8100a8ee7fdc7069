/*
 * The exactly-once file sink. Each checkpoint closes the parts in progress (part_writer.h). Closed
 * parts are synced in the background and listed in the checkpoint. When that is complete, they are
 * renamed:
 *
 *     .part-WRITER-SUBTASK-ATTEMPT-NUMBER.inprogress  ->  BUCKET/part-WRITER-SUBTASK-ATTEMPT-NUMBER
 *
 * WRITER stands for the job and the operator. No name is used twice, and no part is reopened.
 *
 * A restart removes the hidden parts of earlier attempts. A job does not recover from a savepoint,
 * so a part that one lists is first renamed to end in .saved, which only a commit takes away.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/overlap.h"
#include "connectors/connectors.h"
#include "connectors/part_moves.h"
#include "connectors/part_writer.h"

/* Closed parts whose files wait for the background. The task syncs further ones itself. */
enum { UNSYNCED_MOST = OVERLAP_MOST };

/* Of closed parts. They are synced together. */
struct closed_files {
    struct fs *fs;
    struct fs_file *items[UNSYNCED_MOST];
    size_t count;
};

struct file_sink {
    struct op op;
    struct state *pending;
    struct fs *fs;
    const char *folder;
    skink_str stem; /* of its names, up to the subtask */

    struct part_writer writer;
    struct buffer closed;      /* of pending_part *: those that no checkpoint lists yet */
    struct closed_files files; /* that the background has yet to get */
    _Atomic size_t unsynced;
};

/* ---- On either thread: these read only what is fixed once the sink is open ---- */

struct sweep {
    const struct file_sink *sink;
    struct buffer paths; /* each with its NUL */
};

/* Whether an earlier attempt of this subtask has left it, or of one whose state this one gets. */
static bool is_leftover(const struct file_sink *self, const char *name)
{
    const struct task *task = self->op.task;
    char *end;

    if (name[0] != '.' || strncmp(name + 1, self->stem.ptr, self->stem.len) != 0 ||
        strcmp(strrchr(name, '.'), PART_IN_PROGRESS) != 0)
        return false;
    return strtoull(name + 1 + self->stem.len, &end, 10) % task->vertex->parallelism ==
               task->subtask &&
           strtoull(end + 1, NULL, 10) < task->plan->id.attempt;
}

static void note_leftover(void *arg, const struct fs_entry *entry)
{
    struct sweep *sweep = arg;

    if (is_leftover(sweep->sink, entry->name))
        buffer_printf(&sweep->paths, "%s/%s%c", sweep->sink->folder, entry->name, '\0');
}

/* Removes what this subtask's earlier attempts left hidden. All that counts has been committed. */
static int sweep_earlier_attempts(const struct file_sink *self, struct error *error)
{
    struct sweep sweep = {.sink = self};
    int status = 0;

    if (self->op.task->plan->id.attempt > 1)
        status = self->fs->ops->list(self->fs, self->folder, note_leftover, &sweep, error);
    for (size_t at = 0; status == 0 && at < sweep.paths.size;) {
        const char *path = (const char *)sweep.paths.data + at;

        status = self->fs->ops->remove(self->fs, path, error);
        at += strlen(path) + 1;
    }
    buffer_free(&sweep.paths);
    return status;
}

static int sync_file(void *arg, size_t index, struct error *error)
{
    const struct closed_files *files = arg;

    return files->fs->ops->sync(files->items[index], error);
}

static int sync_files(struct closed_files *files, struct error *error)
{
    return overlap_calls(files->count, sync_file, files, error);
}

static void close_files(struct closed_files *files)
{
    while (files->count > 0)
        files->fs->ops->close(files->items[--files->count]);
}

/* ---- In the background ---- */

struct sink_chore {
    struct chore chore;
    struct file_sink *sink;
    struct closed_files files; /* to sync; or */
    pending_parts *parts;      /* to move; or neither, to sweep */
    enum part_move move;
};

static int run_chore(struct chore *chore, struct error *error)
{
    struct sink_chore *self = CONTAINER_OF(chore, struct sink_chore, chore);
    const struct file_sink *sink = self->sink;
    int status;

    if (self->files.count > 0)
        status = sync_files(&self->files, error);
    else if (self->parts != NULL)
        status = parts_move(sink->fs, self->move, *self->parts, error);
    else
        status = sweep_earlier_attempts(sink, error);
    return status != 0 ? error_prefix(error, "%s", sink->op.label) : 0;
}

static void release_chore(struct chore *chore)
{
    struct sink_chore *self = CONTAINER_OF(chore, struct sink_chore, chore);
    size_t count = self->files.count;

    close_files(&self->files);
    self->sink->unsynced -= count;
    free(self->parts);
    free(self);
}

static void add_chore(struct file_sink *self, struct sink_chore chore)
{
    chore.chore = (struct chore){.run = run_chore, .release = release_chore};
    chore.sink = self;
    background_add(&self->op.task->background, xmemdup(&chore, sizeof chore));
}

static void add_move(struct file_sink *self, enum part_move move, pending_parts parts)
{
    add_chore(self,
              (struct sink_chore){.parts = RECORD_CLONE(pending_parts, &parts), .move = move});
}

/* ---- On the task's thread ---- */

static void have_synced(struct file_sink *self)
{
    struct error error;

    if (self->files.count == 0)
        return;
    if (self->unsynced + self->files.count <= UNSYNCED_MOST) {
        self->unsynced += self->files.count;
        add_chore(self, (struct sink_chore){.files = self->files});
        self->files.count = 0;
    } else if (sync_files(&self->files, &error) != 0) {
        operator_fail(&self->op, &error);
    }
    close_files(&self->files);
}

/* While the background is at work, files gather for its next turn. */
static void sync_if_idle(struct file_sink *self)
{
    if (self->unsynced == 0)
        have_synced(self);
}

static void note_closed(struct op *op, struct fs_file *file, const char *name, skink_str bucket)
{
    struct file_sink *self = (struct file_sink *)op;
    pending_part part = {.name = str_of(name), .folder = op->spec->subject, .bucket = bucket};

    BUFFER_PUSH(&self->closed, pending_part *, RECORD_CLONE(pending_part, &part));
    self->files.items[self->files.count++] = file;
    if (self->files.count == UNSYNCED_MOST)
        have_synced(self);
}

static pending_parts pending_of(const struct file_sink *self)
{
    return *(const pending_parts *)state_value(self->pending, self->pending->own);
}

static void prepare(struct op *op)
{
    struct file_sink *self = (struct file_sink *)op;
    struct task *task = op->task;
    skink_str writer = arena_printf(&task->arena, "%s/%lld/%s", task->host->job_id,
                                    (long long)task->plan->submitted_ms, op->spec->uid.ptr);

    self->pending =
        backend_declare(&op->backend, "pending", SCOPE_WHOLE, skink_type_of(pending_parts));
    self->fs = self->files.fs = task->host->fs;
    self->folder = op->spec->subject.ptr;
    self->stem = arena_printf(&task->arena, "part-%016llx-",
                              (unsigned long long)XXH3_64bits(writer.ptr, writer.len));
}

static void open_sink(struct op *op)
{
    struct file_sink *self = (struct file_sink *)op;
    pending_parts restored = pending_of(self);
    skink_str stem = arena_printf(&op->task->arena, "%s%u-%llu-", self->stem.ptr, op->task->subtask,
                                  (unsigned long long)op->task->plan->id.attempt);
    struct error error;

    self->writer = (struct part_writer){op, self->fs, stem.ptr, .closed = note_closed};
    part_writer_init(&self->writer);
    if (op->task->failed)
        return;

    /* The probe shows an output that cannot be written before there is any input. */
    if (fs_make_folders(self->fs, self->folder, &error) != 0 ||
        parts_move(self->fs, PARTS_COMMIT, restored, &error) != 0 ||
        sweep_earlier_attempts(self, &error) != 0 ||
        part_writer_probe(&self->writer, &error) != 0) {
        error_prefix(&error, "cannot write the output \"%s\"", self->folder);
        connector_fail_to_open(op, &error);
    }
    backend_list_set(&op->backend, self->pending, NULL, 0);
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct file_sink *self = (struct file_sink *)op;

    (void)input;
    part_writer_write(&self->writer, batch);
    sync_if_idle(self);
}

static void wake(struct op *op)
{
    struct file_sink *self = (struct file_sink *)op;

    part_writer_close_old(&self->writer);
    sync_if_idle(self);
}

/* An attempt that was cut off, and not dead, may have written more since this one opened. */
static void finish(struct op *op)
{
    add_chore((struct file_sink *)op, (struct sink_chore){0});
}

static void snapshot(struct op *op, uint64_t checkpoint)
{
    struct file_sink *self = (struct file_sink *)op;
    const checkpoint_trigger *trigger = op->task->trigger; /* the test harness has none */
    bool is_savepoint = trigger != NULL && trigger->shared.len == 0;
    pending_parts pending;

    part_writer_close_all(&self->writer);
    have_synced(self);
    if (op->task->failed)
        return;
    for (size_t i = 0; i < BUFFER_COUNT(&self->closed, pending_part *); i++) {
        pending_part *part = BUFFER_ITEMS(&self->closed, pending_part *)[i];

        part->checkpoint = checkpoint;
        backend_list_add(&op->backend, self->pending, part);
        free(part);
    }
    pending = pending_of(self);
    if (is_savepoint ? pending.len > 0 : self->closed.size > 0)
        add_move(self, is_savepoint ? PARTS_SAVE : PARTS_STAY, pending);
    self->closed.size = 0;
}

/* The parts leave the state at once: no later snapshot is reported unless their chore succeeds. */
static void commit(struct op *op, uint64_t checkpoint)
{
    struct file_sink *self = (struct file_sink *)op;
    pending_parts all = pending_of(self), due = {all.items, 0};

    while (due.len < all.len && all.items[due.len].checkpoint <= checkpoint)
        due.len++;
    if (due.len == 0)
        return;
    add_move(self, PARTS_COMMIT, due);
    backend_list_set(&op->backend, self->pending, all.items + due.len, all.len - due.len);
}

static void close_sink(struct op *op)
{
    struct file_sink *self = (struct file_sink *)op;
    uint64_t abandoned_from = op->task->abandoned_from;
    pending_parts left =
        abandoned_from > 0 && self->pending != NULL ? pending_of(self) : (pending_parts){0};

    close_files(&self->files);
    for (size_t i = 0; i < left.len; i++)
        if (left.items[i].checkpoint >= abandoned_from)
            part_remove(self->fs, left.items[i].folder.ptr, left.items[i].name.ptr);
    for (size_t i = 0; i < BUFFER_COUNT(&self->closed, pending_part *); i++) {
        pending_part *part = BUFFER_ITEMS(&self->closed, pending_part *)[i];

        part_remove(self->fs, part->folder.ptr, part->name.ptr);
        free(part);
    }
    buffer_free(&self->closed);
    part_writer_free(&self->writer);
}

const struct op_kind file_sink_kind = {.name = "file-sink",
                                       .size = sizeof(struct file_sink),
                                       .prepare = prepare,
                                       .open = open_sink,
                                       .process = process,
                                       .wake = wake,
                                       .finish = finish,
                                       .snapshot = snapshot,
                                       .commit = commit,
                                       .close = close_sink};
