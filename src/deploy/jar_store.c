#include "deploy/jar_store.h"

#include <link.h>

#include "base/limits.h"
#include "record/envelope.h"

#define ABOUT_BYTES_MAX (4 * KIB)

static const struct envelope_format format = {"SKJU", 1, "upload's description",
                                              skink_type_of(jar_info)};

/* ---- Looking at a program, which no daemon may load ---- */

static bool copy_out(skink_bytes file, uint64_t offset, void *into, size_t size)
{
    if (offset > file.len || size > file.len - offset)
        return false;
    memcpy(into, file.ptr + offset, size);
    return true;
}

static bool read_section(skink_bytes file, const ElfW(Ehdr) * header, size_t index,
                         ElfW(Shdr) * section)
{
    return copy_out(file, header->e_shoff + index * sizeof *section, section, sizeof *section);
}

static bool exports_main(skink_bytes file, const ElfW(Ehdr) * header)
{
    static const char wanted[] = "skink_main";
    ElfW(Shdr) symbols = {0}, names;
    ElfW(Sym) symbol;

    for (size_t i = 0; symbols.sh_type != SHT_DYNSYM; i++)
        if (i == header->e_shnum || !read_section(file, header, i, &symbols))
            return false;
    if (!read_section(file, header, symbols.sh_link, &names))
        return false;
    for (uint64_t at = 0;
         at < symbols.sh_size && copy_out(file, symbols.sh_offset + at, &symbol, sizeof symbol);
         at += sizeof symbol) {
        char name[sizeof wanted];

        if (symbol.st_shndx != SHN_UNDEF &&
            copy_out(file, names.sh_offset + symbol.st_name, name, sizeof name) &&
            memcmp(name, wanted, sizeof name) == 0)
            return true;
    }
    return false;
}

static int inspect(skink_bytes program, jar_info *info, struct error *error)
{
    ElfW(Ehdr) header;

    if (!copy_out(program, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type != ET_DYN) {
        error_set(error, ERROR_INVALID, "\"%s\" is not a job: it is no shared object",
                  info->name.ptr);
        return error_hint(error, "Skink runs jobs that were built against skink.h, and no Java.");
    }
    info->has_main = exports_main(program, &header);
    return 0;
}

/* ---- The folder ---- */

skink_str jar_store_program_path(struct jar_store store, const char *key, struct arena *arena)
{
    return arena_printf(arena, "%s/%s/program", store.folder, key);
}

int jar_store_find(struct jar_store store, const char *key, struct arena *arena, jar_info *info,
                   struct error *error)
{
    const char *path = arena_printf(arena, "%s/%s/about", store.folder, key).ptr;
    struct buffer bytes = {0};
    jar_info *stored = fs_read_file(store.fs, path, ABOUT_BYTES_MAX, &bytes, error) == 0
                           ? envelope_open(&format, buffer_bytes(&bytes), error)
                           : NULL;

    buffer_free(&bytes);
    if (stored == NULL)
        return -1;
    *info = *stored;
    info->key = arena_str(arena, str_of(key));
    info->name = arena_str(arena, stored->name);
    free(stored);
    return 0;
}

static void gather_key(void *keys, const struct fs_entry *entry)
{
    if (entry->is_folder)
        buffer_append(keys, entry->name, strlen(entry->name) + 1);
}

static int by_age(const void *a, const void *b)
{
    const jar_info *left = a, *right = b;

    if (left->uploaded_ms != right->uploaded_ms)
        return left->uploaded_ms > right->uploaded_ms ? -1 : 1;
    return strcmp(left->key.ptr, right->key.ptr);
}

int jar_store_list(struct jar_store store, struct arena *arena, jar_infos *jars,
                   struct error *error)
{
    struct buffer keys = {0}, found = {0};
    int status = store.fs->ops->list(store.fs, store.folder, gather_key, &keys, error);
    jar_info info, *items;

    if (status != 0 && error->code == ERROR_NOT_FOUND)
        status = 0;
    for (size_t at = 0; status == 0 && at < keys.size; at += strlen((char *)keys.data + at) + 1) {
        /* One that lacks a whole description is on its way in or out. */
        if (jar_store_find(store, (char *)keys.data + at, arena, &info, error) == 0)
            buffer_append(&found, &info, sizeof info);
        else if (error->code != ERROR_NOT_FOUND && error->code != ERROR_CORRUPT)
            status = -1;
    }
    items = arena_copy(arena, found.data, found.size);
    *jars = (jar_infos){items, BUFFER_COUNT(&found, jar_info)};
    qsort(items, jars->len, sizeof *items, by_age);
    buffer_free(&keys);
    buffer_free(&found);
    return status;
}

int jar_store_remove(struct jar_store store, const char *key, struct error *error)
{
    char *folder = xprintf("%s/%s", store.folder, key), *about = xprintf("%s/about", folder);
    int status = store.fs->ops->remove(store.fs, about, error);

    if (status == 0)
        status = store.fs->ops->remove(store.fs, folder, error);
    free(about);
    free(folder);
    return status;
}

/* The description goes last, since that is what makes the upload known. */
static int write_files(struct jar_store store, const jar_info *info, skink_bytes program,
                       struct arena *arena, struct error *error)
{
    const char *key = info->key.ptr;
    struct buffer about = {0};
    int status = jar_store_remove(store, key, error);

    envelope_seal(&format, info, &about);
    if (status == 0)
        status =
            fs_write_file(store.fs, jar_store_program_path(store, key, arena).ptr, program, error);
    if (status == 0)
        status = fs_write_file(store.fs, arena_printf(arena, "%s/%s/about", store.folder, key).ptr,
                               buffer_bytes(&about), error);
    if (status != 0)
        jar_store_remove(store, key, &(struct error){0});
    buffer_free(&about);
    return status;
}

static int add_unless_known(struct jar_store store, const jar_info *info, skink_bytes program,
                            struct arena *arena, struct error *error)
{
    jar_infos jars;

    if (jar_store_list(store, arena, &jars, error) != 0)
        return -1;
    for (size_t i = 0; i < jars.len; i++)
        if (str_equal(jars.items[i].key, info->key))
            return 0;
    if (jars.len < LIMIT_UPLOADS)
        return write_files(store, info, program, arena, error);
    error_set(error, ERROR_LIMIT, "the cluster has %d uploads already", LIMIT_UPLOADS);
    return error_hint(error, "Delete some; the jobs that were started from them run on.");
}

int jar_store_add(struct jar_store store, jar_info *info, skink_bytes program, struct error *error)
{
    struct arena arena = {0};
    int status = inspect(program, info, error);

    if (status == 0)
        status = add_unless_known(store, info, program, &arena, error);
    arena_free(&arena);
    return status;
}
