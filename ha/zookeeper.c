/*
 * Three kinds of thread meet here. The loop submits requests. The library's completion thread
 * posts replies and events to the loop. And a keeper does what may block or must outlast a hung
 * loop: it opens and closes handles, which resolves names and waits for servers.
 */
#include "ha/zookeeper.h"

#include <pthread.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/log.h"
#include "ha/zookeeper_handle.h"

/* The keeper counts its own ticks and not time, so that a frozen process does not look hung. */
enum {
    TICKS_PER_TIMEOUT = 4,
    /* A wiped server refuses for ever a client that has seen later transactions. */
    TICKS_AWAY_MAX = 8 * TICKS_PER_TIMEOUT,
    SESSION_TIMEOUT_MIN_MS = 100, /* it also bounds the first handshake */
};

struct call {
    struct zookeeper_call sent;
    struct zookeeper *zookeeper;
    znode_reply_fn *done;
    void *arg;
    znode_reply *reply;
    struct call *prev, *next;
};

enum news_kind { NEWS_CHANGED, NEWS_CONNECTED, NEWS_NEW_SESSION, NEWS_DISCONNECTED };

struct news {
    struct zookeeper *zookeeper;
    enum news_kind kind;
    const char *why;
};

struct zookeeper {
    struct znodes znodes;
    struct loop *loop;
    char *servers;
    char *credential;
    char *tls_files;
    int timeout_ms;
    struct timer *pulse;
    pthread_t keeper;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    zhandle_t *session; /* from when it is authenticated until it is retired */
    bool connected;
    bool retiring;
    bool closing;
    int ticks_since_pulse;
    int ticks_away;
    struct call *calls; /* that the library has yet to answer */
};

/* ---- To the loop. Only the loop sets `closing`, so it may read that without the lock. ---- */

static void deliver_news(void *arg)
{
    struct news *news = arg;
    struct zookeeper *self = news->zookeeper;
    const struct znodes_handlers *handlers = self->znodes.handlers;

    if (!self->closing && news->kind == NEWS_DISCONNECTED) {
        char *why = xprintf("ZooKeeper at %s %s", self->servers, news->why);

        handlers->disconnected(self->znodes.arg, why);
        free(why);
    } else if (!self->closing && news->kind == NEWS_CHANGED) {
        handlers->changed(self->znodes.arg);
    } else if (!self->closing) {
        handlers->connected(self->znodes.arg, news->kind == NEWS_NEW_SESSION);
    }
    free(news);
}

static void post_news(struct zookeeper *self, enum news_kind kind, const char *why)
{
    struct news *news = NEW(struct news);

    *news = (struct news){self, kind, why};
    loop_post(self->loop, deliver_news, news);
}

static void deliver_reply(void *arg)
{
    struct call *call = arg;

    if (!call->zookeeper->closing)
        call->done(call->arg, call->reply);
    free(call->sent.results);
    free(call->reply);
    free(call);
}

static void answer(struct zookeeper_call *sent, const znode_reply *reply)
{
    struct call *call = CONTAINER_OF(sent, struct call, sent);
    struct zookeeper *self = call->zookeeper;

    call->reply = RECORD_CLONE(znode_reply, reply);
    pthread_mutex_lock(&self->lock);
    DL_DELETE(self->calls, call);
    pthread_mutex_unlock(&self->lock);
    loop_post(self->loop, deliver_reply, call);
}

/* ---- The completion thread ---- */

static void on_connected(struct zookeeper *self, zhandle_t *handle)
{
    bool new_session = self->session == NULL;

    if (new_session) {
        /* Else it resolves names before every ping, and stops pinging when DNS is down. */
        zoo_set_servers_resolution_delay(handle, -1);
        zoo_add_auth(handle, "digest", self->credential, (int)strlen(self->credential), NULL, NULL);
        self->session = handle;
    }
    log_info("%s ZooKeeper at %s, with a session timeout of %d ms",
             new_session ? "connected to" : "reconnected to", self->servers,
             zoo_recv_timeout(handle));
    self->connected = true;
    self->ticks_away = 0;
    post_news(self, new_session ? NEWS_NEW_SESSION : NEWS_CONNECTED, NULL);
}

static void on_session_event(struct zookeeper *self, zhandle_t *handle, int state)
{
    if (state == ZOO_CONNECTED_STATE) {
        on_connected(self, handle);
        return;
    }
    self->connected = false;
    self->retiring = state == ZOO_EXPIRED_SESSION_STATE;
    post_news(self, NEWS_DISCONNECTED,
              self->retiring                   ? "has ended the session"
              : state == ZOO_AUTH_FAILED_STATE ? "refuses digest authentication"
                                               : "does not answer");
    if (self->retiring)
        pthread_cond_signal(&self->wake);
}

static void on_event(zhandle_t *handle, int type, int state, const char *path, void *context)
{
    struct zookeeper *self = context;

    (void)path;
    pthread_mutex_lock(&self->lock);
    if (type != ZOO_SESSION_EVENT)
        post_news(self, NEWS_CHANGED, NULL);
    else if (!self->retiring)
        on_session_event(self, handle, state);
    pthread_mutex_unlock(&self->lock);
}

/* ---- The keeper. It holds the lock, except while it waits or is in the library. ---- */

static int tick_ms(const struct zookeeper *self)
{
    return self->timeout_ms / TICKS_PER_TIMEOUT;
}

static bool is_loop_hung(const struct zookeeper *self)
{
    return self->ticks_since_pulse > TICKS_PER_TIMEOUT;
}

static void wait_a_tick(struct zookeeper *self)
{
    int64_t until = clock_monotonic_ns() + tick_ms(self) * NS_PER_MS;

    if (!self->closing)
        pthread_cond_timedwait(&self->wake, &self->lock,
                               &(struct timespec){until / NS_PER_SECOND, until % NS_PER_SECOND});
}

static void watch_over_session(struct zookeeper *self)
{
    while (!self->closing && !self->retiring && self->ticks_away < TICKS_AWAY_MAX) {
        wait_a_tick(self);
        self->ticks_since_pulse++;
        if (is_loop_hung(self)) {
            log_warn("the event loop has not turned for %d ms: giving up the ZooKeeper session",
                     self->timeout_ms);
            post_news(self, NEWS_DISCONNECTED, "was left, because the event loop hung");
            return;
        }
        if (!self->connected && self->ticks_away++ == 0 && self->session == NULL)
            post_news(self, NEWS_DISCONNECTED, "does not answer");
    }
}

static void run_session(struct zookeeper *self)
{
    zhandle_t *handle;

    self->retiring = false;
    self->ticks_away = 0;
    pthread_mutex_unlock(&self->lock);
    handle =
        zookeeper_handle_open(self->servers, self->tls_files, self->timeout_ms, on_event, self);
    pthread_mutex_lock(&self->lock);
    if (handle == NULL) {
        post_news(self, NEWS_DISCONNECTED, "has no host name that resolves");
        wait_a_tick(self);
        return;
    }
    watch_over_session(self);
    self->retiring = true;
    self->connected = false;
    self->session = NULL;
    pthread_mutex_unlock(&self->lock);
    zookeeper_close(handle);
    pthread_mutex_lock(&self->lock);
    while (self->calls != NULL) {
        struct call *call = self->calls;

        pthread_mutex_unlock(&self->lock);
        answer(&call->sent, &(znode_reply){.status = ZNODE_LOST});
        pthread_mutex_lock(&self->lock);
    }
}

static void *keep(void *arg)
{
    struct zookeeper *self = arg;

    pthread_mutex_lock(&self->lock);
    while (!self->closing) {
        if (is_loop_hung(self))
            wait_a_tick(self);
        else
            run_session(self);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* ---- The loop ---- */

static void on_pulse(void *arg)
{
    struct zookeeper *self = arg;

    pthread_mutex_lock(&self->lock);
    self->ticks_since_pulse = 0;
    pthread_mutex_unlock(&self->lock);
    timer_start(self->pulse, tick_ms(self));
}

static void submit(struct znodes *znodes, const znode_request *request, znode_reply_fn *done,
                   void *arg)
{
    struct zookeeper *self = CONTAINER_OF(znodes, struct zookeeper, znodes);
    struct call *call = NEW(struct call);
    enum znode_status status = ZNODE_LOST;

    *call = (struct call){.sent.answered = answer, .zookeeper = self, .done = done, .arg = arg};
    pthread_mutex_lock(&self->lock);
    if (self->connected)
        status = zookeeper_call_send(self->session, request, &call->sent);
    if (status == ZNODE_OK)
        DL_APPEND(self->calls, call);
    pthread_mutex_unlock(&self->lock);
    if (status != ZNODE_OK) {
        call->reply = RECORD_CLONE(znode_reply, &(znode_reply){.status = status});
        loop_post(self->loop, deliver_reply, call);
    }
}

static void free_zookeeper(void *arg)
{
    struct zookeeper *self = arg;

    pthread_cond_destroy(&self->wake);
    pthread_mutex_destroy(&self->lock);
    free(self->tls_files);
    free(self->credential);
    free(self->servers);
    free(self);
}

static void close_zookeeper(struct znodes *znodes)
{
    struct zookeeper *self = CONTAINER_OF(znodes, struct zookeeper, znodes);

    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->keeper, NULL);
    timer_free(self->pulse);
    loop_post(self->loop, free_zookeeper, self); /* after the posts that still refer to it */
}

struct znodes *zookeeper_connect(struct loop *loop, const struct ha_zookeeper_settings *settings,
                                 struct error *error)
{
    static const struct znodes_ops ops = {submit, close_zookeeper};
    int64_t timeout_ms = settings->session_timeout_ms;
    struct zookeeper *self;
    pthread_condattr_t monotonic;
    char *servers, *tls_files;

    if (timeout_ms < SESSION_TIMEOUT_MIN_MS || timeout_ms > INT32_MAX) {
        error_set(error, ERROR_INVALID,
                  "the ZooKeeper session timeout must lie between %d ms and 24 days",
                  SESSION_TIMEOUT_MIN_MS);
        return NULL;
    }
    servers = zookeeper_servers(settings->quorum, error);
    tls_files = servers != NULL ? zookeeper_tls_files(settings, error) : NULL;
    if (tls_files == NULL) {
        free(servers);
        return NULL;
    }
    self = NEW(struct zookeeper);
    *self = (struct zookeeper){.znodes.ops = &ops,
                               .loop = loop,
                               .servers = servers,
                               .tls_files = tls_files,
                               .credential = xstrdup(settings->credential),
                               .timeout_ms = (int)timeout_ms,
                               .pulse = timer_new(loop, on_pulse, self)};
    pthread_mutex_init(&self->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&self->wake, &monotonic);
    pthread_condattr_destroy(&monotonic);
    on_pulse(self);
    CHECK(pthread_create(&self->keeper, NULL, keep, self) == 0);
    return &self->znodes;
}
