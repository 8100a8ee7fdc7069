/* The routes that describe TaskManagers. */
#include "net/address.h"
#include "rest/routes.h"

static json_t *describe_worker(const process_vitals *worker)
{
    return JSON_OBJECT_OF({"jobId", json_text(worker->job_id)}, {"pid", json_count(worker->pid)},
                          {"memory", json_count(worker->resident_bytes)},
                          {"cpuTime", json_count(worker->cpu_ms)},
                          {"threads", json_count(worker->threads)});
}

/* Managed memory is the one resource that slots share out. Flink gives it in MiB here. */
static json_t *resource_of(const taskmanager_view *one, uint32_t slots)
{
    return JSON_OBJECT_OF(
        {"managedMemory",
         json_count(one->slots > 0 ? one->vitals.managed_bytes / one->slots * slots / MIB : 0)},
        {"extendedResources", json_object()});
}

static json_t *list_devices(device_views devices)
{
    json_t *list = json_array();

    for (size_t i = 0; i < devices.len; i++) {
        const device_view *device = &devices.items[i];

        json_array_append_new(list, JSON_OBJECT_OF({"resource", json_text(device->resource)},
                                                   {"index", json_text(device->index)},
                                                   {"name", json_text(device->name)},
                                                   {"slotsNumber", json_count(device->slots)},
                                                   {"usedSlots", json_count(device->used_slots)}));
    }
    return list;
}

static json_t *describe(const taskmanager_view *one, int64_t now)
{
    const machine_vitals *vitals = &one->vitals;
    json_t *workers = json_array();
    uint64_t worker_bytes = 0;
    uint16_t port = 0;

    free(address_split(one->address.ptr, &port, &(struct error){0}));
    for (size_t i = 0; i < vitals->workers.len; i++) {
        worker_bytes += vitals->workers.items[i].resident_bytes;
        json_array_append_new(workers, describe_worker(&vitals->workers.items[i]));
    }
    return JSON_OBJECT_OF(
        {"id", json_text(one->id)}, {"path", json_text(one->address)},
        {"dataPort", json_integer(port)},
        /* Whatever its name says, this is a point in time in Flink. */
        {"timeSinceLastHeartbeat", json_integer(now - one->silent_ms)},
        {"slotsNumber", json_count(one->slots)}, {"freeSlots", json_count(one->free_slots)},
        {"hardware", JSON_OBJECT_OF({"cpuCores", json_count(vitals->cores)},
                                    {"physicalMemory", json_count(vitals->physical_bytes)},
                                    {"freeMemory", json_count(vitals->available_bytes)},
                                    {"managedMemory", json_count(vitals->managed_bytes)})},
        {"totalResource", resource_of(one, one->slots)},
        {"freeResource", resource_of(one, one->free_slots)},
        {"memoryConfiguration",
         JSON_OBJECT_OF({"managedMemory", json_count(vitals->managed_bytes)})},
        {"leaving", json_boolean(one->leaving)},
        {"memory", JSON_OBJECT_OF({"daemon", json_count(vitals->daemon.resident_bytes)},
                                  {"workers", json_count(worker_bytes)},
                                  {"managed", json_count(vitals->managed_used_bytes)})},
        {"workers", workers}, {"externalResources", list_devices(one->devices)});
}

json_t *view_taskmanagers(const cluster_view *cluster, int64_t now)
{
    json_t *list = json_array();

    for (size_t i = 0; i < cluster->taskmanagers.len; i++)
        json_array_append_new(list, describe(&cluster->taskmanagers.items[i], now));
    return JSON_OBJECT_OF({"taskmanagers", list});
}

/* Subtask i of all vertices of a slot sharing group share a slot, so the widest one shows all. */
static bool is_widest_of_group(vertex_views vertices, const vertex_view *vertex)
{
    for (const vertex_view *other = vertices.items; other < vertices.items + vertices.len; other++)
        if (str_equal(other->slot_group, vertex->slot_group) &&
            other->parallelism + (other < vertex) > vertex->parallelism)
            return false;
    return true;
}

static void list_slots(const job_details *job, const taskmanager_view *one, json_t *slots)
{
    for (size_t v = 0; v < job->vertices.len; v++) {
        const vertex_view *vertex = &job->vertices.items[v];

        if (!is_widest_of_group(job->vertices, vertex))
            continue;
        for (size_t i = 0; i < vertex->subtasks.len; i++) {
            const attempt_view *attempt = &vertex->subtasks.items[i].attempt;

            if (attempt->taskmanager == one->number && attempt->state != TASK_STATE_CANCELED)
                json_array_append_new(slots, JSON_OBJECT_OF({"jobId", json_text(job->summary.id)},
                                                            {"resource", resource_of(one, 1)}));
        }
    }
}

json_t *view_taskmanager(struct request *request, struct error *error)
{
    const cluster_view *cluster = request_cluster(request);
    const taskmanager_view *one = request_taskmanager(request, error);
    json_t *slots;

    if (one == NULL)
        return NULL;
    slots = json_array();
    for (size_t i = 0; i < cluster->jobs.len; i++) {
        const job_summary *summary = &cluster->jobs.items[i];
        job_details job;

        if (!job_state_has_ended(summary->state) &&
            jobmanager_job(request->jobmanager, summary->id.ptr, &request->arena, &job, error) == 0)
            list_slots(&job, one, slots);
    }
    return JSON_EXTEND(describe(one, request->now), {"allocatedSlots", slots});
}
