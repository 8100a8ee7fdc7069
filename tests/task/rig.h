/*
 * Runs a job in this process, on the real tasks, while the test plays the JobMaster.
 *
 * The job is part of the test program: its entry function is marked SKINK_API, and the program is
 * linked with -export-dynamic. It is deployed as one region, on workers that share the test's loop
 * and reach each other over loopback. The current folder is the scene's.
 *
 * Sources are polled only as often as the test allows, so that a checkpoint or a stop falls in the
 * middle of the input however fast the machine is.
 */
#ifndef SKINK_TESTS_TASK_RIG_H
#define SKINK_TESTS_TASK_RIG_H

#include <stdatomic.h>

#include "task/execution.h"
#include "tests/base/dice.h"
#include "tests/support/scene.h"

enum { RIG_WORKERS_MAX = 3 };

#define RIG_UNLIMITED (INT64_MAX / 2)

struct rig_plan {
    const char *entry;
    const char *const *arguments; /* as WORDS; may be NULL */
    int parallelism;              /* 0 for 1 */
    bool unchained;
    uint32_t workers; /* 0 for 1; each must get a task */
    bool batch_mode;
    bool may_drop_state;
    const char *const *settings; /* as WORDS: a key, its value, and so on; may be NULL */
};

struct rig_worker {
    struct task_host host;
    struct rig *rig;
    struct evconnlistener *listener;
    skink_str address;
    struct execution *execution; /* NULL while nothing is deployed */
    enum deployment_state state;
    uint64_t committed;
};

struct rig {
    struct scene *scene;
    struct loop *loop;
    struct timer *tick;
    struct program *program;
    job_graph *graph;
    struct config *config;
    struct rig_worker workers[RIG_WORKERS_MAX];
    uint32_t worker_count;
    _Atomic int64_t polls; /* that sources have left */

    uint64_t attempt;
    uint64_t triggered;      /* the latest checkpoint */
    size_t acks;             /* of that one */
    struct buffer snapshots; /* of operator_snapshot, from those */
    struct buffer blocks;    /* of void *: what they point to */
    uint64_t completed;      /* the latest checkpoint with metadata; 0 for none */

    const char *declined; /* why the latest checkpoint was; or NULL */
    const char *failure;  /* this attempt's, or NULL */
    enum error_retry retry;
    struct buffer printed;

    uint64_t savepoint;  /* the checkpoint that this version of the job began with; or 0 */
    const char *dropped; /* from that */
};

/* Builds the graph. The scene frees the rig. A later one in it removes this one's checkpoints. */
struct rig *rig_new(struct scene *scene, const struct rig_plan *plan);

/*
 * Submits another version of the stopped job, with the latest complete checkpoint as its savepoint
 * and with the workers that it has. Returns the refusal and its hint, or NULL if it is accepted.
 */
const char *rig_upgrade(struct rig *rig, const struct rig_plan *plan);

/* ---- Whole runs. A job that fails, fails the test. ---- */

void rig_run(struct rig *rig);

/*
 * Runs to the end through seeded trouble: checkpoints that are committed, that complete without a
 * commit and that are given up, and restarts. There are up to `pace` polls between two events, and
 * the input must be long enough for a restore in the middle of it.
 */
void rig_run_with_faults(struct rig *rig, uint64_t seed, uint32_t pace);

/* Runs a job that has to fail, and returns the message. */
const char *rig_run_to_failure(struct rig *rig);

/* ---- Single steps ---- */

/* From the latest complete checkpoint, with no poll allowed yet. Returns whether it runs. */
bool rig_deploy(struct rig *rig);

/* Lets the sources be polled that often in all, and waits until they have been or have ended. */
void rig_poll(struct rig *rig, int64_t polls);

/* Starts a checkpoint, and gives up the one before. */
void rig_trigger(struct rig *rig, bool final);

/* The same, with a trigger whose ids and folder the rig fills in. */
void rig_trigger_like(struct rig *rig, checkpoint_trigger trigger);

/* Waits for the answers and writes the metadata. Returns false if it was declined. */
bool rig_complete(struct rig *rig);

/* Makes metadata from elsewhere the only checkpoint. */
void rig_adopt(struct rig *rig, skink_bytes metadata);

/* Has the latest complete checkpoint committed, and waits for that. */
void rig_commit(struct rig *rig);

void rig_stop(struct rig *rig);

/* Runs to the end of the input, takes the final checkpoint, commits it and stops. */
void rig_finish(struct rig *rig);

/* Runs the loop until the condition holds. */
#define RIG_WAIT(rig, condition)                                               \
    for (int64_t since_ns = clock_monotonic_ns(); !(condition); rig_turn(rig)) \
        if (clock_monotonic_ns() - since_ns > PATIENCE_MS * NS_PER_MS)         \
    scene_fail("gave up waiting until " #condition, __FILE__, __LINE__)

void rig_turn(struct rig *rig);

/* ---- Output, in folders below the scene's ---- */

void folder_remove(struct scene *scene, const char *folder);

/* The names in a folder, sorted, each with a newline after it. */
const char *folder_names(struct scene *scene, const char *folder);

/* The contents of a folder's files that are not hidden, in the order of their names. */
const char *folder_text(struct scene *scene, const char *folder);

/* In any order. Shows the first line that differs. */
#define assert_same_lines(found, expected) rig_assert_lines(found, expected, __FILE__, __LINE__)

void rig_assert_lines(const char *found, const char *expected, const char *file, int line);

/* A file sink's folder holds these lines and no hidden file. Frees `expected`. */
#define assert_output(scene, folder, expected) \
    rig_assert_output(scene, folder, expected, __FILE__, __LINE__)

void rig_assert_output(struct scene *scene, const char *folder, struct buffer *expected,
                       const char *file, int line);

#endif
