#include "state/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

struct spooled {
    uint64_t size;
    uint64_t checksum;
};

static int make_file(struct spool *spool, const char *folder, struct error *error)
{
    char *path;
    int fd, number;

    if (fs_make_folders(fs_local(), folder, error) != 0)
        return -1;
    path = xprintf("%s/skink-spool-XXXXXX", folder);
    fd = mkostemp(path, O_CLOEXEC);
    number = errno;
    if (fd >= 0)
        unlink(path);
    free(path);
    if (fd < 0)
        return error_system(error, number, "cannot make a file");
    spool->file = fdopen(fd, "w+");
    if (spool->file == NULL)
        memory_exhausted();
    return 0;
}

static int put(struct spool *spool, const char *folder, struct error *error)
{
    const struct buffer *encoded = &spool->encoded;
    const struct spooled head = {encoded->size, XXH3_64bits(encoded->data, encoded->size)};

    if (spool->file == NULL && make_file(spool, folder, error) != 0)
        return -1;
    if (fseeko(spool->file, (off_t)spool->put, SEEK_SET) != 0 ||
        fwrite(&head, sizeof head, 1, spool->file) != 1 ||
        fwrite(encoded->data, encoded->size, 1, spool->file) != 1 || fflush(spool->file) != 0)
        return error_system(error, errno, "cannot write a file");
    spool->put += sizeof head + head.size;
    return 0;
}

void spool_put(struct spool *spool, struct disk *disk, const snapshot_block *block)
{
    struct error error;

    spool->encoded.size = 0;
    record_encode(skink_type_of(snapshot_block), block, &spool->encoded);
    if (put(spool, disk->parent, &error) != 0)
        disk_fail(disk, &error);
}

static int take(struct spool *spool, snapshot_block *block, struct error *error)
{
    struct buffer *encoded = &spool->encoded;
    struct spooled head;

    encoded->size = 0;
    if (fseeko(spool->file, (off_t)spool->taken, SEEK_SET) != 0 ||
        fread(&head, sizeof head, 1, spool->file) != 1 || head.size > spool->put ||
        fread(buffer_reserve(encoded, head.size), head.size, 1, spool->file) != 1 ||
        XXH3_64bits(encoded->data, head.size) != head.checksum)
        return error_set(error, ERROR_IO, "a file does not give back what was written to it");
    spool->taken += sizeof head + head.size;
    arena_reset(&spool->decoded);
    return record_decode(skink_type_of(snapshot_block), bytes_of(encoded->data, head.size),
                         &spool->decoded, block, error);
}

bool spool_take(struct spool *spool, struct disk *disk, snapshot_block *block)
{
    struct error error;

    if (spool->taken == spool->put)
        return false;
    if (take(spool, block, &error) == 0)
        return true;
    spool->taken = spool->put;
    disk_fail(disk, &error);
    return false;
}

void spool_free(struct spool *spool)
{
    if (spool->file != NULL)
        fclose(spool->file);
    buffer_free(&spool->encoded);
    arena_free(&spool->decoded);
    *spool = (struct spool){0};
}
