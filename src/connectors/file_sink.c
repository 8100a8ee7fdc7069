/*
 * The exactly-once file sink. Each checkpoint closes a part, which is synced in the background and
 * listed in the checkpoint. When that is complete, the part is renamed:
 *
 *     .part-WRITER-SUBTASK-ATTEMPT-NUMBER.inprogress  ->  part-WRITER-SUBTASK-ATTEMPT-NUMBER
 *
 * WRITER stands for the job and the operator. No name is used twice, and no part is reopened.
 */
#include <stdio.h>
#include <xxhash.h>

#include "connectors/connectors.h"
#include "record/text.h"

enum { WRITE_BYTES = 256 << 10 };

/* Stored: a part that is complete, and belongs to the output once that checkpoint is. */
SKINK_RECORD(pending_part, (uint64_t, checkpoint), (skink_str, name));

struct file_sink {
    struct op op;
    struct state *pending;
    struct fs *fs;
    const char *folder;
    skink_str stem; /* of this subtask's names, up to the attempt */

    struct fs_file *file; /* the part in progress, or NULL */
    char *name;
    uint64_t parts_begun;
    struct buffer lines;
};

static char *hidden_path(const struct file_sink *self, const char *name)
{
    return xprintf("%s/.%s.inprogress", self->folder, name);
}

/* ---- On either thread: these read only what is fixed once the sink is open ---- */

static int commit_part(const struct file_sink *self, const char *name, struct error *error)
{
    char *from = hidden_path(self, name), *to = xprintf("%s/%s", self->folder, name);
    int status = self->fs->ops->rename(self->fs, from, to, error);
    struct fs_entry entry;

    /* An earlier attempt may have committed it, wholly or up to removing the hidden name. */
    if (status != 0 && (error->code == ERROR_NOT_FOUND || error->code == ERROR_EXISTS)) {
        status = self->fs->ops->stat(self->fs, to, &entry, error);
        if (status == 0)
            status = self->fs->ops->remove(self->fs, from, error);
        else if (error->code == ERROR_NOT_FOUND)
            error_set(error, ERROR_NOT_FOUND,
                      "\"%s\" is neither pending nor committed, so its "
                      "records would be lost",
                      to);
    }
    free(from);
    free(to);
    return status;
}

static int commit_parts(const struct file_sink *self, const pending_part *parts, size_t count,
                        struct error *error)
{
    for (size_t i = 0; i < count; i++)
        if (commit_part(self, parts[i].name.ptr, error) != 0)
            return -1;
    return count > 0 ? self->fs->ops->sync_folder(self->fs, self->folder, error) : 0;
}

struct sweep {
    const struct file_sink *sink;
    struct buffer paths; /* each with its NUL */
};

static void note_leftover(void *arg, const struct fs_entry *entry)
{
    struct sweep *sweep = arg;
    const struct file_sink *self = sweep->sink;

    if (entry->name[0] == '.' && strncmp(entry->name + 1, self->stem.ptr, self->stem.len) == 0 &&
        strtoull(entry->name + 1 + self->stem.len, NULL, 10) < self->op.task->plan->id.attempt)
        buffer_printf(&sweep->paths, "%s/%s%c", self->folder, entry->name, '\0');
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

/* ---- In the background ---- */

SKINK_LIST(pending_parts, pending_part);

struct sink_chore {
    struct chore chore;
    const struct file_sink *sink;
    struct fs_file *file; /* to sync; or */
    pending_parts *parts; /* to commit; or neither, to sweep */
};

static int run_chore(struct chore *chore, struct error *error)
{
    struct sink_chore *self = CONTAINER_OF(chore, struct sink_chore, chore);
    const struct file_sink *sink = self->sink;
    const struct fs_ops *fs = sink->fs->ops;
    int status;

    if (self->file != NULL)
        status =
            fs->sync(self->file, error) != 0 ? -1 : fs->sync_folder(sink->fs, sink->folder, error);
    else if (self->parts != NULL)
        status = commit_parts(sink, self->parts->items, self->parts->len, error);
    else
        status = sweep_earlier_attempts(sink, error);
    return status != 0 ? error_prefix(error, "%s", sink->op.label) : 0;
}

static void release_chore(struct chore *chore)
{
    struct sink_chore *self = CONTAINER_OF(chore, struct sink_chore, chore);

    if (self->file != NULL)
        self->sink->fs->ops->close(self->file);
    free(self->parts);
    free(self);
}

static void add_chore(struct file_sink *self, struct fs_file *file, pending_parts *parts)
{
    struct sink_chore chore = {{.run = run_chore, .release = release_chore}, self, file, parts};

    background_add(&self->op.task->background, xmemdup(&chore, sizeof chore));
}

/* ---- On the task's thread ---- */

static int begin_part(struct file_sink *self, struct error *error)
{
    char *path;

    free(self->name);
    self->name = xprintf("%s%llu-%06llu", self->stem.ptr,
                         (unsigned long long)self->op.task->plan->id.attempt,
                         (unsigned long long)self->parts_begun++);
    path = hidden_path(self, self->name);
    self->file = self->fs->ops->create(self->fs, path, error);
    free(path);
    return self->file != NULL ? 0 : -1;
}

/* For a part that no checkpoint lists. If it cannot be removed, it stays hidden. */
static void discard_part(struct file_sink *self)
{
    struct error ignored;
    char *path;

    if (self->file == NULL)
        return;
    path = hidden_path(self, self->name);
    self->fs->ops->close(self->file);
    self->fs->ops->remove(self->fs, path, &ignored);
    self->file = NULL;
    free(path);
}

static void write_lines(struct file_sink *self)
{
    struct error error;

    if (self->lines.size == 0)
        return;
    if ((self->file == NULL && begin_part(self, &error) != 0) ||
        self->fs->ops->write(self->file, buffer_bytes(&self->lines), &error) != 0)
        operator_fail(&self->op, &error);
    self->lines.size = 0;
}

static pending_parts pending_of(const struct file_sink *self)
{
    return *(const pending_parts *)state_value(self->pending, self->pending->own);
}

static void prepare(struct op *op)
{
    struct file_sink *self = (struct file_sink *)op;
    struct task *task = op->task;
    skink_str writer = arena_printf(&task->arena, "%s/%s", task->host->job_id, op->spec->uid.ptr);

    self->pending = backend_declare_list(&op->backend, "pending", skink_type_of(pending_part));
    self->fs = task->host->fs;
    self->folder = op->spec->subject.ptr;
    self->stem =
        arena_printf(&task->arena, "part-%016llx-%u-",
                     (unsigned long long)XXH3_64bits(writer.ptr, writer.len), task->subtask);
}

static void open_sink(struct op *op)
{
    struct file_sink *self = (struct file_sink *)op;
    pending_parts restored = pending_of(self);
    struct error error;

    /* The first part is only a probe: an output that cannot be written shows before any input. */
    if (fs_make_folders(self->fs, self->folder, &error) != 0 ||
        commit_parts(self, restored.items, restored.len, &error) != 0 ||
        sweep_earlier_attempts(self, &error) != 0 || begin_part(self, &error) != 0) {
        error_prefix(&error, "cannot write the output \"%s\"", self->folder);
        connector_fail_to_open(op, &error);
    }
    discard_part(self);
    self->parts_begun = 0;
    backend_list_set(&op->backend, self->pending, NULL, 0);
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct file_sink *self = (struct file_sink *)op;

    records_format_lines(input->type, batch->records, batch->count, (skink_str){0}, &self->lines);
    if (self->lines.size >= WRITE_BYTES)
        write_lines(self);
}

/* An attempt that was cut off, and not dead, may have written more since this one opened. */
static void finish(struct op *op)
{
    add_chore((struct file_sink *)op, NULL, NULL);
}

static void snapshot(struct op *op, uint64_t checkpoint)
{
    struct file_sink *self = (struct file_sink *)op;

    write_lines(self);
    if (self->file == NULL || op->task->failed)
        return;
    backend_list_add(&op->backend, self->pending, &(pending_part){checkpoint, str_of(self->name)});
    add_chore(self, self->file, NULL);
    self->file = NULL;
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
    add_chore(self, NULL, RECORD_CLONE(pending_parts, &due));
    backend_list_set(&op->backend, self->pending, all.items + due.len, all.len - due.len);
}

static void close_sink(struct op *op)
{
    struct file_sink *self = (struct file_sink *)op;

    discard_part(self);
    free(self->name);
    buffer_free(&self->lines);
}

const struct op_kind file_sink_kind = {.name = "text-sink",
                                       .size = sizeof(struct file_sink),
                                       .prepare = prepare,
                                       .open = open_sink,
                                       .process = process,
                                       .finish = finish,
                                       .snapshot = snapshot,
                                       .commit = commit,
                                       .close = close_sink};
