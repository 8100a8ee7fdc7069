#include "jobmanager/provisioner.h"

#include <sys/param.h>

#include "jobmanager/devices.h"
#include "jobmanager/job.h"

enum { REVIEW_MS = 500 };

static uint64_t count_wanted_for(const struct dispatcher *dispatcher, skink_str resource)
{
    uint64_t each = devices_slots_of_each(dispatcher->seams->config, resource), slots = 0;

    for (const struct job *job = dispatcher->jobs; job != NULL; job = job->hh.next) {
        const struct topology *topology;

        if (job->master == NULL || job->phase == PHASE_ENDED)
            continue;
        topology = &job->context.spec->topology;
        for (uint32_t i = 0; i < topology->need_count; i++)
            slots +=
                str_equal(topology->needs[i].resource, resource) ? topology->needs[i].slots : 0;
    }
    return (slots + each - 1) / each;
}

static uint32_t count_wanted(const struct dispatcher *dispatcher)
{
    uint64_t each = (uint64_t)dispatcher->seams->config->taskmanager_slots, slots = 0, count;
    skink_str rest = str_of(dispatcher->seams->config->external_resources), resource;

    for (const struct job *job = dispatcher->jobs; job != NULL; job = job->hh.next)
        if (job->master != NULL && job->phase != PHASE_ENDED)
            slots += job->context.spec->topology.slot_count;
    count = (slots + each - 1) / each;
    while (config_next_resource(&rest, &resource))
        count = MAX(count, count_wanted_for(dispatcher, resource));
    return count < dispatcher->seams->driver->most ? (uint32_t)count
                                                   : dispatcher->seams->driver->most;
}

static void release_idle(struct dispatcher *dispatcher, uint32_t wanted)
{
    const struct jobmanager_seams *seams = dispatcher->seams;
    struct resource_manager *resources = &dispatcher->resources;
    int64_t now_ms = loop_now_ms(seams->loop);
    uint32_t serving = 0;

    for (const struct registration *at = resources->taskmanagers; at != NULL; at = at->hh.next)
        serving += at->resource_id[0] != '\0' && !at->offer.withdrawn;
    for (struct registration *at = resources->taskmanagers; at != NULL; at = at->hh.next) {
        if (at->offer.used > 0)
            at->used_ms = now_ms;
        if (serving <= wanted || at->resource_id[0] == '\0' || at->offer.withdrawn ||
            now_ms - at->used_ms < seams->config->taskmanager_idle_timeout_ms)
            continue;
        log_info("TaskManager %s is idle, and is handed back", at->address);
        slot_manager_withdraw(&resources->slots, &at->offer);
        seams->driver->ops->release(seams->driver, at->resource_id);
        serving--;
    }
}

static void on_review_due(void *dispatcher)
{
    provisioner_review(dispatcher);
}

void provisioner_review(struct dispatcher *dispatcher)
{
    struct resource_driver *driver = dispatcher->seams->driver;
    uint32_t wanted;

    if (driver == NULL || !dispatcher->ready)
        return;
    wanted = dispatcher->is_dismissing ? 0 : count_wanted(dispatcher);
    driver->ops->want(driver, wanted);
    release_idle(dispatcher, wanted);
    if (dispatcher->review == NULL)
        dispatcher->review = timer_new(dispatcher->seams->loop, on_review_due, dispatcher);
    timer_start(dispatcher->review, REVIEW_MS);
}

static void dismiss(const struct dispatcher *dispatcher, const struct registration *taskmanager)
{
    struct resource_driver *driver = dispatcher->seams->driver;

    if (driver != NULL && taskmanager->resource_id[0] != '\0')
        driver->ops->release(driver, taskmanager->resource_id);
    else
        rpc_link_send(taskmanager->link, RPC(RPC_DISMISS));
}

void provisioner_note_registered(struct dispatcher *dispatcher, struct registration *taskmanager)
{
    struct resource_driver *driver = dispatcher->seams->driver;

    taskmanager->used_ms = loop_now_ms(dispatcher->seams->loop);
    if (driver != NULL)
        driver->ops->registered(driver, taskmanager->resource_id);
    if (dispatcher->is_dismissing)
        dismiss(dispatcher, taskmanager);
}

void provisioner_note_lost(struct dispatcher *dispatcher, const struct registration *taskmanager)
{
    struct resource_driver *driver = dispatcher->seams->driver;

    if (driver != NULL)
        driver->ops->lost(driver, taskmanager->resource_id);
}

static uint32_t slots_to_come(const struct jobmanager_seams *seams,
                              const struct slot_manager *slots)
{
    uint64_t most = (uint64_t)seams->driver->most * (uint64_t)seams->config->taskmanager_slots;

    most = most < INT32_MAX ? most : INT32_MAX;
    return most > slots->slots ? (uint32_t)most - slots->slots : 0;
}

int provisioner_check_reach(const struct jobmanager_seams *seams, const struct slot_pool *pool,
                            const struct topology *topology, struct error *error)
{
    uint32_t slots =
        slot_pool_reach(pool) + (seams->driver != NULL ? slots_to_come(seams, pool->manager) : 0);

    if (topology->slot_count <= slots)
        return devices_check(pool, topology, seams, error);
    error_set(error, ERROR_LIMIT, "too few slots: the job would need %u, and can have %u",
              topology->slot_count, slots);
    return error_hint(error, "Start another TaskManager first.");
}

bool provisioner_expects_slots(const struct dispatcher *dispatcher, uint32_t needed,
                               int64_t waited_ms)
{
    const struct jobmanager_seams *seams = dispatcher->seams;

    if (waited_ms >= seams->config->slot_request_timeout_ms)
        return false;
    if (seams->driver == NULL)
        return seams->is_dedicated;
    return seams->driver->trouble == NULL &&
           needed <= dispatcher->resources.slots.slots +
                         slots_to_come(seams, &dispatcher->resources.slots);
}

void provisioner_dismiss_all(struct dispatcher *dispatcher)
{
    if (dispatcher->is_dismissing)
        return;
    dispatcher->is_dismissing = true;
    provisioner_review(dispatcher);
    for (struct registration *at = dispatcher->resources.taskmanagers; at != NULL; at = at->hh.next)
        dismiss(dispatcher, at);
}
