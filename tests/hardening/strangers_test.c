/* Callers without a credential, at every port and znode of a cluster that runs a job. */
#include <sys/resource.h>
#include <unistd.h>

#include "base/event_loop.h"
#include "base/limits.h"
#include "config/secret.h"
#include "ha/zookeeper_handle.h"
#include "tests/cli/probing.h"
#include "tests/hardening/gauges.h"
#include "tests/rest/wire.h"

#define SCRAPERS_TOKEN "a-token-for-scrapers"

/* Each JobManager has REST, RPC and Prometheus, and each TaskManager has its data port. */
enum { PORT_COUNT = 8, CROWD = LIMIT_INTERNAL_STRANGERS + 20 };

struct site {
    struct scene *scene;
    struct cluster *cluster;
    const char *job_id;
    uint16_t ports[PORT_COUNT], prometheus[2];
};

/* By the kernel's account, so that a new port cannot be overlooked. */
static void find_ports(struct site *site)
{
    const struct sandbox *sandbox = site->cluster->sandbox;
    skink_str rest = str_of(RUN(site->scene, "ss", "-Hltunp")->out), line;
    size_t count = 0;

    while (str_cut(&rest, '\n', &line)) {
        const char *text = scene_printf(site->scene, STR_FORMAT, STR_ARG(line));

        for (size_t i = 0; i < sandbox->daemon_count; i++) {
            if (strstr(text, scene_printf(site->scene, "pid=%d,",
                                          sandbox->daemons[i].process.pid)) == NULL)
                continue;
            assert_true(count < PORT_COUNT);
            site->ports[count++] = (uint16_t)figure_after(text, SANDBOX_HOST ":");
        }
    }
    assert_int_equal(count, PORT_COUNT);
}

static int set_up(void **state)
{
    struct rlimit descriptors;
    struct scene *scene;
    struct site *site;

    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &descriptors) != 0 || scene_setup((void **)&scene) != 0)
        return -1;
    *state = site = ARENA_NEW(&scene->arena, struct site, 1);
    *site = (struct site){scene, .prometheus = {scene_port(scene), scene_port(scene)}};
    site->cluster = cluster_start(
        scene, &(struct cluster_plan){
                   1, 2, 2,
                   WORDS(STEADY_LINES, "taskmanager.numberOfTaskSlots: 2",
                         scene_printf(scene, "metrics.reporter.prom.port: %u,%u",
                                      site->prometheus[0], site->prometheus[1]),
                         scene_printf(scene, "metrics.reporter.prom.token-file: %s",
                                      scene_write_secret(scene, "scrapers", SCRAPERS_TOKEN)))});
    assert_status(SKINK(site->cluster, "run", test_job(scene, "probe")), 0);
    site->job_id = job_id_of(
        scene, SKINK(site->cluster, "run", "-d", "-Dexecution.checkpointing.interval=200ms", "-p",
                     "3", scene_installed(scene, "lib/skink/examples/StateMachineExample.so")));
    await_checkpoint(site->cluster, site->job_id);
    find_ports(site);
    return 0;
}

static int tear_down(void **state)
{
    return *state != NULL ? scene_teardown(&(void *){((struct site *)*state)->scene}) : 0;
}

static struct cluster_keys keys_of(struct site *site)
{
    struct config *config = config_new();
    struct cluster_keys keys;
    struct error error;
    int status;

    config_set_valid(config, "security.secret-file", "%s/secret", site->cluster->sandbox->folder);
    status = secret_load_keys(config, &keys, &error);
    config_free(config);
    REQUIRE(status == 0, &error);
    return keys;
}

/* ---- Ports ---- */

struct call {
    struct loop *loop;
    bool opened;
};

static void on_opened(void *arg)
{
    ((struct call *)arg)->opened = true;
    event_loop_stop(((struct call *)arg)->loop);
}

static void on_received(void *arg, uint32_t kind, skink_bytes body)
{
    (void)kind, (void)body;
    on_opened(arg);
}

static void on_lost(void *arg, const struct error *why)
{
    (void)why;
    event_loop_stop(((struct call *)arg)->loop);
}

/* As a daemon calls, or at the data port as a worker does. */
static bool gets_in(struct site *site, uint16_t port, const struct internal_key *key)
{
    static const struct connection_handlers handlers = {
        .opened = on_opened, .received = on_received, .lost = on_lost};
    bool is_data = port == site->cluster->taskmanagers[0]->port.number ||
                   port == site->cluster->taskmanagers[1]->port.number;
    const char *preamble = is_data ? site->job_id : "";
    struct call call = {event_loop_new(), false};
    struct net *net = tcp_net_new(call.loop, key, &(struct error){0});
    struct connection *connection =
        tcp_connect_with_preamble(net, scene_printf(site->scene, SANDBOX_HOST ":%u", port),
                                  bytes_of(preamble, strlen(preamble)), &handlers, &call);

    event_loop_run(call.loop);
    connection_close(connection);
    tcp_net_free(net);
    event_loop_free(call.loop);
    return call.opened;
}

static bool is_http(const struct site *site, uint16_t port)
{
    return port == site->prometheus[0] || port == site->prometheus[1] ||
           port == site->cluster->jobmanagers[0]->port.number ||
           port == site->cluster->jobmanagers[1]->port.number;
}

static int status_of(struct site *site, uint16_t port, const char *token, const char *line)
{
    return wire_reply(wire_request(site->scene, port, token, line, "")).status;
}

static void another_secret_or_token_gets_nowhere_on_any_port(void **state)
{
    static const char *const lines[] = {"GET /jobs", "GET /metrics", "POST /jars/upload",
                                        "POST /session", "DELETE /cluster"};
    struct site *site = *state;
    const struct internal_key own = keys_of(site).internal;
    struct internal_key same_id = own;

    same_id.secret[0] ^= 1;
    for (const uint16_t *port = site->ports; port < site->ports + PORT_COUNT; port++) {
        for (size_t i = 0; i < COUNT_OF(lines); i++)
            assert_int_equal(status_of(site, *port, "the-token-of-another-cluster", lines[i]),
                             is_http(site, *port) ? 401 : 0);
        if (is_http(site, *port))
            continue;
        assert_false(gets_in(site, *port, &(struct internal_key){{1}, {2}}));
        assert_false(gets_in(site, *port, &same_id));
        WAIT_UNTIL(gets_in(site, *port, &own));
    }
    await_checkpoint(site->cluster, site->job_id);
}

static void uploads_without_the_token_take_no_memory(void **state)
{
    enum { CALLERS = 40, OFFERED_MIB = 16, GROWTH_MOST_KIB = 16 << 10 };
    struct site *site = *state;
    const struct sandbox_daemon *leader = site->cluster->jobmanagers[0];
    const long before = status_figure(site->scene, leader->process.pid, "VmHWM:");
    const char *piece = filler(site->scene, MIB);

    for (size_t i = 0; i < CALLERS; i++) {
        struct wire *wire = wire_open(site->scene, leader->port.number);

        wire_send(wire, i % 2 == 0
                            ? "POST /jars/upload HTTP/1.1\r\nContent-Length: 90000000\r\n\r\n"
                            : "POST /jobs HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
                              "5000000\r\n");
        for (size_t sent = 0; sent < OFFERED_MIB && wire_send(wire, piece);)
            sent++;
    }
    WAIT_UNTIL(job_is(site->cluster, site->job_id, "RUNNING"));
    if (MEMORY_IS_MEASURABLE)
        assert_in_range(status_figure(site->scene, leader->process.pid, "VmHWM:"), 0,
                        before + GROWTH_MOST_KIB);
}

/* Some say nothing, and some stop within a job's id, a TLS record or a request. */
static void idle_and_half_open_connections_lock_nobody_out(void **state)
{
    struct site *site = *state;
    const struct internal_key own = keys_of(site).internal;
    const char *const beginnings[] = {"", "\x16\x03\x01", "POST /jobs HTTP/1.1\r\nHo",
                                      site->job_id};

    for (const uint16_t *port = site->ports; port < site->ports + PORT_COUNT; port++) {
        for (size_t i = 0; i < CROWD; i++)
            wire_send(wire_open(site->scene, *port), beginnings[i % COUNT_OF(beginnings)]);
        if (!is_http(site, *port))
            assert_true(gets_in(site, *port, &own));
        else if (*port == site->prometheus[0] || *port == site->prometheus[1])
            assert_int_equal(status_of(site, *port, SCRAPERS_TOKEN, "GET /metrics"), 200);
        else
            assert_int_equal(status_of(site, *port, site->cluster->token, "GET /jobs"), 200);
    }
    cluster_add(site->cluster, SANDBOX_TASKMANAGER);
    WAIT_UNTIL(cluster_count(site->cluster, "taskmanagers") == 3);
    assert_status(SKINK(site->cluster, "run", "-p", "3", word_count(site->scene)), 0);
}

/* ---- Znodes ---- */

static void close_handle(void *handle)
{
    zookeeper_close(handle);
}

static zhandle_t *log_in(struct site *site, const char *credential)
{
    zhandle_t *handle = zookeeper_handle_open(site->cluster->sandbox->ensemble->quorum, "",
                                              PATIENCE_MS, NULL, NULL);

    scene_defer(site->scene, close_handle, handle);
    WAIT_UNTIL(zoo_state(handle) == ZOO_CONNECTED_STATE);
    assert_int_equal(
        zoo_add_auth(handle, "digest", credential, (int)strlen(credential), NULL, NULL), ZOK);
    return handle;
}

/* Returns the number of znodes that it has tried. */
static size_t assert_closed(struct scene *scene, zhandle_t *own, zhandle_t *other, const char *path)
{
    struct String_vector children = {0};
    size_t count = 1;
    char byte;

    assert_int_equal(zoo_get(other, path, 0, &byte, &(int){1}, NULL), ZNOAUTH);
    assert_int_equal(zoo_get_children(other, path, 0, &children), ZNOAUTH);
    assert_int_equal(zoo_set(other, path, "", 0, -1), ZNOAUTH);
    assert_int_equal(zoo_set_acl(other, path, -1, &ZOO_OPEN_ACL_UNSAFE), ZNOAUTH);
    assert_int_equal(zoo_delete(other, path, -1), ZNOAUTH);
    assert_int_equal(zoo_create(other, scene_printf(scene, "%s/x", path), "", 0,
                                &ZOO_OPEN_ACL_UNSAFE, 0, NULL, 0),
                     ZNOAUTH);
    assert_int_equal(zoo_get_children(own, path, 0, &children), ZOK);
    for (int i = 0; i < children.count; i++)
        count +=
            assert_closed(scene, own, other, scene_printf(scene, "%s/%s", path, children.data[i]));
    deallocate_String_vector(&children);
    return count;
}

static void another_client_can_neither_read_nor_change_any_znode(void **state)
{
    enum { ZNODES_LEAST = 12 };
    struct site *site = *state;
    const struct cluster_keys keys = keys_of(site);
    zhandle_t *own = log_in(site, keys.zookeeper), *other = log_in(site, "skink:another");
    struct Stat jobs;

    /* By then, the job that has ended has only its result. */
    WAIT_UNTIL(zoo_exists(own, "/skink/default/jobs", 0, &jobs) == ZOK && jobs.numChildren == 1);
    assert_true(assert_closed(site->scene, own, other, "/skink/default") >= ZNODES_LEAST);
}

/* ---- HTTPS ---- */

/* An authority, and a certificate from it with a key of RSA, as a company would issue them. */
static void issue_certificate(struct scene *scene)
{
    assert_status(RUN(scene, "sh", "-ec",
                      "umask 077; new='openssl req -x509 -nodes -days 1 -newkey rsa:2048';"
                      "$new -subj /CN=authority -keyout ca.key -out ca.pem;"
                      "$new -subj /CN=skink -keyout own.key -out own.pem -CA ca.pem -CAkey ca.key"
                      " -addext subjectAltName=IP:" SANDBOX_HOST
                      " -addext basicConstraints=CA:false;"
                      "install -m 644 own.key open.key"),
                  0);
}

static struct command *start_https(struct cluster *cluster, const char *certificate,
                                   const char *key)
{
    return START(cluster, "jobmanager", "-Dsecurity.ssl.rest.enabled=true",
                 scene_printf(cluster->scene, "-Dsecurity.ssl.rest.cert-file=%s", certificate),
                 scene_printf(cluster->scene, "-Dsecurity.ssl.rest.key-file=%s", key));
}

static struct command *fetch(struct cluster *cluster, const char *scheme)
{
    struct scene *scene = cluster->scene;

    return RUN(scene, "curl", "-fsS", "--noproxy", "*", "--cacert", "ca.pem", "-H",
               scene_printf(scene, "Authorization: Bearer %s", cluster->token),
               scene_printf(scene, "%s://" SANDBOX_HOST ":%u/overview", scheme,
                            cluster->sandbox->rest.number));
}

static void https_takes_the_operators_certificate_or_does_not_start(void **state)
{
    static const char *const faults[][3] = {{"none.pem", "own.key", "none.pem"},
                                            {"own.key", "own.key", "own.key"},
                                            {"own.pem", "ca.key", "mismatch"},
                                            {"own.pem", "open.key", "other users can read"},
                                            {"", "", "security.ssl.rest"}};
    struct cluster *cluster = cluster_start(*state, &(struct cluster_plan){0});

    issue_certificate(*state);
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct command *refused =
            scene_finish(*state, start_https(cluster, faults[i][0], faults[i][1]));

        assert_int_not_equal(refused->status, 0);
        assert_contains(refused->err, faults[i][2]);
    }
    start_https(cluster, "own.pem", "own.key");
    WAIT_UNTIL(fetch(cluster, "https")->status == 0);
    assert_int_not_equal(fetch(cluster, "http")->status, 0);
}

int main(void)
{
    const struct CMUnitTest shared[] = {
        cmocka_unit_test(another_client_can_neither_read_nor_change_any_znode),
        cmocka_unit_test(another_secret_or_token_gets_nowhere_on_any_port),
        cmocka_unit_test(uploads_without_the_token_take_no_memory),
        cmocka_unit_test(idle_and_half_open_connections_lock_nobody_out),
    };
    const struct CMUnitTest alone[] = {
        SCENE_TEST(https_takes_the_operators_certificate_or_does_not_start),
    };

    return cmocka_run_group_tests(shared, set_up, tear_down) +
           cmocka_run_group_tests(alone, NULL, NULL);
}
