#include "jobmanager/standby.h"

/* Each standby leaves those before it in line this many tries, or most of a second, to act. */
enum { REFUSALS_PER_RANK = 10 };

static void take_over(struct standby *standby, const char *reason)
{
    if (!standby->has_moved)
        log_warn("taking over from the leader, since %s", reason);
    standby->has_moved = true;
    ha_take_over(standby->seams->ha, standby->epoch);
}

static void count_votes(void *arg)
{
    struct standby *standby = arg;
    uint64_t for_leader = standby->census;

    if (standby->link == NULL || !standby->has_census)
        return;
    /* An old census still counts those that have complained since. */
    if (rpc_link_is_silent(standby->link))
        for_leader -= standby->complaints < for_leader ? standby->complaints : for_leader;
    if (standby->complaints > for_leader)
        take_over(standby, "most TaskManagers cannot reach it");
}

static void on_opened(void *arg)
{
    struct standby *standby = arg;

    standby->has_reached = true;
    rpc_link_send(standby->link, RPC(RPC_FOLLOW));
}

static void on_received(void *arg, const struct rpc_message *message)
{
    struct standby *standby = arg;

    if (message->kind != RPC_CENSUS)
        return;
    standby->census = message->number;
    standby->has_census = true;
    count_votes(standby);
}

static void on_lost(void *arg, const struct error *why)
{
    struct standby *standby = arg;

    if (standby->has_reached && why->code == ERROR_REFUSED &&
        standby->refusals++ >= ha_view(standby->seams->ha)->rank * REFUSALS_PER_RANK)
        take_over(standby, "its port is closed");
}

void standby_follow_view(struct standby *standby)
{
    static const struct rpc_link_handlers handlers = {on_opened, on_received, on_lost, count_votes};
    const struct jobmanager_seams *seams = standby->seams;
    const struct ha_view *view = ha_view(seams->ha);
    bool stands_by = view->has_leader && !view->leading && view->rank >= 0;

    if (!stands_by || !ha_epoch_equal(view->epoch, standby->epoch))
        standby_stop(standby);
    if (stands_by && standby->link == NULL) {
        standby->epoch = view->epoch;
        standby->link = rpc_link_dial(seams->loop, seams->config, seams->net,
                                      view->leader.rpc_address.ptr, &handlers, standby);
    }
}

void standby_set_complaints(struct standby *standby, uint64_t count)
{
    standby->complaints = count;
    count_votes(standby);
}

void standby_stop(struct standby *standby)
{
    rpc_link_close(standby->link);
    *standby = (struct standby){.seams = standby->seams};
}
