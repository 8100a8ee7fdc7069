/* The routes of metrics. Without `get` each lists ids, and with it the values that it names. */
#include <math.h>

#include "rest/readings.h"
#include "rest/routes.h"

/* A reading under Flink's id, such as "0.Operator.metric". */
struct named {
    skink_str id;
    size_t place; /* in the order of gathering */
    size_t owner; /* tells subtasks, jobs or TaskManagers apart */
    struct reading reading;
};

struct gathering {
    struct request *request;
    struct buffer readings; /* of the next owner */
    struct buffer named;
    size_t owners;
};

/* As in Flink, what would split a name or a list of names is replaced. */
static void append_part(struct buffer *id, skink_str part)
{
    for (size_t i = 0; i < part.len; i++)
        buffer_append(id, strchr(" .:,", part.ptr[i]) != NULL ? "_" : &part.ptr[i], 1);
}

/* Names the readings of one owner. */
static void gather(struct gathering *all, const char *prefix)
{
    struct buffer id = {0};

    for (size_t i = 0; i < BUFFER_COUNT(&all->readings, struct reading); i++) {
        const struct reading *reading = &BUFFER_ITEMS(&all->readings, struct reading)[i];

        id.size = 0;
        buffer_append(&id, prefix, strlen(prefix));
        if (reading->operator_name.len > 0) {
            append_part(&id, reading->operator_name);
            buffer_append(&id, ".", 1);
            append_part(&id, reading->name);
        } else {
            buffer_append(&id, reading->name.ptr, reading->name.len);
        }
        BUFFER_PUSH(&all->named, struct named,
                    arena_str(&all->request->arena, str_of(buffer_text(&id))), all->named.size,
                    all->owners, *reading);
    }
    all->readings.size = 0;
    all->owners++;
    buffer_free(&id);
}

static int compare_named(const void *left, const void *right)
{
    const struct named *a = left, *b = right;
    int order = strcmp(a->id.ptr, b->id.ptr);

    return order != 0 ? order : (a->place > b->place) - (a->place < b->place);
}

/*
 * Sorts them, and leaves one of an id for each owner. Operators of a chain may share a name: their
 * own counters then add up, and otherwise the first counts.
 */
static size_t sort_and_merge(struct named *named, size_t count)
{
    size_t kept = 0;

    if (count > 0)
        qsort(named, count, sizeof *named, compare_named);
    for (const struct named *next = named; next < named + count; next++) {
        struct named *last = kept > 0 ? &named[kept - 1] : NULL;

        if (last == NULL || last->owner != next->owner || !str_equal(last->id, next->id)) {
            named[kept++] = *next;
        } else if (next->reading.help == NULL && next->reading.is_counter) {
            last->reading.integer += next->reading.integer;
            last->reading.real += next->reading.real;
        }
    }
    return kept;
}

static bool is_listed(const char *list, skink_str name)
{
    skink_str rest = str_of(list), piece;

    while (str_cut(&rest, ',', &piece))
        if (str_equal(piece, name))
            return true;
    return false;
}

/* The place of the first that is not before the id. */
static size_t place_of(const struct named *named, size_t count, const char *id)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = low + (count - low) / 2;

        if (strcmp(named[middle].id.ptr, id) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Takes those of one id. NULL leaves it out. */
typedef json_t *describe_fn(struct request *request, const struct named *run, size_t count);

static json_t *answer_taking(struct gathering *all, describe_fn *describe)
{
    struct request *request = all->request;
    struct named *named = BUFFER_ITEMS(&all->named, struct named);
    size_t count = sort_and_merge(named, BUFFER_COUNT(&all->named, struct named));
    skink_str wanted = str_of(exchange_query(request->exchange, "get")), id;
    json_t *list = json_array();

    for (size_t i = 0; i < count && wanted.len == 0; i++)
        if (i == 0 || !str_equal(named[i].id, named[i - 1].id))
            json_array_append_new(list, JSON_OBJECT_OF({"id", json_text(named[i].id)}));
    while (str_cut(&wanted, ',', &id)) {
        size_t first = place_of(named, count, arena_str(&request->arena, id).ptr), end = first;
        json_t *entry;

        while (end < count && str_equal(named[end].id, id))
            end++;
        entry = end > first ? describe(request, named + first, end - first) : NULL;
        if (entry != NULL)
            json_array_append_new(list, entry);
    }
    buffer_free(&all->named);
    buffer_free(&all->readings);
    return list;
}

static json_t *text_of_real(struct request *request, double real)
{
    return json_text(
        metric_text(&(metric){.kind = SKINKP_GAUGE, .is_real = true, .real = real, .count = 1},
                    &request->arena));
}

static json_t *describe_value(struct request *request, const struct named *run, size_t count)
{
    const struct reading *reading = &run->reading;
    json_t *value;

    (void)count;
    if (reading->form == READING_TEXT)
        value = json_location(reading->text);
    else if (reading->form == READING_BOOLEAN)
        value = json_string(reading->integer != 0 ? "true" : "false");
    else if (reading->form == READING_REAL)
        value = text_of_real(request, reading->real);
    else
        value = json_printf("%" PRId64, reading->integer);
    return JSON_OBJECT_OF({"id", json_text(run->id)}, {"value", value});
}

/* ---- Aggregates ---- */

#define AGGREGATES "min,max,avg,sum,skew"

static json_t *describe_aggregates(struct request *request, const struct named *run, size_t count)
{
    const char *wanted = exchange_query(request->exchange, "agg");
    double min = INFINITY, max = -INFINITY, sum = 0, deviation = 0, mean;
    skink_str names = str_of(AGGREGATES), name;
    json_t *entry;

    if (run->reading.form == READING_TEXT || run->reading.form == READING_BOOLEAN)
        return NULL;
    for (const struct named *one = run; one < run + count; one++) {
        min = one->reading.real < min ? one->reading.real : min;
        max = one->reading.real > max ? one->reading.real : max;
        sum += one->reading.real;
    }
    mean = sum / (double)count;
    for (size_t i = 0; i < count; i++)
        deviation += fabs(run[i].reading.real - mean);
    entry = JSON_OBJECT_OF({"id", json_text(run->id)});

    /* The skew is the mean deviation, in per cent of the mean. */
    for (size_t i = 0; str_cut(&names, ',', &name); i++) {
        double value =
            (double[]){min, max, mean, sum, sum != 0 ? 100 * deviation / fabs(sum) : 0}[i];

        if (wanted == NULL || is_listed(wanted, name))
            json_object_set_new(entry, arena_str(&request->arena, name).ptr,
                                isfinite(value) ? json_real(value) : text_of_real(request, value));
    }
    return entry;
}

static int check_aggregates(const struct request *request, struct error *error)
{
    skink_str rest = str_of(exchange_query(request->exchange, "agg")), name;

    while (str_cut(&rest, ',', &name))
        if (!is_listed(AGGREGATES, name))
            return error_set(error, ERROR_INVALID,
                             "the parameter \"agg\" has \"" STR_FORMAT
                             "\", which is none of " AGGREGATES,
                             STR_ARG(name));
    return 0;
}

/* A list such as "0,2-4". What cannot be read selects nothing, as in Flink. */
static bool is_in_ranges(const char *ranges, uint64_t number)
{
    skink_str rest = str_of(ranges), range, from;

    while (str_cut(&rest, ',', &range)) {
        uint64_t first, last;

        if (str_cut(&range, '-', &from) && rest_parse_number(from, &first) &&
            rest_parse_number(range.len > 0 ? range : from, &last) && first <= number &&
            number <= last)
            return true;
    }
    return false;
}

json_t *view_aggregated_metrics(struct request *request, const vertex_view *vertex,
                                struct error *error)
{
    const char *chosen = exchange_query(request->exchange, "subtasks");
    struct gathering all = {.request = request};

    if (check_aggregates(request, error) != 0)
        return NULL;
    for (size_t i = 0; i < vertex->subtasks.len; i++) {
        if (chosen == NULL || is_in_ranges(chosen, i))
            read_subtask(vertex, &vertex->subtasks.items[i], &all.readings);
        gather(&all, "");
    }
    return answer_taking(&all, describe_aggregates);
}

json_t *view_all_job_metrics(struct request *request, struct error *error)
{
    const char *chosen = exchange_query(request->exchange, "jobs");
    const job_summaries jobs = request_cluster(request)->jobs;
    struct gathering all = {.request = request};

    if (check_aggregates(request, error) != 0)
        return NULL;
    for (const job_summary *one = jobs.items; one < jobs.items + jobs.len; one++) {
        job_details job;

        if ((chosen != NULL ? is_listed(chosen, one->id) : !job_state_has_ended(one->state)) &&
            jobmanager_job(request->jobmanager, one->id.ptr, &request->arena, &job, error) == 0)
            read_job(&job, request->now, &all.readings);
        gather(&all, "");
    }
    return answer_taking(&all, describe_aggregates);
}

json_t *view_all_taskmanager_metrics(struct request *request, struct error *error)
{
    const char *chosen = exchange_query(request->exchange, "taskmanagers");
    const taskmanager_views taskmanagers = request_cluster(request)->taskmanagers;
    struct gathering all = {.request = request};

    if (check_aggregates(request, error) != 0)
        return NULL;
    for (size_t i = 0; i < taskmanagers.len; i++) {
        if (chosen == NULL || is_listed(chosen, taskmanagers.items[i].id))
            read_taskmanager(&taskmanagers.items[i], &all.readings);
        gather(&all, "");
    }
    return answer_taking(&all, describe_aggregates);
}

/* ---- Values ---- */

static json_t *answer_for_one(struct gathering *all)
{
    gather(all, "");
    return answer_taking(all, describe_value);
}

json_t *view_jobmanager_metrics(struct request *request, struct error *error)
{
    struct gathering all = {.request = request};

    (void)error;
    read_jobmanager(request_cluster(request), &all.readings);
    return answer_for_one(&all);
}

json_t *view_taskmanager_metrics(struct request *request, struct error *error)
{
    const taskmanager_view *taskmanager = request_taskmanager(request, error);
    struct gathering all = {.request = request};

    if (taskmanager == NULL)
        return NULL;
    read_taskmanager(taskmanager, &all.readings);
    return answer_for_one(&all);
}

json_t *view_job_metrics(struct request *request, struct error *error)
{
    struct gathering all = {.request = request};

    (void)error;
    read_job(request->job, request->now, &all.readings);
    return answer_for_one(&all);
}

json_t *view_subtask_metrics(struct request *request, const vertex_view *vertex,
                             struct error *error)
{
    struct gathering all = {.request = request};

    if (request_attempt(request, vertex, error) == NULL)
        return NULL;
    read_subtask(vertex, &vertex->subtasks.items[request->numbers[1]], &all.readings);
    return answer_for_one(&all);
}

json_t *view_vertex_metrics(struct request *request, const vertex_view *vertex, struct error *error)
{
    struct gathering all = {.request = request};

    (void)error;
    for (size_t i = 0; i < vertex->subtasks.len; i++) {
        read_subtask(vertex, &vertex->subtasks.items[i], &all.readings);
        gather(&all, arena_printf(&request->arena, "%zu.", i).ptr);
    }
    return answer_taking(&all, describe_value);
}
