/* The routes that describe a vertex and its subtasks. */
#include <ctype.h>

#include "rest/plan.h"
#include "rest/routes.h"
#include "rest/statistics.h"
#include "rest/task_groups.h"

/* Flink's bounds of low and high back pressure, in ms per second. */
enum { PRESSURE_LOW = 100, PRESSURE_HIGH = 500, MS_PER_SECOND = 1000 };

/* A task restores its state while it is DEPLOYING, so two of Flink's phases take no time. */
static const char *const phases[] = {"CREATED", "SCHEDULED", "DEPLOYING", "INITIALIZING",
                                     "RUNNING"};
static const char *const measures[] = {"read-bytes",
                                       "write-bytes",
                                       "read-records",
                                       "write-records",
                                       "accumulated-backpressured-time",
                                       "accumulated-idle-time",
                                       "accumulated-busy-time"};

/* -1 for a phase that it has not reached, or whose start is not known. */
static int64_t time_in(const attempt_view *attempt, size_t phase, int64_t now)
{
    const attempt_times *at = &attempt->times;
    const int64_t starts[] = {at->scheduled, at->scheduled, at->deploying, at->running,
                              at->running,   at->canceling, at->ended,     now};
    size_t next = phase + 1;

    if (starts[phase] == 0)
        return -1;
    while (starts[next] == 0)
        next++;
    return starts[next] > starts[phase] ? starts[next] - starts[phase] : 0;
}

static int64_t measure_of(const attempt_view *attempt, size_t measure, int64_t now)
{
    const task_figures *of = &attempt->figures;
    const flow flows[COUNT_OF(measures)] = {of->bytes_in,    of->bytes_out,         of->records_in,
                                            of->records_out, of->back_pressured_ms, of->idle_ms,
                                            of->busy_ms};

    (void)now;
    return (int64_t)flows[measure].total;
}

static json_t *describe_attempt(const attempt_view *attempt, size_t subtask, int64_t now)
{
    struct task_group alone = {0};
    json_t *object, *durations = json_object();

    task_group_add(&alone, attempt);
    for (size_t phase = 0; phase < COUNT_OF(phases); phase++)
        json_object_set_new(durations, phases[phase], json_integer(time_in(attempt, phase, now)));
    object = task_group_describe(&alone, now);
    return JSON_EXTEND(object, {"subtask", json_count(subtask)},
                       {"attempt", json_count(attempt->number)},
                       {"endpoint", attempt_endpoint(attempt)},
                       {"taskmanager-id", attempt_taskmanager_id(attempt)},
                       {"status-duration", durations}, {"start_time", json_time(alone.start_time)});
}

/* Some attempts, side by side. */
struct attempts {
    const attempt_view **items;
    size_t count;
};

static struct attempts attempts_of(struct request *request, const vertex_view *vertex)
{
    struct attempts all = {ARENA_NEW(&request->arena, const attempt_view *, vertex->subtasks.len),
                           0};

    for (; all.count < vertex->subtasks.len; all.count++)
        all.items[all.count] = &vertex->subtasks.items[all.count].attempt;
    return all;
}

static json_t *spread_of(struct request *request, struct attempts attempts,
                         const char *const *names, size_t name_count,
                         int64_t (*read)(const attempt_view *, size_t, int64_t))
{
    int64_t *values = ARENA_NEW(&request->arena, int64_t, attempts.count);
    json_t *object = json_object();

    for (size_t n = 0; n < name_count; n++) {
        for (size_t i = 0; i < attempts.count; i++)
            values[i] = read(attempts.items[i], n, request->now);
        json_object_set_new(object, names[n], statistics_with_quartiles(values, attempts.count));
    }
    return object;
}

static json_t *aggregated(struct request *request, struct attempts attempts)
{
    return JSON_OBJECT_OF(
        {"metrics", spread_of(request, attempts, measures, COUNT_OF(measures), measure_of)},
        {"status-duration", spread_of(request, attempts, phases, COUNT_OF(phases), time_in)});
}

static json_t *heading_of(const struct request *request, const vertex_view *vertex)
{
    return JSON_OBJECT_OF({"id", plan_vertex_id((size_t)(vertex - request->job->vertices.items))},
                          {"name", json_text(vertex->name)}, {"now", json_integer(request->now)});
}

json_t *view_vertex(struct request *request, const vertex_view *vertex, struct error *error)
{
    json_t *subtasks = json_array();

    (void)error;
    for (size_t i = 0; i < vertex->subtasks.len; i++)
        json_array_append_new(
            subtasks, describe_attempt(&vertex->subtasks.items[i].attempt, i, request->now));
    return JSON_EXTEND(
        heading_of(request, vertex), {"parallelism", json_count(vertex->parallelism)},
        {"maxParallelism", json_count(vertex->max_parallelism)}, {"subtasks", subtasks},
        {"aggregated", aggregated(request, attempts_of(request, vertex))});
}

json_t *view_attempt(struct request *request, const vertex_view *vertex, struct error *error)
{
    const attempt_view *attempt = request_attempt(request, vertex, error);

    return attempt != NULL ? describe_attempt(attempt, request->numbers[1], request->now) : NULL;
}

static json_t *timestamps_of(const attempt_view *attempt)
{
    const attempt_times *at = &attempt->times;
    json_t *object = JSON_OBJECT_OF(
        {"CREATED", json_integer(at->scheduled)}, {"SCHEDULED", json_integer(at->scheduled)},
        {"DEPLOYING", json_integer(at->deploying)}, {"INITIALIZING", json_integer(at->running)},
        {"RUNNING", json_integer(at->running)}, {"CANCELING", json_integer(at->canceling)},
        {"FINISHED", json_integer(0)}, {"CANCELED", json_integer(0)}, {"FAILED", json_integer(0)},
        {"RECONCILING", json_integer(0)});

    if (at->ended != 0)
        json_object_set_new(object, task_state_name(attempt->state), json_integer(at->ended));
    return object;
}

json_t *view_subtask_times(struct request *request, const vertex_view *vertex, struct error *error)
{
    json_t *subtasks = json_array();

    (void)error;
    for (size_t i = 0; i < vertex->subtasks.len; i++) {
        const attempt_view *attempt = &vertex->subtasks.items[i].attempt;
        const attempt_times *at = &attempt->times;
        int64_t start = at->scheduled != 0 ? at->scheduled : at->running;
        int64_t end = at->ended != 0 ? at->ended : request->now;

        json_array_append_new(
            subtasks,
            JSON_OBJECT_OF({"subtask", json_count(i)}, {"endpoint", attempt_endpoint(attempt)},
                           {"duration", json_integer(start != 0 ? end - start : -1)},
                           {"timestamps", timestamps_of(attempt)}));
    }
    return JSON_EXTEND(heading_of(request, vertex), {"subtasks", subtasks});
}

static int by_taskmanager(const void *left, const void *right)
{
    uint64_t a = (*(const attempt_view *const *)left)->taskmanager;
    uint64_t b = (*(const attempt_view *const *)right)->taskmanager;

    return (a > b) - (a < b);
}

json_t *view_vertex_taskmanagers(struct request *request, const vertex_view *vertex,
                                 struct error *error)
{
    struct attempts all = attempts_of(request, vertex);
    json_t *list = json_array();

    (void)error;
    qsort(all.items, all.count, sizeof(const attempt_view *), by_taskmanager);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        const attempt_view *one = all.items[first];
        struct task_group group = {0};

        for (; end < all.count && all.items[end]->taskmanager == one->taskmanager; end++)
            task_group_add(&group, all.items[end]);
        json_array_append_new(
            list,
            JSON_EXTEND(task_group_describe(&group, request->now),
                        {"endpoint", attempt_endpoint(one)},
                        {"taskmanager-id", attempt_taskmanager_id(one)},
                        {"status-counts", task_counts_describe(&group.counts, toupper)},
                        {"aggregated",
                         aggregated(request, (struct attempts){all.items + first, end - first})}));
    }
    return JSON_EXTEND(heading_of(request, vertex), {"taskmanagers", list});
}

json_t *view_watermarks(struct request *request, const vertex_view *vertex, struct error *error)
{
    json_t *list = json_array();

    (void)request, (void)error;
    for (size_t i = 0; i < vertex->subtasks.len && vertex->inputs.len > 0; i++) {
        const operator_figures_list operators = vertex->subtasks.items[i].operators;

        if (operators.len > 0)
            json_array_append_new(
                list, JSON_OBJECT_OF(
                          {"id", json_printf("%zu.currentInputWatermark", i)},
                          {"value", json_printf("%" PRId64, operators.items->input_watermark)}));
    }
    return list;
}

static json_t *with_pressure_level(json_t *object, uint64_t ms_per_second)
{
    const char *level = ms_per_second <= PRESSURE_LOW    ? "ok"
                        : ms_per_second <= PRESSURE_HIGH ? "low"
                                                         : "high";

    return JSON_EXTEND(object, {"backpressureLevel", json_string(level)},
                       {"backpressure-level", json_string(level)});
}

static json_t *ratio_of(flow time)
{
    return json_real((double)time.per_second / MS_PER_SECOND);
}

json_t *view_back_pressure(struct request *request, const vertex_view *vertex, struct error *error)
{
    json_t *subtasks = json_array();
    uint64_t highest = 0;
    int64_t latest = 0;

    (void)request, (void)error;
    for (size_t i = 0; i < vertex->subtasks.len; i++) {
        const task_figures *figures = &vertex->subtasks.items[i].attempt.figures;
        uint64_t pressure = figures->back_pressured_ms.per_second;

        if (figures->time == 0)
            continue;
        highest = pressure > highest ? pressure : highest;
        latest = figures->time > latest ? figures->time : latest;
        json_array_append_new(
            subtasks,
            with_pressure_level(JSON_OBJECT_OF({"subtask", json_count(i)},
                                               {"ratio", ratio_of(figures->back_pressured_ms)},
                                               {"idleRatio", ratio_of(figures->idle_ms)},
                                               {"busyRatio", ratio_of(figures->busy_ms)}),
                                pressure));
    }
    if (latest == 0) {
        json_decref(subtasks);
        return json_loads(REST_NO_BACK_PRESSURE, 0, NULL);
    }
    return with_pressure_level(JSON_OBJECT_OF({"status", json_string("ok")},
                                              {"end-timestamp", json_integer(latest)},
                                              {"subtasks", subtasks}),
                               highest);
}

/* This is how Flink says that they are switched off. A profiler such as perf makes them. */
json_t *view_flame_graph(struct request *request, const vertex_view *vertex, struct error *error)
{
    (void)request, (void)vertex, (void)error;
    return JSON_OBJECT_OF({"endTimestamp", json_integer(-2)});
}

/* No operator has a part that runs in the JobManager. */
json_t *view_coordinator_metrics(struct request *request, const vertex_view *vertex,
                                 struct error *error)
{
    (void)request, (void)vertex, (void)error;
    return json_array();
}
