#include "drill/observer.h"

#include <event2/event.h>
#include <openssl/ssl.h>
#include <signal.h>

#include "base/event_loop.h"
#include "config/secret.h"
#include "ha/zookeeper.h"
#include "rest/http_client.h"
#include "rest/tls.h"

enum { TURN_MS = 20, STATUS_SILENCE_MS = 2000 };

static const int caught_signals[] = {SIGINT, SIGTERM, SIGHUP};

struct senses {
    struct loop *loop;
    int64_t began_ms;
    const struct ha_zookeeper_settings *zookeeper;
    struct ha *ha;
    struct timer *turn;
    struct event *signals[COUNT_OF(caught_signals)];

    char *token;
    SSL_CTX *tls;
    ha_epoch asked_epoch;
    char *asked_address;
    struct http_request request;
    struct http_call *call;
};

static void forget_status(struct observer *observer)
{
    http_call_free(observer->senses->call);
    observer->senses->call = NULL;
    json_decref(observer->status);
    observer->status = NULL;
}

static void on_status(void *arg, const struct http_answer *answer)
{
    struct observer *observer = arg;
    json_t *status = NULL;

    if (answer->status == HTTP_OK)
        status = json_loadb((const char *)answer->body.ptr, answer->body.len, 0, NULL);
    if (answer->status == 0)
        observer->trouble = answer->error;
    else if (status == NULL)
        error_set(&observer->trouble, ERROR_UNAVAILABLE, "the leader at %s answers with status %d",
                  observer->senses->asked_address, answer->status);
    forget_status(observer);
    observer->status = status;
}

static void ask_leader(struct observer *observer)
{
    struct senses *senses = observer->senses;

    free(senses->asked_address);
    senses->asked_address = str_dup(observer->view->leader.rest_address);
    senses->asked_epoch = observer->view->epoch;
    senses->request = (struct http_request){.address = senses->asked_address,
                                            .tls = senses->tls,
                                            .token = senses->token,
                                            .method = EVHTTP_REQ_GET,
                                            .target = "/cluster/status",
                                            .silence_ms = STATUS_SILENCE_MS};
    senses->call = http_call_new(senses->loop, &senses->request, on_status, observer);
}

static void on_view(void *arg)
{
    struct observer *observer = arg;
    const struct ha_view *view = observer->view;

    if (!ha_epoch_equal(view->epoch, observer->senses->asked_epoch))
        forget_status(observer);
    if (!view->has_leader)
        error_set(&observer->trouble, ERROR_UNAVAILABLE, "ZooKeeper knows of no leader");
}

static void end_turn(void *loop)
{
    event_loop_stop(loop);
}

void observer_turn(struct observer *observer)
{
    struct senses *senses = observer->senses;

    if (senses->call == NULL && observer->view->has_leader)
        ask_leader(observer);
    timer_start(senses->turn, TURN_MS);
    event_loop_run(senses->loop);
    if (observer->ledger != NULL)
        observer->commits += ledger_update(observer->ledger);
    if (observer->looked != NULL)
        observer->looked(observer->arg);
}

struct observer *observer_new(const struct config *config,
                              const struct ha_zookeeper_settings *zookeeper, struct error *error)
{
    struct observer *observer = NEW(struct observer);
    struct senses *senses = observer->senses = NEW(struct senses);

    senses->loop = event_loop_new();
    senses->began_ms = loop_now_ms(senses->loop);
    senses->zookeeper = zookeeper;
    senses->turn = timer_new(senses->loop, end_turn, senses->loop);
    if ((senses->token = secret_load_token(config, error)) == NULL ||
        (config->rest_tls && (senses->tls = rest_tls_client_new(config, error)) == NULL) ||
        (senses->ha = ha_new_zookeeper(senses->loop, zookeeper, error)) == NULL) {
        observer_free(observer);
        return NULL;
    }
    observer->view = ha_view(senses->ha);
    on_view(observer);
    ha_follow(senses->ha, on_view, observer);
    return observer;
}

void observer_free(struct observer *observer)
{
    struct senses *senses;

    if (observer == NULL)
        return;
    senses = observer->senses;
    forget_status(observer);
    audit_free(observer->audit);
    ledger_free(observer->ledger);
    ha_free(senses->ha);
    for (size_t i = 0; i < COUNT_OF(senses->signals); i++)
        if (senses->signals[i] != NULL)
            event_free(senses->signals[i]);
    timer_free(senses->turn);
    event_loop_drain_and_free(senses->loop);
    SSL_CTX_free(senses->tls);
    free(senses->asked_address);
    free(senses->token);
    free(senses);
    free(observer);
}

int observer_follow_canary(struct observer *observer, const char *job_id, const char *output,
                           struct error *error)
{
    struct senses *senses = observer->senses;
    char *root = zookeeper_root(senses->zookeeper, error);
    struct znodes *znodes =
        root != NULL ? zookeeper_connect(senses->loop, senses->zookeeper, error) : NULL;

    if (znodes != NULL) {
        observer->audit = audit_new_taking(znodes, root, job_id);
        observer->ledger = ledger_new(output);
    }
    free(root);
    return znodes != NULL ? 0 : -1;
}

static void on_signal(evutil_socket_t number, short what, void *arg)
{
    struct observer *observer = arg;

    (void)number, (void)what;
    observer->interrupted = true;
}

void observer_catch_signals(struct observer *observer)
{
    struct senses *senses = observer->senses;

    for (size_t i = 0; i < COUNT_OF(caught_signals); i++) {
        senses->signals[i] =
            evsignal_new(event_loop_base(senses->loop), caught_signals[i], on_signal, observer);
        CHECK(senses->signals[i] != NULL && evsignal_add(senses->signals[i], NULL) == 0);
    }
}

int64_t observer_now_ms(const struct observer *observer)
{
    return loop_now_ms(observer->senses->loop) - observer->senses->began_ms;
}

const json_t *observer_find(const struct observer *observer, const char *list, const char *id)
{
    const json_t *item;
    size_t i;

    json_array_foreach (json_object_get(observer->status, list), i, item)
        if (strcmp(json_text_at(item, "id"), id) == 0)
            return item;
    return NULL;
}
