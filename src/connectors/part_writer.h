/*
 * The parts that a file sink has in progress, one for each bucket. A part's bytes wait in memory,
 * and it gets a file only once it has many or is closed, so that few files are open at a time.
 */
#ifndef SKINK_CONNECTORS_PART_WRITER_H
#define SKINK_CONNECTORS_PART_WRITER_H

#include "formats/bucket.h"
#include "graph/specs.h"
#include "task/task.h"

#define PART_IN_PROGRESS ".inprogress"

/* Where a part lies until it is committed: in the output's own folder, whatever its bucket. */
static inline char *part_hidden_path(const char *folder, const char *name, const char *suffix)
{
    return xprintf("%s/.%s%s", folder, name, suffix);
}

/* Takes the file of a part that is complete, and has yet to be synced. */
typedef void part_closed_fn(struct op *sink, struct fs_file *file, const char *name,
                            skink_str bucket);

/* Its calls fail the task. All zeroes may be freed. */
struct part_writer {
    struct op *op;
    struct fs *fs;
    const char *stem; /* of the parts' names, up to their number */
    part_closed_fn *closed;

    write_spec spec;
    struct format_writer format;
    struct bucket_namer namer;
    struct part *parts; /* by bucket, the oldest first */
    uint64_t parts_named;
    size_t open_files;
    size_t held_bytes; /* by all parts */
    struct buffer packed;
};

/* The first four members have been set. */
void part_writer_init(struct part_writer *writer);

/* Removes the parts that are still in progress. */
void part_writer_free(struct part_writer *writer);

/* Makes a file and removes it, to see that the output can be written. */
int part_writer_probe(struct part_writer *writer, struct error *error);

void part_writer_write(struct part_writer *writer, const struct batch *batch);

/* For the sink's wake hook. */
void part_writer_close_old(struct part_writer *writer);
void part_writer_close_all(struct part_writer *writer);

/* For a part that no checkpoint lists. If it cannot be removed, it stays hidden. */
void part_remove(struct fs *fs, const char *folder, const char *name);

#endif
