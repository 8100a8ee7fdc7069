/* The routes of logs and stdout. They read transcripts, and no file: a name only picks a stream. */
#include "config/config.h"
#include "rest/routes.h"

static const char *const endings[TRANSCRIPT_COUNT] = {"out", "log"};

static bool is_of_taskmanager(const struct request *request)
{
    return strstr(request->exchange->path, "/taskmanagers/") != NULL;
}

static skink_str name_of(struct request *request, enum transcript stream)
{
    return arena_printf(&request->arena, "%smanager.%s",
                        is_of_taskmanager(request) ? "task" : "job", endings[stream]);
}

static void answer_with_text(void *exchange, skink_bytes text, const struct error *error)
{
    if (error != NULL)
        exchange_fail(exchange, error);
    else
        exchange_answer_typed(exchange, HTTP_OK, HTTP_TEXT_TYPE, text);
}

/* Unless it fails, `done` is called once, perhaps before it returns. */
static int fetch(struct request *request, enum transcript stream, size_t limit,
                 jobmanager_text_fn *done, void *arg, struct error *error)
{
    const taskmanager_view *taskmanager;
    struct buffer text = {0};

    if (is_of_taskmanager(request)) {
        taskmanager = request_taskmanager(request, error);
        if (taskmanager == NULL)
            return -1;
        return jobmanager_read_transcript(request->jobmanager, taskmanager->number, stream, limit,
                                          done, arg, error);
    }
    transcript_read(stream, limit, &text);
    done(arg, buffer_bytes(&text), NULL);
    buffer_free(&text);
    return 0;
}

static enum route_outcome show(struct request *request, enum transcript stream)
{
    uint64_t limit = TRANSCRIPT_BYTES;
    struct error error;

    if (request_number(request, "tail", &limit, &error) != 0 ||
        fetch(request, stream, limit, answer_with_text, request->exchange, &error) != 0)
        exchange_fail(request->exchange, &error);
    return ROUTE_TAKEN;
}

enum route_outcome action_show_log(struct request *request)
{
    return show(request, TRANSCRIPT_STDERR);
}

enum route_outcome action_show_stdout(struct request *request)
{
    return show(request, TRANSCRIPT_STDOUT);
}

enum route_outcome action_show_named_log(struct request *request)
{
    skink_str name = request->parts[is_of_taskmanager(request)];

    for (enum transcript stream = 0; stream < TRANSCRIPT_COUNT; stream++)
        if (str_equal(name, name_of(request, stream)))
            return show(request, stream);
    exchange_refuse(request->exchange, HTTP_NOTFOUND,
                    "there is no log \"" STR_FORMAT "\", only %s and %s", STR_ARG(name),
                    name_of(request, TRANSCRIPT_STDERR).ptr,
                    name_of(request, TRANSCRIPT_STDOUT).ptr);
    return ROUTE_TAKEN;
}

json_t *view_logs(struct request *request, struct error *error)
{
    const taskmanager_view *taskmanager = NULL;
    machine_vitals vitals;
    json_t *list;

    if (is_of_taskmanager(request) && (taskmanager = request_taskmanager(request, error)) == NULL)
        return NULL;
    vitals = taskmanager != NULL ? taskmanager->vitals : vitals_of_machine();
    list = json_array();
    for (enum transcript stream = TRANSCRIPT_COUNT; stream-- > 0;) {
        const transcript_vitals *one = stream == TRANSCRIPT_STDOUT ? &vitals.out : &vitals.log;

        json_array_append_new(list, JSON_OBJECT_OF({"name", json_text(name_of(request, stream))},
                                                   {"size", json_count(one->bytes)},
                                                   {"mtime", json_integer(one->time)}));
    }
    return JSON_OBJECT_OF({"logs", list});
}

/* The page of Skink's dashboard. */
json_t *view_log_url(struct request *request, struct error *error)
{
    const taskmanager_view *taskmanager = NULL;

    if (is_of_taskmanager(request) && (taskmanager = request_taskmanager(request, error)) == NULL)
        return NULL;
    return JSON_OBJECT_OF(
        {"url", json_printf("%s://%s/#/logs/%s/log",
                            jobmanager_config(request->jobmanager)->rest_tls ? "https" : "http",
                            request_cluster(request)->leader.rest_address.ptr,
                            taskmanager != NULL ? taskmanager->id.ptr : "jobmanager")});
}
