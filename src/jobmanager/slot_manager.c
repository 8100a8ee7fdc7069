#include "jobmanager/slot_manager.h"

#include <utlist.h>

static void account(struct slot_manager *manager, struct slot_offer *offer, uint32_t was_free)
{
    uint32_t is_free = slot_offer_free(offer);

    manager->free = manager->free - was_free + is_free;
    if (was_free == 0 && is_free > 0)
        DL_APPEND(manager->with_free, offer);
    else if (was_free > 0 && is_free == 0)
        DL_DELETE(manager->with_free, offer);
    if (is_free > was_free)
        wakeup_ring(manager->more_free);
}

void slot_manager_add(struct slot_manager *manager, struct slot_offer *offer, uint32_t slots)
{
    *offer = (struct slot_offer){.slots = slots};
    manager->slots += slots;
    account(manager, offer, 0);
}

void slot_manager_withdraw(struct slot_manager *manager, struct slot_offer *offer)
{
    uint32_t was_free = slot_offer_free(offer);

    if (!offer->withdrawn)
        manager->slots -= offer->slots;
    offer->withdrawn = true;
    account(manager, offer, was_free);
}

struct slot_offer *slot_manager_pick(const struct slot_manager *manager, uint32_t wanted,
                                     const struct slot_offer *last_resort)
{
    struct slot_offer *offer, *best = manager->with_free;

    DL_FOREACH (manager->with_free, offer) {
        uint32_t has = slot_offer_free(offer), best_has = slot_offer_free(best);
        bool spares = offer->device_count == 0;

        if (offer == last_resort)
            continue;
        if (best == last_resort || (spares != (best->device_count == 0) ? spares
                                    : best_has < wanted                 ? has > best_has
                                                        : has >= wanted && has < best_has))
            best = offer;
    }
    return best;
}

void slot_manager_take(struct slot_manager *manager, struct slot_offer *offer)
{
    uint32_t was_free = slot_offer_free(offer);

    offer->used++;
    account(manager, offer, was_free);
}

void slot_manager_give_back(struct slot_manager *manager, struct slot_offer *offer)
{
    uint32_t was_free = slot_offer_free(offer);

    offer->used--;
    account(manager, offer, was_free);
}
