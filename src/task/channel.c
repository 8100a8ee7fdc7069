#include "task/channel.h"

#include <utlist.h>

#include "task/peers.h"

bool channel_can_deliver(const struct parcel *parcel)
{
    const struct channel *channel = parcel->channel;

    return (parcel->head.kind == PARCEL_CREDIT ? channel->producer : channel->consumer) != NULL;
}

void channel_send(struct parcel *parcel)
{
    struct channel *channel = parcel->channel;

    if (!channel_can_deliver(parcel)) {
        parcel->prev = parcel;
        parcel->next = NULL;
        peers_post(parcel);
    } else if (parcel->head.kind != PARCEL_CREDIT) {
        mailbox_put_parcel(channel->consumer, parcel);
    } else {
        channel->takes_partials = parcel->head.partials;
        channel->window = parcel->head.cost;
        channel->credit = parcel->head.value;
        parcel_free(parcel);
        mailbox_wake(channel->producer);
    }
}

/* A local consumer may take this thread's core when it wakes, so the longer way comes first. */
void channel_send_all(struct parcel *list)
{
    struct parcel *remote = NULL, *parcel, *next;

    DL_FOREACH_SAFE (list, parcel, next) {
        if (channel_can_deliver(parcel))
            continue;
        DL_DELETE(list, parcel);
        DL_APPEND(remote, parcel);
    }
    if (remote != NULL)
        peers_post(remote);
    DL_FOREACH_SAFE (list, parcel, next)
        channel_send(parcel);
}
