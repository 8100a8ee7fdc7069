#include "state/snapshot_file.h"

#include <endian.h>
#include <inttypes.h>

/* Neighbouring blocks are read together, and so is a gap that costs less than another request. */
enum { READ_BYTES = 4 << 20, GAP_BYTES_MOST = 256 << 10 };

/* These records are stored. */
SKINK_RECORD(indexed_block, (uint32_t, key_group), (uint64_t, size), (uint64_t, checksum));
SKINK_LIST(block_index, indexed_block);

static const struct envelope_format block_format = {"SKSB", 1, "snapshot block",
                                                    skink_type_of(snapshot_block)};
static const struct envelope_format index_format = {"SKSI", 1, "snapshot index",
                                                    skink_type_of(block_index)};

/* Of the envelope that ends there. */
static uint64_t checksum_before(const uint8_t *end)
{
    uint64_t checksum;

    memcpy(&checksum, end - sizeof checksum, sizeof checksum);
    return le64toh(checksum);
}

/* ---- Writing ---- */

void sealed_blocks_add(struct sealed_blocks *blocks, const snapshot_block *block)
{
    size_t start = blocks->bytes.size;

    envelope_seal(&block_format, block, &blocks->bytes);
    BUFFER_PUSH(&blocks->index, indexed_block, block->key_group, blocks->bytes.size - start,
                checksum_before(blocks->bytes.data + blocks->bytes.size));
    for (size_t i = 0; i < block->values.len; i++)
        blocks->state_sizes[i] += block->values.items[i].len;
}

void sealed_blocks_free(struct sealed_blocks *blocks)
{
    buffer_free(&blocks->bytes);
    buffer_free(&blocks->index);
    *blocks = (struct sealed_blocks){0};
}

static int create_file(struct snapshot_writer *writer, struct error *error)
{
    char *path = xprintf("%s/%s", writer->folder, writer->name);

    if (fs_make_folders(writer->fs, writer->folder, error) == 0)
        writer->file = writer->fs->ops->create(writer->fs, path, error);
    free(path);
    if (writer->file == NULL)
        return -1;
    return writer->fs->ops->write(writer->file, buffer_bytes(&writer->held.bytes), error);
}

static int write_bytes(struct snapshot_writer *writer, skink_bytes bytes, struct error *error)
{
    writer->written += bytes.len;
    if (writer->written <= writer->held_most) {
        buffer_append(&writer->held.bytes, bytes.ptr, bytes.len);
        return 0;
    }
    if (writer->file == NULL && create_file(writer, error) != 0)
        return -1;
    return writer->fs->ops->write(writer->file, bytes, error);
}

int snapshot_writer_add(struct snapshot_writer *writer, const struct sealed_blocks *blocks,
                        struct error *error)
{
    buffer_append(&writer->held.index, blocks->index.data, blocks->index.size);
    for (size_t i = 0; i < BACKEND_STATES_MAX; i++)
        writer->held.state_sizes[i] += blocks->state_sizes[i];
    return write_bytes(writer, buffer_bytes(&blocks->bytes), error);
}

int snapshot_writer_finish(struct snapshot_writer *writer, size_t state_count, snapshot_file *file,
                           struct error *error)
{
    const block_index index = {BUFFER_ITEMS(&writer->held.index, indexed_block),
                               BUFFER_COUNT(&writer->held.index, indexed_block)};
    struct buffer sealed = {0};
    int status;

    envelope_seal(&index_format, &index, &sealed);
    *file = (snapshot_file){.size = writer->written + sealed.size,
                            .index_at = writer->written,
                            .checksum = checksum_before(sealed.data + sealed.size),
                            .state_sizes = {writer->held.state_sizes, state_count}};
    status = write_bytes(writer, buffer_bytes(&sealed), error);
    buffer_free(&sealed);
    if (status != 0)
        return -1;
    if (writer->file == NULL) {
        file->bytes = buffer_bytes(&writer->held.bytes);
        return 0;
    }
    file->path = str_of(writer->name);
    if (writer->fs->ops->sync(writer->file, error) != 0)
        return -1;
    return writer->fs->ops->sync_folder(writer->fs, writer->folder, error);
}

void snapshot_writer_free(struct snapshot_writer *writer)
{
    if (writer->file != NULL)
        writer->fs->ops->close(writer->file);
    sealed_blocks_free(&writer->held);
}

/* ---- Reading ---- */

struct reader {
    const snapshot_file *described;
    const struct block_visitor *visitor;
    struct fs_file *file; /* NULL if the metadata holds it */
    struct buffer bytes;
    struct arena scratch;
    struct error *error;
};

/* The range lies within the size that the metadata gives. It is valid until the next call. */
static const uint8_t *read_range(struct reader *reader, uint64_t at, size_t size)
{
    if (reader->file == NULL)
        return reader->described->bytes.ptr + at;
    reader->bytes.size = 0;
    if (reader->file->fs->ops->read(reader->file, at, size, &reader->bytes, reader->error) != 0)
        return NULL;
    if (reader->bytes.size == size)
        return reader->bytes.data;
    error_set(reader->error, ERROR_CORRUPT, "it is cut short");
    return NULL;
}

static int refuse_stranger(struct reader *reader)
{
    return error_set(reader->error, ERROR_CORRUPT,
                     "it is not the file that the metadata describes");
}

static block_index *read_index(struct reader *reader)
{
    const snapshot_file *file = reader->described;
    size_t size = file->size - file->index_at;
    const uint8_t *sealed = read_range(reader, file->index_at, size);
    block_index *index =
        sealed != NULL ? envelope_open(&index_format, bytes_of(sealed, size), reader->error) : NULL;
    uint64_t left = file->index_at;
    size_t fitting = 0;

    if (index == NULL)
        return NULL;
    while (fitting < index->len && index->items[fitting].size <= left)
        left -= index->items[fitting++].size;
    if (fitting == index->len && left == 0 && checksum_before(sealed + size) == file->checksum)
        return index;
    refuse_stranger(reader);
    free(index);
    return NULL;
}

static bool is_wanted(const struct reader *reader, const indexed_block *block)
{
    return reader->visitor->wants == NULL ||
           reader->visitor->wants(reader->visitor->arg, block->key_group);
}

static int visit_block(struct reader *reader, const indexed_block *indexed, const uint8_t *sealed)
{
    snapshot_block block;
    skink_bytes body;

    arena_reset(&reader->scratch);
    if (envelope_body(&block_format, bytes_of(sealed, indexed->size), &body, reader->error) != 0 ||
        record_decode(block_format.type, body, &reader->scratch, &block, reader->error) != 0)
        return -1;
    if (checksum_before(sealed + indexed->size) != indexed->checksum ||
        block.key_group != indexed->key_group)
        return refuse_stranger(reader);
    return reader->visitor->visit != NULL
               ? reader->visitor->visit(reader->visitor->arg, &block, reader->error)
               : 0;
}

/* The bytes to read at once from `first`, which is wanted. They end with a block that is. */
static size_t run_size(const struct reader *reader, const indexed_block *first,
                       const indexed_block *end)
{
    size_t size = 0, gap = 0;

    for (; first < end && size < READ_BYTES && gap <= GAP_BYTES_MOST; first++) {
        gap += first->size;
        if (is_wanted(reader, first)) {
            size += gap;
            gap = 0;
        }
    }
    return size;
}

static int visit_blocks(struct reader *reader, const block_index *index)
{
    const uint8_t *run = NULL;
    uint64_t at = 0, run_at = 0, run_end = 0;

    for (size_t i = 0; i < index->len; at += index->items[i++].size) {
        const indexed_block *block = &index->items[i];

        if (!is_wanted(reader, block))
            continue;
        if (at >= run_end) {
            run_at = at;
            run_end = at + run_size(reader, block, index->items + index->len);
            run = read_range(reader, run_at, run_end - run_at);
        }
        if (run == NULL || visit_block(reader, block, run + (at - run_at)) != 0)
            return -1;
    }
    return 0;
}

static int read_all(struct reader *reader, uint64_t size)
{
    block_index *index;
    int status;

    if (size != reader->described->size || reader->described->index_at >= size)
        return error_set(reader->error, ERROR_CORRUPT,
                         "it has %" PRIu64 " bytes instead of %" PRIu64, size,
                         reader->described->size);
    index = read_index(reader);
    status = index != NULL ? visit_blocks(reader, index) : -1;
    free(index);
    return status;
}

char *snapshot_shared_folder(const char *folder)
{
    const char *slash = strrchr(folder, '/');

    return xprintf("%.*s/" CHECKPOINT_SHARED_NAME, slash != NULL ? (int)(slash - folder) : 0,
                   folder);
}

/* Metadata may come from anywhere, and must not lead to other files than a snapshot's. */
char *snapshot_file_path(const char *folder, const snapshot_file *file, struct error *error)
{
    char *shared = snapshot_file_is_shared(file) ? snapshot_shared_folder(folder) : NULL,
         *path = NULL;
    size_t skipped = shared != NULL ? strlen(CHECKPOINT_SHARED_PREFIX) : 0;
    const skink_str name = {file->path.ptr + skipped, file->path.len - skipped};

    if (memchr(name.ptr, '/', name.len) == NULL)
        path = xprintf("%s/" STR_FORMAT, shared != NULL ? shared : folder, STR_ARG(name));
    else
        error_set(error, ERROR_CORRUPT, "\"" STR_FORMAT "\" is not one of the files of \"%s\"",
                  STR_ARG(file->path), folder);
    free(shared);
    return path;
}

static int read_stored(struct reader *reader, struct fs *fs, const char *path)
{
    struct fs_entry entry;
    int status;

    if (fs->ops->stat(fs, path, &entry, reader->error) != 0)
        return -1;
    reader->file = fs->ops->open(fs, path, reader->error);
    if (reader->file == NULL)
        return -1;
    status = read_all(reader, entry.size);
    fs->ops->close(reader->file);
    return status != 0 ? error_prefix(reader->error, "\"%s\"", path) : 0;
}

int snapshot_file_read(struct fs *fs, const char *folder, const snapshot_file *file,
                       const struct block_visitor *visitor, struct error *error)
{
    struct reader reader = {file, visitor, .error = error};
    char *path = NULL;
    int status;

    if (file->path.len == 0) {
        status = read_all(&reader, file->bytes.len);
    } else {
        path = snapshot_file_path(folder, file, error);
        status = path != NULL ? read_stored(&reader, fs, path) : -1;
    }
    free(path);
    buffer_free(&reader.bytes);
    arena_free(&reader.scratch);
    return status;
}

int snapshot_verify(struct fs *fs, const char *folder, const operator_snapshot *snapshot,
                    struct error *error)
{
    for (size_t i = 0; i < snapshot->files.len; i++)
        if (snapshot_file_read(fs, folder, &snapshot->files.items[i], &(struct block_visitor){0},
                               error) != 0)
            return -1;
    return 0;
}
