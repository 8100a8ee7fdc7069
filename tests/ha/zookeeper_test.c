/* What only a real ZooKeeper shows: lost replies, outages, expiry and ACLs. */
#include "base/limits.h"
#include "base/log.h"
#include "fs/fs.h"
#include "ha/zookeeper_admin.h"
#include "tests/ha/proxy.h"

enum { SHORT_SESSION_MS = 1500 };

static struct rig *rig_with_servers(struct scene *scene, size_t count)
{
    return rig_new(scene, scene_zookeeper(scene, "127.0.0.1", count));
}

static void restart_servers(struct rig *rig)
{
    struct error error;

    REQUIRE(ensemble_start(rig->ensemble, &error) == 0, &error);
    TURN_UNTIL(rig, ensemble_is_serving(rig->ensemble));
}

/* The number after `label` in the first server's answer to `command`. */
static long long server_figure(struct rig *rig, const char *command, const char *label)
{
    struct buffer answer = {0};
    long long figure;

    port_ask(rig->ensemble->servers[0].address, command, &answer);
    assert_contains(buffer_text(&answer), label);
    figure = strtoll(strstr(buffer_text(&answer), label) + strlen(label), NULL, 0);
    buffer_free(&answer);
    return figure;
}

static void lose_every_write_once(struct scene *scene, enum proxy_loss loss)
{
    struct rig *rig = rig_with_servers(scene, 1);
    struct proxy *proxy = proxy_new(rig);
    struct node *a = proxy_join(proxy, "a"), *b;
    ha_checkpoint pointer = {.id = 9, .path = str_of("/chk-9")};

    proxy->loss = loss;
    node_add_job(a, "j");
    node_add_job(a, "over");
    assert_int_equal(WRITE(a, ha_set_attempts, "j", (ha_attempts){&(uint32_t){2}, 1},
                           (ha_parallelisms){0}, (skink_bytes){0}),
                     ERROR_NONE);
    assert_int_equal(WRITE(a, ha_set_checkpoint_counter, "j", 9), ERROR_NONE);
    assert_int_equal(WRITE(a, ha_set_checkpoints, "j", (ha_checkpoints){&pointer, 1}), ERROR_NONE);
    assert_int_equal(WRITE(a, ha_end_job, "over", &(ha_job_result){0}), ERROR_NONE);
    assert_int_equal(WRITE(a, ha_clean_result, "over"), ERROR_NONE);
    assert_true(proxy->losses == 7 && a->revocations == 0);
    assert_int_equal(rig_read(rig, ZNODE_GET, "jobs/j/checkpoints")->version, 1);

    b = rig_join(rig, "b");
    ha_take_over(b->ha, a->epoch);
    TURN_UNTIL(rig, b->grants == 1);
    assert_true(b->job_count == 1 && b->jobs[0]->counter == 9);
    assert_true(b->jobs[0]->attempts.items[0] == 2 && b->jobs[0]->checkpoints.items[0].id == 9);
    assert_true(b->result_count == 1 && !b->results[0]->dirty);
}

static void a_write_whose_reply_is_lost_is_recognised(void **state)
{
    lose_every_write_once(*state, LOSE_REPLIES);
}

static void a_write_that_is_lost_is_repeated(void **state)
{
    lose_every_write_once(*state, LOSE_REQUESTS);
}

static void an_election_survives_the_loss_of_every_reply(void **state)
{
    struct rig *rig = rig_with_servers(*state, 1);
    struct proxy *proxy = proxy_new(rig);
    struct node *a;

    proxy->loss = LOSE_REPLIES;
    a = proxy_join(proxy, "a");
    node_reload(a);
    assert_true(a->grants == 2 && a->epoch.number == 2 && proxy->losses >= 6);
    assert_int_equal(rig_read(rig, ZNODE_CHILDREN, "candidates")->children.len, 1);
}

static void a_leader_that_has_not_heard_of_its_fall_is_fenced(void **state)
{
    struct rig *rig = rig_with_servers(*state, 1);
    struct proxy *proxy = proxy_new(rig);
    struct node *a = proxy_join(proxy, "a"), *b = rig_join(rig, "b");
    struct outcome stale = {0};
    long long transaction;

    node_add_job(a, "j");
    proxy->deaf = true;
    ha_take_over(b->ha, a->epoch);
    TURN_UNTIL(rig, b->grants == 1);
    assert_int_equal(rig_read(rig, ZNODE_GET, "jobs/j/counter")->version, 0);
    transaction = server_figure(rig, "srvr", "Zxid: ");
    assert_true(a->view->leading);
    ha_set_checkpoint_counter(a->ha, "j", 99, note_outcome, &stale);
    TURN_UNTIL(rig, server_figure(rig, "srvr", "Zxid: ") > transaction);
    assert_int_equal(rig_read(rig, ZNODE_GET, "jobs/j/counter")->version, 0);

    proxy->deaf = false;
    proxy_cut(proxy);
    TURN_UNTIL(rig, a->revocations == 1 && a->view->rank == 0);
    assert_int_equal(stale.calls, 0);
}

static void a_leader_whose_session_expires_is_replaced_and_rejoins(void **state)
{
    struct rig *rig = rig_with_servers(*state, 1);
    struct proxy *proxy = proxy_new(rig);
    struct node *b = rig_join(rig, "b"), *a;
    struct outcome stale = {0};

    rig->settings.session_timeout_ms = SHORT_SESSION_MS;
    a = proxy_join(proxy, "a");
    ha_step_down(b->ha);
    TURN_UNTIL(rig, a->grants == 1);
    proxy->severed = true;
    proxy_cut(proxy);
    ha_add_job(a->ha, "stale", &(ha_job_record){0}, note_outcome, &stale);
    TURN_UNTIL(rig, b->grants == 2 && !a->view->connected);
    assert_contains(a->view->problem, "does not answer");

    proxy->severed = false;
    TURN_UNTIL(rig, a->revocations == 1 && a->view->rank == 0 && a->view->connected);
    assert_int_equal(rig_read(rig, ZNODE_GET, "jobs/stale")->status, ZNODE_MISSING);
    assert_int_equal(stale.calls, 0);
}

static void a_hung_loop_gives_up_its_session(void **state)
{
    struct rig *rig = rig_with_servers(*state, 1);
    struct node *a;

    rig->settings.session_timeout_ms = SHORT_SESSION_MS;
    a = rig_join(rig, "a");
    assert_int_equal(server_figure(rig, "mntr", "zk_ephemerals_count"), 2);
    WAIT_UNTIL(server_figure(rig, "mntr", "zk_ephemerals_count") == 0);
    TURN_UNTIL(rig, a->grants == 2);
}

static void a_rolling_restart_and_a_lost_quorum_depose_nobody(void **state)
{
    struct rig *rig = rig_with_servers(*state, 3);
    struct ensemble_server *servers = rig->ensemble->servers;
    struct node *a = rig_join(rig, "a"), *b = rig_join(rig, "b");

    node_add_job(a, "j");
    for (size_t i = 0; i < 3; i++) {
        process_kill(&servers[i].process);
        assert_int_equal(WRITE(a, ha_set_checkpoint_counter, "j", i), ERROR_NONE);
        restart_servers(rig);
    }
    process_kill(&servers[0].process);
    process_kill(&servers[1].process);
    TURN_UNTIL(rig, !a->view->connected && !b->view->connected);
    ha_set_checkpoint_counter(a->ha, "j", 3, note_outcome, rig_outcome(rig));
    restart_servers(rig);
    TURN_UNTIL(rig, rig->outcome->calls == 1 && a->view->connected && b->view->connected);
    assert_true(a->view->leading && a->revocations == 0 && b->grants == 0);
}

static void an_administrators_work_outlasts_a_lost_connection(void **state)
{
    struct rig *rig = rig_with_servers(*state, 1);
    struct zookeeper_admin *admin;
    struct error error;

    rig->settings.session_timeout_ms = 30000;
    admin = zookeeper_admin_open(&rig->settings, NULL, 30000, &error);
    REQUIRE(admin != NULL && zookeeper_admin_lay_out(admin, &error) == 0, &error);
    process_kill(&rig->ensemble->servers[0].process);
    REQUIRE(ensemble_start(rig->ensemble, &error) == 0, &error);
    REQUIRE(zookeeper_admin_claim(admin, &error) == 0, &error);
    zookeeper_admin_close(admin);
}

static void it_waits_for_zookeeper_and_outlives_a_wipe(void **state)
{
    struct rig *rig = rig_with_servers(*state, 1);
    struct ensemble_server *server = &rig->ensemble->servers[0];
    struct error error;
    struct node *a;
    ha_epoch first;

    process_kill(&server->process);
    rig->settings.session_timeout_ms = SHORT_SESSION_MS;
    a = rig_contend(rig, "a");
    TURN_UNTIL(rig, a->view->problem != NULL);
    assert_contains(a->view->problem, rig->ensemble->quorum);
    restart_servers(rig);
    TURN_UNTIL(rig, a->view->leading);
    first = a->epoch;

    process_kill(&server->process);
    REQUIRE(fs_local()->ops->remove(
                fs_local(), scene_path(rig->scene, "zookeeper-1/data/version-2"), &error) == 0,
            &error);
    restart_servers(rig);
    TURN_UNTIL(rig, a->epoch.incarnation != first.incarnation);
    assert_int_equal(a->epoch.number, 1);
}

static void another_secret_can_neither_read_nor_join(void **state)
{
    struct rig *rig = rig_with_servers(*state, 1);
    struct node *a = rig_join(rig, "a"), *stranger, *follower;
    const char *const paths[] = {"epoch", "leader", "candidates", "jobs/j", "jobs/j/checkpoints"};
    znode_op removal = {ZNODE_DELETE, str_of(rig->root), ZNODE_ANY_VERSION, {0}};

    node_add_job(a, "j");
    rig->settings.credential = "skink:another";
    stranger = rig_contend(rig, "stranger");
    follower = rig_follow(rig);
    TURN_UNTIL(rig, stranger->view->problem != NULL && follower->view->problem != NULL);
    assert_contains(stranger->view->problem, "secret");
    assert_contains(follower->view->problem, "secret");
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_int_equal(rig_read(rig, ZNODE_GET, paths[i])->status, ZNODE_DENIED);
    assert_int_equal(
        rig_ask(rig, rig->meddler, &(znode_request){ZNODE_MULTI, .ops = {&removal, 1}})->status,
        ZNODE_DENIED);
    assert_int_equal(a->view->standbys.len, 0);

    rig->settings.cluster_id = "neighbour";
    assert_true(rig_join(rig, "neighbour")->view->leading);
}

static void an_idle_cluster_writes_nothing_and_terms_leak_nothing(void **state)
{
    struct rig *rig = rig_with_servers(*state, 1);
    struct node *a;
    long long nodes, watches, transaction, packets;

    rig->settings.session_timeout_ms = 2 * SHORT_SESSION_MS;
    a = rig_join(rig, "a");
    nodes = server_figure(rig, "mntr", "zk_znode_count");
    watches = server_figure(rig, "mntr", "zk_watch_count");
    for (int i = 0; i < 20; i++)
        node_reload(a);
    assert_int_equal(server_figure(rig, "mntr", "zk_znode_count"), nodes);
    assert_int_equal(server_figure(rig, "mntr", "zk_watch_count"), watches);

    transaction = server_figure(rig, "srvr", "Zxid: ");
    packets = server_figure(rig, "srvr", "Received: ");
    TURN_UNTIL(rig, server_figure(rig, "srvr", "Received: ") > packets + 100);
    assert_int_equal(server_figure(rig, "srvr", "Zxid: "), transaction);
}

static void a_thousand_jobs_leave_no_watch_and_only_the_latest_results(void **state)
{
    enum { JOBS = 1000 };
    struct rig *rig = rig_with_servers(*state, 1);
    struct node *a = rig_join(rig, "a");
    long long nodes = server_figure(rig, "mntr", "zk_znode_count");
    long long watches = server_figure(rig, "mntr", "zk_watch_count");
    struct outcome cleaned = {0};

    for (int i = 0; i < JOBS; i++) {
        const char *id = scene_printf(rig->scene, "%d", i);

        ha_add_job(a->ha, id, &(ha_job_record){0}, NULL, NULL);
        ha_set_checkpoint_counter(a->ha, id, 1, NULL, NULL);
        ha_end_job(a->ha, id, &(ha_job_result){0}, NULL, NULL);
        ha_clean_result(a->ha, id, note_outcome, &cleaned);
    }
    TURN_UNTIL(rig, cleaned.calls == JOBS);
    TURN_UNTIL(rig, server_figure(rig, "mntr", "zk_znode_count") == nodes + LIMIT_ENDED_JOBS);
    node_reload(a);
    assert_int_equal(server_figure(rig, "mntr", "zk_watch_count"), watches);
}

static void names_are_read_as_flink_reads_them(void **state)
{
    const char *const bad_quorums[] = {"", "/chroot", "a:", "a:0", "a:70000", "a:1x", ":1", "[::1"};
    struct ha_zookeeper_settings settings = {
        .quorum = "a, b:1,[::1]:2/ch/root/", .root = "skink/", .cluster_id = "/one"};
    struct error error;
    char *servers = zookeeper_servers(settings.quorum, &error);
    char *root = zookeeper_root(&settings, &error);

    (void)state;
    assert_string_equal(servers, "a:2181,b:1,::1:2");
    assert_string_equal(root, "/ch/root/skink/one");
    free(servers);
    free(root);
    for (size_t i = 0; i < COUNT_OF(bad_quorums); i++)
        assert_null(zookeeper_servers(bad_quorums[i], &error));
    settings.cluster_id = "a/../b";
    assert_null(zookeeper_root(&settings, &error));
    assert_contains(error.message, "\"..\"");
    settings.cluster_id = "/";
    assert_null(zookeeper_root(&settings, &error));
}

static znode_op random_op(struct rig *rig, unsigned *seed)
{
    static const enum znode_op_kind kinds[] = {ZNODE_CHECK, ZNODE_CREATE, ZNODE_CREATE, ZNODE_SET,
                                               ZNODE_DELETE};
    static const char *const paths[] = {"/a", "/b", "/a/a", "/a/b", "/a/a/a"};
    znode_op op = {.kind = kinds[rand_r(seed) % COUNT_OF(kinds)]};

    op.path = str_of(paths[rand_r(seed) % COUNT_OF(paths)]);
    op.version = rand_r(seed) % 3 - 1;
    op.data = bytes_of(scene_printf(rig->scene, "%04d", rand_r(seed) % 10000), 4);
    return op;
}

/* The simulation's findings hold only if its ZooKeeper behaves like the real one. */
static void the_memory_tree_answers_as_zookeeper_does(void **state)
{
    struct rig *rig = rig_with_servers(*state, 1);
    struct znodes *real = rig_connect(rig);
    struct memory_tree *tree = memory_tree_new();
    struct memory_session *model = memory_session_open(tree, NULL, NULL);
    unsigned seed = 1;

    for (int i = 0; i < 600; i++) {
        znode_op ops[] = {random_op(rig, &seed), random_op(rig, &seed)};
        znode_request request = {i % 4 < 2 ? ZNODE_MULTI : (uint32_t)i % 2,
                                 ops[0].path,
                                 false,
                                 {ops, 1 + (size_t)i % 2}};
        const znode_reply *expected = rig_ask(rig, real, &request);
        znode_reply *reply = memory_session_apply(model, &request);

        assert_int_equal(reply->status, expected->status);
        if (reply->status != ZNODE_OK)
            assert_int_equal(reply->failed_op, expected->failed_op);
        assert_int_equal(reply->version, expected->version);
        assert_int_equal(reply->children.len, expected->children.len);
        assert_int_equal(reply->data.len, expected->data.len);
        assert_memory_equal(reply->data.ptr, expected->data.ptr, reply->data.len);
        free(reply);
    }
    memory_session_end(model);
    memory_tree_free(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_write_whose_reply_is_lost_is_recognised),
        SCENE_TEST(a_write_that_is_lost_is_repeated),
        SCENE_TEST(an_election_survives_the_loss_of_every_reply),
        SCENE_TEST(a_leader_that_has_not_heard_of_its_fall_is_fenced),
        SCENE_TEST(a_leader_whose_session_expires_is_replaced_and_rejoins),
        SCENE_TEST(a_hung_loop_gives_up_its_session),
        SCENE_TEST(a_rolling_restart_and_a_lost_quorum_depose_nobody),
        SCENE_TEST(an_administrators_work_outlasts_a_lost_connection),
        SCENE_TEST(it_waits_for_zookeeper_and_outlives_a_wipe),
        SCENE_TEST(another_secret_can_neither_read_nor_join),
        SCENE_TEST(an_idle_cluster_writes_nothing_and_terms_leak_nothing),
        SCENE_TEST(a_thousand_jobs_leave_no_watch_and_only_the_latest_results),
        SCENE_TEST(the_memory_tree_answers_as_zookeeper_does),
        cmocka_unit_test(names_are_read_as_flink_reads_them),
    };

    log_set_level(LOG_LEVEL_WARN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
