/* What Flink tells alike of one attempt, of a vertex, and of its subtasks on one TaskManager. */
#ifndef SKINK_REST_TASK_GROUPS_H
#define SKINK_REST_TASK_GROUPS_H

#include "jobmanager/views.h"
#include "rest/json.h"

/* Sums over some attempts. It starts as zeroes. */
struct task_group {
    task_counts counts;
    int64_t start_time, end_time;
    uint32_t measured;
    uint64_t bytes_in, bytes_out, records_in, records_out, back_pressured_ms, idle_ms, busy_ms;
};

void task_group_add(struct task_group *group, const attempt_view *attempt);
struct task_group task_group_of_vertex(const vertex_view *vertex);

/* An object with its status, start-time, end-time, duration and metrics. */
json_t *task_group_describe(const struct task_group *group, int64_t now);

/* The state that stands for all of them. */
enum task_state task_counts_state(const task_counts *counts);

/* With a member for each of Flink's states, spelt by toupper or tolower. */
json_t *task_counts_describe(const task_counts *counts, int (*spell)(int));

const char *task_state_name(enum task_state state);

/* Both are "(unassigned)" while it has no slot. */
json_t *attempt_endpoint(const attempt_view *attempt);
json_t *attempt_taskmanager_id(const attempt_view *attempt);

#endif
