#include "rest/client.h"

#include "base/event_loop.h"
#include "config/secret.h"
#include "rest/http_client.h"
#include "rest/protocol.h"
#include "rest/tls.h"

enum {
    RETRY_FIRST_MS = 10,
    RETRY_LONGEST_MS = 500,

    /* At first contact, how long ZooKeeper may be away or show no live leader. */
    TAKEOVER_GRACE_MS = 3000,
};

struct call {
    struct http_request request;
    struct http_call *attempt;
    char *address; /* of the attempt */
    int64_t began_ms, pause_ms;
    bool is_over;
    json_t *result;
    struct error *error; /* while it is not over, why the last attempt failed */
};

struct rest_client {
    struct rest_client_settings settings;
    char *token;
    SSL_CTX *tls;
    bool was_answered;
    struct timer *timer;
    struct call *call;
};

static void drop_attempt(struct call *call)
{
    http_call_free(call->attempt);
    free(call->address);
    call->attempt = NULL;
    call->address = NULL;
}

static void finish(struct rest_client *client)
{
    client->call->is_over = true;
    drop_attempt(client->call);
    timer_stop(client->timer);
    event_loop_stop(client->settings.loop);
}

/* A cluster that is plainly not there gets little time; one that was there, or may be, more. */
static int64_t patience_of(const struct rest_client *client, bool is_plainly_absent)
{
    const struct rest_client_settings *settings = &client->settings;

    if (client->was_answered)
        return settings->expects_successor || !is_plainly_absent
                   ? settings->config->client_timeout_ms
                   : 0;
    if (!is_plainly_absent)
        return settings->config->rest_connection_timeout_ms;
    return ha_view(settings->ha)->backend == HA_BACKEND_ZOOKEEPER ? TAKEOVER_GRACE_MS : 0;
}

/* The call's error says what is wrong. */
static void retry_or_finish(struct rest_client *client, bool is_plainly_absent)
{
    struct call *call = client->call;

    drop_attempt(call);
    if (loop_now_ms(client->settings.loop) - call->began_ms >=
        patience_of(client, is_plainly_absent)) {
        call->error->code = client->was_answered ? ERROR_UNAVAILABLE : ERROR_REFUSED;
        finish(client);
        return;
    }
    timer_start(client->timer, call->pause_ms);
    call->pause_ms = call->pause_ms < RETRY_LONGEST_MS / 2 ? call->pause_ms * 2 : RETRY_LONGEST_MS;
}

static enum error_code code_of(int status)
{
    switch (status) {
    case STATUS_UNAUTHORIZED:
        return ERROR_DENIED;
    case HTTP_NOTFOUND:
        return ERROR_NOT_FOUND;
    case STATUS_CONFLICT:
        return ERROR_EXISTS;
    default:
        return ERROR_INVALID;
    }
}

static void explain_refusal(const struct rest_client *client, int status, const json_t *body)
{
    struct call *call = client->call;
    const json_t *errors = json_object_get(body, "errors");
    const char *message = json_string_value(json_array_get(errors, 0));
    const char *hint = json_string_value(json_array_get(errors, 1));

    if (status == STATUS_UNAUTHORIZED) {
        error_set(call->error, ERROR_DENIED, "the cluster at %s refuses the token", call->address);
        error_hint(call->error, "Set rest.token-file to a file with the JobManager's token.");
    } else if (message == NULL) {
        error_set(call->error, ERROR_INVALID,
                  "%s does not answer as a JobManager does (HTTP status %d)", call->address,
                  status);
    } else {
        error_set(call->error, code_of(status), "%s", message);
        error_hint(call->error, "%s", hint != NULL ? hint : "");
    }
}

static void on_no_answer(struct rest_client *client, const struct http_answer *answer)
{
    struct error *error = client->call->error;

    *error = answer->error;
    if (error->code == ERROR_UNAVAILABLE && !answer->timed_out && !client->was_answered &&
        client->tls == NULL)
        error_hint(error, "If it serves TLS, set security.ssl.rest.enabled.");
    if (error->code == ERROR_DENIED || error->code == ERROR_INVALID)
        finish(client);
    else
        retry_or_finish(client, !answer->timed_out);
}

static json_t *parse_body(skink_bytes bytes)
{
    const char *text = (const char *)bytes.ptr, *nul = memchr(text, '\0', bytes.len);
    size_t size = nul != NULL ? (size_t)(nul - text) : bytes.len;
    json_t *body = json_loadb(text, size, 0, NULL);

    if (nul != NULL && json_is_object(body))
        json_object_set_new(body, "raw", json_stringn_nocheck(nul + 1, bytes.len - size - 1));
    return body;
}

static void on_answer(void *arg, const struct http_answer *answer)
{
    struct rest_client *client = arg;
    bool is_passing = answer->status > HTTP_NOTIMPLEMENTED; /* from a standby, or from a proxy */
    json_t *body = NULL;

    if (answer->status == 0) {
        on_no_answer(client, answer);
        return;
    }
    if (answer->body.len > 0)
        body = parse_body(answer->body);
    client->was_answered |= !is_passing;
    if (answer->status / 100 == 2 && json_is_object(body))
        client->call->result = json_incref(body);
    else
        explain_refusal(client, answer->status, body);
    json_decref(body);
    if (is_passing)
        retry_or_finish(client, false);
    else
        finish(client);
}

static void wait_for_leader(struct rest_client *client, const struct ha_view *view)
{
    const char *quorum = client->settings.config->ha_zookeeper_quorum;
    struct error *error = client->call->error;

    if (view->connected)
        error_set(error, ERROR_UNAVAILABLE, "ZooKeeper at %s knows of no leading JobManager",
                  quorum);
    else if (view->problem != NULL)
        error_set(error, ERROR_UNAVAILABLE, "cannot find the leader: %s", view->problem);
    else
        error_set(error, ERROR_UNAVAILABLE, "ZooKeeper at %s does not answer", quorum);
    retry_or_finish(client, view->connected || view->problem != NULL);
}

/* Called at first, after a pause, and when the leader may have changed. */
static void advance(void *arg)
{
    struct rest_client *client = arg;
    const struct config *config = client->settings.config;
    const struct ha_view *view = ha_view(client->settings.ha);
    struct call *call = client->call;

    if (call == NULL || call->is_over)
        return;
    if (!view->has_leader) {
        wait_for_leader(client, view);
        return;
    }
    /* A deposed leader may be frozen, so its answer is not waited for. */
    if (call->attempt != NULL && str_is(view->leader.rest_address, call->address))
        return;
    drop_attempt(call);
    timer_stop(client->timer);
    call->address = str_dup(view->leader.rest_address);
    call->request.address = call->address;
    call->request.silence_ms = client->was_answered ? config->client_timeout_ms + REST_POLL_MS
                                                    : config->rest_connection_timeout_ms;
    call->attempt = http_call_new(client->settings.loop, &call->request, on_answer, client);
}

json_t *rest_client_call(struct rest_client *client, enum evhttp_cmd_type method,
                         const char *target, skink_bytes body, struct error *error)
{
    struct call call = {
        .request = {.tls = client->tls,
                    .token = client->token,
                    .method = method,
                    .target = target,
                    .body = body},
        .began_ms = loop_now_ms(client->settings.loop),
        .pause_ms = RETRY_FIRST_MS,
        .error = error,
    };

    client->call = &call;
    timer_start(client->timer, 0);
    event_loop_run(client->settings.loop);
    if (!call.is_over) {
        error_set(error, ERROR_UNAVAILABLE, "interrupted");
        finish(client);
    }
    client->call = NULL;
    return call.result;
}

struct rest_client *rest_client_new(const struct rest_client_settings *settings,
                                    struct error *error)
{
    struct rest_client *client = NEW(struct rest_client);

    client->settings = *settings;
    client->token = secret_load_token(settings->config, error);
    if (client->token != NULL && settings->uses_tls)
        client->tls = rest_tls_client_new(settings->config, error);
    if (client->token == NULL || (settings->uses_tls && client->tls == NULL)) {
        rest_client_free(client);
        return NULL;
    }
    client->timer = timer_new(settings->loop, advance, client);
    ha_follow(settings->ha, advance, client);
    return client;
}

void rest_client_free(struct rest_client *client)
{
    if (client == NULL)
        return;
    timer_free(client->timer);
    SSL_CTX_free(client->tls);
    free(client->token);
    free(client);
}
