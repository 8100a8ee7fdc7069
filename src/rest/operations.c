/* Flink's routes for what takes a while: one asks for it, and another says how it went. */
#include <strings.h>

#include "base/limits.h"
#include "fs/fs.h"
#include "rest/routes.h"
#include "rest/throwable.h"

/* ---- Reading a request ---- */

/* Flink's clients send null for what they leave out. */
static const json_t *member(const json_t *body, const char *key)
{
    const json_t *value = json_object_get(body, key);

    return json_is_null(value) ? NULL : value;
}

static int read_text(const json_t *body, const char *key, const char **text, struct error *error)
{
    *text = json_string_value(member(body, key));
    if (*text == NULL && member(body, key) != NULL)
        return error_set(error, ERROR_INVALID, "\"%s\" must be a string", key);
    return 0;
}

/* Sets the kind if that member is true. */
static int read_switch(const json_t *body, const char *key, enum operation_kind kind,
                       struct operation_request *order, struct error *error)
{
    if (member(body, key) != NULL && !json_is_boolean(member(body, key)))
        return error_set(error, ERROR_INVALID, "\"%s\" must be true or false", key);
    if (json_is_true(member(body, key)))
        order->kind = kind;
    return 0;
}

/* There is one format, which is as portable as Flink's canonical one. */
static int read_format(const json_t *body, struct error *error)
{
    const char *format;

    if (read_text(body, "formatType", &format, error) != 0)
        return -1;
    if (format != NULL && strcasecmp(format, "CANONICAL") != 0 && strcasecmp(format, "NATIVE") != 0)
        return error_set(error, ERROR_INVALID, "the format \"%s\" is not canonical or native",
                         format);
    return 0;
}

static int parse_trigger_id(skink_str given, char *id, struct error *error)
{
    if (rest_parse_hex(given, REST_JOB_ID_LENGTH, id))
        return 0;
    return error_set(error, ERROR_INVALID, "a trigger id has %d hex digits", REST_JOB_ID_LENGTH);
}

static int read_trigger_id(const json_t *body, char *id, struct error *error)
{
    const char *given;

    if (read_text(body, "triggerId", &given, error) != 0)
        return -1;
    return given != NULL ? parse_trigger_id(str_of(given), id, error) : 0;
}

static json_t *parse_body(skink_bytes bytes, struct error *error)
{
    json_t *body = NULL;

    if (bytes.len == 0)
        return json_object();
    if (bytes.len <= LIMIT_JSON_BODY_BYTES)
        body = json_loadb((const char *)bytes.ptr, bytes.len, 0, NULL);
    if (json_is_object(body))
        return body;
    json_decref(body);
    error_set(error, ERROR_INVALID, "the body must be a JSON object of at most %zu bytes",
              LIMIT_JSON_BODY_BYTES);
    return NULL;
}

typedef int read_order_fn(struct request *request, const json_t *body,
                          struct operation_request *order, struct error *error);

/* An order with a `done` is answered by that. */
static enum route_outcome begin(struct request *request, read_order_fn *read_order, int status)
{
    char id[REST_JOB_ID_LENGTH + 1];
    struct operation_request order = {.id = id};
    struct error error;
    json_t *body = parse_body(request->exchange->body, &error);

    rest_choose_id(request->loop, id);
    if (body == NULL || read_order(request, body, &order, &error) != 0 ||
        read_trigger_id(body, id, &error) != 0 ||
        jobmanager_begin_operation(request->jobmanager, request->job_id, &order, &error) != 0)
        exchange_fail(request->exchange, &error);
    else if (order.done == NULL)
        exchange_answer_take(request->exchange, status,
                             JSON_OBJECT_OF({"request-id", json_string(id)}));
    json_decref(body);
    return ROUTE_TAKEN;
}

/* ---- Saying how it went ---- */

typedef json_t *outcome_fn(const struct operation_view *view);

static json_t *plain_outcome(const struct operation_view *view)
{
    if (view->failure == NULL)
        return json_object();
    return JSON_OBJECT_OF({"failure-cause", failure_cause_of(view->failure)});
}

static enum route_outcome show(struct request *request, const char *job_id, outcome_fn *outcome)
{
    char id[REST_JOB_ID_LENGTH + 1];
    struct operation_view view;
    struct error error;

    if (parse_trigger_id(request->parts[0], id, &error) != 0 ||
        jobmanager_operation(request->jobmanager, job_id, id, &request->arena, &view, &error) != 0)
        exchange_fail(request->exchange, &error);
    else
        exchange_answer_take(request->exchange, HTTP_OK,
                             json_pack("{s{ss}so}", "status", "id",
                                       view.is_over ? "COMPLETED" : "IN_PROGRESS", "operation",
                                       view.is_over ? outcome(&view) : json_null()));
    return ROUTE_TAKEN;
}

/* ---- Savepoints ---- */

static int read_savepoint(struct request *request, const json_t *body,
                          struct operation_request *order, struct error *error)
{
    (void)request;
    order->kind = OPERATION_SAVEPOINT;
    if (read_switch(body, "cancel-job", OPERATION_CANCEL, order, error) != 0 ||
        read_format(body, error) != 0)
        return -1;
    return read_text(body, "target-directory", &order->location, error);
}

enum route_outcome action_trigger_savepoint(struct request *request)
{
    return begin(request, read_savepoint, STATUS_ACCEPTED);
}

static int read_stop(struct request *request, const json_t *body, struct operation_request *order,
                     struct error *error)
{
    (void)request;
    order->kind = OPERATION_STOP;
    if (read_switch(body, "drain", OPERATION_DRAIN, order, error) != 0 ||
        read_format(body, error) != 0)
        return -1;
    return read_text(body, "targetDirectory", &order->location, error);
}

enum route_outcome action_stop(struct request *request)
{
    return begin(request, read_stop, STATUS_ACCEPTED);
}

static json_t *savepoint_outcome(const struct operation_view *view)
{
    if (view->failure != NULL || view->folder == NULL)
        return plain_outcome(view);
    return JSON_OBJECT_OF({"location", json_location(str_of(view->folder))});
}

enum route_outcome action_show_savepoint(struct request *request)
{
    return show(request, request->job_id, savepoint_outcome);
}

static int read_disposal(struct request *request, const json_t *body,
                         struct operation_request *order, struct error *error)
{
    (void)request;
    order->kind = OPERATION_DISPOSAL;
    order->location = json_string_value(member(body, "savepoint-path"));
    if (order->location == NULL)
        return error_set(error, ERROR_INVALID, "\"savepoint-path\" must be a string");
    return 0;
}

enum route_outcome action_dispose(struct request *request)
{
    return begin(request, read_disposal, HTTP_OK);
}

enum route_outcome action_show_disposal(struct request *request)
{
    return show(request, NULL, plain_outcome);
}

/* ---- Checkpoints ---- */

static int read_checkpoint(struct request *request, const json_t *body,
                           struct operation_request *order, struct error *error)
{
    const char *type;

    (void)request;
    if (read_text(body, "checkpointType", &type, error) != 0)
        return -1;
    if (type == NULL || strcmp(type, "CONFIGURED") == 0 || strcmp(type, "INCREMENTAL") == 0)
        order->kind = OPERATION_CHECKPOINT;
    else if (strcmp(type, "FULL") == 0)
        order->kind = OPERATION_FULL_CHECKPOINT;
    else
        return error_set(error, ERROR_INVALID,
                         "the checkpoint type \"%s\" is not CONFIGURED, INCREMENTAL or FULL", type);
    return 0;
}

enum route_outcome action_trigger_checkpoint(struct request *request)
{
    return begin(request, read_checkpoint, STATUS_ACCEPTED);
}

static json_t *checkpoint_outcome(const struct operation_view *view)
{
    if (view->failure != NULL)
        return JSON_OBJECT_OF({"failureCause", failure_cause_of(view->failure)});
    return JSON_OBJECT_OF({"checkpointId", json_count(view->checkpoint)});
}

enum route_outcome action_show_checkpoint(struct request *request)
{
    return show(request, request->job_id, checkpoint_outcome);
}

/* ---- Rescaling ---- */

static int read_rescaling(struct request *request, const json_t *body,
                          struct operation_request *order, struct error *error)
{
    const char *text = exchange_query(request->exchange, "parallelism");
    char *rest = NULL;
    long parallelism = text != NULL ? strtol(text, &rest, 10) : 0;

    (void)body;
    if (parallelism < 1 || parallelism > INT32_MAX || *rest != '\0')
        return error_set(error, ERROR_INVALID,
                         "the parameter \"parallelism\" must be a number from 1");
    order->kind = OPERATION_RESCALE;
    order->parallelism = (uint32_t)parallelism;
    return 0;
}

enum route_outcome action_rescale(struct request *request)
{
    return begin(request, read_rescaling, HTTP_OK);
}

enum route_outcome action_show_rescaling(struct request *request)
{
    return show(request, request->job_id, plain_outcome);
}

/* As in Flink, -1 stands for 1 below and for the maximum above. */
static int read_range(const char *vertex, const json_t *requirement,
                      struct parallelism_range *range, struct error *error)
{
    const json_t *bounds = json_object_get(requirement, "parallelism");
    int64_t least = json_integer_at(bounds, "lowerBound");
    int64_t most = json_integer_at(bounds, "upperBound");

    *range = (struct parallelism_range){least == -1 ? 1 : (uint32_t)least,
                                        most == -1 ? PARALLELISM_UNBOUNDED : (uint32_t)most};
    if (least < -1 || least > INT32_MAX || most < -1 || most > INT32_MAX || range->least == 0 ||
        range->least > range->most)
        return error_set(error, ERROR_INVALID,
                         "the \"parallelism\" of vertex %s needs a \"lowerBound\" from 1 and an "
                         "\"upperBound\" from that",
                         vertex);
    return 0;
}

static void on_rescaled(void *exchange, const struct error *error)
{
    if (error != NULL)
        exchange_fail(exchange, error);
    else
        exchange_answer_take(exchange, HTTP_OK, json_object());
}

/* There is no id to poll with, so the answer waits until no takeover can undo the change. */
static int read_requirements(struct request *request, const json_t *body,
                             struct operation_request *order, struct error *error)
{
    struct parallelism_range *ranges;
    size_t found = 0;
    job_details job;

    if (jobmanager_job(request->jobmanager, request->job_id, &request->arena, &job, error) != 0)
        return -1;
    ranges = ARENA_NEW(&request->arena, struct parallelism_range, job.vertices.len + 1);
    for (size_t v = 0; v < job.vertices.len; v++) {
        char vertex[REST_JOB_ID_LENGTH + 1];

        rest_vertex_id(v, vertex);
        if (json_object_get(body, vertex) == NULL)
            continue;
        if (read_range(vertex, json_object_get(body, vertex), &ranges[v], error) != 0)
            return -1;
        found++;
    }
    if (found == 0 || found < json_object_size(body))
        return error_set(error, ERROR_INVALID, "the body's keys must be ids of the job's vertices");
    order->kind = OPERATION_RESCALE;
    order->ranges = ranges;
    order->done = on_rescaled;
    order->arg = request->exchange;
    return 0;
}

enum route_outcome action_set_requirements(struct request *request)
{
    return begin(request, read_requirements, HTTP_OK);
}

json_t *view_requirements(const job_details *job, int64_t now)
{
    json_t *all = json_object();

    (void)now;
    for (size_t v = 0; v < job->vertices.len; v++) {
        char vertex[REST_JOB_ID_LENGTH + 1];

        rest_vertex_id(v, vertex);
        json_object_set_new(all, vertex,
                            json_pack("{s{sisi}}", "parallelism", "lowerBound", 1, "upperBound",
                                      (int)job->vertices.items[v].parallelism));
    }
    return all;
}
