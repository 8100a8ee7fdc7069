/* Flink's two routes for a savepoint: one asks for it, and the other says how it went. */
#include "rest/routes.h"

enum { BODY_BYTES_MAX = 64 << 10 };

/* Flink's clients send null for what they leave out. */
static int read_text(const json_t *body, const char *key, const char **text, struct error *error)
{
    const json_t *value = json_object_get(body, key);

    *text = json_string_value(value);
    if (*text == NULL && value != NULL && !json_is_null(value))
        return error_set(error, ERROR_INVALID, "\"%s\" must be a string", key);
    return 0;
}

static int parse_trigger_id(skink_str given, char *id, struct error *error)
{
    if (rest_parse_hex(given, REST_JOB_ID_LENGTH, id))
        return 0;
    return error_set(error, ERROR_INVALID, "a trigger id has %d hex digits", REST_JOB_ID_LENGTH);
}

static int trigger(struct request *request, const json_t *body, char *id, struct error *error)
{
    const char *target, *given;

    if (!json_is_object(body))
        return error_set(error, ERROR_INVALID, "the body must be a JSON object of at most %d bytes",
                         BODY_BYTES_MAX);
    if (json_is_true(json_object_get(body, "cancel-job")))
        return error_set(error, ERROR_INVALID, "a savepoint cannot also cancel the job");
    if (read_text(body, "target-directory", &target, error) != 0 ||
        read_text(body, "triggerId", &given, error) != 0)
        return -1;
    if (given == NULL)
        rest_choose_id(request->loop, id);
    else if (parse_trigger_id(str_of(given), id, error) != 0)
        return -1;
    return jobmanager_trigger_savepoint(request->jobmanager, request->job_id, id, target, error);
}

enum route_outcome action_trigger_savepoint(struct request *request)
{
    skink_bytes bytes = request->exchange->body;
    json_t *body = NULL;
    char id[REST_JOB_ID_LENGTH + 1];
    struct error error;

    if (bytes.len == 0)
        body = json_object();
    else if (bytes.len <= BODY_BYTES_MAX)
        body = json_loadb((const char *)bytes.ptr, bytes.len, 0, NULL);
    if (trigger(request, body, id, &error) == 0)
        exchange_answer_take(request->exchange, STATUS_ACCEPTED,
                             JSON_OBJECT_OF({"request-id", json_string(id)}));
    else
        exchange_fail(request->exchange, &error);
    json_decref(body);
    return ROUTE_TAKEN;
}

static json_t *outcome_of(const struct savepoint_view *view)
{
    json_t *operation;

    if (!view->is_over)
        return json_pack("{s{ss}sn}", "status", "id", "IN_PROGRESS", "operation");
    if (view->failure == NULL)
        operation = JSON_OBJECT_OF({"location", json_printf("file:%s", view->folder)});
    else
        operation = JSON_OBJECT_OF(
            {"failure-cause", JSON_OBJECT_OF({"stack-trace", json_text(str_of(view->failure))})});
    return json_pack("{s{ss}so}", "status", "id", "COMPLETED", "operation", operation);
}

enum route_outcome action_show_savepoint(struct request *request)
{
    char id[REST_JOB_ID_LENGTH + 1];
    struct savepoint_view view;
    struct error error;

    if (parse_trigger_id(request->parts[0], id, &error) == 0 &&
        jobmanager_savepoint(request->jobmanager, request->job_id, id, &view, &error) == 0)
        exchange_answer_take(request->exchange, HTTP_OK, outcome_of(&view));
    else
        exchange_fail(request->exchange, &error);
    return ROUTE_TAKEN;
}
