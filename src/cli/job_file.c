#include "cli/job_file.h"

#include <openssl/sha.h>
#include <unistd.h>

#include "base/limits.h"
#include "cli/console.h"
#include "config/places.h"
#include "fs/fs.h"
#include "jobmanager/jobmanager.h"
#include "worker/declarations.h"

/* NULL if there is none of that name. */
static char *find_example(const char *name)
{
    char *relative = xprintf("lib/skink/examples/%s", name);
    char *path = places_installed(relative, &(struct error){0});

    free(relative);
    if (path == NULL || access(path, F_OK) == 0)
        return path;
    free(path);
    return NULL;
}

char *job_file_find(const char *name, struct error *error)
{
    bool may_be_example = name[0] != '\0' && strchr(name, '/') == NULL && access(name, F_OK) != 0;
    char *example = may_be_example ? find_example(name) : NULL;

    if (example == NULL)
        return fs_path_of(name, error);
    console_line(stderr, "Running the example %s", example);
    return example;
}

static int read_bytes(const char *path, struct buffer *bytes, struct error *error)
{
    if (fs_read_file(fs_local(), path, LIMIT_PROGRAM_BYTES, bytes, error) != 0)
        return error_prefix(error, "cannot load the job");
    return 0;
}

/* The graph comes from the loaded code, so the workers must get that and no later build. */
static int load(struct job_file *file, const char *path, struct error *error)
{
    struct buffer again = {0};
    int status = read_bytes(path, &file->bytes, error);

    if (status == 0) {
        file->program = program_load(path, error);
        status = file->program != NULL ? read_bytes(path, &again, error) : -1;
    }
    if (status == 0 &&
        (again.size != file->bytes.size || memcmp(again.data, file->bytes.data, again.size) != 0))
        status = error_set(error, ERROR_IO, "job \"%s\" changed while it was being loaded", path);
    buffer_free(&again);
    return status;
}

int job_file_open(struct job_file *file, const char *name, struct error *error)
{
    char *path = job_file_find(name, error);
    uint8_t digest[SHA256_DIGEST_LENGTH];
    int status;

    *file = (struct job_file){.path = path};
    status = path != NULL ? load(file, path, error) : -1;
    if (status != 0)
        return -1;
    SHA256(file->bytes.data, file->bytes.size, digest);
    rest_format_hex(bytes_of(digest, sizeof digest), file->sha256);
    return 0;
}

void job_file_close(struct job_file *file)
{
    if (file->program != NULL)
        program_free(file->program);
    buffer_free(&file->bytes);
    free(file->path);
}

struct program_call job_file_call(const struct invocation *invocation)
{
    return (struct program_call){.entry = invocation->flags[FLAG_ENTRY],
                                 .config = invocation->config,
                                 .arguments = invocation->operands + 1,
                                 .argument_count = invocation->operand_count - 1,
                                 .declare_states = declare_states};
}
