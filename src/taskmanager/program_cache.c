#include "taskmanager/program_cache.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <utlist.h>

#include "config/scratch.h"
#include "fs/fs.h"

struct program_cache {
    struct loop *loop;
    struct scratch folder;
    struct cached_program *programs; /* the one that was released last comes first */
    uint64_t files_made;
    size_t users; /* the owner, each use of a program, and each addition under way */
};

struct cached_program {
    struct program_cache *cache;
    char *sha256;
    char *path; /* never used twice, so that a removal cannot meet a later addition */
    size_t users;
    struct cached_program *prev, *next;
};

struct addition {
    struct cached_program *program;
    struct buffer bytes;
    program_cache_done_fn *done;
    void *arg;
    struct error error; /* ERROR_NONE on success */
};

static void free_program(void *arg)
{
    struct cached_program *program = arg;

    free(program->sha256);
    free(program->path);
    free(program);
}

struct program_cache *program_cache_new(struct loop *loop, const char *parent, struct error *error)
{
    struct program_cache *cache = NEW(struct program_cache);
    struct statvfs mount;

    *cache = (struct program_cache){.loop = loop, .users = 1};
    if (scratch_make(&cache->folder, parent, error) == 0) {
        if (statvfs(cache->folder.path, &mount) != 0 || (mount.f_flag & ST_NOEXEC) == 0)
            return cache;
        error_set(error, ERROR_INVALID, "cannot run jobs from \"%s\": it is mounted noexec",
                  parent);
    }
    error_hint(error, "Set io.tmp.dirs to another folder.");
    program_cache_free(cache);
    return NULL;
}

void program_cache_free(struct program_cache *cache)
{
    struct cached_program *program, *next;

    if (cache == NULL || --cache->users > 0)
        return;
    DL_FOREACH_SAFE (cache->programs, program, next)
        free_program(program);
    scratch_remove(&cache->folder);
    free(cache);
}

struct cached_program *program_cache_find(struct program_cache *cache, const char *sha256)
{
    struct cached_program *program;

    DL_FOREACH (cache->programs, program) {
        if (strcmp(program->sha256, sha256) == 0) {
            program->users++;
            cache->users++;
            break;
        }
    }
    return program;
}

static bool has_hash(const struct buffer *bytes, const char *sha256)
{
    uint8_t expected[SHA256_DIGEST_LENGTH], actual[SHA256_DIGEST_LENGTH];
    size_t size;

    return OPENSSL_hexstr2buf_ex(expected, sizeof expected, &size, sha256, '\0') &&
           size == sizeof expected && SHA256(bytes->data, bytes->size, actual) != NULL &&
           memcmp(expected, actual, sizeof actual) == 0;
}

/* Nothing is synced: no process outlives a power cut to use the file. */
static int write_file(const char *path, skink_bytes bytes, struct error *error)
{
    const struct fs_ops *ops = fs_local()->ops;
    struct fs_file *file = ops->create(fs_local(), path, error);
    int status;

    if (file == NULL)
        return -1;
    status = ops->write(file, bytes, error);
    ops->close(file);
    if (status != 0)
        unlink(path);
    return status;
}

static void store(void *arg)
{
    struct addition *addition = arg;
    const struct cached_program *program = addition->program;

    if (has_hash(&addition->bytes, program->sha256))
        write_file(program->path, buffer_bytes(&addition->bytes), &addition->error);
    else
        error_set(&addition->error, ERROR_CORRUPT,
                  "the job's shared object does not have the SHA-256 %s", program->sha256);
    buffer_free(&addition->bytes);
}

static void on_stored(void *arg)
{
    struct addition *addition = arg;
    struct cached_program *program = addition->program;
    struct program_cache *cache = program->cache;

    if (addition->error.code == ERROR_NONE) {
        DL_PREPEND(cache->programs, program);
        addition->done(addition->arg, program, NULL);
    } else {
        free_program(program);
        program_cache_free(cache);
        addition->done(addition->arg, NULL, &addition->error);
    }
    free(addition);
}

void program_cache_add_taking(struct program_cache *cache, const char *sha256, struct buffer *bytes,
                              program_cache_done_fn *done, void *arg)
{
    struct cached_program *program = NEW(struct cached_program);
    struct addition *addition = NEW(struct addition);

    *program = (struct cached_program){
        .cache = cache,
        .sha256 = xstrdup(sha256),
        .path = xprintf("%s/job-%" PRIu64 ".so", cache->folder.path, ++cache->files_made),
        .users = 1,
    };
    *addition = (struct addition){.program = program, .bytes = *bytes, .done = done, .arg = arg};
    *bytes = (struct buffer){0};
    cache->users++;
    loop_offload(cache->loop, store, on_stored, addition);
}

const char *cached_program_path(const struct cached_program *program)
{
    return program->path;
}

static void remove_file(void *arg)
{
    unlink(((struct cached_program *)arg)->path);
}

static void evict(struct program_cache *cache)
{
    struct cached_program *program, *next;
    size_t idle = 0;

    DL_FOREACH_SAFE (cache->programs, program, next) {
        if (program->users == 0 && ++idle > PROGRAM_CACHE_IDLE_MAX) {
            DL_DELETE(cache->programs, program);
            loop_offload(cache->loop, remove_file, free_program, program);
        }
    }
}

void cached_program_release(struct cached_program *program)
{
    struct program_cache *cache;

    if (program == NULL)
        return;
    cache = program->cache;
    program->users--;
    DL_DELETE(cache->programs, program);
    DL_PREPEND(cache->programs, program);
    evict(cache);
    program_cache_free(cache);
}
