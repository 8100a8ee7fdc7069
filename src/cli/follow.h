/* What `run` does once it has submitted a job. Failures and restarts go to stderr as they come. */
#ifndef SKINK_CLI_FOLLOW_H
#define SKINK_CLI_FOLLOW_H

#include "cli/interrupts.h"
#include "cli/session.h"
#include "graph/executor.h"

struct follow {
    struct session *session;
    struct interrupts *interrupts; /* a closed stdout is recorded in them as SIGPIPE */
    const char *job_id;
    struct inbox *inbox;
    bool leaves_output; /* to the TaskManagers' stdout */
    bool shows_progress;

    /* These start as zeroes. */
    json_t *news; /* the latest, for the owner to release */
    bool has_ended;
    int64_t answered_ms;
};

/* Copies the job's printed output to stdout, and fills its inbox. Succeeds if the job finishes. */
int follow_to_end(struct follow *follow, struct job_end *end);
/* Flink's lines about a job that has finished. */
void follow_report(const struct follow *follow, const struct job_end *end);

/* Succeeds if the job runs, or finishes, within the time. */
int follow_to_start(struct follow *follow, int64_t patience_ms, struct error *error);

/* The state of that name; SKINK_JOB_UNKNOWN, with an error, if there is none. */
skink_job_state follow_state_of(const char *name, struct error *error);

#endif
