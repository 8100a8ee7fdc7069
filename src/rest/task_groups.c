#include "rest/task_groups.h"

#include "jobmanager/job_metrics.h"

#define UNASSIGNED "(unassigned)"

const char *task_state_name(enum task_state state)
{
    static const char *const names[TASK_STATE_COUNT] = {"SCHEDULED", "DEPLOYING",  "RUNNING",
                                                        "FINISHED",  "CANCELING",  "CANCELED",
                                                        "FAILED",    "RECONCILING"};

    return state < TASK_STATE_COUNT ? names[state] : "CREATED";
}

void task_group_add(struct task_group *group, const attempt_view *attempt)
{
    const task_figures *figures = &attempt->figures;
    int64_t start =
        attempt->times.deploying != 0 ? attempt->times.deploying : attempt->times.running;

    task_counts_add(&group->counts, attempt->state);
    if (start != 0 && (group->start_time == 0 || start < group->start_time))
        group->start_time = start;
    if (attempt->times.ended > group->end_time)
        group->end_time = attempt->times.ended;
    group->measured += figures->time != 0;
    group->bytes_in += figures->bytes_in.total;
    group->bytes_out += figures->bytes_out.total;
    group->records_in += figures->records_in.total;
    group->records_out += figures->records_out.total;
    group->back_pressured_ms += figures->back_pressured_ms.total;
    group->idle_ms += figures->idle_ms.total;
    group->busy_ms += figures->busy_ms.total;
}

struct task_group task_group_of_vertex(const vertex_view *vertex)
{
    struct task_group group = {0};

    for (size_t i = 0; i < vertex->subtasks.len; i++)
        task_group_add(&group, &vertex->subtasks.items[i].attempt);
    group.counts = vertex->tasks;
    return group;
}

enum task_state task_counts_state(const task_counts *counts)
{
    if (counts->failed > 0)
        return TASK_STATE_FAILED;
    if (counts->canceling + counts->canceled > 0)
        return counts->canceling > 0 ? TASK_STATE_CANCELING : TASK_STATE_CANCELED;
    if (counts->finished == counts->total)
        return TASK_STATE_FINISHED;
    if (counts->running + counts->finished > 0)
        return TASK_STATE_RUNNING;
    if (counts->reconciling > 0)
        return TASK_STATE_RECONCILING;
    return counts->deploying > 0 ? TASK_STATE_DEPLOYING : TASK_STATE_SCHEDULED;
}

json_t *task_counts_describe(const task_counts *counts, int (*spell)(int))
{
    struct {
        char state[16];
        uint32_t count;
    } all[] = {
        {"created", 0},
        {"scheduled", counts->scheduled},
        {"deploying", counts->deploying},
        {"initializing", 0},
        {"running", counts->running},
        {"finished", counts->finished},
        {"canceling", counts->canceling},
        {"canceled", counts->canceled},
        {"failed", counts->failed},
        {"reconciling", counts->reconciling},
    };
    json_t *object = json_object();

    for (size_t i = 0; i < COUNT_OF(all); i++) {
        for (char *at = all[i].state; *at != '\0'; at++)
            *at = (char)spell(*at);
        json_object_set_new_nocheck(object, all[i].state, json_count(all[i].count));
    }
    return object;
}

static json_t *metrics_of(const struct task_group *group)
{
    bool complete = group->measured == group->counts.total;

    return JSON_OBJECT_OF({"read-bytes", json_count(group->bytes_in)},
                          {"read-bytes-complete", json_boolean(complete)},
                          {"write-bytes", json_count(group->bytes_out)},
                          {"write-bytes-complete", json_boolean(complete)},
                          {"read-records", json_count(group->records_in)},
                          {"read-records-complete", json_boolean(complete)},
                          {"write-records", json_count(group->records_out)},
                          {"write-records-complete", json_boolean(complete)},
                          {"accumulated-backpressured-time", json_count(group->back_pressured_ms)},
                          {"accumulated-idle-time", json_count(group->idle_ms)},
                          {"accumulated-busy-time", json_real((double)group->busy_ms)});
}

json_t *task_group_describe(const struct task_group *group, int64_t now)
{
    const task_counts *counts = &group->counts;
    bool has_ended = counts->finished + counts->canceled + counts->failed == counts->total;
    int64_t start = group->start_time, end = has_ended ? group->end_time : 0;

    return JSON_OBJECT_OF(
        {"status", json_string(task_state_name(task_counts_state(counts)))},
        {"start-time", json_time(start)}, {"end-time", json_time(end)},
        {"duration", json_integer(start != 0 ? (end != 0 ? end : now) - start : -1)},
        {"metrics", metrics_of(group)});
}

json_t *attempt_endpoint(const attempt_view *attempt)
{
    return attempt->taskmanager != 0 ? json_text(attempt->endpoint) : json_string(UNASSIGNED);
}

json_t *attempt_taskmanager_id(const attempt_view *attempt)
{
    return attempt->taskmanager != 0 ? json_printf(TASKMANAGER_ID_FORMAT, attempt->taskmanager)
                                     : json_string(UNASSIGNED);
}
