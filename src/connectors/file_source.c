/*
 * The records of a file, or of all files below a folder. Its state is what it has left to read.
 *
 * When it watches, a file is not split: subtasks that list at different times might see different
 * sizes. Each reads whole the files that their names give to it, and remembers those names.
 */
#include <uthash.h>

#include "base/clock.h"
#include "connectors/connectors.h"
#include "connectors/file_reader.h"
#include "connectors/intake.h"
#include "graph/specs.h"

struct known_file {
    UT_hash_handle hh;
};

struct file_source {
    struct op op;
    read_spec spec;
    struct state *unread;
    struct buffer shares; /* of file_share */
    size_t current;
    struct file_reader reader;
    struct intake intake;
    int64_t split; /* the number of shares that it has begun */

    /* For watching. */
    struct state *found;      /* paths; a union list, so that they can go to other subtasks */
    struct known_file *known; /* the same, by path */
    int64_t discovery_ns;
};

static void prepare(struct op *op)
{
    struct file_source *self = (struct file_source *)op;

    self->unread = backend_declare_list(&op->backend, "unread", skink_type_of(file_share));
    if (OPERATOR_SETTINGS(op, read_spec, &self->spec) && self->spec.discovery_interval_ms > 0)
        self->found = backend_declare(&op->backend, "found", SCOPE_UNION, skink_type_of(str_list));
}

/* Whether it is new, and this subtask's. Then *path is replaced by a copy that lasts. */
static bool claim_file(struct file_source *self, skink_str *path)
{
    struct task *task = self->op.task;
    struct known_file *file;

    if (file_first_reader(*path, task->vertex->parallelism) != task->subtask)
        return false;
    HASH_FIND(hh, self->known, path->ptr, path->len, file);
    if (file != NULL)
        return false;
    *path = arena_str(&task->arena, *path);
    file = ARENA_NEW(&task->arena, struct known_file, 1);
    HASH_ADD_KEYPTR(hh, self->known, path->ptr, path->len, file);
    backend_list_add(&self->op.backend, self->found, path);
    return true;
}

static void claim_restored_files(struct file_source *self)
{
    str_list *all = record_clone(self->found->type, state_value(self->found, self->found->own));

    backend_list_set(&self->op.backend, self->found, NULL, 0);
    for (size_t i = 0; i < all->len; i++) {
        skink_str path = all->items[i];

        claim_file(self, &path);
    }
    free(all);
}

static int discover(struct file_source *self, struct error *error)
{
    struct buffer listed = {0};
    struct arena paths = {0};
    int status = file_shares_list(self->op.task->host->fs, self->op.spec->subject.ptr, 0, 1, 1,
                                  &paths, &listed, error);

    for (size_t i = 0; status == 0 && i < BUFFER_COUNT(&listed, file_share); i++) {
        file_share *share = &BUFFER_ITEMS(&listed, file_share)[i];

        if (claim_file(self, &share->path))
            buffer_append(&self->shares, share, sizeof *share);
    }
    buffer_free(&listed);
    arena_free(&paths);
    self->discovery_ns = clock_monotonic_ns() + self->spec.discovery_interval_ms * NS_PER_MS;
    return status;
}

static int list_input(struct file_source *self, struct error *error)
{
    struct task *task = self->op.task;

    if (self->found != NULL)
        return discover(self, error);
    return file_shares_list(task->host->fs, self->op.spec->subject.ptr, task->subtask,
                            task->vertex->parallelism, file_readers_most(&self->spec.format),
                            &task->arena, &self->shares, error);
}

static void open_source(struct op *op)
{
    struct file_source *self = (struct file_source *)op;
    struct error error;

    intake_init(&self->intake, op, &self->spec.format);
    for (size_t i = 0; i < state_list(self->unread).count; i++) {
        file_share share = ((const file_share *)state_list(self->unread).items)[i];

        share.path = arena_str(&op->task->arena, share.path);
        buffer_append(&self->shares, &share, sizeof share);
    }
    if (self->found != NULL)
        claim_restored_files(self);
    if (!op->restored && list_input(self, &error) != 0)
        connector_fail_to_open(op, &error);
}

static void await_files(struct file_source *self)
{
    struct error error;

    self->shares.size = self->current = 0;
    if (self->op.task->now_ns < self->discovery_ns)
        self->op.task->resume_ns = self->discovery_ns;
    else if (discover(self, &error) != 0)
        operator_fail(&self->op, &error);
}

/*
 * A file's split stays open until the next begins. Closed at once, it would take with it the
 * watermark of its last records, and make the subtask idle without any wait.
 */
static int begin_share(struct file_source *self, struct error *error)
{
    struct task *task = self->op.task;

    splits_close(&task->splits, self->split);
    splits_select(&task->splits, ++self->split);
    task->splits.more_to_come = self->current + 1 < BUFFER_COUNT(&self->shares, file_share);
    return file_reader_open(&self->reader, task->host->fs,
                            BUFFER_ITEMS(&self->shares, file_share) + self->current,
                            &self->intake.format, error);
}

static void read_records(struct file_source *self)
{
    struct file_reader *reader = &self->reader;
    struct cut *cut = intake_room(&self->intake);
    struct error error;
    size_t sent;

    if (file_reader_read(reader, cut, &error) != 0) {
        operator_fail(&self->op, &error);
        return;
    }
    sent = intake_send(&self->intake, &reader->window.bytes,
                       reader->counts ? reader->window.path : NULL);
    if (sent < cut->count)
        file_reader_retrace(reader, cut->items[sent]);
    if (file_reader_is_done(reader)) {
        file_reader_close(reader);
        self->current++;
    }
}

static skink_status poll_files(struct op *op)
{
    struct file_source *self = (struct file_source *)op;
    bool all_read = self->current == BUFFER_COUNT(&self->shares, file_share);
    struct error error;

    if (all_read && self->found == NULL)
        return SKINK_END;
    if (all_read)
        await_files(self);
    else if (self->reader.share == NULL && begin_share(self, &error) != 0)
        connector_fail_to_open(op, &error);
    else
        read_records(self);
    return SKINK_MORE;
}

static void snapshot(struct op *op, uint64_t checkpoint)
{
    struct file_source *self = (struct file_source *)op;

    (void)checkpoint;
    backend_list_set(&op->backend, self->unread,
                     self->shares.data + self->current * sizeof(file_share),
                     BUFFER_COUNT(&self->shares, file_share) - self->current);
}

static void close_source(struct op *op)
{
    struct file_source *self = (struct file_source *)op;

    file_reader_close(&self->reader);
    intake_free(&self->intake);
    buffer_free(&self->shares);
    HASH_CLEAR(hh, self->known);
}

/* Of what it had left at its start. The offset in a compressed file can pass its size. */
static double progress(const struct op *op)
{
    const struct file_source *self = (const struct file_source *)op;
    double done = 0, whole = 0;

    if (self->found != NULL)
        return -1;
    for (size_t i = 0; i < BUFFER_COUNT(&self->shares, file_share); i++) {
        const file_share *share = &BUFFER_ITEMS(&self->shares, file_share)[i];
        bool is_read = i < self->current || share->offset > share->size;

        whole += (double)share->size / share->stride;
        done += (double)(is_read ? share->size : share->offset) / share->stride;
    }
    return whole > 0 ? done / whole : 1;
}

const struct op_kind file_source_kind = {.name = "file-source",
                                         .size = sizeof(struct file_source),
                                         .prepare = prepare,
                                         .open = open_source,
                                         .poll = poll_files,
                                         .snapshot = snapshot,
                                         .close = close_source,
                                         .progress = progress};
