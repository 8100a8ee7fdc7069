#include "yarn/containers.h"

#include <stdio.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/log.h"
#include "net/address.h"
#include "yarn/channel.h"

enum {
    FALSE_STARTS_MAX = 3, /* in a row, for each TaskManager that is wanted */
    REST_FIRST_MS = 100,
    REST_DOUBLINGS_MOST = 8,
    NODE_PATIENCE_MS = 10000,
    SURVIVOR_PATIENCE_MS = 30000, /* the last master may have died before it started one */
    LOST_PATIENCE_MS = 2000,
    PRIORITY = 1,
};

/* Statuses that say nothing against the TaskManager. The first is also that of a release. */
enum { EXIT_ABORTED = -100, EXIT_PREEMPTED = -102 };

/* The first six count towards what is wanted. */
enum state { NEEDED, ASKED, STARTING, INHERITED, RUNNING, LOST, UNNEEDED, RELEASED };

struct container {
    struct containers *owner;
    enum state state;
    bool is_told; /* the request under way withdraws or releases it */
    int64_t request_id, since_ms;
    char id[YARN_ID_BYTES]; /* once it is granted */
    struct channel *node;   /* while that is asked to start it */
    struct container *prev, *next;
};

struct node_token {
    NodeToken *token;
    struct node_token *next;
};

static void enter(struct container *container, enum state state)
{
    struct containers *containers = container->owner;

    container->state = state;
    container->since_ms = loop_now_ms(containers->loop);
    channel_free(container->node);
    container->node = NULL;
    containers->changed(containers->arg);
}

static struct container *add(struct containers *containers, enum state state, const char *id)
{
    struct container *container = NEW(struct container);

    container->owner = containers;
    container->request_id = ++containers->requests;
    snprintf(container->id, sizeof container->id, "%s", id);
    DL_APPEND(containers->all, container);
    enter(container, state);
    return container;
}

static void drop(struct containers *containers, struct container *container)
{
    DL_DELETE(containers->all, container);
    channel_free(container->node);
    free(container);
}

static struct container *find(const struct containers *containers, const char *id)
{
    struct container *container;

    DL_FOREACH (containers->all, container)
        if (container->id[0] != '\0' && strcmp(container->id, id) == 0)
            break;
    return container;
}

void containers_free(struct containers *containers)
{
    struct node_token *each, *next;

    while (containers->all != NULL)
        drop(containers, containers->all);
    LL_FOREACH_SAFE (containers->node_tokens, each, next) {
        message_free(each->token);
        free(each);
    }
}

/* ---- False starts ---- */

static void forgive(struct containers *containers)
{
    containers->false_starts = 0;
    containers->rests_until_ms = 0;
    containers->trouble = NULL;
}

/* `subject` is a container's id, or stands for one. */
static void note_false_start(struct containers *containers, const char *subject, const char *why)
{
    uint32_t rounds = ++containers->false_starts / MAX(containers->wanted, 1);
    struct buffer brief = {0};

    diagnostics_condense(why, &brief);
    error_set(&containers->last_failure, ERROR_UNAVAILABLE, "%s has not started: %s", subject,
              buffer_text(&brief));
    buffer_free(&brief);
    log_warn("%s", containers->last_failure.message);
    containers->rests_until_ms =
        loop_now_ms(containers->loop) + (REST_FIRST_MS << MIN(rounds, REST_DOUBLINGS_MOST));
    if (rounds >= FALSE_STARTS_MAX)
        containers->trouble = &containers->last_failure;
}

static void give_up(struct container *container, const char *why)
{
    note_false_start(container->owner, container->id, why);
    enter(container, RELEASED);
}

/* ---- What the JobManager says ---- */

void containers_want(struct containers *containers, uint32_t count)
{
    if (count != containers->wanted)
        containers->changed(containers->arg);
    containers->wanted = count;
}

/* It may be a survivor of which YARN has yet to tell. */
void containers_note_registered(struct containers *containers, const char *id)
{
    struct container *container = find(containers, id);
    struct arena arena = {0};

    if (container == NULL && container_id_parse(id, &arena) != NULL)
        add(containers, RUNNING, id);
    else if (container != NULL && container->state != RELEASED)
        enter(container, RUNNING);
    arena_free(&arena);
    forgive(containers);
}

/* After a release, YARN would no longer tell why it has ended, as for too much memory. */
void containers_note_lost(struct containers *containers, const char *id)
{
    struct container *container = find(containers, id);

    if (container != NULL && container->state == RUNNING)
        enter(container, LOST);
}

void containers_release(struct containers *containers, const char *id)
{
    struct container *container = find(containers, id);

    if (container != NULL && container->state != RELEASED)
        enter(container, RELEASED);
}

/* ---- What YARN is told ---- */

/* Returns how many count. A survivor can register only once this JobManager leads. */
static uint32_t review(struct containers *containers, int64_t now_ms)
{
    struct container *each;
    uint32_t count = 0;

    DL_FOREACH (containers->all, each) {
        if ((each->state == STARTING && now_ms - each->since_ms > containers->start_timeout_ms) ||
            (each->state == INHERITED && containers->leads_since_ms != 0 &&
             now_ms - MAX(each->since_ms, containers->leads_since_ms) > SURVIVOR_PATIENCE_MS))
            give_up(each, "its TaskManager has not registered in time");
        if (each->state == LOST && now_ms - each->since_ms > LOST_PATIENCE_MS)
            enter(each, RELEASED);
        count += each->state <= LOST;
    }
    return count;
}

static void balance(struct containers *containers)
{
    int64_t now_ms = loop_now_ms(containers->loop);
    uint32_t count = review(containers, now_ms), running = 0;
    struct container *each;

    for (; count < containers->wanted && now_ms >= containers->rests_until_ms; count++)
        add(containers, NEEDED, "");
    DL_FOREACH (containers->all, each) {
        running += each->state == RUNNING;
        if (count > containers->wanted && each->state <= ASKED) {
            enter(each, UNNEEDED);
            count--;
        }
    }
    if (running >= containers->wanted)
        forgive(containers);
}

void containers_describe(struct containers *containers, AllocateRequest *request,
                         struct arena *arena)
{
    Priority *priority = NEW_MESSAGE(arena, Priority, priority, PRIORITY);
    struct container *each;
    size_t count;

    balance(containers);
    DL_COUNT(containers->all, each, count);
    request->asks = ARENA_NEW(arena, Ask *, count);
    request->releases = ARENA_NEW(arena, ContainerId *, count);
    DL_FOREACH (containers->all, each) {
        each->is_told = each->state > LOST;
        if (each->state == RELEASED)
            request->releases[request->n_releases++] = container_id_parse(each->id, arena);
        if (each->state == NEEDED || each->state == UNNEEDED)
            request->asks[request->n_asks++] =
                NEW_MESSAGE(arena, Ask, ask, priority, "*", containers->resource,
                            each->state == NEEDED, each->request_id);
        if (each->state == NEEDED)
            each->state = ASKED;
    }
}

/* ---- What YARN says ---- */

static struct node_token *find_token(const struct containers *containers, const NodeId *node)
{
    struct node_token *each;

    LL_FOREACH (containers->node_tokens, each)
        if (each->token->node->port == node->port &&
            strcmp(each->token->node->host, node->host) == 0)
            break;
    return each;
}

/* A node's comes once, and again only when YARN has changed its keys. */
static void keep_tokens(struct containers *containers, NodeToken *const *tokens, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct node_token *kept = find_token(containers, tokens[i]->node);

        if (kept == NULL) {
            kept = NEW(struct node_token);
            LL_PREPEND(containers->node_tokens, kept);
        }
        message_free(kept->token);
        kept->token = message_clone(tokens[i]);
    }
}

static void adopt(struct containers *containers, Container *const *survivors, size_t count)
{
    char id[YARN_ID_BYTES];

    for (size_t i = 0; i < count; i++) {
        container_id_format(survivors[i]->id, id);
        if (find(containers, id) != NULL)
            continue;
        log_info("taking over %s on %s", id, survivors[i]->node->host);
        add(containers, INHERITED, id);
    }
}

void containers_take_over(struct containers *containers, const RegisterAnswer *answer)
{
    struct container *each;

    DL_FOREACH (containers->all, each)
        if (each->state == ASKED)
            each->state = NEEDED;
    keep_tokens(containers, answer->node_tokens, answer->n_node_tokens);
    adopt(containers, answer->survivors, answer->n_survivors);
}

static void on_started(void *arg, void *reply, const struct error *error)
{
    struct container *container = arg;
    StartAnswer *answer = reply;

    if (answer == NULL)
        give_up(container, error->message);
    else if (answer->n_failures > 0)
        give_up(container, answer->failures[0]->exception->message);
    else
        enter(container, STARTING);
    message_free(answer);
}

static void start(struct container *container, const Container *granted)
{
    struct containers *containers = container->owner;
    const struct node_token *token = find_token(containers, granted->node);
    Start *order = MESSAGE(Start, start, containers->launch, granted->token);
    char *address;

    if (token == NULL) {
        give_up(container, "YARN has given no token for its node");
        return;
    }
    address = address_join(granted->node->host, (uint16_t)granted->node->port);
    log_info("starting a TaskManager in %s on %s", container->id, address);
    enter(container, STARTING);
    container->node = channel_new(containers->loop, "ContainerManagementProtocolPB", address, NULL);
    channel_set_token(container->node, token->token->token);
    channel_call(container->node,
                 &(struct channel_call){"startContainers",
                                        MESSAGE(StartRequest, start_request, 1, &order),
                                        &start_answer__descriptor, NODE_PATIENCE_MS},
                 on_started, container);
    free(address);
}

static void note_granted(struct containers *containers, const Container *granted)
{
    struct container *each;

    DL_FOREACH (containers->all, each)
        if (each->state == ASKED && each->request_id == granted->request_id)
            break;
    if (each == NULL)
        each = add(containers, RELEASED, "");
    container_id_format(granted->id, each->id);
    if (each->state == ASKED)
        start(each, granted);
}

static void note_ended(struct containers *containers, const ContainerEnd *end)
{
    struct container *container;
    char id[YARN_ID_BYTES];

    container_id_format(end->id, id);
    container = find(containers, id);
    if (container != NULL && container->state == STARTING && end->status != EXIT_ABORTED &&
        end->status != EXIT_PREEMPTED)
        note_false_start(containers, id, end->diagnostics);
    else
        log_write(end->status == 0 || end->status == EXIT_ABORTED ? LOG_LEVEL_INFO : LOG_LEVEL_WARN,
                  "%s has ended with status %d: %s", id, end->status, end->diagnostics);
    if (container != NULL)
        drop(containers, container);
    containers->changed(containers->arg);
}

void containers_note_answer(struct containers *containers, const AllocateAnswer *answer)
{
    struct container *each, *next;

    DL_FOREACH_SAFE (containers->all, each, next)
        if (each->is_told)
            drop(containers, each);
    keep_tokens(containers, answer->node_tokens, answer->n_node_tokens);
    adopt(containers, answer->survivors, answer->n_survivors);
    for (size_t i = 0; i < answer->n_granted; i++)
        note_granted(containers, answer->granted[i]);
    for (size_t i = 0; i < answer->n_ended; i++)
        note_ended(containers, answer->ended[i]);
}

/* YARN checks the asks first, and takes none if one is beyond what the queue allows. */
void containers_note_refusal(struct containers *containers, const struct error *why)
{
    struct container *each, *next;

    DL_FOREACH_SAFE (containers->all, each, next)
        if (each->state == ASKED || each->state == UNNEEDED) {
            if (each->state == ASKED)
                note_false_start(containers, "a container", why->message);
            drop(containers, each);
        }
}
