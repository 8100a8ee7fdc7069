/*
 * What a job is, as opposed to how it is doing: its program, graph and settings. Both kinds of
 * object are shared with errands, and so counted; only the loop's thread changes a count.
 */
#ifndef SKINK_JOBMANAGER_JOB_SPEC_H
#define SKINK_JOBMANAGER_JOB_SPEC_H

#include <openssl/sha.h>

#include "config/config.h"
#include "ha/records.h"
#include "jobmanager/topology.h"

enum { SHA256_HEX_LENGTH = 2 * SHA256_DIGEST_LENGTH };

struct hashed_bytes {
    size_t references;
    struct buffer bytes;
    uint8_t sha256[SHA256_DIGEST_LENGTH]; /* both from hashed_bytes_digest */
    char hex[SHA256_HEX_LENGTH + 1];
};

struct hashed_bytes *hashed_bytes_new(skink_bytes bytes);
struct hashed_bytes *hashed_bytes_share(struct hashed_bytes *hashed);
void hashed_bytes_release(struct hashed_bytes *hashed);

/* For a helper thread. */
void hashed_bytes_digest(struct hashed_bytes *hashed);

struct job_spec {
    size_t references;
    struct hashed_bytes *program;
    struct hashed_bytes *sealed_graph;

    job_graph *graph; /* both from job_spec_open */
    struct topology topology;
    struct arena arena;

    struct config *config; /* from job_spec_configure */

    /* Only of one from rescaling_apply, which borrows the config. */
    struct job_spec *submitted;
    ha_parallelisms parallelisms;
};

struct job_spec *job_spec_new_taking(struct hashed_bytes *program,
                                     struct hashed_bytes *sealed_graph);
struct job_spec *job_spec_share(struct job_spec *spec);

/* Takes NULL. */
void job_spec_release(struct job_spec *spec);

/* For a helper thread. */
int job_spec_open(struct job_spec *spec, struct error *error);

/* Lays the job's own options over the cluster's. */
int job_spec_configure(struct job_spec *spec, const struct config *cluster, struct error *error);

#endif
