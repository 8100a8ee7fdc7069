/*
 * The machine on which a TaskManager runs its workers: processes, the cache of programs, the data
 * port and stdout. The simulation has one in memory. Only the loop's thread may call, and no
 * handler runs inside a call.
 */
#ifndef SKINK_TASKMANAGER_WORKER_HOST_H
#define SKINK_TASKMANAGER_WORKER_HOST_H

#include "base/loop.h"
#include "taskmanager/vitals.h"
#include "worker/worker.h"

/* An implementation's own structs begin with these two. */
struct worker_host {
    const struct worker_host_ops *ops;
    const char *data_address; /* the HOST:PORT at which other workers reach this host's */
};

struct worker_handle {
    struct worker_host *host;
};

/* The host copies what it needs. A job has at most one open handle on a host. */
struct worker_spec {
    const char *job_id;
    const char *program_sha256; /* 64 lower-case hex digits */
    skink_bytes graph;          /* sealed */
    worker_setup setup;
};

struct worker_exit {
    const struct error *not_started; /* if set, why there never was a process; the rest is empty */
    int signal;                      /* that killed it, or 0 */
    int status;                      /* with which it exited, if no signal did */
    const char *place;               /* the first line from WORKER_FD_CRASH; never NULL */
    const char *backtrace;           /* the other lines; never NULL */
};

/* Arguments are borrowed for the call. */
struct worker_handlers {
    /* The cache lacks the program. The worker waits for `provide_program`. */
    void (*needs_program)(void *arg);

    /* The host has started the process and sent it WORKER_INIT. Messages may now be sent. */
    void (*started)(void *arg);

    void (*received)(void *arg, uint32_t kind, skink_bytes body);

    /* The last call, after all that the worker sent. The owner still has to close the handle. */
    void (*exited)(void *arg, const struct worker_exit *exit);
};

struct worker_host_ops {
    /* Never NULL: failure comes through `exited`. */
    struct worker_handle *(*open)(struct worker_host *host, const struct worker_spec *spec,
                                  const struct worker_handlers *handlers, void *arg);

    /* Checks the bytes against the hash, caches them and starts the worker. Takes the buffer. */
    void (*provide_program)(struct worker_handle *worker, struct buffer *program);

    /* An encoded message of worker/worker.h. To a dead worker this does nothing. */
    void (*send)(struct worker_handle *worker, uint32_t kind, skink_bytes body);

    /* Kills a worker that has started; `exited` follows. */
    void (*kill)(struct worker_handle *worker);

    /* Frees the handle, and ends and reaps its process, if any. May be called in a handler. */
    void (*close)(struct worker_handle *worker);

    /*
     * Writes to the TaskManager's stdout without blocking the loop, and then calls `done`, also if
     * the write failed. As with loop_offload, that cannot be called off, and `text` stays valid
     * until then. The TaskManager has one such write under way at most.
     */
    void (*print)(struct worker_host *host, skink_bytes text, loop_fn *done, void *arg);

    /* Lets a worker that has started exit, and kills it if it lingers; `exited` follows. */
    void (*dismiss)(struct worker_handle *worker);

    /* The result lives in the arena. NULL if there is no real machine. */
    machine_vitals (*measure)(struct worker_host *host, struct arena *arena);
};

#endif
