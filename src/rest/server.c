/* Sees each request through to whoever leads: this JobManager's routes, or another's port. */
#include "rest/server.h"

#include <stdio.h>
#include <utlist.h>

#include "net/address.h"
#include "rest/http_client.h"
#include "rest/routes.h"
#include "rest/tls.h"
#include "web/login.h"
#include "web/prometheus.h"
#include "web/site.h"

enum { FORWARD_RETRY_MS = 50 };

/* A request that has not been answered, or handed to the JobManager, yet. */
struct pending {
    struct rest_server *server;
    const struct route *route;
    struct request request;
    int64_t arrived_ms;
    struct jobmanager_watch *watch;
    struct timer *timer;

    struct http_call *forward;
    char *forwarded_to;
    char mark[REST_JOB_ID_LENGTH + sizeof " again"];
    struct pending *prev, *next;
};

struct rest_server {
    struct loop *loop;
    struct jobmanager *jobmanager;
    struct http_server *http;
    struct site *site;
    struct rest_office *office;
    enum config_metric_names metric_names;
    char *address;
    char *token;
    SSL_CTX *tls, *forward_tls;
    int64_t forward_silence_ms;
    struct pending *pending;
};

static void stop_forwarding(struct pending *pending)
{
    http_call_free(pending->forward);
    free(pending->forwarded_to);
    pending->forward = NULL;
    pending->forwarded_to = NULL;
}

/* Its exchange is not its own any more. */
static void pending_free(struct pending *pending)
{
    DL_DELETE(pending->server->pending, pending);
    stop_forwarding(pending);
    jobmanager_unwatch(pending->watch);
    timer_free(pending->timer);
    free(pending);
}

static void give_up(struct pending *pending, const char *why)
{
    exchange_refuse(pending->request.exchange, HTTP_SERVUNAVAIL, "%s", why);
    pending_free(pending);
}

static int64_t left_of(const struct pending *pending, int64_t patience_ms)
{
    return pending->arrived_ms + patience_ms - loop_now_ms(pending->server->loop);
}

static void on_forwarded(void *arg, const struct http_answer *answer)
{
    struct pending *pending = arg;
    bool may_pass = answer->status == HTTP_SERVUNAVAIL ||
                    (answer->status == 0 && answer->error.code != ERROR_DENIED);

    if (may_pass && left_of(pending, REST_LEADERLESS_MS) > 0) {
        stop_forwarding(pending);
        timer_start(pending->timer, FORWARD_RETRY_MS);
        return;
    }
    if (answer->status != 0)
        exchange_answer_typed(pending->request.exchange, answer->status,
                              answer->content_type != NULL ? answer->content_type : HTTP_JSON_TYPE,
                              answer->body);
    else
        exchange_refuse(pending->request.exchange, HTTP_SERVUNAVAIL,
                        "this standby cannot reach the leader: %s", answer->error.message);
    pending_free(pending);
}

static void forward(struct pending *pending, const char *leader)
{
    struct rest_server *server = pending->server;
    const struct exchange *exchange = pending->request.exchange;

    timer_stop(pending->timer);
    snprintf(pending->mark, sizeof pending->mark, "%s%s", pending->request.id,
             pending->request.is_repeated ? " again" : "");
    pending->request.is_repeated = true;
    pending->forwarded_to = xstrdup(leader);
    pending->forward = http_call_new(server->loop,
                                     &(struct http_request){
                                         .address = pending->forwarded_to,
                                         .tls = server->forward_tls,
                                         .token = server->token,
                                         .method = exchange->method,
                                         .target = exchange->target,
                                         .body = exchange->body,
                                         .content_type = exchange->content_type,
                                         .forwarded = pending->mark,
                                         .silence_ms = server->forward_silence_ms,
                                     },
                                     on_forwarded, pending);
}

static void dismiss_waiting(struct rest_server *server, const char *job_id)
{
    struct pending *pending;

    DL_FOREACH (server->pending, pending)
        pending->request.is_dismissed |= strcmp(pending->request.job_id, job_id) == 0;
}

static void run_route(struct pending *pending)
{
    int64_t left_ms = left_of(pending, pending->request.patience_ms);
    enum route_outcome outcome;

    pending->request.now = loop_wall_ms(pending->server->loop);
    pending->request.is_overdue = left_ms <= 0;
    outcome = route_run(pending->route, &pending->request);
    if (outcome == ROUTE_DISMISSING)
        dismiss_waiting(pending->server, pending->request.job_id);
    left_ms = left_of(pending, pending->request.patience_ms);
    if (outcome == ROUTE_WAITING)
        timer_start(pending->timer, left_ms > 0 ? left_ms : 0);
    else
        pending_free(pending);
}

/* Called at first, and whenever the leader or the job has changed or the timer has fired. */
static void advance(void *arg)
{
    struct pending *pending = arg;
    struct jobmanager *jobmanager = pending->server->jobmanager;
    const char *leader = jobmanager_leader_rest_address(jobmanager);
    int64_t left_ms = left_of(pending, REST_LEADERLESS_MS);

    /* A deposed leader may be frozen, so its answer is not waited for. */
    if (pending->forward != NULL && str_is(str_of(leader), pending->forwarded_to))
        return;
    stop_forwarding(pending);

    if (jobmanager_role(jobmanager) == JOBMANAGER_LEADER)
        run_route(pending);
    else if (leader != NULL && pending->request.exchange->forwarded != NULL)
        give_up(pending, "a standby was asked in place of the leader");
    else if (leader != NULL)
        forward(pending, leader);
    else if (left_ms > 0)
        timer_start(pending->timer, left_ms);
    else
        give_up(pending, "no JobManager is the leader");
}

/* A standby that repeats a request gives it the same id. */
static void identify(struct request *request)
{
    skink_str rest = str_of(request->exchange->forwarded), id = {0};

    str_cut(&rest, ' ', &id);
    request->is_repeated = rest.len > 0;
    if (!rest_parse_hex(id, REST_JOB_ID_LENGTH, request->id))
        rest_choose_id(request->loop, request->id);
}

static void see_to_leader(struct rest_server *server, struct exchange *exchange)
{
    struct request request = {.exchange = exchange,
                              .jobmanager = server->jobmanager,
                              .loop = server->loop,
                              .office = server->office,
                              .patience_ms = REST_POLL_MS};
    const struct route *route = route_find(&request);
    struct pending *pending;

    if (route == NULL)
        return;
    identify(&request);
    pending = NEW(struct pending);
    *pending = (struct pending){server, route, request, .arrived_ms = loop_now_ms(server->loop)};
    pending->timer = timer_new(server->loop, advance, pending);
    pending->watch = jobmanager_watch(server->jobmanager,
                                      request.job_id[0] != '\0' ? pending->request.job_id : NULL,
                                      advance, pending);
    DL_APPEND(server->pending, pending);
    advance(pending);
}

/* Each JobManager answers a few requests for itself. */
static void on_exchange(void *arg, struct exchange *exchange)
{
    struct rest_server *server = arg;

    if (exchange->method == EVHTTP_REQ_POST && strcmp(exchange->path, "/session") == 0)
        login_answer(exchange, server->token, loop_wall_ms(server->loop));
    else if (exchange->method == EVHTTP_REQ_GET && strcmp(exchange->path, "/metrics") == 0)
        prometheus_answer(exchange, server->jobmanager, server->metric_names,
                          loop_wall_ms(server->loop));
    else
        see_to_leader(server, exchange);
}

static int open_port(struct rest_server *server, const struct config *config, struct error *error)
{
    struct http_server_settings settings = {
        .host = config->rest_bind_address,
        .port = config->rest_port,
        .behind_proxy = config->rest_behind_tls_proxy,
        .gate = {.token = server->token,
                 .tls = server->tls,
                 .limits = {.connections = (size_t)config->rest_max_connections,
                            .body_bytes = (size_t)config->rest_max_content_bytes,
                            .all_bodies_bytes = (size_t)config->rest_max_buffered_bytes,
                            .silence_ms = config->rest_idleness_timeout_ms},
                 .serve_public = site_serve,
                 .public_arg = server->site},
        .handle = on_exchange,
        .handle_arg = server,
    };

    server->http = http_server_new(server->loop, &settings, error);
    if (server->http == NULL)
        return -1;
    server->address = address_join(
        http_server_is_wildcard(server->http) ? config->rest_address : config->rest_bind_address,
        http_server_port(server->http));
    return 0;
}

static int load_tls(struct rest_server *server, const struct config *config, struct error *error)
{
    server->tls = rest_tls_server_new(config, error);
    if (server->tls != NULL)
        server->forward_tls = rest_tls_client_new(config, error);
    return server->forward_tls != NULL ? 0 : -1;
}

struct rest_server *rest_server_new(struct loop *loop, const struct config *config,
                                    const char *token, struct error *error)
{
    struct rest_server *server = NEW(struct rest_server);

    server->loop = loop;
    server->token = xstrdup(token);
    server->site = site_new(config);
    server->metric_names = config->prometheus_names;
    server->forward_silence_ms = config->client_timeout_ms + REST_POLL_MS;
    if ((config->rest_tls && load_tls(server, config, error) != 0) ||
        open_port(server, config, error) != 0) {
        rest_server_free(server);
        return NULL;
    }
    return server;
}

const char *rest_server_address(const struct rest_server *server)
{
    return server->address;
}

void rest_server_serve(struct rest_server *server, struct jobmanager *jobmanager,
                       struct rest_office *office)
{
    server->office = office;
    server->jobmanager = jobmanager;
}

void rest_server_free(struct rest_server *server)
{
    struct pending *pending, *next;

    if (server == NULL)
        return;
    DL_FOREACH_SAFE (server->pending, pending, next)
        give_up(pending, "the JobManager is stopping");
    http_server_free(server->http);
    site_free(server->site);
    SSL_CTX_free(server->tls);
    SSL_CTX_free(server->forward_tls);
    free(server->address);
    free(server->token);
    free(server);
}
