#include "jobmanager/devices.h"

#include <inttypes.h>
#include <sys/param.h>
#include <utlist.h>

#include "jobmanager/resource_driver.h"

static uint32_t room_of(const struct device *device, skink_str resource)
{
    if (!str_equal(device->offered->resource, resource) || device->used >= device->offered->slots)
        return 0;
    return device->offered->slots - device->used;
}

/* The lowest is the best. Of equally busy devices, those near the job's other slots come first. */
static uint64_t rank(const struct slot_pool *pool, const struct device *device)
{
    const struct slot_offer *offer = device->offer;
    bool is_near = offer->promised > 0 ||
                   slot_pool_lease(pool, CONTAINER_OF(offer, struct registration, offer)) != NULL;

    return (uint64_t)(offer == pool->shunned) << 40 | (uint64_t)device->used << 1 | !is_near;
}

struct device *devices_pick(const struct slot_pool *pool, skink_str resource)
{
    uint64_t best_rank = UINT64_MAX;
    const struct slot_offer *offer;
    struct device *best = NULL;

    DL_FOREACH (pool->manager->with_free, offer) {
        for (size_t i = 0; i < offer->device_count; i++) {
            struct device *device = &offer->devices[i];

            if (slot_offer_free(offer) <= offer->promised || room_of(device, resource) == 0 ||
                rank(pool, device) >= best_rank)
                continue;
            best = device;
            best_rank = rank(pool, device);
        }
    }
    return best;
}

uint32_t devices_slots_of_each(const struct config *config, skink_str resource)
{
    const struct config *settings = config_of_resource(config, resource);
    int64_t each;

    if (settings == NULL)
        return 0;
    each = (int64_t)MAX(settings->resource_amount, 1) * settings->resource_slots_per_device;
    return (uint32_t)(each > 0 ? MIN(each, config->taskmanager_slots) : config->taskmanager_slots);
}

/* ---- What a job can have ---- */

struct supply {
    uint32_t taskmanagers, devices;
    uint64_t slots; /* that could each have one */
};

static void add_supply(const struct slot_pool *pool, const struct registration *taskmanager,
                       skink_str resource, struct supply *supply)
{
    const struct slot_offer *offer = &taskmanager->offer;
    const struct lease *lease = slot_pool_lease(pool, taskmanager);
    uint32_t slots = slot_offer_free(offer) + (lease != NULL ? lease->slot_count : 0), room = 0;

    for (size_t i = 0; i < offer->device_count; i++) {
        supply->devices += str_equal(offer->devices[i].offered->resource, resource);
        room += room_of(&offer->devices[i], resource);
    }
    for (uint32_t i = 0; lease != NULL && i < pool->count; i++)
        room += pool->slots[i].lease == lease && str_equal(pool->slots[i].resource, resource);
    supply->taskmanagers++;
    supply->slots += MIN(slots, room);
}

static struct supply supply_of(const struct slot_pool *pool, skink_str resource,
                               const struct jobmanager_seams *seams)
{
    const struct resource_manager *manager =
        CONTAINER_OF(pool->manager, struct resource_manager, slots);
    struct supply supply = {0};

    for (const struct registration *at = manager->taskmanagers; at != NULL; at = at->hh.next)
        if (!at->offer.withdrawn)
            add_supply(pool, at, resource, &supply);
    /* A driver's TaskManagers are alike: if those so far have found none, so will the next. */
    if (seams != NULL && seams->driver != NULL && seams->driver->most > supply.taskmanagers &&
        (supply.taskmanagers == 0 || supply.devices > 0))
        supply.slots += (uint64_t)(seams->driver->most - supply.taskmanagers) *
                        devices_slots_of_each(seams->config, resource);
    return supply;
}

static int explain_lack(const struct topology_need *need, struct supply supply, struct error *error)
{
    if (supply.devices == 0) {
        error_set(error, ERROR_LIMIT,
                  "the job needs the external resource \"%s\", which no TaskManager offers",
                  need->resource.ptr);
        return error_hint(error,
                          "Start a TaskManager that has it in external-resources. The log of "
                          "one that has tells what its discovery found.");
    }
    error_set(error, ERROR_LIMIT,
              "too few slots with the external resource \"%s\": the job needs %u, and can have "
              "%" PRIu64 " on the cluster's %u %s",
              need->resource.ptr, need->slots, supply.slots, supply.devices,
              supply.devices == 1 ? "device" : "devices");
    return error_hint(error, "Lower the parallelism, start another TaskManager that offers it, or "
                             "give those that do more slots, or more slots-per-device.");
}

int devices_check(const struct slot_pool *pool, const struct topology *topology,
                  const struct jobmanager_seams *seams, struct error *error)
{
    for (uint32_t i = 0; i < topology->need_count; i++) {
        struct supply supply = supply_of(pool, topology->needs[i].resource, seams);

        if (supply.slots < topology->needs[i].slots)
            return explain_lack(&topology->needs[i], supply, error);
    }
    return 0;
}
