/*
 * The JobManager, as its daemon and its REST endpoint see it.
 *
 * It contends for leadership through ha/, and as a standby watches the leader (standby.h). For each
 * term as the leader it builds a Dispatcher (dispatcher.h), which stores, recovers and ends jobs, a
 * ResourceManager (resource_manager.h), which knows the TaskManagers and their slots, and a
 * JobMaster for each job (jobmaster.h). When the term ends all of that is dropped, and nothing is
 * cleaned up: the jobs go on running, for the next leader to adopt.
 *
 * Only the loop's thread may call, and no callback runs inside the call that asked for it.
 */
#ifndef SKINK_JOBMANAGER_JOBMANAGER_H
#define SKINK_JOBMANAGER_JOBMANAGER_H

#include "base/limits.h"
#include "base/loop.h"
#include "base/transcript.h"
#include "jobmanager/views.h"

struct config;
struct fs;
struct ha;
struct net;
struct jobmanager;
struct jobmanager_watch;

/* All are borrowed, and must outlive the JobManager; `fs` must outlive the loop. */
struct jobmanager_seams {
    struct loop *loop;
    struct net *net;
    struct fs *fs;
    struct ha *ha;
    const struct config *config;
    struct resource_driver *driver; /* NULL in a standalone cluster */
    bool is_dedicated; /* TaskManagers are started for its jobs, which may thus come before them */
};

/* Binds the RPC port and begins to contend. Clients reach its REST endpoint at `rest_address`. */
struct jobmanager *jobmanager_new(const struct jobmanager_seams *seams, const char *rest_address,
                                  struct error *error);

/* The HOST:PORT at which TaskManagers reach it. */
const char *jobmanager_address(const struct jobmanager *jobmanager);

/* Hands leadership over, if it has it, and never takes it again. `done` comes at once. */
void jobmanager_stop(struct jobmanager *jobmanager, loop_fn *done, void *arg);

/* Takes NULL. Unanswered requests are first answered with ERROR_UNAVAILABLE. Watches go first. */
void jobmanager_free(struct jobmanager *jobmanager);

/* ---- Any JobManager ---- */

enum jobmanager_role {
    JOBMANAGER_STANDBY,
    JOBMANAGER_RECOVERING, /* elected, and reading the jobs; this usually takes milliseconds */
    JOBMANAGER_LEADER,
};

enum jobmanager_role jobmanager_role(const struct jobmanager *jobmanager);

const struct config *jobmanager_config(const struct jobmanager *jobmanager);

/* Where a standby forwards requests. NULL unless another JobManager is known to lead. */
const char *jobmanager_leader_rest_address(const struct jobmanager *jobmanager);

/*
 * Calls `changed` whenever the role or the leader changes and, unless `job_id` is NULL, whenever
 * that job's state, failures or unread output do. Changes in quick succession make one call.
 */
struct jobmanager_watch *jobmanager_watch(struct jobmanager *jobmanager, const char *job_id,
                                          loop_fn *changed, void *arg);

/* Takes NULL, and may be called in `changed`. */
void jobmanager_unwatch(struct jobmanager_watch *watch);

/* Only a leader knows TaskManagers and jobs; elsewhere those lists are empty and the counts 0. */
void jobmanager_cluster(struct jobmanager *jobmanager, struct arena *arena, cluster_view *view);

/* ---- The leader. In another role these fail with ERROR_UNAVAILABLE: ask again. ---- */

/* Called exactly once. `error` is NULL on success. */
typedef void jobmanager_done_fn(void *arg, const struct error *error);

/* Hands leadership to the next standby. With none, it is ERROR_INVALID. */
int jobmanager_step_down(struct jobmanager *jobmanager, struct error *error);

/* Called exactly once. The text is borrowed for the call; `error` is NULL on success. */
typedef void jobmanager_text_fn(void *arg, skink_bytes text, const struct error *error);

/* Asks a TaskManager for what transcript_read gives there. If this fails, `done` is not called. */
int jobmanager_read_transcript(struct jobmanager *jobmanager, uint64_t taskmanager_id,
                               enum transcript stream, size_t limit, jobmanager_text_fn *done,
                               void *arg, struct error *error);

/* Whether all jobs have ended, and their files are removed. */
bool jobmanager_is_idle(const struct jobmanager *jobmanager);

/* The cluster ends: each TaskManager is told to exit, also one that registers later in this term.
 */
void jobmanager_dismiss_taskmanagers(struct jobmanager *jobmanager);

struct job_submission {
    const char *job_id;         /* 32 lower-case hex digits, chosen by the client */
    skink_bytes graph;          /* sealed */
    const char *program_sha256; /* 64 lower-case hex digits */
    skink_bytes program;        /* may be empty, in the hope that the leader has it already */
    bool attached;              /* the client will read the job's printed output */
};

/*
 * Succeeds once the job has its slots and is stored, or if a job with that id is known already; so
 * after ERROR_UNAVAILABLE, submit the same again. ERROR_NOT_FOUND asks for the program's bytes.
 * Any other error is a refusal: ERROR_LIMIT says that there are too few slots. All is copied.
 */
void jobmanager_submit(struct jobmanager *jobmanager, const struct job_submission *submission,
                       jobmanager_done_fn *done, void *arg);

/*
 * Succeeds once the cancellation is stored, and again if repeated; CANCELED follows when the tasks
 * have stopped. An unknown job is ERROR_NOT_FOUND, and one that ended otherwise ERROR_EXISTS.
 */
void jobmanager_cancel(struct jobmanager *jobmanager, const char *job_id, jobmanager_done_fn *done,
                       void *arg);

/* An unknown job is ERROR_NOT_FOUND. */
int jobmanager_job(struct jobmanager *jobmanager, const char *job_id, struct arena *arena,
                   job_details *details, struct error *error);

enum operation_kind {
    OPERATION_CHECKPOINT,
    OPERATION_FULL_CHECKPOINT,
    OPERATION_RESCALE,

    /* These have a location. */
    OPERATION_SAVEPOINT,
    OPERATION_STOP,
    OPERATION_DRAIN,    /* a stop, after the sources have acted as if their input had ended */
    OPERATION_CANCEL,   /* a stop, after which the job is CANCELED */
    OPERATION_DISPOSAL, /* it is of no job */
};

#define PARALLELISM_UNBOUNDED UINT32_MAX

/* With a `most` of 0, a vertex stays as it is. */
struct parallelism_range {
    uint32_t least, most;
};

struct operation_request {
    enum operation_kind kind;
    const char *id;
    const char *location; /* a savepoint is made under it; NULL is the job's default */

    /* One for each vertex; or NULL, and `parallelism` is for those that have none of their own. */
    const struct parallelism_range *ranges;
    uint32_t parallelism;

    /* May be NULL. If the request is accepted, it is called at the operation's end. */
    jobmanager_done_fn *done;
    void *arg;
};

/*
 * An id that this leader knows changes nothing, and nor does that of a stop that any leader has
 * decided. A job that is not running is ERROR_EXISTS. All is copied.
 */
int jobmanager_begin_operation(struct jobmanager *jobmanager, const char *job_id,
                               const struct operation_request *request, struct error *error);

/* Its texts are borrowed until the loop runs again. */
struct operation_view {
    bool is_over;
    const char *folder;
    uint64_t checkpoint;
    const char *failure; /* or NULL */
};

/* Another id is ERROR_NOT_FOUND. For a disposal, `job_id` is NULL. */
int jobmanager_operation(struct jobmanager *jobmanager, const char *job_id, const char *id,
                         struct arena *arena, struct operation_view *view, struct error *error);

/* An attached client that does not read for this long loses the output to the TaskManagers. */
enum { OUTPUT_READER_PATIENCE_MS = 30000 };

struct job_output {
    skink_bytes text;      /* whole lines */
    skink_bytes collected; /* whole chunks: see graph/collected.h */
    const char *cursor;    /* for the next read, at any leader: hex digits, 32 per TaskManager */
};

/*
 * Confirms the printed output up to `cursor` (empty at first), and gives what follows: about
 * `limit` bytes at most, so that 0 merely shows that the client is alive. A job finishes only when
 * all its output is confirmed, so read again as soon as text has been written out.
 */
int jobmanager_read_output(struct jobmanager *jobmanager, const char *job_id, const char *cursor,
                           size_t limit, struct arena *arena, struct job_output *output,
                           struct error *error);

/* The client has left. Until the next read, the output goes to the TaskManagers' stdout. */
void jobmanager_detach(struct jobmanager *jobmanager, const char *job_id);

#endif
