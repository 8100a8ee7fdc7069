#include "graph/program.h"

#include <dlfcn.h>
#include <link.h>

#include "fs/fs.h"
#include "graph/env.h"
#include "graph/function.h"

struct program {
    void *handle;
};

/* The loader would crash on a truncated file, and is vague about one of another kind. */
static int check_file(const char *path, struct error *error)
{
    struct fs *fs = fs_local();
    struct buffer head = {0};
    ElfW(Ehdr) header = {0};
    struct fs_entry entry;
    struct fs_file *file;
    int status;

    if (fs->ops->stat(fs, path, &entry, error) != 0)
        return -1;
    if (entry.is_folder || entry.is_special)
        return error_set(error, ERROR_INVALID, "\"%s\" is not a job: it is no file", path);
    file = fs->ops->open(fs, path, error);
    if (file == NULL)
        return -1;
    status = fs->ops->read(file, 0, sizeof header, &head, error);
    fs->ops->close(file);
    if (head.size == sizeof header)
        memcpy(&header, head.data, sizeof header);
    buffer_free(&head);
    if (status != 0)
        return -1;
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
        error_set(error, ERROR_INVALID, "\"%s\" is not a job: it is no shared object", path);
        return error_hint(error, "Build one with: cc -shared -fPIC job.c -o job.so "
                                 "$(pkg-config --cflags --libs skink)");
    }
    if (header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize > entry.size)
        return error_set(error, ERROR_INVALID, "\"%s\" is not a job: it is cut short", path);
    return 0;
}

static int check_abi(void *handle, const char *path, struct error *error)
{
    const int64_t *abi = dlsym(handle, "skinkp_job_abi");

    if (abi == NULL)
        return error_set(error, ERROR_INVALID, "\"%s\" is not a job: it was not built with skink.h",
                         path);
    if (*abi == SKINK_ABI)
        return 0;
    error_set(error, ERROR_INVALID, "\"%s\" was built for ABI %lld, and this Skink has ABI %d",
              path, (long long)*abi, SKINK_ABI);
    return error_hint(error, "Compile the job again with this Skink's header.");
}

static void *open_job(const char *path, struct error *error)
{
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);

    if (handle != NULL)
        return check_abi(handle, path, error) == 0 ? handle : NULL;
    error_set(error, ERROR_INVALID, "cannot load the job \"%s\": %s", path, dlerror());

    /* A missing symbol is most likely one of another ABI, which is the better thing to say. */
    handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (handle != NULL) {
        check_abi(handle, path, error);
        dlclose(handle);
    }
    return NULL;
}

struct program *program_load(const char *path, struct error *error)
{
    /* dlopen would look for a bare name among the system's libraries. */
    char *absolute = fs_path_of(path, error);
    struct program *program = NULL;
    void *handle = NULL;

    if (absolute != NULL && check_file(absolute, error) == 0)
        handle = open_job(absolute, error);
    if (handle != NULL) {
        program = NEW(struct program);
        program->handle = handle;
    }
    free(absolute);
    return program;
}

struct program *program_of_process(void)
{
    return xmemdup(&(struct program){dlopen(NULL, RTLD_NOW)}, sizeof(struct program));
}

void program_free(struct program *program)
{
    free(program);
}

const skink_fn *program_find_function(const struct program *program, skink_str name,
                                      struct error *error)
{
    char *symbol = xprintf("skink_fn_" STR_FORMAT, STR_ARG(name));
    const skink_fn *fn = dlsym(program->handle, symbol);

    free(symbol);
    if (fn == NULL)
        error_set(error, ERROR_INVALID, "the job's file exports no function \"" STR_FORMAT "\"",
                  STR_ARG(name));
    return fn;
}

int program_import_fn(const struct program *program, skink_str name, skink_fn *fn,
                      struct arena *arena, struct error *error)
{
    const skink_fn *theirs = program_find_function(program, name, error);

    return theirs != NULL ? fn_import(fn, theirs, arena, error) : -1;
}

skink_bytes program_constants(const struct program *program)
{
    const ElfW(Phdr) *segments = NULL;
    int count = dlinfo(program->handle, RTLD_DI_PHDR, &segments);
    struct link_map *map;
    size_t size = 0;

    if (dlinfo(program->handle, RTLD_DI_LINKMAP, &map) != 0)
        return (skink_bytes){0};

    /* Segments are in the order of their addresses, and the writable ones usually last. */
    for (int i = 0; i < count && (segments[i].p_type != PT_LOAD || !(segments[i].p_flags & PF_W));
         i++)
        if (segments[i].p_type == PT_LOAD)
            size = segments[i].p_vaddr + segments[i].p_memsz;
    return bytes_of((const void *)map->l_addr, size);
}

int program_run(struct program *program, const struct program_call *call, struct error *error)
{
    const char *name = call->entry != NULL ? call->entry : "skink_main";
    int (*entry)(skink_env *) = (int (*)(skink_env *))dlsym(program->handle, name);
    int status = -1, returned;
    skink_env env;

    if (entry == NULL)
        return error_set(error, ERROR_INVALID, "the job has no entry function \"%s\"", name);
    env_init(&env, call);
    env.program = program;
    returned = entry(&env);
    if (env.failed)
        *error = env.error;
    else if (returned != 0 && env_job_failure(&env) != NULL)
        *error = *env_job_failure(&env);
    else if (returned != 0)
        error_set(error, ERROR_JOB, "the job's %s returned %d", name, returned);
    else if (env.executed == 0 && env.operators.size > 0)
        error_set(error, ERROR_INVALID, "the job's %s never called skink_execute", name);
    else
        status = 0;
    if (env_settle_jobs(&env, status != 0, status == 0 ? error : &(struct error){0}) != 0)
        status = -1;
    env_free(&env);
    return status;
}
