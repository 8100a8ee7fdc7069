#include "connectors/part_writer.h"

#include <uthash.h>

#include "base/clock.h"
#include "formats/compression.h"

enum { WRITE_BYTES = 256 << 10, HELD_BYTES_MOST = 64 << 20, OPEN_FILES_MOST = 32 };

struct part {
    UT_hash_handle hh;
    int64_t due_ns;
    struct buffer bytes; /* that wait to be written */
    uint64_t written;    /* before those, and before compression */

    struct fs_file *file; /* or NULL */
    char *name;
    struct packer *packer;

    size_t bucket_size;
    char bucket[];
};

void part_writer_init(struct part_writer *writer)
{
    const skink_type *type = writer->op->inputs->type;
    write_spec *spec = &writer->spec;
    struct error error;

    if (!OPERATOR_SETTINGS(writer->op, write_spec, spec))
        return;
    format_writer_init(&writer->format, &spec->format, type);
    if (bucket_namer_init(&writer->namer, type, spec->bucket_time, spec->bucket_by, &error) != 0)
        operator_fail(writer->op, &error);
}

void part_remove(struct fs *fs, const char *folder, const char *name)
{
    char *path = part_hidden_path(folder, name, PART_IN_PROGRESS);

    fs->ops->remove(fs, path, &(struct error){0});
    free(path);
}

/* ---- One part ---- */

static size_t held_by(const struct part *part)
{
    return sizeof *part + part->bucket_size + part->bytes.capacity;
}

static struct part *find_part(struct part_writer *writer, skink_str bucket)
{
    struct part *part;

    HASH_FIND(hh, writer->parts, bucket.ptr, bucket.len, part);
    if (part != NULL)
        return part;
    part = xcalloc(1, sizeof *part + bucket.len);
    part->bucket_size = bucket.len;
    memcpy(part->bucket, bucket.ptr, bucket.len);
    HASH_ADD_KEYPTR(hh, writer->parts, part->bucket, bucket.len, part);
    format_write_head(&writer->format, &part->bytes);
    writer->held_bytes += held_by(part);
    part->due_ns = writer->spec.roll_after_ms > 0
                       ? clock_monotonic_ns() + writer->spec.roll_after_ms * NS_PER_MS
                       : NO_DEADLINE;
    operator_wake_at(writer->op, part->due_ns);
    return part;
}

static void drop_part(struct part_writer *writer, struct part *part)
{
    if (part->file != NULL) {
        writer->fs->ops->close(part->file);
        part_remove(writer->fs, writer->op->spec->subject.ptr, part->name);
    }
    writer->open_files -= part->name != NULL;
    writer->held_bytes -= held_by(part);
    HASH_DEL(writer->parts, part);
    packer_free(part->packer);
    buffer_free(&part->bytes);
    free(part->name);
    free(part);
}

static int create_file(struct part_writer *writer, struct part *part, struct error *error)
{
    char *path;

    part->name =
        xprintf("%s%06llu%s%s", writer->stem, (unsigned long long)writer->parts_named++,
                format_ending(&writer->spec.format), compression_ending(writer->spec.compression));
    writer->open_files++;
    path = part_hidden_path(writer->op->spec->subject.ptr, part->name, PART_IN_PROGRESS);
    part->file = writer->fs->ops->create(writer->fs, path, error);
    free(path);
    return part->file != NULL ? 0 : -1;
}

static int write_bytes(struct part_writer *writer, struct part *part, bool last,
                       struct error *error)
{
    skink_bytes bytes = buffer_bytes(&part->bytes);

    if (part->file == NULL) {
        if (create_file(writer, part, error) != 0)
            return -1;
        part->packer = packer_new(writer->spec.compression);
    }
    part->written += bytes.len;
    part->bytes.size = 0;
    if (part->packer != NULL) {
        writer->packed.size = 0;
        packer_pack(part->packer, bytes, last, &writer->packed);
        bytes = buffer_bytes(&writer->packed);
    }
    return writer->fs->ops->write(part->file, bytes, error);
}

/* With no file to spare, a part is written whole and closed. */
static void write_part(struct part_writer *writer, struct part *part, bool last)
{
    struct error error;

    last |= part->file == NULL && writer->open_files == OPEN_FILES_MOST;
    if (write_bytes(writer, part, last, &error) != 0) {
        operator_fail(writer->op, &error);
    } else if (last) {
        writer->closed(writer->op, part->file, part->name,
                       (skink_str){part->bucket, part->bucket_size});
        part->file = NULL;
        drop_part(writer, part);
    }
}

int part_writer_probe(struct part_writer *writer, struct error *error)
{
    struct part *part = find_part(writer, str_of(""));
    int status = create_file(writer, part, error);

    drop_part(writer, part);
    writer->parts_named = 0;
    return status;
}

/* ---- All of them ---- */

static void close_due(struct part_writer *writer, int64_t ns)
{
    while (writer->parts != NULL && writer->parts->due_ns <= ns && !writer->op->task->failed)
        write_part(writer, writer->parts, true);
}

void part_writer_close_all(struct part_writer *writer)
{
    close_due(writer, NO_DEADLINE);
}

void part_writer_close_old(struct part_writer *writer)
{
    close_due(writer, clock_monotonic_ns());
    if (writer->parts != NULL)
        operator_wake_at(writer->op, writer->parts->due_ns);
}

/* Returns how many it has written. */
static size_t write_records(struct part_writer *writer, struct part *part, const char *records,
                            size_t count)
{
    uint64_t room = writer->spec.roll_bytes - part->written;
    size_t until = room < WRITE_BYTES ? room : WRITE_BYTES, capacity = part->bytes.capacity;

    count = format_write(&writer->format, records, count, writer->format.type->value_size, until,
                         &part->bytes, NULL);
    writer->held_bytes += part->bytes.capacity - capacity;
    if (part->bytes.size >= until)
        write_part(writer, part, part->bytes.size >= room);
    while (writer->held_bytes > HELD_BYTES_MOST && writer->parts != NULL &&
           !writer->op->task->failed)
        write_part(writer, writer->parts, true);
    return count;
}

void part_writer_write(struct part_writer *writer, const struct batch *batch)
{
    struct task *task = writer->op->task;
    bool has_buckets = bucket_namer_is_used(&writer->namer);
    int64_t now_ms = has_buckets ? task_wall_ms(task) : 0;

    for (size_t i = 0; i < batch->count && !task->failed;) {
        const char *record = batch->records + i * writer->format.type->value_size;
        int64_t time_ms =
            batch->timestamps[i] != SKINK_NO_TIMESTAMP ? batch->timestamps[i] : now_ms;
        skink_str bucket = has_buckets ? bucket_name(&writer->namer, record, time_ms) : str_of("");

        i += write_records(writer, find_part(writer, bucket), record,
                           has_buckets ? 1 : batch->count - i);
    }
}

void part_writer_free(struct part_writer *writer)
{
    while (writer->parts != NULL) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses track of the table's head */
        drop_part(writer, writer->parts);
    }
    format_writer_free(&writer->format);
    bucket_namer_free(&writer->namer);
    buffer_free(&writer->packed);
}
