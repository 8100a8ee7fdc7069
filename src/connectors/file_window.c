#include "connectors/file_window.h"

int file_window_open(struct file_window *window, struct fs *fs, const char *path, uint64_t size,
                     struct error *error)
{
    enum compression compression;

    *window = (struct file_window){.path = path, .size = size};
    if (compression_of_path(path, &compression, error) != 0 ||
        (window->file = fs->ops->open(fs, path, error)) == NULL)
        return -1;
    window->unpacker = unpacker_new(compression);
    return 0;
}

void file_window_close(struct file_window *window)
{
    if (window->file != NULL)
        window->file->fs->ops->close(window->file);
    unpacker_free(window->unpacker);
    buffer_free(&window->bytes);
    buffer_free(&window->packed);
    *window = (struct file_window){0};
}

static int read_up_to(const struct file_window *window, uint64_t offset, size_t wanted,
                      struct buffer *out, struct error *error)
{
    size_t before = out->size;

    if (wanted > window->size - offset)
        wanted = window->size - offset;
    if (window->file->fs->ops->read(window->file, offset, wanted, out, error) != 0)
        return -1;
    if (out->size - before < wanted)
        return error_set(error, ERROR_INVALID,
                         "\"%s\" has shrunk below its %llu bytes while being read", window->path,
                         (unsigned long long)window->size);
    return 0;
}

static int unpack(struct file_window *window, size_t wanted, struct error *error)
{
    size_t before = window->bytes.size;

    if (window->unused.len == 0 && window->packed_end < window->size) {
        window->packed.size = 0;
        if (read_up_to(window, window->packed_end, wanted, &window->packed, error) != 0)
            return -1;
        window->packed_end += window->packed.size;
        window->unused = buffer_bytes(&window->packed);
    }
    if (unpacker_unpack(window->unpacker, &window->unused, wanted, &window->bytes, error) != 0)
        return error_prefix(error, "cannot read \"%s\"", window->path);
    window->last = window->packed_end == window->size && window->bytes.size - before < wanted;
    if (window->last && !unpacker_is_between_streams(window->unpacker))
        return error_set(error, ERROR_INVALID,
                         "cannot read \"%s\": it is compressed, and cut short", window->path);
    return 0;
}

int file_window_fill(struct file_window *window, uint64_t from, size_t wanted, struct error *error)
{
    uint64_t end = file_window_end(window);

    if (window->unpacker != NULL && from > end && window->last)
        return error_set(error, ERROR_INVALID, "\"%s\" has changed since the checkpoint",
                         window->path);
    if (window->unpacker != NULL && from > end)
        from = end;
    if (from < window->start || from > end)
        end = from;
    buffer_consume(&window->bytes, window->bytes.size - (end - from));
    window->start = from;
    if (window->unpacker != NULL)
        return unpack(window, wanted, error);
    if (read_up_to(window, end, wanted, &window->bytes, error) != 0)
        return -1;
    window->last = file_window_end(window) == window->size;
    return 0;
}
