/* JobManagers reduced to their HA services, on one real loop, with a record of what they heard. */
#ifndef SKINK_TESTS_HA_RIG_H
#define SKINK_TESTS_HA_RIG_H

#include "ha/layout.h"
#include "ha/memory_tree.h"
#include "ha/zookeeper.h"
#include "tests/support/scene.h"

SKINK_RECORD(seen_job, (skink_str, id), (skink_str, damage), (ha_job_record, record),
             (ha_attempts, attempts), (uint64_t, counter), (ha_checkpoints, checkpoints));
SKINK_RECORD(seen_result, (skink_str, id), (skink_str, damage), (bool, dirty),
             (ha_job_result, result));

struct outcome {
    int calls;
    enum error_code refusal;
};

struct rig {
    struct scene *scene;
    struct loop *loop;
    struct memory_tree *tree; /* the store, unless that is ZooKeeper */
    struct ensemble *ensemble;
    struct ha_zookeeper_settings settings; /* for the next connection */
    const char *root;
    struct znodes *meddler;  /* a client with the cluster's secret and no manners */
    struct outcome *outcome; /* the one made last */
};

struct node {
    struct rig *rig;
    struct ha *ha;
    const struct ha_view *view;
    int changes, grants, revocations;

    /* Of the last grant. */
    ha_epoch epoch;
    seen_job **jobs;
    seen_result **results;
    size_t job_count, result_count;
};

/* With a NULL ensemble the store is in memory. Each rig has a cluster id of its own. */
struct rig *rig_new(struct scene *scene, struct ensemble *ensemble);

/* Lets the loop do what is due, and returns false. */
bool rig_turn(struct rig *rig);

#define TURN_UNTIL(rig, condition) WAIT_UNTIL(rig_turn(rig) || (condition))

/* Its RPC address is NAME:1. `rig_join` returns once it leads or stands by. */
struct node *rig_contend(struct rig *rig, const char *name);
struct node *rig_join(struct rig *rig, const char *name);
struct node *rig_follow(struct rig *rig);
void node_quit(struct node *node);

/* Has the node step down and win again, and so read the store afresh. */
void node_reload(struct node *node);

/* An ha_done_fn for a struct outcome. */
void note_outcome(void *outcome, const struct error *refusal);

/* Makes a write, `ha_...(ha, id, ARGUMENTS)`, and gives the code of its refusal. */
#define WRITE(node, write, ...) \
    (write((node)->ha, __VA_ARGS__, note_outcome, rig_outcome((node)->rig)), rig_await((node)->rig))

struct outcome *rig_outcome(struct rig *rig);

/* Waits for the outcome that was made last. */
enum error_code rig_await(struct rig *rig);

void node_add_job(struct node *node, const char *id);

/* A raw client that is connected. The scene closes it. */
struct znodes *rig_connect(struct rig *rig);

/* The scene owns the replies. The last two take a path below the root. */
const znode_reply *rig_ask(struct rig *rig, struct znodes *client, const znode_request *request);
const znode_reply *rig_read(struct rig *rig, enum znode_request_kind kind, const char *path);
void rig_meddle(struct rig *rig, enum znode_op_kind kind, const char *path, const char *data);

#endif
