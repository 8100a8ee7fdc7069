#include "tests/ha/rig.h"

#include <event2/event.h>

#include "base/event_loop.h"

enum { TURNS = 32, SESSION_TIMEOUT_MS = 30000 };

static void free_rig(void *arg)
{
    struct rig *rig = arg;

    event_loop_free(rig->loop);
    memory_tree_free(rig->tree);
}

struct rig *rig_new(struct scene *scene, struct ensemble *ensemble)
{
    struct rig *rig = ARENA_NEW(&scene->arena, struct rig, 1);
    const char *id = strrchr(scene->folder, '/');

    *rig = (struct rig){.scene = scene,
                        .loop = event_loop_new(),
                        .tree = ensemble == NULL ? memory_tree_new() : NULL,
                        .ensemble = ensemble,
                        .settings = {.quorum = ensemble != NULL ? ensemble->quorum : "",
                                     .root = "/skink",
                                     .cluster_id = id,
                                     .credential = "skink:secret",
                                     .session_timeout_ms = SESSION_TIMEOUT_MS},
                        .root = scene_printf(scene, "/skink%s", id)};
    scene_defer(scene, free_rig, rig);
    return rig;
}

bool rig_turn(struct rig *rig)
{
    for (int i = 0; i < TURNS; i++)
        event_base_loop(event_loop_base(rig->loop), EVLOOP_NONBLOCK);
    return false;
}

static struct znodes *open_znodes(struct rig *rig)
{
    struct error error;
    struct znodes *znodes = rig->tree != NULL
                                ? memory_znodes_new(rig->loop, rig->tree)
                                : zookeeper_connect(rig->loop, &rig->settings, &error);

    REQUIRE(znodes != NULL, &error);
    return znodes;
}

static void *keep(struct rig *rig, void *block)
{
    scene_defer(rig->scene, free, block);
    return block;
}

static void on_changed(void *arg)
{
    struct node *node = arg;

    node->changes++;
}

static void on_granted(void *arg, ha_epoch epoch, const struct ha_contents *contents)
{
    struct node *node = arg;
    struct arena *arena = &node->rig->scene->arena;

    assert_int_equal(node->grants++, node->revocations);
    node->epoch = epoch;
    node->job_count = contents->job_count;
    node->result_count = contents->result_count;
    node->jobs = ARENA_NEW(arena, seen_job *, node->job_count);
    node->results = ARENA_NEW(arena, seen_result *, node->result_count);
    for (size_t i = 0; i < node->job_count; i++) {
        const struct ha_job *job = &contents->jobs[i];
        seen_job seen = {str_of(job->id), str_of(job->damage),     job->record,
                         job->attempts,   job->checkpoint_counter, job->checkpoints};

        node->jobs[i] = keep(node->rig, RECORD_CLONE(seen_job, &seen));
    }
    for (size_t i = 0; i < node->result_count; i++) {
        const struct ha_result *result = &contents->results[i];
        seen_result seen = {str_of(result->id), str_of(result->damage), result->dirty,
                            result->result};

        node->results[i] = keep(node->rig, RECORD_CLONE(seen_result, &seen));
    }
}

static void on_revoked(void *arg)
{
    struct node *node = arg;

    assert_int_equal(++node->revocations, node->grants);
}

void node_quit(struct node *node)
{
    ha_free(node->ha);
    node->ha = NULL;
}

static void quit(void *node)
{
    node_quit(node);
}

static struct node *new_node(struct rig *rig)
{
    struct node *node = ARENA_NEW(&rig->scene->arena, struct node, 1);
    struct error error;

    node->rig = rig;
    node->ha = rig->tree != NULL ? ha_new_taking(rig->loop, open_znodes(rig), rig->root)
                                 : ha_new_zookeeper(rig->loop, &rig->settings, &error);
    REQUIRE(node->ha != NULL, &error);
    node->view = ha_view(node->ha);
    scene_defer(rig->scene, quit, node);
    return node;
}

struct node *rig_contend(struct rig *rig, const char *name)
{
    static const struct ha_handlers handlers = {on_changed, on_granted, on_revoked};
    struct node *node = new_node(rig);
    ha_member self = {str_of(scene_printf(rig->scene, "%s:1", name)),
                      str_of(scene_printf(rig->scene, "%s:2", name))};

    ha_contend(node->ha, &self, &handlers, node);
    return node;
}

struct node *rig_join(struct rig *rig, const char *name)
{
    struct node *node = rig_contend(rig, name);

    TURN_UNTIL(rig, node->view->leading || (node->view->has_leader && node->view->rank >= 0));
    return node;
}

struct node *rig_follow(struct rig *rig)
{
    struct node *node = new_node(rig);

    ha_follow(node->ha, on_changed, node);
    return node;
}

void node_reload(struct node *node)
{
    int grants = node->grants;

    ha_step_down(node->ha);
    TURN_UNTIL(node->rig, node->grants > grants);
}

void note_outcome(void *outcome, const struct error *refusal)
{
    struct outcome *noted = outcome;

    noted->calls++;
    noted->refusal = refusal != NULL ? refusal->code : ERROR_NONE;
}

struct outcome *rig_outcome(struct rig *rig)
{
    return rig->outcome = ARENA_NEW(&rig->scene->arena, struct outcome, 1);
}

enum error_code rig_await(struct rig *rig)
{
    assert_int_equal(rig->outcome->calls, 0);
    TURN_UNTIL(rig, rig->outcome->calls > 0);
    assert_int_equal(rig->outcome->calls, 1);
    return rig->outcome->refusal;
}

void node_add_job(struct node *node, const char *id)
{
    assert_int_equal(WRITE(node, ha_add_job, id, &(ha_job_record){.name = str_of(id)}), ERROR_NONE);
}

static void on_connected(void *connected, bool new_session)
{
    *(bool *)connected |= new_session;
}

static void on_disconnected(void *connected, const char *why)
{
    (void)connected, (void)why;
}

static void close_znodes(void *arg)
{
    struct znodes *znodes = arg;

    znodes->ops->close(znodes);
}

struct znodes *rig_connect(struct rig *rig)
{
    static const struct znodes_handlers handlers = {on_connected, on_disconnected, NULL};
    struct znodes *znodes = open_znodes(rig);
    bool *connected = ARENA_NEW(&rig->scene->arena, bool, 1);

    znodes->handlers = &handlers;
    znodes->arg = connected;
    scene_defer(rig->scene, close_znodes, znodes);
    TURN_UNTIL(rig, *connected);
    return znodes;
}

static void on_reply(void *slot, const znode_reply *reply)
{
    *(znode_reply **)slot = RECORD_CLONE(znode_reply, reply);
}

const znode_reply *rig_ask(struct rig *rig, struct znodes *client, const znode_request *request)
{
    znode_reply **slot = ARENA_NEW(&rig->scene->arena, znode_reply *, 1);

    client->ops->submit(client, request, on_reply, slot);
    TURN_UNTIL(rig, *slot != NULL);
    return keep(rig, *slot);
}

static struct znodes *meddler_of(struct rig *rig)
{
    if (rig->meddler == NULL)
        rig->meddler = rig_connect(rig);
    return rig->meddler;
}

const znode_reply *rig_read(struct rig *rig, enum znode_request_kind kind, const char *path)
{
    znode_request request = {.kind = kind,
                             .path = str_of(scene_printf(rig->scene, "%s/%s", rig->root, path))};

    return rig_ask(rig, meddler_of(rig), &request);
}

void rig_meddle(struct rig *rig, enum znode_op_kind kind, const char *path, const char *data)
{
    znode_op op = {kind, str_of(scene_printf(rig->scene, "%s/%s", rig->root, path)),
                   ZNODE_ANY_VERSION, bytes_of(data, strlen(data))};
    znode_request request = {.kind = ZNODE_MULTI, .ops = {&op, 1}};

    assert_int_equal(rig_ask(rig, meddler_of(rig), &request)->status, ZNODE_OK);
}
