#include "jobmanager/standby.h"

/* Each standby leaves those before it in line this many tries, or most of a second, to act. */
enum { REFUSALS_PER_RANK = 10 };

static void take_over(struct standby *standby, const char *reason)
{
    if (standby->reason == NULL)
        log_warn("taking over, since %s", reason);
    standby->reason = reason;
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
        take_over(standby, "most TaskManagers cannot reach the leader");
}

static void on_opened(void *arg)
{
    struct standby *standby = arg;

    standby->has_reached = true;
    standby->broken_ms = 0;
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

    if (standby->broken_ms == 0 && !rpc_link_is_silent(standby->link))
        standby->broken_ms = loop_now_ms(standby->seams->loop);
    if (standby->has_reached && why->code == ERROR_REFUSED &&
        standby->refusals++ >= ha_view(standby->seams->ha)->rank * REFUSALS_PER_RANK)
        take_over(standby, "the leader's port is closed");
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

int64_t standby_last_sign_ms(const struct standby *standby, const char **fate)
{
    int64_t silent_ms = rpc_link_silent_ms(standby->link);
    bool is_quiet = silent_ms > 2 * standby->seams->config->heartbeat_interval_ms;

    *fate = standby->reason != NULL               ? standby->reason
            : is_quiet || standby->broken_ms != 0 ? "the leader's ZooKeeper session has ended"
                                                  : "the leader has stepped down";
    if (standby->broken_ms != 0)
        return standby->broken_ms;
    return loop_now_ms(standby->seams->loop) - (is_quiet ? silent_ms : 0);
}

void standby_stop(struct standby *standby)
{
    rpc_link_close(standby->link);
    *standby = (struct standby){.seams = standby->seams};
}
