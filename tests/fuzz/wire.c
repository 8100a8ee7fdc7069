/* What comes over a connection. */
#include <endian.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/event_loop.h"
#include "net/tls.h"
#include "rest/head.h"
#include "rest/multipart.h"
#include "rest/pass.h"
#include "task/parcel.h"
#include "taskmanager/rpc.h"
#include "tests/fuzz/fuzz.h"

/* ---- Frames, which arrive in two pieces ---- */

struct receiver {
    struct loop *loop;
    int peer;
    skink_bytes unsent;
    size_t framed; /* the bytes of the frames that have arrived */
};

static void send_rest(void *arg)
{
    struct receiver *receiver = arg;

    send(receiver->peer, receiver->unsent.ptr, receiver->unsent.len, MSG_NOSIGNAL | MSG_DONTWAIT);
    close(receiver->peer);
}

static void on_frame(void *arg, uint32_t kind, skink_bytes body)
{
    ((struct receiver *)arg)->framed += 2 * sizeof kind + body.len;
    free(xmemdup(body.ptr, body.len));
}

static void on_lost(void *arg, const struct error *why)
{
    (void)why;
    event_loop_stop(((struct receiver *)arg)->loop);
}

static bool run_frames(skink_bytes input)
{
    static const struct connection_handlers handlers = {.received = on_frame, .lost = on_lost};
    size_t first = take_choice(&input, input.len);
    struct receiver receiver = {.loop = event_loop_new()};
    struct connection *connection;
    int ends[2];

    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    CHECK(write(ends[1], input.ptr, first) == (ssize_t)first);
    receiver.peer = ends[1];
    receiver.unsent = bytes_of(input.ptr + first, input.len - first);
    connection = tcp_take_plain(receiver.loop, ends[0], &handlers, &receiver);
    loop_post(receiver.loop, send_rest, &receiver);
    event_loop_run(receiver.loop);
    connection_close(connection);
    event_loop_free(receiver.loop);
    CHECK(receiver.framed <= input.len);
    return receiver.framed == input.len;
}

static void seed_frames(struct seeds *seeds)
{
    const uint32_t frames[] = {htole32(4), htole32(1), UINT32_MAX, 0, htole32(2)};

    seed_choice(seeds, 6, bytes_of(frames, sizeof frames));
}

/* ---- The first words to a server. Without the key, none opens a session. ---- */

static enum tls_step handshake(const struct internal_key *key, enum tls_role role,
                               skink_bytes input, struct buffer *output)
{
    struct error error;
    struct tls_context *context = tls_context_new(key, &error);
    struct tls *tls = tls_new(context, role, output);
    struct buffer plaintext = {0};
    enum tls_step step = tls_advance(tls, &input, &plaintext, &error);

    CHECK(step <= TLS_STARVED && plaintext.size == 0);
    tls_free(tls);
    tls_context_free(context);
    return step;
}

static bool run_handshakes(skink_bytes input)
{
    struct buffer answer = {0};
    enum tls_step step = handshake(&(struct internal_key){0}, TLS_SERVER, input, &answer);

    buffer_free(&answer);
    return step == TLS_STARVED;
}

static void seed_handshakes(struct seeds *seeds)
{
    struct buffer hello = {0};

    handshake(&(struct internal_key){0}, TLS_CLIENT, (skink_bytes){0}, &hello);
    seed_bytes(seeds, buffer_bytes(&hello));
    buffer_free(&hello);
}

/* ---- The bodies of frames ---- */

static bool run_rpc(skink_bytes input)
{
    enum rpc_kind kind = (enum rpc_kind)take_choice(&input, RPC_KIND_COUNT);
    struct rpc_message message;
    struct buffer again = {0};
    struct arena arena = {0};
    struct error error;
    bool taken = rpc_decode(kind, input, &arena, &message, &error) == 0;

    if (taken) {
        rpc_encode(&message, &again);
        CHECK(rpc_decode(kind, buffer_bytes(&again), &arena, &message, &error) == 0);
    }
    buffer_free(&again);
    arena_free(&arena);
    return taken;
}

static void seed_rpc(struct seeds *seeds)
{
    for (size_t kind = 0; kind < RPC_KIND_COUNT; kind++) {
        struct rpc_message message;
        struct buffer body = {0};

        memset(&message, 0, sizeof message);
        message.kind = (enum rpc_kind)kind;
        rpc_encode(&message, &body);
        seed_choice(seeds, kind, buffer_bytes(&body));
        buffer_free(&body);
    }
}

static bool run_parcels(skink_bytes input)
{
    struct buffer frame = {xmemdup(input.ptr, input.len), input.len, input.len};
    struct parcel *parcel = parcel_from_wire(frame, 0, &(struct error){0});
    bool taken = parcel != NULL;

    CHECK(!taken || parcel->encoded_at <= parcel->bytes.size);
    parcel_free(parcel);
    return taken;
}

static void seed_parcels(struct seeds *seeds)
{
    const parcel_mark mark = {1, 1000, false};
    struct buffer frame = {0};

    record_encode(skink_type_of(parcel_head),
                  &(parcel_head){.count = 2, .timed = true, .marks = {&mark, 1}, .narrow = true},
                  &frame);
    buffer_printf(&frame, "0000111122");
    seed_bytes(seeds, buffer_bytes(&frame));
    buffer_free(&frame);
}

/* ---- HTTP ---- */

static bool lies_in(skink_str part, skink_bytes whole)
{
    return part.len == 0 || (uintptr_t)part.ptr - (uintptr_t)whole.ptr + part.len <= whole.len;
}

/* The server's token is another than any here. */
static bool run_heads(skink_bytes input)
{
    const struct pass_key key = {{1}};
    struct head head;

    if (!head_scan(bytes_text(input), &head))
        return false;
    CHECK(lies_in(head.method, input) && lies_in(head.target, input) &&
          lies_in(head.authorization, input) && lies_in(head.origin, input));
    CHECK(pass_access(&key, head_bearer_token(head.authorization), 0) == ACCESS_NONE);
    CHECK(!pass_proves_origin(&key, head.origin, head.target));
    return true;
}

static void seed_heads(struct seeds *seeds)
{
    char *pass = pass_issue(&(struct pass_key){{2}}, ACCESS_ACT, INT32_MAX);
    char *proof = pass_origin_proof(&(struct pass_key){{2}}, str_of("http://a"));

    seed_bytes(seeds, text_bytes(arena_printf(&seeds->arena,
                                              "POST /jobs?" PASS_ORIGIN_PARAMETER "=%s HTTP/1.1\r\n"
                                              "Authorization: Bearer %s\r\nOrigin: http://a\r\n"
                                              "Content-Length: 12\r\n\r\n",
                                              proof, pass)
                                     .ptr));
    seed_bytes(seeds, text_bytes("PUT / HTTP/1.1\nTransfer-Encoding: chunked\n\n"));
    free(proof);
    free(pass);
}

/* The first line is the Content-Type. */
static bool run_forms(skink_bytes input)
{
    skink_str body = bytes_text(input), line = {0};
    struct multipart_file file;
    char *type;
    int count;

    str_cut(&body, '\n', &line);
    type = str_dup(line);
    count = multipart_find_files(type, bytes_of(body.ptr, body.len), &file, &(struct error){0});
    CHECK(count <= 0 || (lies_in(file.name, input) && lies_in(bytes_text(file.content), input)));
    free(type);
    return count > 0;
}

static void seed_forms(struct seeds *seeds)
{
    seed_bytes(seeds,
               text_bytes("multipart/form-data; boundary=\"b\"\n--b\r\n"
                          "Content-Disposition: form-data; name=a\r\n\r\n1\r\n--b\r\n"
                          "Content-Disposition: form-data; filename=\"j.so\"\r\n\r\nELF\r\n--b--"));
}

const struct fuzz_target wire_targets[] = {
    {"frames", run_frames, seed_frames},
    {"handshakes", run_handshakes, seed_handshakes},
    {"rpc", run_rpc, seed_rpc},
    {"parcels", run_parcels, seed_parcels},
    {"heads", run_heads, seed_heads},
    {"forms", run_forms, seed_forms},
    {0},
};
