/* The routes of accumulators and metrics. */
#include "jobmanager/job_metrics.h"
#include "rest/routes.h"

/* A metric of one subtask, under Flink's name: "Operator.metric". */
struct named {
    skink_str id;
    const metric *value;
};

/* ---- Accumulators ---- */

static const char *type_of(const metric *value)
{
    static const char *const names[][2] = {[SKINK_SUM] = {"LongCounter", "DoubleCounter"},
                                           [SKINK_MINIMUM] = {"LongMinimum", "DoubleMinimum"},
                                           [SKINK_MAXIMUM] = {"LongMaximum", "DoubleMaximum"}};

    return value->kind >= SKINK_SUM && value->kind < COUNT_OF(names)
               ? names[value->kind][value->is_real]
               : "AverageAccumulator";
}

static json_t *accumulators_of(metric_list totals, struct arena *arena)
{
    json_t *list = json_array();

    for (size_t i = 0; i < totals.len; i++) {
        const metric *value = &totals.items[i];

        if (metric_is_accumulator(value))
            json_array_append_new(list,
                                  JSON_OBJECT_OF({"name", json_text(value->name)},
                                                 {"type", json_string(type_of(value))},
                                                 {"value", json_text(metric_text(value, arena))}));
    }
    return list;
}

json_t *view_accumulators(const job_details *job, int64_t now)
{
    struct arena arena = {0};
    json_t *list = accumulators_of(
        job->totals.len > 0 ? job->totals : job_metrics_total(job->vertices, &arena), &arena);

    (void)now;
    arena_free(&arena);
    return JSON_OBJECT_OF({"job-accumulators", json_array()}, {"user-task-accumulators", list},
                          {"serialized-user-task-accumulators", json_object()});
}

json_t *view_vertex_accumulators(struct request *request, const vertex_view *vertex,
                                 struct error *error)
{
    metric_list totals = job_metrics_total((vertex_views){vertex, 1}, &request->arena);

    (void)error;
    return JSON_OBJECT_OF({"id", json_text(request->parts[0])},
                          {"user-accumulators", accumulators_of(totals, &request->arena)});
}

/* ---- Metrics ---- */

/* As in Flink, what would split a name or a list of names is replaced. */
static void append_part(struct buffer *id, skink_str part)
{
    for (size_t i = 0; i < part.len; i++)
        buffer_append(id, strchr(" .:,", part.ptr[i]) != NULL ? "_" : &part.ptr[i], 1);
}

static int compare_named(const void *left, const void *right)
{
    return strcmp(((const struct named *)left)->id.ptr, ((const struct named *)right)->id.ptr);
}

/* Those of some subtasks, sorted by id; with `numbered`, each id begins with its subtask. */
static struct buffer name_metrics(const vertex_view *vertex, size_t first, size_t end,
                                  bool numbered, struct arena *arena)
{
    struct buffer all = {0}, id = {0};

    for (size_t subtask = first; subtask < end && subtask < vertex->subtasks.len; subtask++) {
        metric_list list = vertex->subtasks.items[subtask];

        for (size_t i = 0; i < list.len; i++) {
            if (metric_is_accumulator(&list.items[i]))
                continue;
            id.size = 0;
            if (numbered)
                buffer_printf(&id, "%zu.", subtask);
            append_part(&id, list.items[i].owner);
            buffer_append(&id, ".", 1);
            append_part(&id, list.items[i].name);
            BUFFER_PUSH(&all, struct named, arena_str(arena, str_of(buffer_text(&id))),
                        &list.items[i]);
        }
    }
    if (all.size > 0)
        qsort(all.data, BUFFER_COUNT(&all, struct named), sizeof(struct named), compare_named);
    buffer_free(&id);
    return all;
}

static bool is_listed(const char *list, skink_str name)
{
    skink_str rest = str_of(list), piece;

    while (str_cut(&rest, ',', &piece))
        if (str_equal(piece, name))
            return true;
    return false;
}

typedef void describe_fn(struct request *request, const struct named *run, size_t count,
                         json_t *entry);

/* Without `get` the answer lists the ids, and with it the values of those that it names. */
static json_t *answer_taking(struct request *request, struct buffer named, describe_fn *describe)
{
    const char *wanted = exchange_query(request->exchange, "get");
    const struct named *all = BUFFER_ITEMS(&named, struct named);
    size_t count = BUFFER_COUNT(&named, struct named);
    json_t *list = json_array();

    for (size_t i = 0, end = 0; i < count; i = end) {
        json_t *entry;

        while (end < count && str_equal(all[end].id, all[i].id))
            end++;
        if (wanted != NULL && !is_listed(wanted, all[i].id))
            continue;
        entry = JSON_OBJECT_OF({"id", json_text(all[i].id)});
        if (wanted != NULL)
            describe(request, all + i, end - i, entry);
        json_array_append_new(list, entry);
    }
    buffer_free(&named);
    return list;
}

/* Operators of one chain may share a name. Their counters then add up. */
static void describe_value(struct request *request, const struct named *run, size_t count,
                           json_t *entry)
{
    metric sum = *run->value;

    for (size_t i = 1; i < count; i++)
        metric_add(&sum, run[i].value->integer, run[i].value->real, run[i].value->count);
    json_object_set_new(entry, "value", json_text(metric_text(&sum, &request->arena)));
}

static void describe_aggregates(struct request *request, const struct named *run, size_t count,
                                json_t *entry)
{
    static const struct {
        const char *name;
        uint32_t kind;
    } ways[] = {
        {"min", SKINK_MINIMUM}, {"max", SKINK_MAXIMUM}, {"avg", SKINK_AVERAGE}, {"sum", SKINK_SUM}};
    const char *wanted = exchange_query(request->exchange, "agg");

    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        metric result = {.kind = ways[way].kind, .is_real = true};
        json_t *number;

        if (wanted != NULL && !is_listed(wanted, str_of(ways[way].name)))
            continue;
        for (size_t i = 0; i < count; i++)
            metric_add(&result, 0, metric_real(run[i].value), 1);
        number = json_real(metric_real(&result)); /* NULL unless it is finite */
        json_object_set_new(entry, ways[way].name,
                            number != NULL ? number
                                           : json_text(metric_text(&result, &request->arena)));
    }
}

json_t *view_vertex_metrics(struct request *request, const vertex_view *vertex, struct error *error)
{
    (void)error;
    return answer_taking(request, name_metrics(vertex, 0, SIZE_MAX, true, &request->arena),
                         describe_value);
}

json_t *view_aggregated_metrics(struct request *request, const vertex_view *vertex,
                                struct error *error)
{
    (void)error;
    return answer_taking(request, name_metrics(vertex, 0, SIZE_MAX, false, &request->arena),
                         describe_aggregates);
}

json_t *view_subtask_metrics(struct request *request, const vertex_view *vertex,
                             struct error *error)
{
    const char *given = arena_str(&request->arena, request->parts[1]).ptr;
    uint64_t subtask = strtoull(given, NULL, 10);

    if (given[strspn(given, "0123456789")] != '\0' || subtask >= vertex->parallelism) {
        error_set(error, ERROR_NOT_FOUND, "the vertex has no subtask \"%s\"", given);
        return NULL;
    }
    return answer_taking(request,
                         name_metrics(vertex, subtask, subtask + 1, false, &request->arena),
                         describe_value);
}
