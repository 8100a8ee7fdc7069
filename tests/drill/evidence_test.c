/* A drill is worth something only if it can fail: each check is shown a cluster that is wrong. */
#include <unistd.h>

#include "drill/audit.h"
#include "drill/ledger.h"
#include "drill/report.h"
#include "tests/ha/rig.h"

static void free_ledger(void *ledger)
{
    ledger_free(ledger);
}

static struct ledger *ledger_of(struct scene *scene, const char *text)
{
    struct ledger *ledger = ledger_new(scene_path(scene, "out"));

    scene_defer(scene, free_ledger, ledger);
    scene_write(scene, "out/part", text);
    scene_write(scene, "out/.part.inprogress", "0 1 0 0\n");
    assert_true(ledger_update(ledger));
    assert_false(ledger_update(ledger));
    return ledger;
}

static void the_ledger_tells_each_kind_of_wrong_output(void **state)
{
    static const struct {
        const char *text;
        struct ledger_totals totals;
    } cases[] = {
        {"3 1 0 1\n0 1 0 0\n1 1 0 0\n2 1 0 1\n", {4, .ended = true}},
        {"0 1 0 0\n2 1 0 1\n3 1 0 1\n", {3, .lost = 1, .ended = true}},
        {"0 1 0 1\n1 1 0 1\n1 2 0 1\n", {3, .repeated = 1, .ended = true}},
        {"0 1 0 1\n1 2 0 1\n", {2, .miscounted = 1, .ended = true}},
        {"0 1 0 1\n1 1 0 1\n2 1\nx\n9999999999 1 0 0\n", {2, .garbled = 3, .ended = true}},
        {"0 1 0 1\n1 1 0 0\n", {2, .ended = false}},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct ledger_totals totals = ledger_close(ledger_of(*state, cases[i].text));

        assert_int_equal(totals.records, cases[i].totals.records);
        assert_int_equal(totals.lost, cases[i].totals.lost);
        assert_int_equal(totals.repeated, cases[i].totals.repeated);
        assert_int_equal(totals.miscounted, cases[i].totals.miscounted);
        assert_int_equal(totals.garbled, cases[i].totals.garbled);
        assert_int_equal(totals.altered, 0);
        assert_int_equal(totals.ended, cases[i].totals.ended);
    }
}

static void the_ledger_sees_restarts_and_altered_parts(void **state)
{
    struct ledger *ledger = ledger_of(*state, "0 1 0 0\n2 1 3 0\n");

    assert_int_equal(ledger_restarts(ledger), 3);
    scene_write(*state, "out/part", "0 1 0 0\n");
    assert_int_equal(ledger_close(ledger).altered, 1);
    assert_int_equal(unlink(scene_path(*state, "out/part")), 0);
    assert_int_equal(ledger_close(ledger).altered, 1);
}

static void free_audit(void *audit)
{
    audit_free(audit);
}

static void the_audit_sees_a_deposed_leaders_write_and_stray_znodes(void **state)
{
    struct rig *rig = rig_new(*state, NULL);
    struct node *leader = rig_join(rig, "a");
    struct audit *audit;
    struct multi stale = {0};
    znode_request request;

    node_add_job(leader, "j");
    audit = audit_new_taking(memory_znodes_new(rig->loop, rig->tree), rig->root, "j");
    scene_defer(rig->scene, free_audit, audit);
    node_reload(leader);
    ha_set_checkpoints(leader->ha, "j", (ha_checkpoints){&(ha_checkpoint){.id = 4}, 1}, NULL, NULL);
    TURN_UNTIL(rig, audit->checkpoint == 4);
    assert_true(audit->writes == PART_COUNT + 1 && audit->stale_writes == 0);

    multi_add(&stale, ZNODE_SET, str_of(scene_printf(rig->scene, "%s/jobs/j/counter", rig->root)),
              ZNODE_ANY_VERSION);
    multi_seal(&stale, &layout_parts[PART_COUNTER].format, &(stored_part){.epoch = 1});
    request = multi_request(&stale);
    rig_ask(rig, rig_connect(rig), &request);
    multi_free(&stale);
    TURN_UNTIL(rig, audit->stale_writes == 1);

    ha_end_job(leader->ha, "j", &(ha_job_result){0}, NULL, NULL);
    TURN_UNTIL(rig, audit->znodes == 1);
    ha_clean_result(leader->ha, "j", NULL, NULL);
    TURN_UNTIL(rig, audit->znodes == 0);
    rig_meddle(rig, ZNODE_CREATE, "stray", "");
    TURN_UNTIL(rig, audit->znodes == 1);
}

static void a_message_stays_text_in_junit(void **state)
{
    const char *path = scene_path(*state, "report");
    struct report report = {.stream = fopen(path, "we")};

    report_check(&report, "a check", false, "%s", "<a b=\"c\">&\x1b[2J\xff");
    report_write_junit(&report, report.stream);
    fclose(report.stream);
    report_free(&report);
    assert_contains(scene_read(*state, path), "tests=\"1\" failures=\"1\"");
    assert_contains(scene_read(*state, path),
                    "<failure message=\"&#60;a b=&#34;c&#34;&#62;&#38; [2J\uFFFD\"/>");
    assert_false(file_contains(path, "\x1b"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_ledger_tells_each_kind_of_wrong_output),
        SCENE_TEST(the_ledger_sees_restarts_and_altered_parts),
        SCENE_TEST(the_audit_sees_a_deposed_leaders_write_and_stray_znodes),
        SCENE_TEST(a_message_stays_text_in_junit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
