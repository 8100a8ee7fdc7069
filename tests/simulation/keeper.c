#include "tests/simulation/keeper.h"

#include <utlist.h>

enum { TICK_MS = 200, LATENCY_MAX_MS = 3, SILENCE_MS = SIM_SESSION_TIMEOUT_MS * 2 / 3 };

enum { EARLY_ANSWER_LEAD_MS = 200 }; /* for SIM_COMMIT_BEFORE_POINTER */

enum news { NEWS_REPLY, NEWS_CHANGED, NEWS_CONNECTED, NEWS_NEW_SESSION, NEWS_DISCONNECTED };

/* A request on its way to the server, or news on its way to the client. */
struct item {
    enum news news;
    znode_request *request;
    znode_reply *reply;   /* NULL stands for ZNODE_LOST */
    znode_reply_fn *done; /* NULL if it was answered early */
    void *arg;
    struct item *prev, *next;
};

struct sim_session {
    struct znodes znodes;
    struct sim_keeper *keeper;
    struct sim_process *process;
    struct memory_session *session; /* NULL before the first connection and after expiry */
    bool connected, closed, missed_change;
    int64_t heard_ms;    /* by the server */
    int64_t answered_ms; /* when both ways were last open */
    struct item *requests, *answers;
    struct item *local; /* the client library's own news, which no cut holds up */
    struct sim_event serving, answering;
    struct sim_session *prev, *next;
};

static bool is_open(const struct sim_session *self, int from, int to)
{
    const struct sim_world *world = self->keeper->world;

    return self->keeper->down_until_ms <= world->now_ms &&
           sim_cut_remaining_ms(world, from, to) == 0;
}

static bool reaches_server(const struct sim_session *self)
{
    return is_open(self, self->process->machine, SIM_KEEPER_MACHINE);
}

static bool reaches_client(const struct sim_session *self)
{
    return is_open(self, SIM_KEEPER_MACHINE, self->process->machine);
}

static void pump(struct sim_session *self)
{
    struct sim_world *world = self->keeper->world;

    if (self->requests != NULL && self->serving.place == 0)
        sim_schedule(world, &self->serving, sim_between(world, 0, LATENCY_MAX_MS));
    if ((self->answers != NULL || self->local != NULL) && self->answering.place == 0)
        sim_schedule(world, &self->answering, sim_between(world, 0, LATENCY_MAX_MS));
}

static struct item *add(struct sim_session *self, struct item **list, struct item item)
{
    struct item *added = NEW(struct item);

    *added = item;
    DL_APPEND(*list, added);
    pump(self);
    return added;
}

static void free_item(struct item *item)
{
    free(item->request);
    free(item->reply);
    free(item);
}

static void on_watch(void *arg)
{
    struct sim_session *self = arg;

    if (self->connected)
        add(self, &self->answers, (struct item){.news = NEWS_CHANGED});
    else
        self->missed_change = true;
}

/* ---- Connections and sessions ---- */

static void disconnect(struct sim_session *self)
{
    struct item *item, *next;

    if (!self->connected)
        return;
    self->connected = false;
    add(self, &self->local, (struct item){.news = NEWS_DISCONNECTED});
    DL_CONCAT(self->answers, self->requests);
    DL_FOREACH_SAFE (self->answers, item, next) {
        self->missed_change |= item->news == NEWS_CHANGED;
        if (item->done != NULL)
            add(self, &self->local, (struct item){.done = item->done, .arg = item->arg});
        free_item(item);
    }
    self->answers = self->requests = NULL;
}

static void expire(struct sim_session *self)
{
    disconnect(self);
    memory_session_end(self->session);
    self->session = NULL;
    self->missed_change = false;
}

static void reconnect(struct sim_session *self)
{
    add(self, &self->local,
        (struct item){.news = self->session != NULL ? NEWS_CONNECTED : NEWS_NEW_SESSION});
    if (self->session == NULL)
        self->session = memory_session_open(self->keeper->tree, on_watch, self);
    self->connected = true;
    if (self->missed_change)
        on_watch(self);
    self->missed_change = false;
}

static void tend(struct sim_session *self)
{
    int64_t now_ms = self->keeper->world->now_ms;
    bool heard = sim_process_is_awake(self->process) && reaches_server(self);
    bool answered = heard && reaches_client(self);

    if (answered || (heard && self->connected) || self->keeper->down_until_ms > now_ms)
        self->heard_ms = now_ms;
    if (answered || !sim_process_is_awake(self->process))
        self->answered_ms = now_ms;
    if (self->session != NULL && now_ms - self->heard_ms > SIM_SESSION_TIMEOUT_MS)
        expire(self);
    else if (now_ms - self->answered_ms > SILENCE_MS)
        disconnect(self);
    else if (answered && !self->connected && !self->closed)
        reconnect(self);
    if (!self->closed)
        pump(self);
}

static void forget(struct sim_session *self)
{
    struct item *item, *next;

    expire(self);
    DL_FOREACH_SAFE (self->local, item, next)
        free_item(item);
    self->local = NULL;
    DL_DELETE(self->keeper->sessions, self);
}

static void on_tick(void *arg)
{
    struct sim_keeper *keeper = arg;
    struct sim_session *session, *next;

    DL_FOREACH_SAFE (keeper->sessions, session, next) {
        tend(session);
        if (session->closed && session->session == NULL)
            forget(session);
    }
    sim_schedule(keeper->world, &keeper->tick, TICK_MS);
}

/* ---- Requests ---- */

static void apply(struct sim_session *self, struct item *item)
{
    struct sim_keeper *keeper = self->keeper;
    const znode_request *request = item->request;

    item->reply = memory_session_apply(self->session, request);
    DL_APPEND(self->answers, item);
    keeper->requests++;
    if (request->kind != ZNODE_MULTI || item->reply->status != ZNODE_OK)
        return;
    keeper->writes++;
    keeper->applied(keeper->arg, self->process, request->ops);
    if (--keeper->writes_until_lost_reply == 0)
        disconnect(self);
}

/* What a dead process had sent may still arrive. */
static void serve(void *arg)
{
    struct sim_session *self = arg;

    while (self->requests != NULL && reaches_server(self)) {
        struct item *item = self->requests;

        DL_DELETE(self->requests, item);
        apply(self, item);
        if (sim_one_in(self->keeper->world, 3))
            break;
    }
    if (reaches_server(self))
        pump(self);
}

static void tell(struct sim_session *self, const struct item *item)
{
    const struct znodes_handlers *handlers = self->znodes.handlers;

    if (item->news == NEWS_CHANGED)
        handlers->changed(self->znodes.arg);
    else if (item->news == NEWS_DISCONNECTED)
        handlers->disconnected(self->znodes.arg, "lost the connection to ZooKeeper");
    else if (item->news != NEWS_REPLY)
        handlers->connected(self->znodes.arg, item->news == NEWS_NEW_SESSION);
    else if (item->done != NULL)
        item->done(item->arg,
                   item->reply != NULL ? item->reply : &(znode_reply){.status = ZNODE_LOST});
}

static void answer(void *arg)
{
    struct sim_session *self = arg;

    while (!self->closed && (self->local != NULL || (self->answers && reaches_client(self)))) {
        struct item **list = self->local != NULL ? &self->local : &self->answers;
        struct item *item = *list;

        DL_DELETE(*list, item);
        tell(self, item);
        free_item(item);
    }
}

static bool touches(znode_ops ops, const char *part)
{
    return ops.len > 0 && strstr(ops.items[ops.len - 1].path.ptr, part) != NULL;
}

static void sabotage(struct sim_session *self, struct item *item)
{
    znode_ops *ops = &item->request->ops;
    enum sim_sabotage kind = self->keeper->sabotage;

    if (kind == SIM_NO_EPOCH_CHECK && touches(*ops, "/jobs/")) {
        /* In place, since the answer names an op by its position. */
        for (znode_op *op = (znode_op *)ops->items; op < ops->items + ops->len; op++)
            if (op->kind == ZNODE_CHECK)
                *op = (znode_op){.path = str_of("/skink"), .version = ZNODE_ANY_VERSION};
    } else if (kind == SIM_COMMIT_BEFORE_POINTER && touches(*ops, "/checkpoints") &&
               ops->items[ops->len - 1].kind == ZNODE_SET) {
        add(self, &self->local, (struct item){.done = item->done, .arg = item->arg})->reply =
            RECORD_CLONE(znode_reply, &(znode_reply){.status = ZNODE_OK});
        item->done = NULL;
        sim_schedule(self->keeper->world, &self->serving, EARLY_ANSWER_LEAD_MS);
    }
}

static void submit(struct znodes *znodes, const znode_request *request, znode_reply_fn *done,
                   void *arg)
{
    struct sim_session *self = CONTAINER_OF(znodes, struct sim_session, znodes);
    struct item item = {.done = done, .arg = arg};

    if (self->process->dead)
        return;
    item.request = RECORD_CLONE(znode_request, request);
    sabotage(self, &item);
    add(self, self->connected ? &self->requests : &self->local, item);
}

static void close_session(struct znodes *znodes)
{
    struct sim_session *self = CONTAINER_OF(znodes, struct sim_session, znodes);

    self->closed = true;
    if (!self->process->dead && self->connected && reaches_server(self))
        expire(self);
}

struct znodes *sim_keeper_connect(struct sim_keeper *keeper, struct sim_process *process)
{
    static const struct znodes_ops ops = {submit, close_session};
    struct sim_session *self = SIM_NEW(keeper->world, struct sim_session);

    *self = (struct sim_session){.znodes.ops = &ops,
                                 .keeper = keeper,
                                 .process = process,
                                 .serving = {.fire = serve, .arg = self},
                                 .answering = {.owner = process, .fire = answer, .arg = self}};
    DL_APPEND(keeper->sessions, self);
    tend(self);
    return &self->znodes;
}

/* ---- The server ---- */

static void ignore_watch(void *arg)
{
    (void)arg;
}

void sim_keeper_init(struct sim_keeper *keeper, struct sim_world *world, sim_applied_fn *applied,
                     void *arg)
{
    *keeper = (struct sim_keeper){.world = world,
                                  .tree = memory_tree_new(),
                                  .tick = {.fire = on_tick, .arg = keeper},
                                  .applied = applied,
                                  .arg = arg};
    keeper->inspector = memory_session_open(keeper->tree, ignore_watch, NULL);
    sim_schedule(world, &keeper->tick, TICK_MS);
}

void sim_keeper_release(struct sim_keeper *keeper)
{
    while (keeper->sessions != NULL)
        forget(keeper->sessions);
    memory_session_end(keeper->inspector);
    memory_tree_free(keeper->tree);
}

void sim_keeper_restart(struct sim_keeper *keeper, int64_t down_ms)
{
    struct sim_session *session;

    keeper->down_until_ms = keeper->world->now_ms + down_ms;
    DL_FOREACH (keeper->sessions, session)
        disconnect(session);
}

void sim_keeper_expire(struct sim_keeper *keeper, const struct sim_process *process)
{
    struct sim_session *session;

    DL_FOREACH (keeper->sessions, session)
        if (session->process == process)
            expire(session);
}

size_t sim_keeper_count(struct sim_keeper *keeper, const char *path)
{
    znode_reply *reply = memory_session_apply(
        keeper->inspector, &(znode_request){.kind = ZNODE_CHILDREN, .path = str_of(path)});
    size_t count = reply->status == ZNODE_OK;

    for (size_t i = 0; i < reply->children.len; i++) {
        char *child = xprintf("%s/%s", path, reply->children.items[i].ptr);

        count += sim_keeper_count(keeper, child);
        free(child);
    }
    free(reply);
    return count;
}
