/*
 * A whole cluster in one thread. The JobManagers, the TaskManagers and ha/ are the real code; the
 * clock (world.h), network, disk and ZooKeeper (keeper.h) are simulated. Around them:
 *
 *     cluster.c   starts, stops and kills the daemons
 *     host.c      a TaskManager's machine
 *     worker.c    a model of the worker, whose tasks count and write through sink.c
 *     client.c    submits a job, follows it and reads its output, through any failure
 *     checker.c   watches what is stored and deleted, and holds the rules
 *     chaos.c     a run of random jobs and faults
 *
 * With SKINK_SIM_TRACE set, the daemons' logs and the faults go to stderr, with simulated times.
 */
#ifndef SKINK_TESTS_SIMULATION_SIM_H
#define SKINK_TESTS_SIMULATION_SIM_H

#include "config/config.h"
#include "jobmanager/jobmanager.h"
#include "taskmanager/rpc.h"
#include "taskmanager/worker_host.h"
#include "tests/simulation/disk.h"
#include "tests/simulation/keeper.h"
#include "tests/simulation/network.h"

#define SIM_ZNODE       "/skink/sim"
#define SIM_SHARE       "/shared"
#define SIM_STORAGE     SIM_SHARE "/ha"
#define SIM_CHECKPOINTS SIM_SHARE "/checkpoints"
#define SIM_SAVEPOINTS  SIM_SHARE "/savepoints"

enum {
    SIM_INTERVAL_MS = 500, /* of checkpoints */
    SIM_KEY_GROUPS_LEAST = 8,
    SIM_CHAIN_MAX = 3, /* of a task's shared files */
};

/* A machine with one daemon, which may be down. */
struct sim_node {
    struct sim *sim;
    int machine;
    struct config *config;
    struct sim_process *process; /* NULL while it is down */
    struct sim_net *net;
    struct ha *ha;
    struct jobmanager *jobmanager;
    struct taskmanager *taskmanager;
    bool stopping;

    /* Of a TaskManager. */
    struct worker_host host;
    struct sim_disk *disk;
    struct sim_worker *workers;
    const char *cached_program;
    uint64_t downloads;
};

enum sim_bug { SIM_NO_BUG, SIM_SEGFAULTS, SIM_FAILS_FOR_GOOD, SIM_NEVER_STOPS };

/*
 * Each subtask reads a record a millisecond, and writes it to a sink with a two-phase commit. After
 * a rescaling the same strands of records go on, dealt out among the new subtasks.
 */
struct sim_plan {
    uint32_t parallelism;
    bool shuffles;   /* one region; otherwise one for each subtask */
    int64_t records; /* for each subtask; 0 for no end */
    bool attached;
    bool stateless;             /* its snapshots need no files */
    uint64_t silent_checkpoint; /* the id of one that its workers never answer */
    size_t program_bytes;
    size_t name_bytes;
    const char *settings[6][2];

    enum sim_bug bug; /* in subtask 0 */
    int bug_count;    /* of attempts that it strikes */
    int64_t bug_after_ms;
};

/* What ZooKeeper holds of a job. */
struct sim_stored {
    bool added;
    const char *graph; /* the paths of its files */
    const char *program;
    ha_attempts attempts;
    uint64_t counter;
    uint64_t checkpoint;
    const char *metadata; /* that checkpoint's file */
    str_list needed;      /* all files of all checkpoints that are kept */
    uint32_t parallelism;
    const char *stop_point; /* its folder */
    bool ended;
    enum job_state end;
    int64_t ended_ms;
    bool was_set_aside; /* when it ended, so that its checkpoints stay */
};

/* The latest that a client has asked for. */
struct sim_operation {
    struct operation_request request;
    bool is_pending;
    const char *folder;
    const char *failure; /* or the refusal */
    bool restarts_tasks; /* this or an earlier one may have */
};

struct sim_client {
    struct sim_node *node; /* the JobManager that it talks to */
    struct jobmanager_watch *watch;
    struct sim_event retry;
    uint64_t calls;
    bool waiting; /* for the answer to the last */
    bool must_upload;
    bool gone;
    bool persistent; /* it submits again when refused */
    bool wants_cancel;
    bool may_be_cancelled; /* for the verdict */
    const char *cursor;
    struct sim_operation operation;

    bool accepted;
    struct error refusal;
    bool saw_end;
    enum job_state end;
    int64_t saw_end_ms;
};

struct sim_job {
    struct sim *sim;
    struct sim_plan plan;
    char id[JOB_ID_LENGTH + 1];
    skink_bytes graph;
    skink_bytes program;
    const char *program_sha256;
    struct sim_stored stored;
    struct sim_client client;
    struct sim_attempt **attempts; /* of each region, newest first */
    struct sim_ledger *ledgers;    /* of each subtask */
    struct sim_printer *printers;

    uint64_t task_starts;
    uint64_t inexact_checkpoints;
    uint64_t interruptions; /* attempts that ran whole, and stopped before the job's end */
    int64_t last_start_ms;
    int64_t last_commit_ms;
    int64_t longest_commit_gap_ms;
    struct sim_job *prev, *next;
};

struct sim_shape {
    uint64_t seed;
    int jobmanagers;
    int taskmanagers;
    int slots; /* of each */
};

struct sim {
    struct sim_shape shape;
    struct sim_world world;
    struct sim_network network;
    struct sim_disk disk;
    struct sim_keeper keeper;
    struct sim_node *jobmanagers;
    struct sim_node *taskmanagers;
    struct sim_job *jobs;
    struct buffer printers; /* of struct sim_printer *, by number */

    struct sim_process *elected; /* the last to raise the epoch */
    uint64_t elections;
    bool judges_output_only; /* leaves out the rule on the order of pointer and commit */
};

/* ---- cluster.c ---- */

/* Starts all daemons. */
struct sim *sim_new(struct sim_shape shape);
void sim_free(struct sim *sim);

void sim_run_for(struct sim *sim, int64_t duration_ms);

/* Runs until the condition holds, for `limit_ms` at most, and says whether it does. */
#define SIM_RUN_UNTIL(sim, condition, limit_ms)                       \
    __extension__({                                                   \
        int64_t sim_limit_ms = (sim)->world.now_ms + (limit_ms);      \
        while (!(condition) && sim_step(&(sim)->world, sim_limit_ms)) \
            continue;                                                 \
        (condition);                                                  \
    })

/* Each does nothing if the daemon is in no state for it. */
void sim_start(struct sim_node *node);
void sim_kill(struct sim_node *node);
void sim_stop(struct sim_node *node);
void sim_pause(struct sim_node *node, int64_t duration_ms);

/* Kills all daemons, and loses what was not synced. */
void sim_cut_power(struct sim *sim);

/* The JobManager that was elected last, if it is up and leading; or NULL. */
struct sim_node *sim_leader(struct sim *sim);

struct sim_job *sim_find_job(struct sim *sim, const char *id);

/* As the leader describes it. It lives as long as the simulation. */
job_details sim_details(struct sim_job *job);

/* ---- host.c ---- */

void sim_host_init(struct sim_node *node);

/* Each strikes the node's first worker, if it has one. */
void sim_kill_worker(struct sim_node *node);
void sim_freeze_worker(struct sim_node *node);

/* A TaskManager on which the job has a worker, or NULL. */
struct sim_node *sim_host_of(const struct sim_job *job);

/* ---- sink.c ---- */

struct sim_ledger {
    int64_t committed; /* records 0 up to here, each once */
    struct sim_transaction *transactions;
};

/* One strand in one attempt. */
struct sim_task {
    struct sim_job *job;
    uint32_t subtask;
    uint64_t attempt;
    int64_t restored_at; /* its position when it started */
    int64_t started_ms;
    int64_t prepared_to;
    bool is_halted;
    bool is_drained;
    snapshot_file chain[SIM_CHAIN_MAX];
    size_t chain_length;
};

int sim_task_restore(struct sim_task *task, struct fs *fs, const char *metadata,
                     struct error *error);
int sim_task_snapshot(struct sim_task *task, struct fs *fs, const checkpoint_trigger *trigger,
                      operator_snapshot *snapshot, struct error *error);
void sim_task_set_halted(struct sim_task *task, bool halted);
int64_t sim_task_position(const struct sim_task *task);
void sim_task_commit(struct sim_task *task, uint64_t checkpoint);

/* Whether each subtask has committed all its records. */
bool sim_output_is_complete(const struct sim_job *job);

/* Whether each has committed exactly what a job that started from there would not repeat. */
bool sim_output_ends_at(const struct sim_job *job, const char *folder);

/* ---- client.c ---- */

struct sim_job *sim_submit(struct sim *sim, const struct sim_plan *plan);

/* Submits it again under the same id, as a client does that never got the answer. */
void sim_resubmit(struct sim_job *job);

void sim_cancel(struct sim_job *job);

/* Asks any leader until one tells the outcome. It does nothing during another, or after a stop. */
void sim_operate(struct sim_job *job, enum operation_kind kind, uint32_t parallelism);

/* Before a JobManager is freed. */
void sim_drop_clients(struct sim_node *node);

/* ---- checker.c ---- */

/* Both take the struct sim. */
void sim_check_write(void *arg, struct sim_process *writer, znode_ops ops);

/* A worker whose graph has that parallelism has been given it. */
void sim_check_plan(const struct sim_job *job, const deployment_plan *plan, uint32_t parallelism);

/* Whatever ZooKeeper points to is on the disk, durably. */
void sim_check_files(void *arg);

/* The metadata file of that folder, and all that it lists. Faults do not apply. */
str_list sim_files_of(struct sim *sim, const char *folder);

/* A client has been told that it succeeded. */
void sim_check_operation(struct sim_job *job);

/* When all jobs have ended and the cluster has rested: no worker, znode or file is left. */
void sim_check_leftovers(struct sim *sim);

/* The lines that one worker has printed. */
struct sim_printer {
    struct sim_process *taskmanager;
    size_t number;
    struct buffer fates; /* for each line, a byte of enum sim_line_fate */
    size_t read;         /* the client has none from here on */
    struct sim_printer *next;
};

enum sim_line_fate { SIM_LINE_READ = 1, SIM_LINE_ON_STDOUT = 2 };

struct sim_printer *sim_printer_new(struct sim_job *job, struct sim_process *taskmanager);
skink_bytes sim_print_line(struct sim *sim, struct sim_printer *printer);
void sim_check_lines(struct sim *sim, skink_bytes text, enum sim_line_fate fate);

/* Of the job's lines, those whose TaskManager is still up and whose fate is exactly that. */
size_t sim_count_lines(const struct sim_job *job, unsigned fate);

/* ---- chaos.c ---- */

struct sim_outcome {
    char violation[sizeof((struct sim_world *)0)->violation]; /* empty if there was none */
    uint64_t fingerprint;
    uint64_t events;
    uint64_t faults;
    uint64_t elections;
    int64_t simulated_ms;
};

struct sim_outcome sim_chaos(uint64_t seed, enum sim_sabotage sabotage, bool judges_output_only);

#endif
