/* What `run` does once it has submitted a job. Failures and restarts go to stderr as they come. */
#ifndef SKINK_CLI_FOLLOW_H
#define SKINK_CLI_FOLLOW_H

#include "cli/interrupts.h"
#include "cli/session.h"

struct follow {
    struct session *session;
    struct interrupts *interrupts; /* a closed stdout is recorded in them as SIGPIPE */
    const char *job_id;

    /* These start as zeroes. */
    bool has_ended;
    int64_t answered_ms;
};

/* Copies the job's printed output to stdout. Succeeds if the job finishes. */
int follow_to_end(struct follow *follow, struct error *error);

/* Succeeds if the job runs, or finishes, within the time. */
int follow_to_start(struct follow *follow, int64_t patience_ms, struct error *error);

#endif
