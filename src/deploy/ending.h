/*
 * How an application ended, as a file in the HA storage. The JobManagers that outlast the leader
 * read it, and end too without calling the entry function again. These calls block.
 *
 *     STORAGE/applications/FIRST-JOB-ID
 */
#ifndef SKINK_DEPLOY_ENDING_H
#define SKINK_DEPLOY_ENDING_H

#include "deploy/order.h"
#include "fs/fs.h"

/* It is stored: it may grow at its end, and must not change otherwise. */
SKINK_RECORD(application_ending, (uint32_t, outcome), /* an enum order_outcome */
             (skink_str, message), (skink_bytes, fingerprint));

/* Tells one application from another: by the file's name, the entry function and its arguments. */
skink_bytes ending_fingerprint(const process_order *application, struct arena *arena);

static inline bool ending_is_of(const application_ending *ending, skink_bytes fingerprint)
{
    return ending->fingerprint.len == fingerprint.len &&
           memcmp(ending->fingerprint.ptr, fingerprint.ptr, fingerprint.len) == 0;
}

/* The id of the application's first job, which all its JobManagers agree on. `id` gets a NUL. */
void ending_choose_job_id(const char *cluster_id, skink_bytes fingerprint, char *id);

/* Leaves `*ending` NULL if the application has not ended, and otherwise sets it for free(). */
int ending_read(struct fs *fs, const char *storage, const char *job_id, application_ending **ending,
                struct error *error);

/* The first to be written stays. `writer` is a text that no other JobManager uses. */
int ending_write(struct fs *fs, const char *storage, const char *job_id, const char *writer,
                 const application_ending *ending, struct error *error);

#endif
