/*
 * High availability: who leads, and what the leader stores. The logic is written once, over the
 * seam of znodes.h: election.c elects and discovers, recovery.c reads, store.c writes, and
 * layout.h says what lies where. zookeeper.h and memory_tree.h implement the seam.
 *
 * Only the loop's thread may call. No callback runs inside a call, and what one is handed is
 * borrowed until it returns. A callback may call anything here but ha_free.
 */
#ifndef SKINK_HA_HA_H
#define SKINK_HA_HA_H

#include "base/loop.h"
#include "ha/records.h"

struct ha;
struct znodes;

static inline bool ha_epoch_equal(ha_epoch a, ha_epoch b)
{
    return a.incarnation == b.incarnation && a.number == b.number;
}

/* ---- Making one. Nothing happens until ha_follow or ha_contend. ---- */

struct ha_zookeeper_settings {
    const char *quorum;     /* HOST[:PORT],... and perhaps /CHROOT */
    const char *root;       /* high-availability.zookeeper.path.root */
    const char *cluster_id; /* high-availability.cluster-id */
    const char *credential; /* USER:PASSWORD, for the digest scheme */
    int64_t session_timeout_ms;
    const char *tls_ca_file, *tls_cert_file, *tls_key_file; /* all three, or none */
};

/* `loop` is an event loop. Fails only on bad settings: it waits for ZooKeeper, and for DNS. */
struct ha *ha_new_zookeeper(struct loop *loop, const struct ha_zookeeper_settings *settings,
                            struct error *error);

/* For the only JobManager of a cluster without ZooKeeper. The store dies with it. */
struct ha *ha_new_embedded(struct loop *loop);

/*
 * For those who follow such a JobManager. The view always shows it as the leader, with an epoch of
 * all zeroes: only its messages tell the real one. Either address may be NULL.
 */
struct ha *ha_new_fixed(struct loop *loop, const char *rpc_address, const char *rest_address);

/* On any implementation of the seam, which it takes. `root` is the cluster's znode: "/a/b". */
struct ha *ha_new_taking(struct loop *loop, struct znodes *znodes, const char *root);

/* Calls nothing back. Ends the session, so that a standby takes over at once. Takes NULL. */
void ha_free(struct ha *ha);

/* ---- Who leads ---- */

enum ha_backend { HA_BACKEND_NONE, HA_BACKEND_ZOOKEEPER };

/* Every string has a NUL after it. While the store is away, the rest stays as last seen. */
struct ha_view {
    enum ha_backend backend;
    bool connected;      /* the store has answered, and the connection has held since */
    const char *problem; /* why it is not, such as another secret; NULL if it is or none is known */

    bool has_leader;
    ha_epoch epoch; /* the leader's */
    ha_member leader;
    ha_members standbys; /* in order of succession */

    int rank;     /* of this JobManager among the standbys, from 0; -1 if it is not one */
    bool leading; /* between `granted` and the end of that term */
};

/* Valid until control returns to the loop. */
const struct ha_view *ha_view(const struct ha *ha);

struct ha_job {
    const char *id;
    const char *damage; /* NULL, or why it cannot run; then only ha_end_job may be asked of it */
    ha_job_record record;
    ha_attempts attempts;
    uint64_t checkpoint_counter;
    ha_checkpoints checkpoints;
    ha_parallelisms parallelisms; /* whose regions the attempts are for */
    skink_bytes history;          /* the JobManager's own account of what led to them */
};

struct ha_result {
    const char *id;
    const char *damage; /* NULL, or why nothing is known but that the job has ended */
    bool dirty;         /* its files may still need removing */
    ha_job_result result;
};

/* Both oldest first. No id is in both. What could not be read is all zeroes. */
struct ha_contents {
    const struct ha_job *jobs;
    size_t job_count;
    const struct ha_result *results;
    size_t result_count;
    ha_takeovers takeovers;
};

struct ha_handlers {
    /* The view has changed. It is also called once when the store first answers. */
    void (*changed)(void *arg);

    /*
     * A term begins, and this is all that earlier terms stored, with no id left out. The leader
     * record is published a moment before, so a TaskManager may knock with this epoch while
     * `leading` is still false.
     */
    void (*granted)(void *arg, ha_epoch epoch, const struct ha_contents *contents);

    /* The term is over, and this JobManager rejoins last. Disconnection alone does not end one. */
    void (*revoked)(void *arg);
};

/* Follows the leader, as TaskManagers and clients do. Call this or ha_contend, once. */
void ha_follow(struct ha *ha, void (*changed)(void *arg), void *arg);

/* Follows the leader and stands for election. The first standby wins when there is none. */
void ha_contend(struct ha *ha, const ha_member *self, const struct ha_handlers *handlers,
                void *arg);

/* Ends the term now, if there is one; `revoked` follows. With no standby it wins again. */
void ha_step_down(struct ha *ha);

/*
 * Eager takeover: a standby replaces the leader of `epoch` without waiting for its session to
 * expire. It is always safe, and does nothing if that term is over or the store is away. When it
 * is wise is for the JobManager to judge: it keeps the connection to the leader, and hears the
 * TaskManagers. A standby of any rank may ask; of several, one wins.
 */
void ha_take_over(struct ha *ha, ha_epoch epoch);

/*
 * ---- The leader's writes ----
 *
 * Each checks the epoch atomically, and is retried for as long as the term lasts. Arguments are
 * copied. The writes of one job apply and complete in order; those of different jobs overlap.
 *
 * A write has two outcomes. Either `done` runs, which may be NULL; or the term ends first, and
 * then `done` never runs and only the next leader learns whether it was applied, so delete
 * nothing on its account. So `arg` must last until `done` or `revoked`. After a term, writes are
 * dropped.
 *
 * `refusal` is NULL if the write is durable. Otherwise nothing was written: ERROR_LIMIT for a
 * record over LIMIT_HA_RECORD_BYTES, ERROR_EXISTS for adding an id that has a job or a result, and
 * ERROR_NOT_FOUND for any other write to an id that has none. An id is letters and digits.
 */
typedef void ha_done_fn(void *arg, const struct error *refusal);

/* The job starts with no attempts, a counter of 0 and no checkpoints. */
void ha_add_job(struct ha *ha, const char *id, const ha_job_record *record, ha_done_fn *done,
                void *arg);

/* Each replaces the whole of what was stored. The counter is the highest id that is reserved. */
void ha_set_attempts(struct ha *ha, const char *id, ha_attempts attempts,
                     ha_parallelisms parallelisms, skink_bytes history, ha_done_fn *done,
                     void *arg);
void ha_set_checkpoint_counter(struct ha *ha, const char *id, uint64_t counter, ha_done_fn *done,
                               void *arg);
void ha_set_checkpoints(struct ha *ha, const char *id, ha_checkpoints checkpoints, ha_done_fn *done,
                        void *arg);

/* In one step, stores a dirty result and removes all else of the job, its pointers included. */
void ha_end_job(struct ha *ha, const char *id, const ha_job_result *result, ha_done_fn *done,
                void *arg);

/* Says that the job's files are gone. Only a clean result is ever forgotten. */
void ha_clean_result(struct ha *ha, const char *id, ha_done_fn *done, void *arg);

/* Replaces the list of past takeovers. If that is refused, only the list is the worse for it. */
void ha_set_takeovers(struct ha *ha, ha_takeovers takeovers);

#endif
