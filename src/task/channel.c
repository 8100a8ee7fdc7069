#include "task/channel.h"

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
        peer_post(parcel);
    } else if (parcel->head.kind != PARCEL_CREDIT) {
        mailbox_put(channel->consumer, (struct mail){.parcels = parcel});
    } else {
        channel->window = parcel->head.cost;
        channel->credit = parcel->head.value;
        parcel_free(parcel);
        mailbox_wake(channel->producer);
    }
}
