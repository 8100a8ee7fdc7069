/* What ha.h promises. Every test runs twice: in memory, and on a real ZooKeeper. */
#include "base/limits.h"
#include "base/log.h"
#include "tests/ha/rig.h"

static struct ensemble *zookeeper; /* NULL in the first run */

static bool is_led_by(const struct node *node, const char *address)
{
    return node->view->has_leader && str_is(node->view->leader.rpc_address, address);
}

static void standbys_succeed_in_order(void **state)
{
    struct rig *rig = rig_new(*state, zookeeper);
    struct node *follower = rig_follow(rig), *a, *b, *c;

    TURN_UNTIL(rig, follower->changes > 0);
    assert_true(follower->view->connected && !follower->view->has_leader);
    a = rig_join(rig, "a"), b = rig_join(rig, "b"), c = rig_join(rig, "c");
    TURN_UNTIL(rig, follower->view->standbys.len == 2 && a->view->standbys.len == 2);
    assert_true(is_led_by(follower, "a:1") && ha_epoch_equal(follower->view->epoch, a->epoch));
    assert_string_equal(follower->view->leader.rest_address.ptr, "a:2");
    assert_string_equal(follower->view->standbys.items[1].rpc_address.ptr, "c:1");
    assert_true(a->epoch.number == 1 && a->view->rank == -1 && c->view->rank == 1);

    node_quit(a);
    TURN_UNTIL(rig, b->grants == 1 && is_led_by(follower, "b:1") && c->view->rank == 0);
    assert_true(b->epoch.number == 2 && b->epoch.incarnation == a->epoch.incarnation);
    assert_int_equal(c->grants, 0);
    node_quit(c);
    node_quit(b);
    TURN_UNTIL(rig, !follower->view->has_leader);
}

static void contenders_that_start_together_elect_one(void **state)
{
    struct rig *rig = rig_new(*state, zookeeper);
    struct node *nodes[5];
    int grants = 0;

    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        nodes[i] = rig_contend(rig, "n");
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        const struct ha_view *view = nodes[i]->view;

        TURN_UNTIL(rig, view->has_leader && view->standbys.len == COUNT_OF(nodes) - 1 &&
                            (view->leading || view->rank >= 0));
        assert_int_equal(view->epoch.number, 1);
        grants += nodes[i]->grants;
    }
    assert_int_equal(grants, 1);
}

static void a_leader_that_steps_down_rejoins_last(void **state)
{
    struct rig *rig = rig_new(*state, zookeeper);
    struct node *a = rig_join(rig, "a"), *b = rig_join(rig, "b"), *c = rig_join(rig, "c");
    struct outcome dropped = {0};

    ha_step_down(b->ha);
    ha_add_job(a->ha, "early", &(ha_job_record){0}, note_outcome, &dropped);
    ha_step_down(a->ha);
    assert_true(!a->view->leading && a->revocations == 0);
    ha_add_job(a->ha, "late", &(ha_job_record){0}, note_outcome, &dropped);
    TURN_UNTIL(rig, b->grants == 1 && a->view->rank == 1 && c->view->rank == 0);
    assert_int_equal(a->revocations, 1);
    assert_int_equal(dropped.calls, 0);
    assert_int_equal(rig_read(rig, ZNODE_GET, "jobs/late")->status, ZNODE_MISSING);
}

static void one_standby_takes_over_and_only_from_the_named_term(void **state)
{
    struct rig *rig = rig_new(*state, zookeeper);
    struct node *a = rig_join(rig, "a"), *b = rig_join(rig, "b"), *c = rig_join(rig, "c");
    struct node *winner, *loser;

    ha_take_over(b->ha, a->epoch);
    ha_take_over(c->ha, a->epoch);
    TURN_UNTIL(rig, b->grants + c->grants > 0 && a->view->rank == 1);
    winner = b->grants > 0 ? b : c;
    loser = b->grants > 0 ? c : b;
    ha_take_over(loser->ha, a->epoch);
    node_quit(a);
    TURN_UNTIL(rig, loser->view->standbys.len == 1 && loser->view->epoch.number == 2);
    node_add_job(winner, "j");
    assert_true(a->revocations == 1 && loser->grants == 0 && winner->revocations == 0);
}

static void the_next_leader_finds_what_was_stored(void **state)
{
    struct rig *rig = rig_new(*state, zookeeper);
    struct node *a = rig_join(rig, "a"), *b = rig_join(rig, "b");
    ha_checkpoint pointer = {.id = 7, .path = str_of("/chk-7")};

    node_add_job(a, "z");
    ha_add_job(a->ha, "y", &(ha_job_record){.name = str_of("why")}, NULL, NULL);
    for (uint64_t counter = 1; counter <= 20; counter++)
        ha_set_checkpoint_counter(a->ha, "y", counter, NULL, NULL);
    ha_set_attempts(a->ha, "y", (ha_attempts){(uint32_t[]){3, 4}, 2}, (ha_parallelisms){0},
                    (skink_bytes){0}, NULL, NULL);
    assert_int_equal(WRITE(a, ha_set_checkpoints, "y", (ha_checkpoints){&pointer, 1}), ERROR_NONE);
    node_quit(a);

    TURN_UNTIL(rig, b->grants == 1);
    assert_int_equal(b->job_count, 2);
    assert_true(str_is(b->jobs[0]->id, "z") && b->jobs[0]->attempts.len == 0);
    assert_string_equal(b->jobs[1]->record.name.ptr, "why");
    assert_true(b->jobs[1]->damage.len == 0 && b->jobs[1]->counter == 20);
    assert_int_equal(b->jobs[1]->attempts.items[1], 4);
    assert_string_equal(b->jobs[1]->checkpoints.items[0].path.ptr, "/chk-7");
    assert_int_equal(WRITE(b, ha_set_checkpoint_counter, "y", 21), ERROR_NONE);
}

static void an_ended_job_never_comes_back(void **state)
{
    struct rig *rig = rig_new(*state, zookeeper);
    struct node *a = rig_join(rig, "a");

    node_add_job(a, "j");
    assert_int_equal(WRITE(a, ha_end_job, "j", &(ha_job_result){.state = 5}), ERROR_NONE);
    assert_int_equal(WRITE(a, ha_set_checkpoint_counter, "j", 1), ERROR_NOT_FOUND);
    node_reload(a);
    assert_true(a->job_count == 0 && a->result_count == 1 && a->results[0]->dirty);
    assert_int_equal(WRITE(a, ha_clean_result, "j"), ERROR_NONE);
    node_reload(a);
    assert_true(a->result_count == 1 && !a->results[0]->dirty && a->results[0]->result.state == 5);
    assert_int_equal(WRITE(a, ha_add_job, "j", &(ha_job_record){0}), ERROR_EXISTS);
    assert_int_equal(rig_read(rig, ZNODE_CHILDREN, "jobs")->children.len, 0);
}

static void bad_writes_are_refused_and_cost_no_term(void **state)
{
    struct rig *rig = rig_new(*state, zookeeper);
    struct node *a = rig_join(rig, "a");
    size_t size = 4 * LIMIT_HA_RECORD_BYTES;
    skink_str huge = {memset(arena_take(&rig->scene->arena, size, 1), 'x', size), size};

    assert_int_equal(WRITE(a, ha_add_job, "j", &(ha_job_record){.name = huge}), ERROR_LIMIT);
    assert_int_equal(WRITE(a, ha_add_job, "../j", &(ha_job_record){0}), ERROR_INVALID);
    assert_int_equal(WRITE(a, ha_end_job, "j", &(ha_job_result){0}), ERROR_NOT_FOUND);
    node_add_job(a, "j");
    assert_int_equal(WRITE(a, ha_add_job, "j", &(ha_job_record){0}), ERROR_EXISTS);
    assert_int_equal(WRITE(a, ha_clean_result, "j"), ERROR_NOT_FOUND);
    assert_int_equal(WRITE(a, ha_end_job, "j", &(ha_job_result){.failure = huge}), ERROR_LIMIT);
    huge.len = LIMIT_HA_RECORD_BYTES - 1000;
    assert_int_equal(WRITE(a, ha_end_job, "j", &(ha_job_result){.failure = huge}), ERROR_NONE);
    assert_int_equal(a->revocations, 0);
}

static void damage_stays_with_its_job(void **state)
{
    struct rig *rig = rig_new(*state, zookeeper);
    struct node *a = rig_join(rig, "a");
    const char *const ids[] = {"garbled", "sound", "maimed", "ended"};

    for (size_t i = 0; i < COUNT_OF(ids); i++)
        node_add_job(a, ids[i]);
    assert_int_equal(WRITE(a, ha_end_job, "ended", &(ha_job_result){0}), ERROR_NONE);
    rig_meddle(rig, ZNODE_SET, "jobs/garbled", "not an envelope at all");
    rig_meddle(rig, ZNODE_DELETE, "jobs/maimed/counter", "");
    rig_meddle(rig, ZNODE_SET, "results/ended", "");
    node_reload(a);

    assert_true(a->job_count == 3 && a->result_count == 1);
    assert_contains(a->jobs[0]->damage.ptr, "job record");
    assert_int_equal(a->jobs[1]->damage.len, 0);
    assert_contains(a->jobs[2]->damage.ptr, "checkpoint counter");
    assert_contains(a->results[0]->damage.ptr, "job result");
    assert_int_equal(WRITE(a, ha_end_job, "garbled", &(ha_job_result){0}), ERROR_NONE);
    assert_int_equal(WRITE(a, ha_end_job, "maimed", &(ha_job_result){0}), ERROR_NONE);
    node_reload(a);
    assert_true(a->job_count == 1 && str_is(a->jobs[0]->id, "sound"));
}

static void meddling_costs_one_term(void **state)
{
    struct rig *rig = rig_new(*state, zookeeper);
    struct node *a = rig_join(rig, "a");
    ha_epoch first = a->epoch;
    struct outcome dropped = {0};

    node_add_job(a, "j");
    rig_meddle(rig, ZNODE_SET, "jobs/j/counter", "0");
    ha_set_checkpoint_counter(a->ha, "j", 1, note_outcome, &dropped);
    TURN_UNTIL(rig, a->grants == 2);
    assert_true(dropped.calls == 0 && a->jobs[0]->damage.len > 0);

    rig_meddle(rig, ZNODE_SET, "epoch", "damaged");
    rig_meddle(rig, ZNODE_DELETE, "leader", "");
    TURN_UNTIL(rig, a->grants == 3);
    assert_int_not_equal(a->epoch.incarnation, first.incarnation);

    node_add_job(a, "k");
    rig_meddle(rig, ZNODE_CREATE, "jobs/k/stranger", "");
    assert_int_equal(WRITE(a, ha_end_job, "k", &(ha_job_result){0}), ERROR_NONE);
    assert_int_equal(WRITE(a, ha_clean_result, "k"), ERROR_NONE);
    assert_int_equal(a->revocations, 2);
}

static void the_history_is_bounded_and_keeps_dirty_results(void **state)
{
    enum { JOBS = 1000 };
    struct rig *rig = rig_new(*state, zookeeper);
    struct node *a = rig_join(rig, "a");
    struct outcome cleaned = {0};

    for (int i = 0; i <= JOBS; i++) {
        const char *id = scene_printf(rig->scene, "%d", i);

        ha_add_job(a->ha, id, &(ha_job_record){0}, NULL, NULL);
        ha_end_job(a->ha, id, &(ha_job_result){0}, NULL, NULL);
        if (i > 0)
            ha_clean_result(a->ha, id, note_outcome, &cleaned);
    }
    TURN_UNTIL(rig, cleaned.calls == JOBS);
    node_reload(a);
    assert_int_equal(a->result_count, LIMIT_ENDED_JOBS + 1);
    assert_true(str_is(a->results[0]->id, "0") && a->results[0]->dirty);
    assert_true(str_is(a->results[LIMIT_ENDED_JOBS]->id, "1000"));
    assert_int_equal(rig_read(rig, ZNODE_CHILDREN, "jobs")->children.len, 1);
}

static void count(void *calls)
{
    ++*(int *)calls;
}

static void a_fixed_leader_is_known_at_once(void **state)
{
    struct rig *rig = rig_new(*state, NULL);
    struct ha *ha = ha_new_fixed(rig->loop, "host:6123", NULL);
    int changes = 0;

    ha_follow(ha, count, &changes);
    assert_int_equal(changes, 0);
    TURN_UNTIL(rig, changes == 1);
    assert_true(ha_view(ha)->has_leader && ha_view(ha)->backend == HA_BACKEND_NONE);
    assert_string_equal(ha_view(ha)->leader.rpc_address.ptr, "host:6123");
    ha_free(ha);
}

int main(void)
{
    const struct CMUnitTest both[] = {
        SCENE_TEST(standbys_succeed_in_order),
        SCENE_TEST(contenders_that_start_together_elect_one),
        SCENE_TEST(a_leader_that_steps_down_rejoins_last),
        SCENE_TEST(one_standby_takes_over_and_only_from_the_named_term),
        SCENE_TEST(the_next_leader_finds_what_was_stored),
        SCENE_TEST(an_ended_job_never_comes_back),
        SCENE_TEST(bad_writes_are_refused_and_cost_no_term),
        SCENE_TEST(damage_stays_with_its_job),
        SCENE_TEST(meddling_costs_one_term),
        SCENE_TEST(the_history_is_bounded_and_keeps_dirty_results),
    };
    const struct CMUnitTest fixed[] = {SCENE_TEST(a_fixed_leader_is_known_at_once)};
    void *scene;
    int failures;

    log_set_level(LOG_LEVEL_WARN);
    failures = cmocka_run_group_tests(fixed, NULL, NULL);
    failures += cmocka_run_group_tests_name("in memory", both, NULL, NULL);
    assert_int_equal(scene_setup(&scene), 0);
    zookeeper = scene_zookeeper(scene, "127.0.0.1", 1);
    failures += cmocka_run_group_tests_name("on ZooKeeper", both, NULL, NULL);
    return scene_teardown(&scene) != 0 || failures > 0;
}
