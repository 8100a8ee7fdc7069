#include "deploy/ending.h"

#include <openssl/sha.h>
#include <stdio.h>

#include "base/limits.h"
#include "record/envelope.h"
#include "worker/worker.h"

#define ENDING_BYTES_MAX (64 * KIB)

enum { STEM_BYTES = 12 };

static const struct envelope_format format = {"SKAE", 1, "application's ending",
                                              skink_type_of(application_ending)};

skink_bytes ending_fingerprint(const process_order *application, struct arena *arena)
{
    uint8_t *digest = ARENA_NEW(arena, uint8_t, SHA256_DIGEST_LENGTH);
    skink_str names[] = {str_of(basename(application->program.ptr)), application->entry};
    struct buffer all = {0};

    record_encode(skink_type_of(str_list), &(str_list){names, COUNT_OF(names)}, &all);
    record_encode(skink_type_of(str_list), &application->arguments, &all);
    SHA256(all.data, all.size, digest);
    buffer_free(&all);
    return bytes_of(digest, SHA256_DIGEST_LENGTH);
}

void ending_choose_job_id(const char *cluster_id, skink_bytes fingerprint, char *id)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    struct buffer seed = {0};

    buffer_append(&seed, fingerprint.ptr, fingerprint.len);
    buffer_append(&seed, cluster_id, strlen(cluster_id));
    SHA256(seed.data, seed.size, digest);
    memset(digest + STEM_BYTES, 0, JOB_ID_LENGTH / 2 - STEM_BYTES);
    for (size_t i = 0; i < JOB_ID_LENGTH / 2; i++)
        snprintf(id + 2 * i, 3, "%02x", digest[i]);
    buffer_free(&seed);
}

int ending_read(struct fs *fs, const char *storage, const char *job_id, application_ending **ending,
                struct error *error)
{
    char *path = xprintf("%s/applications/%s", storage, job_id);
    struct buffer bytes = {0};
    int status = fs_read_file(fs, path, ENDING_BYTES_MAX, &bytes, error);

    *ending = status == 0 ? envelope_open(&format, buffer_bytes(&bytes), error) : NULL;
    if (status == 0 && *ending == NULL)
        status = error_prefix(error, "\"%s\"", path);
    else if (status != 0 && error->code == ERROR_NOT_FOUND)
        status = 0;
    buffer_free(&bytes);
    free(path);
    return status;
}

int ending_write(struct fs *fs, const char *storage, const char *job_id, const char *writer,
                 const application_ending *ending, struct error *error)
{
    char *folder = xprintf("%s/applications", storage), *path = xprintf("%s/%s", folder, job_id);
    char *draft = xprintf("%s/.%s-%s", folder, job_id, writer);
    struct buffer bytes = {0};
    int status;

    envelope_seal(&format, ending, &bytes);
    status = fs_write_file(fs, draft, buffer_bytes(&bytes), error);
    if (status == 0 && fs->ops->rename(fs, draft, path, error) != 0) {
        status = error->code == ERROR_EXISTS ? 0 : -1;
        fs->ops->remove(fs, draft, &(struct error){0});
    }
    if (status == 0)
        status = fs->ops->sync_folder(fs, folder, error);
    buffer_free(&bytes);
    free(draft);
    free(path);
    free(folder);
    return status;
}
