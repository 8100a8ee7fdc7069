/* The routes that change something, or wait. */
#include <inttypes.h>
#include <xxhash.h>

#include "base/limits.h"
#include "deploy/order.h"
#include "rest/routes.h"

enum { PROGRESS_INTERVAL_MS = 500 };

static bool query_number(const struct exchange *exchange, const char *name, uint64_t *number)
{
    return rest_parse_number(str_of(exchange_query(exchange, name)), number);
}

static void on_done(void *exchange, const struct error *error)
{
    if (error != NULL)
        exchange_fail(exchange, error);
    else
        exchange_answer_take(exchange, STATUS_ACCEPTED, json_object());
}

enum route_outcome action_submit(struct request *request)
{
    struct exchange *exchange = request->exchange;
    skink_bytes body = exchange->body;
    char sha256[REST_SHA256_LENGTH + 1];
    uint64_t graph_size;

    if (request->office->first_job_id != NULL &&
        !order_covers_job(request->office->first_job_id, request->job_id)) {
        exchange_refuse(exchange, HTTP_BADREQUEST,
                        "this cluster exists for one job or application, and takes no other");
    } else if (!rest_parse_hex(str_of(exchange_query(exchange, "program")), REST_SHA256_LENGTH,
                               sha256)) {
        exchange_refuse(exchange, HTTP_BADREQUEST,
                        "the parameter \"program\" must be a SHA-256 in hex digits");
    } else if (!query_number(exchange, "graph-size", &graph_size) || graph_size == 0 ||
               graph_size > body.len) {
        exchange_refuse(exchange, HTTP_BADREQUEST,
                        "the parameter \"graph-size\" must say how much of the body is the graph");
    } else {
        struct job_submission submission = {
            .job_id = request->job_id,
            .graph = {body.ptr, graph_size},
            .program_sha256 = sha256,
            .program = {body.ptr + graph_size, body.len - graph_size},
            .attached = str_is(str_of(exchange_query(exchange, "attached")), "true"),
        };

        jobmanager_submit(request->jobmanager, &submission, on_done, exchange);
    }
    return ROUTE_TAKEN;
}

enum route_outcome action_cancel(struct request *request)
{
    const char *mode = exchange_query(request->exchange, "mode");

    if (mode != NULL && evutil_ascii_strcasecmp(mode, "stop") == 0)
        exchange_refuse(request->exchange, STATUS_PERMANENT_REDIRECT,
                        "to stop a job with a savepoint, POST to /jobs/ID/stop");
    else if (mode != NULL && evutil_ascii_strcasecmp(mode, "cancel") != 0)
        exchange_refuse(request->exchange, HTTP_BADREQUEST,
                        "the mode is \"%s\", and the only one is \"cancel\"", mode);
    else
        jobmanager_cancel(request->jobmanager, request->job_id, on_done, request->exchange);
    return ROUTE_TAKEN;
}

/* The epoch makes it safe to repeat: the next leader finds nothing left to do. */
enum route_outcome action_step_down(struct request *request)
{
    cluster_view cluster;
    struct error error;
    uint64_t epoch;

    jobmanager_cluster(request->jobmanager, &request->arena, &cluster);
    if (!query_number(request->exchange, "epoch", &epoch) || epoch > cluster.epoch)
        exchange_refuse(request->exchange, HTTP_BADREQUEST,
                        "the parameter \"epoch\" must name the term to end, which is now %" PRIu64,
                        cluster.epoch);
    else if (epoch == cluster.epoch && jobmanager_step_down(request->jobmanager, &error) != 0)
        exchange_fail(request->exchange, &error);
    else
        on_done(request->exchange, NULL);
    return ROUTE_TAKEN;
}

/* ---- Following a job ---- */

struct follower {
    const char *version; /* of the progress that it has seen */
    const char *cursor;  /* NULL if it does not read the output */
    int is_busy;         /* wants no output just now, and no wait */
    int wants_progress;
    int wants_raw;
};

/* The follower's texts point into the result. */
static json_t *parse_follower(skink_bytes body, struct follower *follower, struct error *error)
{
    json_error_t why = {.text = "it is too long"};
    json_t *object = NULL;

    *follower = (struct follower){.version = ""};
    if (body.len <= LIMIT_JSON_BODY_BYTES)
        object = json_loadb(body.len > 0 ? (const char *)body.ptr : "", body.len, 0, &why);
    if (object != NULL &&
        json_unpack_ex(object, &why, 0, "{s?s s?s s?b s?b s?b}", "version", &follower->version,
                       "cursor", &follower->cursor, "busy", &follower->is_busy, "progress",
                       &follower->wants_progress, "raw", &follower->wants_raw) == 0)
        return object;
    json_decref(object);
    error_set(error, ERROR_INVALID, "cannot read the request's JSON: %s", why.text);
    return NULL;
}

static json_t *version_of(json_t *progress)
{
    struct buffer text = {0};
    uint64_t hash;

    json_take_dump(json_incref(progress), &text);
    hash = XXH3_64bits(text.data, text.size);
    buffer_free(&text);
    return json_printf("%016" PRIx64, hash);
}

/* Leaves `news` NULL if there is none yet. */
static int gather_news(struct request *request, const struct follower *follower, json_t **news,
                       struct job_output *output, struct error *error)
{
    job_details job;
    json_t *progress;

    if (follower->cursor != NULL && !request->is_dismissed &&
        jobmanager_read_output(request->jobmanager, request->job_id, follower->cursor,
                               follower->is_busy ? 0 : REST_OUTPUT_BYTES, &request->arena, output,
                               error) != 0)
        return -1;
    if (jobmanager_job(request->jobmanager, request->job_id, &request->arena, &job, error) != 0)
        return -1;
    progress = view_progress(&job, request->now);
    json_object_set_new(progress, "version", version_of(progress));
    if (output->text.len + output->collected.len == 0 && !follower->is_busy &&
        !request->is_overdue && !job_state_has_ended(job.summary.state) &&
        strcmp(json_text_at(progress, "version"), follower->version) == 0) {
        json_decref(progress);
        if (follower->wants_progress)
            request->patience_ms = PROGRESS_INTERVAL_MS;
        return 0;
    }
    if (follower->wants_progress)
        json_object_set_new(progress, "progress", view_headway(&job, request->now));
    if (follower->cursor != NULL)
        json_object_set_new(
            progress, "cursor",
            json_text(str_of(output->cursor != NULL ? output->cursor : follower->cursor)));
    *news = progress;
    return 0;
}

/* Takes the news. In a JSON string, output costs ten times what it does on all the rest of its way.
 */
static void answer_follower(struct exchange *exchange, const struct follower *follower,
                            json_t *news, const struct job_output *output)
{
    struct buffer body = {0};

    if (follower->cursor == NULL || !follower->wants_raw) {
        if (follower->cursor != NULL)
            JSON_EXTEND(news, {"output", json_base64(output->text)},
                        {"collected", json_base64(output->collected)});
        exchange_answer_take(exchange, HTTP_OK, news);
        return;
    }
    json_take_dump(JSON_EXTEND(news, {"output-bytes", json_count(output->text.len)}), &body);
    BUFFER_PUSH(&body, char, '\0');
    buffer_append(&body, output->text.ptr, output->text.len);
    buffer_append(&body, output->collected.ptr, output->collected.len);
    exchange_answer_typed(exchange, HTTP_OK, "application/octet-stream", buffer_bytes(&body));
    buffer_free(&body);
}

enum route_outcome action_follow(struct request *request)
{
    struct follower follower;
    struct job_output output = {0};
    struct error error;
    json_t *body = parse_follower(request->exchange->body, &follower, &error), *news = NULL;
    int status = body != NULL ? gather_news(request, &follower, &news, &output, &error) : -1;

    if (status != 0)
        exchange_fail(request->exchange, &error);
    else if (news != NULL)
        answer_follower(request->exchange, &follower, news, &output);
    json_decref(body);
    return status != 0 || news != NULL ? ROUTE_TAKEN : ROUTE_WAITING;
}

/* The reader's last request may still be waiting, and must not count as its return. */
enum route_outcome action_unfollow(struct request *request)
{
    request->office->client_has_left = true;
    jobmanager_detach(request->jobmanager, request->job_id);
    on_done(request->exchange, NULL);
    return ROUTE_DISMISSING;
}
