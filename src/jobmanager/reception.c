#include "jobmanager/reception.h"

#include <utlist.h>

enum caller_kind {
    CALLER_UNKNOWN,
    CALLER_WAITING,
    CALLER_WELCOMED,
    CALLER_STANDBY,
    CALLER_COMPLAINING,
    CALLER_KIND_COUNT,
};

struct caller {
    struct reception *reception;
    struct rpc_link *link;
    enum caller_kind kind;
    ha_epoch complaint;
    struct caller *prev, *next;
};

struct reception {
    const struct jobmanager_seams *seams;
    struct listener *listener;
    struct dispatcher *dispatcher;
    struct caller *callers[CALLER_KIND_COUNT];
    struct wakeup census;
    struct wakeup complaints_changed;
};

static void unlist(struct caller *caller)
{
    DL_DELETE(caller->reception->callers[caller->kind], caller);
    if (caller->kind == CALLER_COMPLAINING)
        wakeup_ring(&caller->reception->complaints_changed);
}

static void move(struct caller *caller, enum caller_kind kind)
{
    unlist(caller);
    caller->kind = kind;
    DL_APPEND(caller->reception->callers[kind], caller);
}

static void dismiss(struct caller *caller)
{
    unlist(caller);
    rpc_link_close(caller->link);
    free(caller);
}

static void dismiss_all(struct reception *reception, enum caller_kind kind)
{
    struct caller *caller, *next;

    DL_FOREACH_SAFE (reception->callers[kind], caller, next)
        dismiss(caller);
}

static void welcome_waiting(struct reception *reception)
{
    struct caller *caller, *next;

    if (reception->dispatcher == NULL)
        return;
    DL_FOREACH_SAFE (reception->callers[CALLER_WAITING], caller, next) {
        rpc_link_send(caller->link, RPC(RPC_WELCOME, .epoch = reception->dispatcher->epoch));
        move(caller, CALLER_WELCOMED);
    }
}

static void on_received(void *arg, const struct rpc_message *message)
{
    struct caller *caller = arg;
    struct reception *reception = caller->reception;

    if (message->kind == RPC_HELLO) {
        move(caller, CALLER_WAITING);
        welcome_waiting(reception);
    } else if (message->kind == RPC_REGISTER && caller->kind == CALLER_WELCOMED) {
        resource_manager_register_taking(&reception->dispatcher->resources, caller->link,
                                         &message->registration);
        caller->link = NULL;
        dismiss(caller);
    } else if (message->kind == RPC_FOLLOW) {
        move(caller, CALLER_STANDBY);
        reception_update_census(reception);
    } else if (message->kind == RPC_COMPLAINT) {
        move(caller, CALLER_COMPLAINING);
        caller->complaint = message->epoch;
        wakeup_ring(&reception->complaints_changed);
    }
}

static void on_lost(void *arg, const struct error *why)
{
    (void)why;
    dismiss(arg);
}

static void on_accept(void *arg, struct connection *connection)
{
    static const struct rpc_link_handlers handlers = {.received = on_received, .lost = on_lost};
    struct reception *reception = arg;
    struct caller *caller = NEW(struct caller);

    caller->reception = reception;
    caller->link = rpc_link_accept_taking(reception->seams->loop, reception->seams->config,
                                          connection, &handlers, caller);
    DL_APPEND(reception->callers[CALLER_UNKNOWN], caller);
}

static void send_census(void *arg)
{
    struct reception *reception = arg;
    struct caller *caller;

    if (reception->dispatcher == NULL)
        return;
    DL_FOREACH (reception->callers[CALLER_STANDBY], caller)
        rpc_link_send(caller->link, RPC(RPC_CENSUS, .number = resource_manager_count(
                                                        &reception->dispatcher->resources)));
}

void reception_update_census(struct reception *reception)
{
    wakeup_ring(&reception->census);
}

void reception_set_term(struct reception *reception, struct dispatcher *dispatcher)
{
    dismiss_all(reception, CALLER_WELCOMED);
    reception->dispatcher = dispatcher;
    welcome_waiting(reception);
    reception_update_census(reception);
}

uint64_t reception_count_complaints(const struct reception *reception, ha_epoch epoch)
{
    const struct caller *caller;
    uint64_t count = 0;

    DL_FOREACH (reception->callers[CALLER_COMPLAINING], caller)
        count += ha_epoch_equal(caller->complaint, epoch);
    return count;
}

struct reception *reception_new(const struct jobmanager_seams *seams, loop_fn *complaints_changed,
                                void *arg, struct error *error)
{
    const struct config *config = seams->config;
    struct reception *reception = NEW(struct reception);
    uint16_t port = config->ha_type == CONFIG_HA_NONE ? config->jobmanager_rpc_port
                                                      : config->ha_jobmanager_port;

    reception->seams = seams;
    wakeup_init(&reception->census, seams->loop, send_census, reception);
    wakeup_init(&reception->complaints_changed, seams->loop, complaints_changed, arg);
    reception->listener =
        net_listen(seams->net, config->jobmanager_bind_host, port, on_accept, reception, error);
    if (reception->listener == NULL) {
        error_prefix(error, "cannot open the JobManager's RPC port");
        reception_free(reception);
        return NULL;
    }
    return reception;
}

uint16_t reception_port(const struct reception *reception)
{
    return reception->listener->port;
}

void reception_free(struct reception *reception)
{
    if (reception == NULL)
        return;
    listener_close(reception->listener);
    for (int kind = 0; kind < CALLER_KIND_COUNT; kind++)
        dismiss_all(reception, kind);
    wakeup_release(&reception->census);
    wakeup_release(&reception->complaints_changed);
    free(reception);
}
