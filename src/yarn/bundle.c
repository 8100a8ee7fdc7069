#include "yarn/bundle.h"

#include <dlfcn.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/mman.h>
#include <tar.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/limits.h"
#include "config/places.h"
#include "drill/process.h"
#include "fs/fs.h"

#define FILE_BYTES_MAX (1024 * MIB)

enum { BLOCK_BYTES = 512, LDD_PATIENCE_MS = 60000 };

/* POSIX's ustar. Numbers are octal text. */
struct header {
    char name[100], mode[8], user[8], group[8], size[12], modified[12], checksum[8];
    char type, link[100], magic[TMAGLEN], version[TVERSLEN], unused[247];
};
_Static_assert(sizeof(struct header) == BLOCK_BYTES, "a header is one block");

static void append_zeroes(struct buffer *bundle, size_t count)
{
    memset(buffer_reserve(bundle, count), 0, count);
    bundle->size += count;
}

int bundle_add(struct buffer *bundle, const char *name, skink_bytes bytes, struct error *error)
{
    struct header header = {.mode = "0000700",
                            .modified = "10000000000",
                            .type = REGTYPE,
                            .magic = TMAGIC,
                            .version = TVERSION};
    unsigned sum = 0;

    if (snprintf(header.name, sizeof header.name, "%s", name) >= (int)sizeof header.name)
        return error_set(error, ERROR_LIMIT, "the name \"%s\" is too long for an archive", name);
    CHECK(bytes.len <= FILE_BYTES_MAX);
    snprintf(header.size, sizeof header.size, "%011o", (unsigned)bytes.len);
    memset(header.checksum, ' ', sizeof header.checksum);
    for (size_t i = 0; i < sizeof header; i++)
        sum += ((const uint8_t *)&header)[i];
    snprintf(header.checksum, sizeof header.checksum, "%06o", sum % (1U << 18));
    buffer_append(bundle, &header, sizeof header);
    buffer_append(bundle, bytes.ptr, bytes.len);
    append_zeroes(bundle, -bytes.len % BLOCK_BYTES);
    return 0;
}

int bundle_add_file(struct buffer *bundle, const char *name, const char *path, struct error *error)
{
    struct buffer bytes = {0};
    int status = fs_read_file(fs_local(), path, FILE_BYTES_MAX, &bytes, error);

    if (status == 0)
        status = bundle_add(bundle, name, buffer_bytes(&bytes), error);
    buffer_free(&bytes);
    return status;
}

void bundle_finish(struct buffer *bundle)
{
    append_zeroes(bundle, (size_t)2 * BLOCK_BYTES);
}

/* ---- What Skink consists of ---- */

struct file {
    const char *name, *path;
};

struct inventory {
    struct arena texts;
    struct buffer files;
    const char *from, *to, *suffix; /* of the folder that is being listed */
};

/* The first of a name counts. */
static void note(struct inventory *inventory, const char *name, const char *path)
{
    for (size_t i = 0; i < BUFFER_COUNT(&inventory->files, struct file); i++)
        if (strcmp(BUFFER_ITEMS(&inventory->files, struct file)[i].name, name) == 0)
            return;
    BUFFER_PUSH(&inventory->files, struct file, name,
                arena_str(&inventory->texts, str_of(path)).ptr);
}

static void note_entry(void *arg, const struct fs_entry *entry)
{
    struct inventory *inventory = arg;
    struct arena *texts = &inventory->texts;

    if (!entry->is_folder && !entry->is_special &&
        (inventory->suffix == NULL || str_is(str_of(strrchr(entry->name, '.')), inventory->suffix)))
        note(inventory, arena_printf(texts, "%s/%s", inventory->to, entry->name).ptr,
             arena_printf(texts, "%s/%s", inventory->from, entry->name).ptr);
}

static int note_folder(struct inventory *inventory, const char *from, const char *to,
                       const char *suffix, struct error *error)
{
    inventory->from = from;
    inventory->to = to;
    inventory->suffix = suffix;
    return fs_local()->ops->list(fs_local(), from, note_entry, inventory, error);
}

/* These have to match the node's dynamic loader. */
static bool is_of_glibc(const char *name)
{
    static const char *const stems[] = {"libc",   "libm",      "libpthread", "libdl",  "librt",
                                        "libanl", "libresolv", "libutil",    "libmvec"};

    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (str_is((skink_str){name, strcspn(name, ".")}, stems[i]))
            return true;
    return false;
}

/* A library that was found has a line "\tNAME => /PATH (ADDRESS)". */
static void note_library(struct inventory *inventory, char *line)
{
    char *arrow = strstr(line, " => "), *end = strrchr(line, '(');

    if (line[0] != '\t' || arrow == NULL || end == NULL || end < arrow)
        return;
    arrow[0] = end[-1] = '\0';
    if (!is_of_glibc(line + 1) && strchr(line, '/') == NULL)
        note(inventory, arena_printf(&inventory->texts, "lib/%s", line + 1).ptr,
             arrow + strlen(" => "));
}

/* Of all files so far. A job that ldd cannot read is refused later, by what loads it. */
static int note_libraries(struct inventory *inventory, const char *job, struct error *error)
{
    size_t count = BUFFER_COUNT(&inventory->files, struct file);
    const char **words = ARENA_NEW(&inventory->texts, const char *, count + 3);
    int out = memfd_create("libraries", MFD_CLOEXEC), status;
    const char *path = arena_printf(&inventory->texts, "/proc/self/fd/%d", out).ptr;
    struct buffer said = {0};
    struct process ldd = {0};

    words[0] = "ldd";
    for (size_t i = 0; i < count; i++)
        words[i + 1] = BUFFER_ITEMS(&inventory->files, struct file)[i].path;
    words[count + 1] = job;
    status = process_start(&ldd, &(struct process_spec){words, .out = path}, error);
    if (status == 0 && !process_wait(&ldd, LDD_PATIENCE_MS))
        status = error_set(error, ERROR_UNAVAILABLE, "ldd does not end");
    process_kill(&ldd);
    if (status == 0)
        status = fs_read_file(fs_local(), path, MIB, &said, error);
    for (skink_str rest = str_of(buffer_text(&said)), line; str_cut(&rest, '\n', &line);)
        note_library(inventory, (char *)arena_str(&inventory->texts, line).ptr);
    if (status == 0 && BUFFER_COUNT(&inventory->files, struct file) == count)
        status = error_set(error, ERROR_INVALID, "ldd names none");
    buffer_free(&said);
    close(out);
    return status != 0 ? error_prefix(error, "cannot find Skink's libraries") : 0;
}

static int take_inventory(struct inventory *inventory, const char *job, struct error *error)
{
    static const char in_this_module = 0;
    char *program = places_executable(error), *web, *module;
    Dl_info self;
    int status;

    if (program == NULL)
        return -1;
    note(inventory, "bin/skink", program);
    free(program);
    CHECK(dladdr(&in_this_module, &self) != 0);
    module = (char *)arena_str(&inventory->texts, str_of(self.dli_fname)).ptr;
    if (note_folder(inventory, dirname(module), "lib/skink/modules", ".so", error) != 0 ||
        note_libraries(inventory, job, error) != 0)
        return -1;
    web = places_installed("lib/skink/web", error);
    status = web != NULL ? note_folder(inventory, web, "lib/skink/web", NULL, error) : -1;
    free(web);
    return status;
}

int bundle_add_skink(struct buffer *bundle, const char *job, struct error *error)
{
    struct inventory inventory = {0};
    int status = take_inventory(&inventory, job, error);

    for (size_t i = 0; status == 0 && i < BUFFER_COUNT(&inventory.files, struct file); i++) {
        const struct file *file = &BUFFER_ITEMS(&inventory.files, struct file)[i];

        status = bundle_add_file(bundle, file->name, file->path, error);
    }
    buffer_free(&inventory.files);
    arena_free(&inventory.texts);
    return status;
}
