#include "jobmanager/parking.h"

#include <utlist.h>

struct kept_message {
    enum rpc_kind kind;
    struct buffer body;
};

struct parked_worker {
    struct registration *taskmanager;
    rpc_held_job *held;
    uint32_t slots;
    struct buffer messages; /* a few for each deployment, since it is given no orders */
    struct parked_worker *prev, *next;
};

static int compare_slots(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return (a > b) - (a < b);
}

/* Regions may share a slot. */
static uint32_t count_slots(rpc_held_deployments deployments)
{
    struct buffer all = {0};
    uint32_t *slots, distinct = 0;

    for (size_t i = 0; i < deployments.len; i++)
        buffer_append(&all, deployments.items[i].slots.items,
                      deployments.items[i].slots.len * sizeof *slots);
    slots = BUFFER_ITEMS(&all, uint32_t);
    if (all.size > 0)
        qsort(slots, BUFFER_COUNT(&all, uint32_t), sizeof *slots, compare_slots);
    for (size_t i = 0; i < BUFFER_COUNT(&all, uint32_t); i++)
        distinct += i == 0 || slots[i] != slots[i - 1];
    buffer_free(&all);
    return distinct;
}

/* Until the job is read, a device counts once for each region that shares its slot. */
static void count_devices(const struct parked_worker *worker, int step)
{
    const struct slot_offer *offer = &worker->taskmanager->offer;

    for (size_t d = 0; d < worker->held->deployments.len; d++) {
        device_grants grants = worker->held->deployments.items[d].grants;

        for (size_t i = 0; i < grants.len; i++)
            if (grants.items[i].device < offer->device_count)
                offer->devices[grants.items[i].device].used += (uint32_t)step;
    }
}

bool parking_add(struct parking *parking, struct registration *taskmanager,
                 const rpc_held_job *held)
{
    struct parked_worker *worker;

    if (parking->limit == NULL)
        return false;
    worker = NEW(struct parked_worker);
    *worker = (struct parked_worker){.taskmanager = taskmanager,
                                     .held = RECORD_CLONE(rpc_held_job, held),
                                     .slots = count_slots(held->deployments)};
    for (uint32_t i = 0; i < worker->slots; i++)
        slot_manager_take(&taskmanager->manager->slots, &taskmanager->offer);
    count_devices(worker, 1);
    DL_APPEND(parking->workers, worker);
    return true;
}

static struct parked_worker *find(const struct parking *parking,
                                  const struct registration *taskmanager)
{
    struct parked_worker *worker;

    DL_SEARCH_SCALAR(parking->workers, worker, taskmanager, taskmanager);
    return worker;
}

void parking_receive(struct parking *parking, const struct registration *taskmanager,
                     const struct rpc_message *message)
{
    struct parked_worker *worker = find(parking, taskmanager);
    struct kept_message kept = {.kind = message->kind};

    if (worker == NULL || (message->kind != RPC_REPORTS && message->kind != RPC_FETCH))
        return;
    rpc_encode(message, &kept.body);
    buffer_append(&worker->messages, &kept, sizeof kept);
}

static void replay(const struct parked_worker *worker, struct jobmaster *master)
{
    const struct kept_message *kept = BUFFER_ITEMS(&worker->messages, struct kept_message);
    struct arena arena = {0};
    struct rpc_message message;
    struct error error;

    for (size_t i = 0; i < BUFFER_COUNT(&worker->messages, struct kept_message); i++) {
        int status =
            rpc_decode(kept[i].kind, buffer_bytes(&kept[i].body), &arena, &message, &error);

        CHECK(status == 0);
        jobmaster_receive(master, worker->taskmanager, &message);
    }
    arena_free(&arena);
}

static void forget(struct parking *parking, struct parked_worker *worker)
{
    DL_DELETE(parking->workers, worker);
    for (size_t i = 0; i < BUFFER_COUNT(&worker->messages, struct kept_message); i++)
        buffer_free(&BUFFER_ITEMS(&worker->messages, struct kept_message)[i].body);
    buffer_free(&worker->messages);
    free(worker->held);
    free(worker);
}

static void unpark(struct parking *parking, struct parked_worker *worker, struct jobmaster *master)
{
    struct registration *taskmanager = worker->taskmanager;

    for (uint32_t i = 0; i < worker->slots; i++)
        slot_manager_give_back(&taskmanager->manager->slots, &taskmanager->offer);
    count_devices(worker, -1);
    if (master != NULL && jobmaster_adopt(master, taskmanager, worker->held->deployments))
        replay(worker, master);
    else
        rpc_link_send(taskmanager->link, RPC(RPC_RELEASE, .job = parking->job_id));
    forget(parking, worker);
}

void parking_dismiss(struct parking *parking, const struct registration *taskmanager)
{
    struct parked_worker *worker = find(parking, taskmanager);

    if (worker != NULL)
        unpark(parking, worker, NULL);
}

void parking_close(struct parking *parking, struct jobmaster *master)
{
    struct parked_worker *worker, *next;

    DL_FOREACH_SAFE (parking->workers, worker, next)
        unpark(parking, worker, master);
    timer_free(parking->limit);
    parking->limit = NULL;
}

static void on_limit(void *arg)
{
    struct parking *parking = arg;

    if (parking->workers != NULL)
        log_warn("job %s: stopping its workers, since it has not been readable for "
                 "taskmanager.registration.timeout",
                 parking->job_id);
    parking_close(parking, NULL);
}

void parking_open(struct parking *parking, const struct jobmanager_seams *seams, const char *job_id)
{
    *parking =
        (struct parking){.job_id = job_id, .limit = timer_new(seams->loop, on_limit, parking)};
    timer_start(parking->limit, seams->config->taskmanager_registration_timeout_ms);
}

void parking_release(struct parking *parking)
{
    struct parked_worker *worker, *next;

    DL_FOREACH_SAFE (parking->workers, worker, next)
        forget(parking, worker);
    timer_free(parking->limit);
}
