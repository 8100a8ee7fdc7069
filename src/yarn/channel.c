#include "yarn/channel.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/event_loop.h"
#include "net/dial.h"
#include "yarn/tokens.h"

enum {
    FRAME_BYTES_MAX = 128 << 20, /* as in Hadoop */
    CONNECT_MS = 5000,
    SILENCE_MS = 60000,
    PAUSE_FIRST_MS = 20,
    PAUSE_LONGEST_MS = 1000,
};

enum { KIND_PROTOBUF = 2, CALL_SASL = -33, CALL_CONTEXT = -3, CLIENT_ID_BYTES = 16 };
enum { SASL_SUCCESS, SASL_NEGOTIATE, SASL_INITIATE };
enum stage { STAGE_CLOSED, STAGE_DIALLING, STAGE_NEGOTIATING, STAGE_PROVING, STAGE_OPEN };

struct channel {
    struct loop *loop;
    struct arena texts;
    const char *protocol, *user, *addresses;
    const char *address; /* within those, up to a comma */
    Token *token;
    uint8_t client_id[CLIENT_ID_BYTES];

    enum stage stage;
    struct dial *dial;
    struct bufferevent *socket;
    char proof[TOKEN_PROOF_BYTES];
    struct timer *timer; /* for a pause while it is closed, and otherwise for silence */

    channel_done_fn *done; /* NULL between calls */
    void *arg;
    int32_t call_id;
    struct buffer request;
    const ProtobufCMessageDescriptor *answer;
    int64_t deadline_ms, pause_ms;
};

static void disconnect(struct channel *channel)
{
    if (channel->dial != NULL)
        dial_cancel(channel->dial);
    if (channel->socket != NULL)
        bufferevent_free(channel->socket);
    channel->dial = NULL;
    channel->socket = NULL;
    channel->stage = STAGE_CLOSED;
}

static void complete(struct channel *channel, void *answer, const struct error *error)
{
    channel_done_fn *done = channel->done;

    channel->done = NULL;
    timer_stop(channel->timer);
    done(channel->arg, answer, error);
}

/* ERROR_UNAVAILABLE has the call repeated while there is time. */
static void fail(struct channel *channel, struct error *error)
{
    const char *next = strchr(channel->address, ',');

    disconnect(channel);
    if (channel->done == NULL)
        return;
    if (error->code != ERROR_UNAVAILABLE) {
        complete(channel, NULL, error);
        return;
    }
    channel->address = next != NULL ? next + 1 : channel->addresses;
    if (loop_now_ms(channel->loop) >= channel->deadline_ms) {
        error_prefix(error, "no answer from %s", channel->addresses);
        complete(channel, NULL, error);
        return;
    }
    timer_start(channel->timer, channel->pause_ms);
    channel->pause_ms = MIN(2 * channel->pause_ms, PAUSE_LONGEST_MS);
}

static void fail_with(struct channel *channel, enum error_code code, const char *message)
{
    struct error error;

    error_set(&error, code, "%s", message);
    fail(channel, &error);
}

/* ---- Sending ---- */

static void send_frame(struct channel *channel, int32_t call_id, skink_bytes body)
{
    ProtobufCBinaryData id = {call_id != CALL_SASL ? CLIENT_ID_BYTES : 0, channel->client_id};
    struct buffer head = {0};
    uint32_t length;

    message_append(&head,
                   MESSAGE(RpcHead, rpc_head, KIND_PROTOBUF, 0, call_id, id, call_id < 0 ? -1 : 0));
    length = htonl((uint32_t)(head.size + body.len));
    bufferevent_write(channel->socket, &length, sizeof length);
    bufferevent_write(channel->socket, head.data, head.size);
    bufferevent_write(channel->socket, body.ptr, body.len);
    buffer_free(&head);
}

static void send_message(struct channel *channel, int32_t call_id, const void *message)
{
    struct buffer body = {0};

    message_append(&body, message);
    send_frame(channel, call_id, buffer_bytes(&body));
    buffer_free(&body);
}

static void await_reply(struct channel *channel, int64_t most_ms)
{
    int64_t left_ms = channel->deadline_ms - loop_now_ms(channel->loop);

    timer_start(channel->timer, MIN(most_ms, MAX(left_ms, CONNECT_MS)));
}

static void send_call(struct channel *channel)
{
    send_frame(channel, channel->call_id, buffer_bytes(&channel->request));
    await_reply(channel, SILENCE_MS);
}

static void open_for_calls(struct channel *channel)
{
    RpcUser *user = MESSAGE(RpcUser, rpc_user, (char *)channel->user);

    channel->stage = STAGE_OPEN;
    send_message(channel, CALL_CONTEXT,
                 MESSAGE(RpcContext, rpc_context, channel->user != NULL ? user : NULL,
                         (char *)channel->protocol));
    send_call(channel);
}

/* ---- Receiving ---- */

static int answer_offers(struct channel *channel, const SaslStep *step, struct error *error)
{
    struct buffer response = {0};
    SaslOffer *offer = NULL;
    char nonce[32];
    int status;

    for (size_t i = 0; i < step->n_offers; i++)
        if (strcmp(step->offers[i]->mechanism, "DIGEST-MD5") == 0 && step->offers[i]->has_challenge)
            offer = step->offers[i];
    if (offer == NULL)
        return error_set(error, ERROR_DENIED, "it does not take tokens by DIGEST-MD5");
    snprintf(nonce, sizeof nonce, "%08x%08x%08x", arc4random(), arc4random(), arc4random());
    status = token_respond(channel->token,
                           (skink_str){(const char *)offer->challenge.data, offer->challenge.len},
                           nonce, &response, channel->proof, error);
    if (status == 0) {
        /* The server compares it with its own offer, less the challenge. */
        offer->has_challenge = false;
        send_message(channel, CALL_SASL,
                     MESSAGE(SaslStep, sasl_step, SASL_INITIATE, true,
                             {response.size, response.data}, 1, &offer));
        channel->stage = STAGE_PROVING;
    }
    buffer_free(&response);
    return status;
}

static int take_sasl_step(struct channel *channel, const SaslStep *step, struct error *error)
{
    if (channel->stage == STAGE_NEGOTIATING)
        return answer_offers(channel, step, error);
    if (step->state != SASL_SUCCESS ||
        !str_is((skink_str){(const char *)step->token.data, step->token.len}, channel->proof))
        return error_set(error, ERROR_DENIED, "it has not proved that it knows the token");
    open_for_calls(channel);
    return 0;
}

static int judge(const RpcReplyHead *head, struct error *error)
{
    static const struct {
        const char *name;
        enum error_code code;
    } classes[] = {
        {".StandbyException", ERROR_UNAVAILABLE},
        {".RetriableException", ERROR_UNAVAILABLE},
        {".NMNotYetReadyException", ERROR_UNAVAILABLE},
        {".ApplicationNotFoundException", ERROR_NOT_FOUND},
        {".ApplicationMasterNotRegisteredException", ERROR_NOT_FOUND},
        {".InvalidApplicationMasterRequestException", ERROR_EXISTS},
        {".ApplicationAttemptNotFoundException", ERROR_FENCED},
        {"$InvalidToken", ERROR_FENCED},
    };
    const char *trace = strstr(head->message, "\n\tat ");
    enum error_code code = ERROR_INVALID;

    if (strstr(head->message, "SIMPLE authentication is not enabled") != NULL &&
        strstr(head->message, "KERBEROS") != NULL)
        return error_set(error, ERROR_DENIED, "it demands Kerberos, which Skink does not speak");
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (strstr(head->exception, classes[i].name) != NULL)
            code = classes[i].code;
    return error_set(error, code, "%.*s", trace != NULL ? (int)(trace - head->message) : INT32_MAX,
                     head->message[0] != '\0' ? head->message : head->exception);
}

static void *open_reply(const struct channel *channel, skink_bytes frame, struct error *error)
{
    bool is_open = channel->stage == STAGE_OPEN;
    RpcReplyHead *head = message_take(&frame, &rpc_reply_head__descriptor);
    void *body = NULL;

    error_set(error, ERROR_CORRUPT, "its answer is not one of Hadoop's RPC");
    if (head != NULL && head->status != 0)
        judge(head, error);
    else if (head != NULL && head->call_id == (uint32_t)(is_open ? channel->call_id : CALL_SASL))
        body = message_take(&frame, is_open ? channel->answer : &sasl_step__descriptor);
    message_free(head);
    return body;
}

/* A server sends one frame for each that it gets. */
static void on_readable(struct bufferevent *socket, void *arg)
{
    struct evbuffer *input = bufferevent_get_input(socket);
    struct channel *channel = arg;
    struct error error;
    uint32_t length;
    void *body;
    int status;

    if (evbuffer_copyout(input, &length, sizeof length) < (ssize_t)sizeof length)
        return;
    length = ntohl(length);
    if (length > FRAME_BYTES_MAX || channel->done == NULL) {
        fail_with(channel, ERROR_CORRUPT, "it does not speak Hadoop's RPC");
        return;
    }
    if (evbuffer_get_length(input) < sizeof length + length)
        return;
    body =
        open_reply(channel, bytes_of(evbuffer_pullup(input, -1) + sizeof length, length), &error);
    evbuffer_drain(input, sizeof length + length);
    if (body != NULL && channel->stage == STAGE_OPEN) {
        complete(channel, body, NULL);
        return;
    }
    status = body != NULL ? take_sasl_step(channel, body, &error) : -1;
    message_free(body);
    if (status != 0)
        fail(channel, &error);
}

/* ---- Connecting ---- */

static void on_broken(struct bufferevent *socket, short what, void *channel)
{
    (void)socket, (void)what;
    fail_with(channel, ERROR_UNAVAILABLE, "the connection was closed");
}

static void on_dialled(void *arg, int fd, const struct error *why)
{
    struct channel *channel = arg;
    const uint8_t preamble[] = {'h', 'r', 'p', 'c', 9, 0, channel->user != NULL ? 0 : CALL_SASL};

    channel->dial = NULL;
    if (fd < 0) {
        fail_with(channel, ERROR_UNAVAILABLE, why->message);
        return;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    channel->socket =
        bufferevent_socket_new(event_loop_base(channel->loop), fd, BEV_OPT_CLOSE_ON_FREE);
    CHECK(channel->socket != NULL);
    bufferevent_setcb(channel->socket, on_readable, NULL, on_broken, channel);
    bufferevent_enable(channel->socket, EV_READ);
    bufferevent_write(channel->socket, preamble, sizeof preamble);
    if (channel->user != NULL) {
        open_for_calls(channel);
        return;
    }
    channel->stage = STAGE_NEGOTIATING;
    send_message(channel, CALL_SASL, MESSAGE(SaslStep, sasl_step, .state = SASL_NEGOTIATE));
    await_reply(channel, SILENCE_MS);
}

static void on_timer(void *arg)
{
    struct channel *channel = arg;
    char *address;

    if (channel->stage != STAGE_CLOSED) {
        fail_with(channel, ERROR_UNAVAILABLE, "it is silent");
        return;
    }
    address = xmemdup(channel->address, strcspn(channel->address, ","));
    channel->stage = STAGE_DIALLING;
    channel->dial = dial_start(channel->loop, address, on_dialled, channel);
    await_reply(channel, CONNECT_MS);
    free(address);
}

struct channel *channel_new(struct loop *loop, const char *protocol, const char *addresses,
                            const char *user)
{
    struct channel *channel = NEW(struct channel);
    struct arena *texts = &channel->texts;

    channel->loop = loop;
    channel->protocol = arena_printf(texts, "org.apache.hadoop.yarn.api.%s", protocol).ptr;
    channel->address = channel->addresses = arena_str(texts, str_of(addresses)).ptr;
    channel->user = user != NULL ? arena_str(texts, str_of(user)).ptr : NULL;
    channel->timer = timer_new(loop, on_timer, channel);
    loop_random(loop, channel->client_id, sizeof channel->client_id);
    return channel;
}

void channel_free(struct channel *channel)
{
    if (channel == NULL)
        return;
    disconnect(channel);
    timer_free(channel->timer);
    message_free(channel->token);
    buffer_free(&channel->request);
    arena_free(&channel->texts);
    free(channel);
}

void channel_set_token(struct channel *channel, const Token *token)
{
    disconnect(channel);
    message_free(channel->token);
    channel->token = message_clone(token);
}

void channel_abandon(struct channel *channel)
{
    if (channel->done != NULL)
        disconnect(channel);
    channel->done = NULL;
    timer_stop(channel->timer);
}

void channel_call(struct channel *channel, const struct channel_call *call, channel_done_fn *done,
                  void *arg)
{
    channel_abandon(channel);
    channel->done = done;
    channel->arg = arg;
    channel->call_id = channel->call_id % INT32_MAX + 1;
    channel->answer = call->answer;
    channel->deadline_ms = loop_now_ms(channel->loop) + call->patience_ms;
    channel->pause_ms = PAUSE_FIRST_MS;
    channel->request.size = 0;
    message_append(&channel->request, MESSAGE(RpcMethod, rpc_method, (char *)call->method,
                                              (char *)channel->protocol, 1));
    message_append(&channel->request, call->request);
    if (channel->stage == STAGE_OPEN)
        send_call(channel);
    else
        timer_start(channel->timer, 0);
}
