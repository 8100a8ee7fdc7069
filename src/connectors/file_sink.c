/*
 * The exactly-once file sink. Each checkpoint closes a part, which is synced in the background and
 * listed in the checkpoint. When that is complete, the part is renamed:
 *
 *     .part-WRITER-SUBTASK-ATTEMPT-NUMBER.inprogress  ->  part-WRITER-SUBTASK-ATTEMPT-NUMBER
 *
 * WRITER stands for the job and the operator. No name is used twice, and no part is reopened.
 *
 * A restart removes the hidden parts of earlier attempts. A job does not recover from a savepoint,
 * so a part that one lists is first renamed to end in .saved, which only a commit takes away.
 */
#include <stdio.h>
#include <xxhash.h>

#include "connectors/connectors.h"
#include "record/text.h"

enum { WRITE_BYTES = 256 << 10 };

#define IN_PROGRESS ".inprogress"
#define SAVED       ".saved"

/* Stored: a part that is complete, and belongs to the output once that checkpoint is. */
SKINK_RECORD(pending_part, (uint64_t, checkpoint), (skink_str, name), (skink_str, folder));

struct file_sink {
    struct op op;
    struct state *pending;
    struct fs *fs;
    const char *folder;
    skink_str stem; /* of its names, up to the subtask */

    struct fs_file *file; /* the part in progress, or NULL */
    char *name;
    uint64_t parts_begun;
    struct buffer lines;
};

static char *hidden_path(const char *folder, const char *name, const char *suffix)
{
    return xprintf("%s/.%s%s", folder, name, suffix);
}

/* ---- On either thread: these read only what is fixed once the sink is open ---- */

/* An earlier attempt may have committed it, wholly or up to removing the hidden name. */
static int reveal(struct fs *fs, const pending_part *part, const char *suffix, const char *to,
                  struct error *error)
{
    char *from = hidden_path(part->folder.ptr, part->name.ptr, suffix);
    int status = fs->ops->rename(fs, from, to, error);

    if (status != 0 && error->code == ERROR_EXISTS)
        status = fs->ops->remove(fs, from, error);
    free(from);
    return status;
}

/* It looks in the order in which a part moves, since another attempt may be moving it. */
static int commit_part(struct fs *fs, const pending_part *part, struct error *error)
{
    char *to = xprintf("%s/%s", part->folder.ptr, part->name.ptr);
    int status = reveal(fs, part, IN_PROGRESS, to, error);

    if (status != 0 && error->code == ERROR_NOT_FOUND)
        status = reveal(fs, part, SAVED, to, error);
    if (status != 0 && error->code == ERROR_NOT_FOUND)
        status = fs->ops->stat(fs, to, &(struct fs_entry){0}, error);
    if (status != 0 && error->code == ERROR_NOT_FOUND)
        error_set(error, ERROR_NOT_FOUND,
                  "\"%s\" is neither pending nor committed, so its records would be lost", to);
    free(to);
    return status;
}

static int save_part(struct fs *fs, const pending_part *part, struct error *error)
{
    char *from = hidden_path(part->folder.ptr, part->name.ptr, IN_PROGRESS);
    char *to = hidden_path(part->folder.ptr, part->name.ptr, SAVED);
    int status = fs->ops->rename(fs, from, to, error);

    if (status != 0 && error->code == ERROR_NOT_FOUND)
        status = fs->ops->stat(fs, to, &(struct fs_entry){0}, error); /* for an earlier savepoint */
    free(from);
    free(to);
    return status;
}

typedef int move_fn(struct fs *fs, const pending_part *part, struct error *error);

static int move_parts(struct fs *fs, move_fn *move, const pending_part *parts, size_t count,
                      struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        bool is_last_there = i + 1 == count || !str_equal(parts[i].folder, parts[i + 1].folder);

        if (move(fs, &parts[i], error) != 0 ||
            (is_last_there && fs->ops->sync_folder(fs, parts[i].folder.ptr, error) != 0))
            return -1;
    }
    return 0;
}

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
        strcmp(strrchr(name, '.'), IN_PROGRESS) != 0)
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

/* ---- In the background ---- */

SKINK_LIST(pending_parts, pending_part);

struct sink_chore {
    struct chore chore;
    const struct file_sink *sink;
    struct fs_file *file; /* to sync; or */
    pending_parts *parts; /* to move; or neither, to sweep */
    move_fn *move;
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
        status = move_parts(sink->fs, self->move, self->parts->items, self->parts->len, error);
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

static void add_chore(struct file_sink *self, struct fs_file *file, pending_parts *parts,
                      move_fn *move)
{
    struct sink_chore chore = {
        {.run = run_chore, .release = release_chore}, self, file, parts, move};

    background_add(&self->op.task->background, xmemdup(&chore, sizeof chore));
}

/* ---- On the task's thread ---- */

static int begin_part(struct file_sink *self, struct error *error)
{
    char *path;

    free(self->name);
    self->name = xprintf("%s%u-%llu-%06llu", self->stem.ptr, self->op.task->subtask,
                         (unsigned long long)self->op.task->plan->id.attempt,
                         (unsigned long long)self->parts_begun++);
    path = hidden_path(self->folder, self->name, IN_PROGRESS);
    self->file = self->fs->ops->create(self->fs, path, error);
    free(path);
    return self->file != NULL ? 0 : -1;
}

/* For a part that no checkpoint lists. If it cannot be removed, it stays hidden. */
static void remove_part(const struct file_sink *self, const char *folder, const char *name)
{
    char *path = hidden_path(folder, name, IN_PROGRESS);

    self->fs->ops->remove(self->fs, path, &(struct error){0});
    free(path);
}

static void discard_part(struct file_sink *self)
{
    if (self->file == NULL)
        return;
    self->fs->ops->close(self->file);
    self->file = NULL;
    remove_part(self, self->folder, self->name);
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
    skink_str writer = arena_printf(&task->arena, "%s/%lld/%s", task->host->job_id,
                                    (long long)task->plan->submitted_ms, op->spec->uid.ptr);

    self->pending =
        backend_declare(&op->backend, "pending", SCOPE_WHOLE, skink_type_of(pending_parts));
    self->fs = task->host->fs;
    self->folder = op->spec->subject.ptr;
    self->stem = arena_printf(&task->arena, "part-%016llx-",
                              (unsigned long long)XXH3_64bits(writer.ptr, writer.len));
}

static void open_sink(struct op *op)
{
    struct file_sink *self = (struct file_sink *)op;
    pending_parts restored = pending_of(self);
    struct error error;

    /* The first part is only a probe: an output that cannot be written shows before any input. */
    if (fs_make_folders(self->fs, self->folder, &error) != 0 ||
        move_parts(self->fs, commit_part, restored.items, restored.len, &error) != 0 ||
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
    add_chore((struct file_sink *)op, NULL, NULL, NULL);
}

static void snapshot(struct op *op, uint64_t checkpoint)
{
    struct file_sink *self = (struct file_sink *)op;
    pending_parts pending;

    write_lines(self);
    if (op->task->failed)
        return;
    if (self->file != NULL) {
        backend_list_add(&op->backend, self->pending,
                         &(pending_part){checkpoint, str_of(self->name), op->spec->subject});
        add_chore(self, self->file, NULL, NULL);
        self->file = NULL;
    }
    pending = pending_of(self);
    if (op->task->trigger->shared.len == 0 && pending.len > 0)
        add_chore(self, NULL, RECORD_CLONE(pending_parts, &pending), save_part);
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
    add_chore(self, NULL, RECORD_CLONE(pending_parts, &due), commit_part);
    backend_list_set(&op->backend, self->pending, all.items + due.len, all.len - due.len);
}

static void close_sink(struct op *op)
{
    struct file_sink *self = (struct file_sink *)op;
    uint64_t abandoned_from = op->task->abandoned_from;
    pending_parts left =
        abandoned_from > 0 && self->pending != NULL ? pending_of(self) : (pending_parts){0};

    for (size_t i = 0; i < left.len; i++)
        if (left.items[i].checkpoint >= abandoned_from)
            remove_part(self, left.items[i].folder.ptr, left.items[i].name.ptr);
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
