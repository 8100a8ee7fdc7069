#include "jobmanager/slot_pool.h"

#include "jobmanager/devices.h"

void slot_pool_init(struct slot_pool *pool, struct slot_manager *manager, const char *job_id,
                    const struct topology *topology)
{
    uint32_t count = topology->slot_count;

    *pool = (struct slot_pool){.manager = manager,
                               .job_id = job_id,
                               .slots = NEW_ARRAY(struct pool_slot, count),
                               .count = count,
                               .lacking = count};
    for (uint32_t i = 0; i < count; i++)
        pool->slots[i].resource = topology->resources[i];
}

static void free_lease(struct slot_pool *pool, struct lease *lease)
{
    CHECK(pool->leases != NULL);
    HASH_DEL(pool->leases, lease);
    free(lease);
}

void slot_pool_release(struct slot_pool *pool)
{
    struct lease *lease = pool->leases, *next;

    HASH_CLEAR(hh, pool->leases);
    for (; lease != NULL; lease = next) {
        next = lease->hh.next;
        free(lease);
    }
    free(pool->slots);
}

struct lease *slot_pool_lease(const struct slot_pool *pool, const struct registration *taskmanager)
{
    struct lease *lease;

    HASH_FIND(hh, pool->leases, &taskmanager->id, sizeof taskmanager->id, lease);
    return lease;
}

static struct lease *lease_from(struct slot_pool *pool, struct registration *taskmanager)
{
    struct lease *lease = slot_pool_lease(pool, taskmanager);

    if (lease == NULL) {
        lease = NEW(struct lease);
        *lease = (struct lease){.id = taskmanager->id, .taskmanager = taskmanager};
        HASH_ADD(hh, pool->leases, id, sizeof lease->id, lease);
    }
    return lease;
}

static void assign(struct slot_pool *pool, struct pool_slot *slot, struct lease *lease)
{
    slot_manager_take(pool->manager, &lease->taskmanager->offer);
    slot->lease = lease;
    lease->slot_count++;
    pool->lacking--;
}

static void drop_device(struct pool_slot *slot)
{
    if (slot->device != NULL)
        slot->device->used--;
    slot->device = NULL;
}

/* Some TaskManager has a free slot. Those that the job is on already come first, unless that would
 * take a slot beside a device for no need. */
static struct lease *lease_with_room(struct slot_pool *pool)
{
    struct slot_offer *offer = slot_manager_pick(pool->manager, pool->lacking, pool->shunned);

    CHECK(offer != NULL);
    for (struct lease *lease = pool->leases; lease != NULL; lease = lease->hh.next) {
        const struct slot_offer *own = &lease->taskmanager->offer;

        if (slot_offer_free(own) > 0 && own != pool->shunned &&
            (own->device_count == 0 || offer->device_count > 0))
            return lease;
    }
    return lease_from(pool, CONTAINER_OF(offer, struct registration, offer));
}

/* `filling` carries the lease that was used last from one call to the next. */
static void get_if_lacking(struct slot_pool *pool, struct pool_slot *slot, struct lease **filling)
{
    if (slot->lease != NULL)
        return;
    if (*filling == NULL || slot_offer_free(&(*filling)->taskmanager->offer) == 0)
        *filling = lease_with_room(pool);
    assign(pool, slot, *filling);
}

/* No items stand for all the numbers up to `len`. */
static struct pool_slot *slot_at(const struct slot_pool *pool, slot_list slots, size_t i)
{
    return &pool->slots[slots.items != NULL ? slots.items[i] : i];
}

/*
 * Whether there is a device for each of these that is lacking and needs one. If so, and if they are
 * to be `kept`, it gets those slots.
 */
static bool find_devices(struct slot_pool *pool, slot_list slots, bool kept)
{
    bool found = true;

    for (size_t i = 0; found && i < slots.len; i++) {
        struct pool_slot *slot = slot_at(pool, slots, i);

        if (slot->lease != NULL || slot->resource.len == 0)
            continue;
        slot->device = devices_pick(pool, slot->resource);
        found = slot->device != NULL;
        if (found) {
            slot->device->used++;
            slot->device->offer->promised++;
        }
    }
    for (size_t i = 0; i < slots.len; i++) {
        struct pool_slot *slot = slot_at(pool, slots, i);

        if (slot->lease != NULL || slot->device == NULL)
            continue;
        slot->device->offer->promised--;
        if (found && kept)
            assign(pool, slot,
                   lease_from(pool, CONTAINER_OF(slot->device->offer, struct registration, offer)));
        else
            drop_device(slot);
    }
    return found;
}

bool slot_pool_can_fill(struct slot_pool *pool)
{
    return pool->lacking <= pool->manager->free &&
           find_devices(pool, (slot_list){NULL, pool->count}, false);
}

uint32_t slot_pool_reach(const struct slot_pool *pool)
{
    uint32_t count = pool->manager->free;

    for (const struct lease *lease = pool->leases; lease != NULL; lease = lease->hh.next)
        count += lease->taskmanager->leaving ? 0 : lease->slot_count;
    return count;
}

bool slot_pool_fill(struct slot_pool *pool)
{
    struct lease *filling = NULL;

    if (pool->lacking > pool->manager->free ||
        !find_devices(pool, (slot_list){NULL, pool->count}, true))
        return false;
    for (uint32_t i = 0; i < pool->count; i++)
        get_if_lacking(pool, &pool->slots[i], &filling);
    return true;
}

bool slot_pool_hold(struct slot_pool *pool, slot_list slots)
{
    struct lease *filling = NULL;
    uint32_t lacking = 0;

    for (size_t i = 0; i < slots.len; i++) {
        const struct lease *lease = pool->slots[slots.items[i]].lease;

        if (lease != NULL && lease->taskmanager->leaving)
            return false; /* another region has yet to let it go */
        lacking += lease == NULL;
    }
    if (lacking > pool->manager->free || !find_devices(pool, slots, true))
        return false;
    for (size_t i = 0; i < slots.len; i++) {
        get_if_lacking(pool, &pool->slots[slots.items[i]], &filling);
        pool->slots[slots.items[i]].holders++;
    }
    return true;
}

static void adopt_device(struct slot_pool *pool, const struct lease *lease, device_grant grant)
{
    const struct slot_offer *offer = &lease->taskmanager->offer;
    struct pool_slot *slot = grant.slot < pool->count ? &pool->slots[grant.slot] : NULL;

    if (slot == NULL || slot->lease != lease || slot->device != NULL ||
        grant.device >= offer->device_count)
        return;
    slot->device = &offer->devices[grant.device];
    slot->device->used++;
}

struct lease *slot_pool_adopt(struct slot_pool *pool, struct registration *taskmanager,
                              slot_list slots, device_grants grants)
{
    struct lease *lease = NULL;

    for (size_t i = 0; i < slots.len; i++) {
        uint32_t number = slots.items[i];

        if (number >= pool->count || (pool->slots[number].lease != NULL &&
                                      pool->slots[number].lease->taskmanager != taskmanager))
            return NULL;
    }
    for (size_t i = 0; i < slots.len; i++) {
        struct pool_slot *slot = &pool->slots[slots.items[i]];

        lease = lease_from(pool, taskmanager);
        if (slot->lease == NULL)
            assign(pool, slot, lease);
        slot->holders++;
    }
    for (size_t i = 0; lease != NULL && i < grants.len; i++)
        adopt_device(pool, lease, grants.items[i]);
    return lease;
}

void slot_pool_let_go(struct slot_pool *pool, slot_list slots)
{
    for (size_t i = 0; i < slots.len; i++) {
        CHECK(pool->slots[slots.items[i]].holders > 0);
        pool->slots[slots.items[i]].holders--;
    }
}

bool slot_pool_is_sound(const struct slot_pool *pool, slot_list slots)
{
    for (size_t i = 0; i < slots.len; i++) {
        const struct lease *lease = pool->slots[slots.items[i]].lease;

        if (lease == NULL || lease->taskmanager->leaving)
            return false;
    }
    return true;
}

/* May free the lease. */
static void give_back_if_idle(struct slot_pool *pool, struct pool_slot *slot)
{
    struct lease *lease = slot->lease;

    if (slot->holders > 0)
        return;
    drop_device(slot);
    slot_manager_give_back(pool->manager, &lease->taskmanager->offer);
    slot->lease = NULL;
    pool->lacking++;
    if (--lease->slot_count == 0) {
        rpc_link_send(lease->taskmanager->link, RPC(RPC_RELEASE, .job = pool->job_id));
        free_lease(pool, lease);
    }
}

void slot_pool_trim(struct slot_pool *pool, bool leaving_only)
{
    for (struct pool_slot *slot = pool->slots; slot < pool->slots + pool->count; slot++)
        if (slot->lease != NULL && (!leaving_only || slot->lease->taskmanager->leaving))
            give_back_if_idle(pool, slot);
}

void slot_pool_shun(struct slot_pool *pool, uint64_t taskmanager)
{
    const struct slot_offer *offer;
    struct lease *lease;

    pool->shunned = NULL;
    HASH_FIND(hh, pool->leases, &taskmanager, sizeof taskmanager, lease);
    if (lease == NULL)
        return;
    offer = &lease->taskmanager->offer;
    if (pool->manager->free - slot_offer_free(offer) < pool->lacking + lease->slot_count)
        return;
    pool->shunned = offer;
    for (struct pool_slot *slot = pool->slots; slot < pool->slots + pool->count; slot++)
        if (slot->lease != NULL && slot->lease->id == taskmanager)
            give_back_if_idle(pool, slot);
}

void slot_pool_lose(struct slot_pool *pool, struct lease *lease)
{
    for (uint32_t i = 0; i < pool->count; i++) {
        if (pool->slots[i].lease != lease)
            continue;
        drop_device(&pool->slots[i]);
        pool->slots[i].lease = NULL;
    }
    pool->lacking += lease->slot_count;
    free_lease(pool, lease);
}
