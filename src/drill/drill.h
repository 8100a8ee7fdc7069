/*
 * A drill runs a canary job (canary.h) on a cluster (site.h), and watches it from outside
 * (observer.h). It injects faults one by one (trial.c), lets the canary finish, checks what is left
 * (checks.c) and tells all that (report.h). It is one thread, which waits by turning the observer.
 */
#ifndef SKINK_DRILL_DRILL_H
#define SKINK_DRILL_DRILL_H

#include "drill/faults.h"
#include "drill/report.h"

/* The verb. It exits with 0 if the cluster passed, 1 on a miss, and 2 if there was no drill. */
int drill_main(int argc, char **argv);

struct drill_plan {
    const struct fault *const *faults;
    size_t fault_count;
    int64_t random_ms;       /* if not 0, faults are drawn from the list for this long */
    int64_t recovery_max_ms; /* 0 for no limit */
    int64_t patience_ms;     /* for each step */
    uint32_t seed;
    const char *parent;             /* of the canary's folder; every TaskManager must see it */
    const char *const *definitions; /* "-Dkey=value" for the clients; ends with NULL */

    /* What a sandbox has when it is up. 0 takes a cluster as it is. */
    size_t jobmanagers, taskmanagers;
};

/* Its user sets the first five, and zeroes the rest. */
struct drill {
    const struct drill_plan *plan;
    const struct config *config;
    struct site *site;
    struct observer *observer;
    struct report *report;

    struct arena arena;
    size_t standbys, taskmanagers; /* of the whole cluster */
    str_list zookeepers;
    const char *folder;
    const char *job_id;
    unsigned chance;
};

/* Waits for the cluster, and checks that the plan fits it and that its processes are in reach. */
int drill_survey(struct drill *drill, struct error *error);

/* Fails only if the canary does not start. Whatever goes wrong after that is in the report. */
int drill_run(struct drill *drill, struct error *error);

/* ---- Between its files ---- */

typedef bool drill_condition_fn(void *arg);

/* False if the plan's patience runs out first, or if the drill is interrupted. */
bool drill_await(struct drill *drill, drill_condition_fn *condition, void *arg);

/* Below `count`. */
size_t drill_draw(struct drill *drill, size_t count);

/* Whether the cluster has all its daemons and no problem. Otherwise `why` tells what is amiss. */
bool drill_is_whole(struct drill *drill, struct error *why);

/* As the site's `act`, but the error names the action and the target. */
int drill_act(struct drill *drill, enum site_action action, struct target target,
              struct error *error);

/* Appends a struct target for each process in the role, with the leader first. */
void drill_list(struct drill *drill, enum site_role role, struct buffer *targets);

/* Injects one fault and reports on it. Returns whether the cluster has recovered. */
bool trial_run(struct drill *drill, const struct fault *fault);

/* After the canary has ended. */
void checks_run(struct drill *drill);

#endif
