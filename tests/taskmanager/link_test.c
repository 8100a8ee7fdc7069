/* Links between daemons, on the simulated network. */
#include "taskmanager/rpc_link.h"
#include "tests/simulation/script.h"

struct side {
    struct rig *rig;
    struct sim_process *process;
    struct sim_net *net;
    struct rpc_link *link;
    uint64_t last_number;
    int losses;
    struct error why;
};

struct rig {
    struct sim_world world;
    struct sim_network network;
    struct config *config;
    struct listener *listener;
    struct side server, client;
};

static void on_received(void *arg, const struct rpc_message *message)
{
    ((struct side *)arg)->last_number = message->number;
}

static void on_lost(void *arg, const struct error *why)
{
    struct side *side = arg;

    side->losses++;
    side->why = *why;
}

static const struct rpc_link_handlers handlers = {.received = on_received, .lost = on_lost};

static void on_accept(void *arg, struct connection *connection)
{
    struct side *server = arg;

    rpc_link_close(server->link);
    server->link = rpc_link_accept_taking(&server->process->loop, server->rig->config, connection,
                                          &handlers, server);
}

static void start_side(struct rig *rig, struct side *side, int machine)
{
    side->rig = rig;
    side->process = sim_process_new(&rig->world, machine);
    side->net = sim_net_new(&rig->network, side->process);
}

static void run_for(struct rig *rig, int64_t duration_ms)
{
    (void)SIM_RUN_UNTIL(rig, false, duration_ms);
}

static int set_up(void **state)
{
    struct rig *rig = *state = NEW(struct rig);
    struct error error;

    rig->network.world = &rig->world;
    rig->config = config_new();
    start_side(rig, &rig->server, 1);
    start_side(rig, &rig->client, 2);
    rig->listener = net_listen(&rig->server.net->net, "m1", 1, on_accept, &rig->server, &error);
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;

    rpc_link_close(rig->server.link);
    rpc_link_close(rig->client.link);
    config_free(rig->config);
    sim_world_free(&rig->world);
    free(rig);
    return 0;
}

static void dial(struct rig *rig, const struct config *config)
{
    rig->client.link = rpc_link_dial(&rig->client.process->loop, config, &rig->client.net->net,
                                     "m1:1", &handlers, &rig->client);
    run_for(rig, 10);
}

static void ends_with_different_intervals_keep_each_other_alive(void **state)
{
    struct rig *rig = *state;
    struct config *slow = config_new();
    struct error error;

    assert_int_equal(config_set(slow, "heartbeat.timeout", "50 s", &error), 0);
    assert_int_equal(config_set(slow, "heartbeat.interval", "10 s", &error), 0);
    dial(rig, slow);
    config_free(slow);
    run_for(rig, 10 * MINUTE_MS);
    assert_int_equal(rig->server.losses + rig->client.losses, 0);
}

static void a_process_that_was_paused_does_not_blame_its_peer(void **state)
{
    struct rig *rig = *state;

    dial(rig, rig->config);
    rig->server.process->paused_until_ms = rig->client.process->paused_until_ms = MINUTE_MS;
    run_for(rig, 2 * MINUTE_MS);
    assert_int_equal(rig->server.losses + rig->client.losses, 0);
}

static void silence_ends_an_accepted_link_and_the_other_end_dials_again(void **state)
{
    struct rig *rig = *state;

    dial(rig, rig->config);
    rig->client.process->paused_until_ms = 5 * SECOND_MS;
    AWAIT(rig, rig->server.losses == 1, 3 * SECOND_MS);
    assert_string_equal(rig->server.why.message, "no heartbeat for 2500 ms");
    AWAIT(rig, rig->client.losses == 1, 3 * SECOND_MS);
    run_for(rig, 10);
    rpc_link_send(rig->client.link, RPC(RPC_CENSUS, .number = 7));
    AWAIT(rig, rig->server.last_number == 7, 10);
}

static void ignore(void *arg)
{
    (void)arg;
}

static void an_unknown_kind_is_ignored_and_a_faulty_message_ends_the_link(void **state)
{
    static const struct connection_handlers raw = {.opened = ignore, .lost = on_lost};
    struct rig *rig = *state;
    struct connection *connection = net_connect(&rig->client.net->net, "m1:1", &raw, &rig->client);
    skink_bytes rubbish = bytes_of("\xc1", 1);

    connection_send_parts(connection, RPC_KIND_COUNT, &rubbish, 1);
    run_for(rig, 10);
    assert_int_equal(rig->server.losses, 0);
    connection_send_parts(connection, RPC_REGISTER, &rubbish, 1);
    AWAIT(rig, rig->client.losses == 1, 10);
    assert_int_equal(rig->server.why.code, ERROR_CORRUPT);
    connection_close(connection);
}

#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_RIG(ends_with_different_intervals_keep_each_other_alive),
        WITH_RIG(a_process_that_was_paused_does_not_blame_its_peer),
        WITH_RIG(silence_ends_an_accepted_link_and_the_other_end_dials_again),
        WITH_RIG(an_unknown_kind_is_ignored_and_a_faulty_message_ends_the_link),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
