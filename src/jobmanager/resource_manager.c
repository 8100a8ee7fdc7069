#include "jobmanager/resource_manager.h"

#include <inttypes.h>

struct reader {
    jobmanager_text_fn *done;
    void *arg;
};

void registration_read_transcript(struct registration *taskmanager, enum transcript stream,
                                  size_t limit, jobmanager_text_fn *done, void *arg)
{
    BUFFER_PUSH(&taskmanager->readers, struct reader, done, arg);
    rpc_link_send(taskmanager->link, RPC(RPC_TRANSCRIPT, .transcript = {stream, limit, {0}}));
}

static void answer_reader(struct registration *taskmanager, skink_bytes text,
                          const struct error *error)
{
    struct reader reader;

    if (taskmanager->readers.size == 0)
        return;
    reader = *BUFFER_ITEMS(&taskmanager->readers, struct reader);
    buffer_consume(&taskmanager->readers, sizeof reader);
    reader.done(reader.arg, text, error);
}

static void keep_vitals(struct registration *taskmanager, const machine_vitals *vitals)
{
    free(taskmanager->vitals);
    taskmanager->vitals = RECORD_CLONE(machine_vitals, vitals);
}

static void free_registration(struct registration *taskmanager)
{
    struct error gone;

    error_set(&gone, ERROR_UNAVAILABLE, "the connection to TaskManager %s has ended",
              taskmanager->address);
    while (taskmanager->readers.size > 0)
        answer_reader(taskmanager, (skink_bytes){0}, &gone);
    buffer_free(&taskmanager->readers);
    free(taskmanager->vitals);
    rpc_link_close(taskmanager->link);
    free(taskmanager->resource_id);
    free(taskmanager->address);
    free(taskmanager->modules);
    free(taskmanager->devices);
    free(taskmanager->offer.devices);
    free(taskmanager);
}

static void on_lost(void *arg, const struct error *why)
{
    struct registration *taskmanager = arg;
    struct resource_manager *manager = taskmanager->manager;

    if (taskmanager->leaving)
        log_info("TaskManager %s has left", taskmanager->address);
    else
        log_warn("lost TaskManager %s: %s", taskmanager->address, why->message);
    HASH_DEL(manager->taskmanagers, taskmanager);
    slot_manager_withdraw(&manager->slots, &taskmanager->offer);
    manager->handlers->lost(manager->arg, taskmanager, why);
    free_registration(taskmanager);
}

static void begin_leaving(struct registration *taskmanager)
{
    struct resource_manager *manager = taskmanager->manager;

    log_info("TaskManager %s is leaving", taskmanager->address);
    taskmanager->leaving = true;
    slot_manager_withdraw(&manager->slots, &taskmanager->offer);
    manager->handlers->leaving(manager->arg, taskmanager);
}

/*
 * The TaskManagers are going over to the next leader. To take one for lost now would stop its jobs
 * on those that have yet to hear the news.
 */
static void stop_listening(struct resource_manager *manager)
{
    static const struct rpc_link_handlers deaf = {0};

    for (struct registration *at = manager->taskmanagers; at != NULL; at = at->hh.next)
        rpc_link_set_handlers(at->link, &deaf, NULL);
    manager->handlers->superseded(manager->arg);
}

static void on_received(void *arg, const struct rpc_message *message)
{
    struct registration *taskmanager = arg;
    struct resource_manager *manager = taskmanager->manager;

    if (message->kind == RPC_LEAVING)
        begin_leaving(taskmanager);
    else if (message->kind == RPC_VITALS)
        keep_vitals(taskmanager, &message->vitals);
    else if (message->kind == RPC_TRANSCRIPT)
        answer_reader(taskmanager, message->transcript.text, NULL);
    else if (message->kind == RPC_SUPERSEDED)
        stop_listening(manager);
    else
        manager->handlers->received(manager->arg, taskmanager, message);
}

static void add_devices(struct registration *taskmanager, const offered_devices *devices)
{
    struct slot_offer *offer = &taskmanager->offer;

    taskmanager->devices = RECORD_CLONE(offered_devices, devices);
    offer->devices = NEW_ARRAY(struct device, devices->len);
    offer->device_count = devices->len;
    for (size_t i = 0; i < devices->len; i++)
        offer->devices[i] = (struct device){&taskmanager->devices->items[i], offer, 0};
}

void resource_manager_register_taking(struct resource_manager *manager, struct rpc_link *link,
                                      const rpc_registration *request)
{
    static const struct rpc_link_handlers handlers = {.received = on_received, .lost = on_lost};
    struct registration *taskmanager = resource_manager_find(manager, request->id);
    struct error why;

    if (taskmanager != NULL) {
        error_set(&why, ERROR_UNAVAILABLE, "its connection broke");
        on_lost(taskmanager, &why);
    }
    taskmanager = NEW(struct registration);
    *taskmanager = (struct registration){.manager = manager,
                                         .id = request->id,
                                         .address = str_dup(request->data_address),
                                         .modules = str_dup(request->modules),
                                         .resource_id = str_dup(request->resource_id),
                                         .link = link};
    rpc_link_set_handlers(link, &handlers, taskmanager);
    HASH_ADD(hh, manager->taskmanagers, id, sizeof taskmanager->id, taskmanager);
    slot_manager_add(&manager->slots, &taskmanager->offer, request->slots);
    add_devices(taskmanager, &request->devices);
    log_info("TaskManager %s has registered (slots: %u, jobs: %zu)", taskmanager->address,
             request->slots, request->jobs.len);
    manager->handlers->registered(manager->arg, taskmanager, request->jobs);
    if (request->leaving)
        begin_leaving(taskmanager);
}

struct registration *resource_manager_find(const struct resource_manager *manager, uint64_t id)
{
    struct registration *taskmanager;

    HASH_FIND(hh, manager->taskmanagers, &id, sizeof id, taskmanager);
    return taskmanager;
}

uint32_t resource_manager_count(const struct resource_manager *manager)
{
    return HASH_COUNT(manager->taskmanagers);
}

static device_views describe_devices(const struct slot_offer *offer, struct arena *arena)
{
    device_view *items = ARENA_NEW(arena, device_view, offer->device_count);

    for (size_t i = 0; i < offer->device_count; i++) {
        const offered_device *device = offer->devices[i].offered;

        items[i] =
            (device_view){arena_str(arena, device->resource), arena_str(arena, device->index),
                          arena_str(arena, device->name), device->slots, offer->devices[i].used};
    }
    return (device_views){items, offer->device_count};
}

void resource_manager_describe(const struct resource_manager *manager, struct arena *arena,
                               cluster_view *view)
{
    taskmanager_view *items = ARENA_NEW(arena, taskmanager_view, resource_manager_count(manager));
    size_t count = 0;

    for (const struct registration *at = manager->taskmanagers; at != NULL; at = at->hh.next)
        items[count++] =
            (taskmanager_view){.id = arena_printf(arena, TASKMANAGER_ID_FORMAT, at->id),
                               .address = arena_str(arena, str_of(at->address)),
                               .slots = at->offer.slots,
                               .free_slots = slot_offer_free(&at->offer),
                               .silent_ms = rpc_link_silent_ms(at->link),
                               .leaving = at->leaving,
                               .number = at->id,
                               .devices = describe_devices(&at->offer, arena),
                               .vitals = at->vitals != NULL ? *at->vitals : (machine_vitals){0}};
    view->taskmanagers = (taskmanager_views){items, count};
    view->slots = manager->slots.slots;
    view->free_slots = manager->slots.free;
}

void resource_manager_close(struct resource_manager *manager)
{
    struct registration *taskmanager = manager->taskmanagers, *next;

    HASH_CLEAR(hh, manager->taskmanagers);
    for (; taskmanager != NULL; taskmanager = next) {
        next = taskmanager->hh.next;
        free_registration(taskmanager);
    }
}
