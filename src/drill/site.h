/* The processes of the cluster that is drilled: those of a sandbox, or those on real hosts. */
#ifndef SKINK_DRILL_SITE_H
#define SKINK_DRILL_SITE_H

#include "drill/observer.h"
#include "drill/sandbox.h"

enum site_role { ROLE_JOBMANAGER, ROLE_TASKMANAGER, ROLE_WORKER, ROLE_ZOOKEEPER };

enum site_action {
    ACTION_KILL,
    ACTION_STOP,
    ACTION_FREEZE, /* a TaskManager with its workers, as when its machine stalls */
    ACTION_WAKE,
    ACTION_START, /* again, after a kill or a stop */
    ACTION_FIND,  /* ERROR_NOT_FOUND if it does not run */
};

/* A process is known by where it listens: for REST, for data, or for ZooKeeper's clients. */
struct target {
    enum site_role role;
    const char *address; /* for the canary's worker, that of its TaskManager */
};

/* An implementation's own struct begins with this one. Its calls turn the observer as they wait. */
struct site {
    int (*act)(struct site *site, enum site_action action, struct target target,
               struct error *error);

    /* Fails if it has a process that should not be there, or lacks one. May be NULL. */
    int (*inspect)(struct site *site, struct error *error);
    void (*free)(struct site *site);

    struct observer *observer; /* its user sets this */
};

/* Starts the daemons of a sandbox that has none yet, and borrows it. */
struct site *site_new_sandbox(struct sandbox *sandbox, struct error *error);

enum { SANDBOX_JOBMANAGERS = 3, SANDBOX_TASKMANAGERS = 3, SANDBOX_ZOOKEEPERS = 3 };

/* Below the prefix. */
#define SITE_SCRIPT_PATH "lib/skink/drill/inject.sh"

/*
 * The config is borrowed. The others are shell commands, or NULL. `via HOST WORDS` runs the words
 * on the host, in place of ssh. `start HOST ROLE PORT` starts a process again; without it that is
 * left to a supervisor or, over ssh, to the init scripts.
 */
struct site *site_new_live(const struct config *config, const char *via, const char *start,
                           struct error *error);

const char *site_role_name(enum site_role role);
const char *site_action_name(enum site_action action);

/* Runs a command to its end, and appends what it says to `said`. Returns its status, or -1. */
int site_run(struct observer *observer, const char *const *words, struct buffer *said,
             struct error *error);

#endif
