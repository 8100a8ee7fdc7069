#include "taskmanager/leader_link.h"

#include <inttypes.h>

#include "ha/ha.h"
#include "taskmanager/rpc_link.h"

struct leader_link {
    struct taskmanager_seams seams;
    const struct leader_link_handlers *handlers;
    void *arg;

    struct rpc_link *link;
    ha_epoch epoch;       /* the latest heard of; zero while a fixed leader has not told its own */
    uint64_t incarnation; /* of the last leader that welcomed us */
    bool welcomed;        /* on the link's present connection */
    enum error_code logged; /* the trouble last reported, so that an outage costs few lines */
    struct timer *cut_off;
    bool cut_off_is_due;

    struct rpc_link *complaint;
    char *complaint_address;
};

bool leader_link_is_in_touch(const struct leader_link *self)
{
    return self->welcomed && !rpc_link_is_silent(self->link);
}

void leader_link_send(struct leader_link *self, const struct rpc_message *message)
{
    if (self->welcomed)
        rpc_link_send(self->link, message);
}

static void on_standby_reached(void *arg)
{
    struct leader_link *self = arg;

    rpc_link_send(self->complaint, RPC(RPC_COMPLAINT, .epoch = self->epoch));
}

/* To nobody, if `address` is NULL. */
static void complain_to(struct leader_link *self, const char *address)
{
    static const struct rpc_link_handlers handlers = {.opened = on_standby_reached};

    if (str_is(str_of(address), self->complaint_address))
        return;
    rpc_link_close(self->complaint);
    free(self->complaint_address);
    self->complaint = NULL;
    self->complaint_address = NULL;
    if (address == NULL)
        return;
    log_warn("the leader is silent; telling the standby at %s", address);
    self->complaint_address = xstrdup(address);
    self->complaint = rpc_link_dial(self->seams.loop, self->seams.config, self->seams.net, address,
                                    &handlers, self);
}

static void review(void *arg)
{
    struct leader_link *self = arg;
    ha_members standbys = ha_view(self->seams.ha)->standbys;
    bool silent = self->link != NULL && rpc_link_is_silent(self->link);
    bool in_touch = leader_link_is_in_touch(self);

    complain_to(self, silent && standbys.len > 0 ? standbys.items[0].rpc_address.ptr : NULL);
    if (in_touch)
        timer_stop(self->cut_off);
    else if (!self->cut_off_is_due)
        timer_start(self->cut_off, self->seams.config->taskmanager_registration_timeout_ms);
    self->cut_off_is_due = !in_touch;
}

static void on_opened(void *arg)
{
    struct leader_link *self = arg;

    rpc_link_send(self->link, RPC(RPC_HELLO));
}

static bool is_outdated(const struct leader_link *self, ha_epoch epoch)
{
    if (ha_view(self->seams.ha)->backend == HA_BACKEND_NONE)
        return false; /* there is only one JobManager */
    return epoch.incarnation != self->epoch.incarnation || epoch.number < self->epoch.number;
}

static void on_welcome(struct leader_link *self, ha_epoch epoch)
{
    bool new_store = epoch.incarnation != self->incarnation;

    if (is_outdated(self, epoch))
        return; /* it closes the connection when it finds out */
    log_info("registering with the leader of epoch %" PRIu64, epoch.number);
    self->epoch = epoch;
    self->incarnation = epoch.incarnation;
    self->welcomed = true;
    self->logged = ERROR_NONE;
    review(self);
    self->handlers->welcomed(self->arg, new_store);
}

static void on_received(void *arg, const struct rpc_message *message)
{
    struct leader_link *self = arg;

    if (self->welcomed)
        self->handlers->received(self->arg, message);
    else if (message->kind == RPC_WELCOME)
        on_welcome(self, message->epoch);
}

static void on_lost(void *arg, const struct error *why)
{
    struct leader_link *self = arg;

    if (self->logged != why->code)
        log_write(why->code == ERROR_DENIED ? LOG_LEVEL_WARN : LOG_LEVEL_INFO,
                  "%s the leader, and will keep trying: %s",
                  self->welcomed ? "lost" : "cannot reach", why->message);
    self->logged = why->code;
    self->welcomed = false;
    review(self);
}

static bool names_later_leader(const struct leader_link *self, const struct ha_view *view)
{
    if (!view->has_leader || self->link == NULL)
        return view->has_leader;
    return view->backend != HA_BACKEND_NONE &&
           (view->epoch.incarnation != self->epoch.incarnation ||
            view->epoch.number > self->epoch.number);
}

static void on_view_changed(void *arg)
{
    static const struct rpc_link_handlers handlers = {on_opened, on_received, on_lost, review};
    struct leader_link *self = arg;
    const struct ha_view *view = ha_view(self->seams.ha);

    if (names_later_leader(self, view)) {
        log_info("the leader is at %s", view->leader.rpc_address.ptr);
        leader_link_send(self, RPC(RPC_SUPERSEDED));
        rpc_link_close(self->link);
        self->epoch = view->epoch;
        self->welcomed = false;
        self->logged = ERROR_NONE;
        self->link = rpc_link_dial(self->seams.loop, self->seams.config, self->seams.net,
                                   view->leader.rpc_address.ptr, &handlers, self);
    }
    review(self);
}

struct leader_link *leader_link_new(const struct taskmanager_seams *seams,
                                    const struct leader_link_handlers *handlers, void *arg)
{
    struct leader_link *self = NEW(struct leader_link);

    *self = (struct leader_link){.seams = *seams, .handlers = handlers, .arg = arg};
    self->cut_off = timer_new(seams->loop, handlers->cut_off, arg);
    ha_follow(seams->ha, on_view_changed, self);
    return self;
}

void leader_link_free(struct leader_link *self)
{
    complain_to(self, NULL);
    rpc_link_close(self->link);
    timer_free(self->cut_off);
    free(self);
}
