/* The life of one cluster, from bare hosts to its removal. Each test goes on from the one before.
 */
#include "drill/ledger.h"
#include "tests/hosts/hosts.h"

#define STORAGE HOSTS_SHARED "/skink"

/* Slow failure detection, since a busy machine can stall all three hosts for seconds. */
#define INIT_FROM_SCRATCH                                                             \
    "skink cluster init --masters a,b --workers a,b,c --zookeeper a,b,c --zoo-cfg "   \
    "--storage " STORAGE " -Dtaskmanager.numberOfTaskSlots=2 -Dheartbeat.timeout=5s " \
    "-Dhigh-availability.zookeeper.client.session-timeout=15s -Drest.connection-timeout=50s"

#define RUN_CANARY                                                                        \
    "skink run -d -Dexecution.checkpointing.interval=200ms " HOSTS_PREFIX "/" CANARY_PATH \
    " --folder " STORAGE

static const char *conf_of_all_hosts(struct scene *scene)
{
    return RUN(scene, "sh", "-c", "stat -c '%n %i %U %a' */conf/* && cksum */conf/*")->out;
}

static const char *read_here(struct scene *scene, const char *name)
{
    return scene_read(scene, scene_path(scene, name));
}

static const char *failure_of(struct scene *scene, const char *host, const char *line)
{
    struct command *command = ON(scene, host, line);

    assert_status(command, 1);
    return scene_printf(scene, "%s%s", command->out, command->err);
}

static void init_writes_nothing_until_every_host_fits(void **state)
{
    struct scene *scene = *state;
    const char *before = conf_of_all_hosts(scene), *said;

    /* The same program, but it hears of another version than its own. */
    scene_write(scene, "c/root/other",
                "#!/bin/sh\nsed 's/Skink [0-9.]*/Skink 0.0.1/' | "
                "/run/site/original/bin/skink \"$@\"\n");
    MUST(scene, "c", "chmod +x other && mount --bind other " HOSTS_PREFIX "/bin/skink");
    said = failure_of(scene, "a", INIT_FROM_SCRATCH " --workers c,nowhere");
    assert_contains(said, "c: it has " PACKAGE_STRING ", and not Skink 0.0.1");
    assert_contains(said, "\"ssh nowhere true\" must work");
    MUST(scene, "c", "umount " HOSTS_PREFIX "/bin/skink");

    scene_write(scene, "b/conf/secret", "the secret of a cluster that exists already\n");
    assert_contains(failure_of(scene, "a", INIT_FROM_SCRATCH), "b: it has a secret");
    assert_status(RUN(scene, "rm", "b/conf/secret"), 0);
    assert_string_equal(conf_of_all_hosts(scene), before);
}

static void four_commands_make_a_secured_cluster(void **state)
{
    struct scene *scene = *state;
    const char *said;

    assert_contains(MUST(scene, "a", INIT_FROM_SCRATCH), "Next: start-zookeeper-quorum.sh");
    assert_contains(MUST(scene, "a", "start-zookeeper-quorum.sh"), "(leader)");
    assert_contains(MUST(scene, "a", "skink cluster init"), "znodes: /skink/default is open only");
    said = MUST(scene, "a", "start-cluster.sh");
    assert_contains(said, "(standby, epoch 1)");
    assert_contains(said, "c: taskmanager is ready");

    said = MUST(scene, "c", "skink cluster status");
    assert_contains(said, "(REST b:8081)");
    assert_contains(said, "TaskManager: c:");
    said = conf_of_all_hosts(scene);
    assert_non_null(strstr(said, "b/conf/rest.key"));
    assert_null(strstr(said, "c/conf/rest.key"));
    assert_string_equal(MUST(scene, "b", "cd " HOSTS_CONF " && stat -c '%U %a' secret token *.key"),
                        "skink 600\nskink 600\nskink 600\n");
    assert_string_equal(MUST(scene, "b", "ps -o user= -C skink,java | uniq"), "skink\n");
    assert_contains(
        ON(scene, "c", "skink list -m a:8081 -Dsecurity.ssl.rest.ca-file=/dev/null")->err,
        "certificates");
}

static void running_it_all_again_harms_nothing(void **state)
{
    struct scene *scene = *state;
    const char *files = conf_of_all_hosts(scene);
    const char *status = MUST(scene, "b", "skink cluster status");
    struct command *other_storage = ON(scene, "b", "skink cluster init --storage /elsewhere");

    assert_status(other_storage, 2);
    assert_contains(other_storage->err, "another value for high-availability.storageDir");
    assert_contains(MUST(scene, "b", INIT_FROM_SCRATCH), "c: no file needed a change");
    assert_contains(MUST(scene, "c", "start-cluster.sh"), "a: jobmanager is running already");
    assert_string_equal(conf_of_all_hosts(scene), files);
    assert_string_equal(MUST(scene, "b", "skink cluster status"), status);
}

static void a_master_joins_with_no_restart(void **state)
{
    struct scene *scene = *state;

    /* A password in the config closes that to other users too. */
    assert_contains(
        MUST(scene, "a", "skink cluster init --masters a,b,c:8082 -Ds3.secret-key=hunter2"),
        "rest.key");
    assert_string_equal(MUST(scene, "c", "stat -c '%U %G %a' " HOSTS_CONF "/config.yaml"),
                        "root skink 640\n");
    assert_contains(MUST(scene, "c", "jobmanager.sh start c 8082"), "standby");
    MUST(scene, "b", "skink list -m c:8082 && skink list -m a:8081");
}

static void the_live_drill_passes(void **state)
{
    assert_contains(MUST(*state, "a",
                         "skink drill --live --yes --faults "
                         "kill-leader,stop-taskmanager,freeze-leader,kill-worker,stop-standby"),
                    "PASSED: 5 of 5 faults survived");
}

static void init_finds_what_usually_goes_wrong(void **state)
{
    struct scene *scene = *state;
    const char *config = read_here(scene, "a/conf/config.yaml"), *said;

    scene_write(scene, "a/conf/config.yaml",
                scene_printf(scene,
                             "%s\nhigh-availability.zookeeper.client.session-timeout: 61 s\n"
                             "taskmanager.data.port: 22\n",
                             config));
    MUST(scene, "b", "mount -t tmpfs -o mode=777 none " STORAGE);
    MUST(scene, "c", "mount -t tmpfs -o mode=755 none " STORAGE);
    MUST(scene, "c", "echo 'high-availability.cluster-id: other' >>" HOSTS_CONF "/config.yaml");
    MUST(scene, "c", "zookeeper.sh stop");
    said = failure_of(scene, "a", "skink cluster init");
    assert_contains(said, "ZooKeeper at b:2181 clamps the session timeout of 61000 ms to 60000");
    assert_contains(said, "cannot reach ZooKeeper at c:2181");
    assert_contains(said, "b: folder \"" STORAGE "\" is not shared");
    assert_contains(said, "c: folder \"" STORAGE "\" is not writable");
    assert_contains(said, "b: port 22 is taken");
    assert_contains(said, "c: its config has \"other\" for high-availability.cluster-id");

    MUST(scene, "b", "umount " STORAGE);
    MUST(scene, "c", "umount " STORAGE " && zookeeper.sh start-in-quorum");
    scene_write(scene, "a/conf/config.yaml", config);
    MUST(scene, "a", "skink cluster init --replace-config");
    assert_string_equal(read_here(scene, "c/conf/config.yaml"), config);
    assert_string_equal(RUN(scene, "find", "shared", "-name", ".skink-init*")->out, "");
}

static void free_ledger(void *ledger)
{
    ledger_free(ledger);
}

static void await_commit(struct ledger *ledger)
{
    ledger_update(ledger);
    WAIT_UNTIL(ledger_update(ledger));
}

static void a_job_keeps_its_state_through_a_new_token_and_a_new_secret(void **state)
{
    struct scene *scene = *state;
    struct ledger *ledger = ledger_new(scene_path(scene, "shared/skink/kept/" CANARY_OUTPUT));
    const char *old_secret = read_here(scene, "c/conf/secret");
    struct ledger_totals totals;

    scene_defer(scene, free_ledger, ledger);
    MUST(scene, "c", "cp -p " HOSTS_CONF "/secret " HOSTS_CONF "/token . && " RUN_CANARY "/kept");
    await_commit(ledger);
    MUST(scene, "a",
         "skink cluster rotate-token && for host in a b c; do ssh $host jobmanager.sh restart; "
         "done");
    assert_contains(failure_of(scene, "c", "skink list -Drest.token-file=token"),
                    "refuses the token");
    await_commit(ledger);

    assert_contains(failure_of(scene, "a", "skink cluster rotate-secret"),
                    "the cluster is running");
    assert_contains(MUST(scene, "b", "stop-cluster.sh"), "c: jobmanager-8082 has stopped");
    assert_status(ON(scene, "c", "ps -C skink"), 1);

    /* The first try gets as far as the znodes and two hosts. */
    MUST(scene, "c", "mount -o remount,bind,ro " HOSTS_CONF);
    assert_contains(failure_of(scene, "a", "skink cluster rotate-secret"), "c: cannot write");
    MUST(scene, "c", "mount -o remount,bind,rw " HOSTS_CONF);
    MUST(scene, "a", "skink cluster rotate-secret && start-cluster.sh");
    assert_string_not_equal(read_here(scene, "c/conf/secret"), old_secret);
    assert_contains(failure_of(scene, "c", "skink cluster wipe -Dsecurity.secret-file=secret"),
                    "closed to this cluster's secret");

    await_commit(ledger);
    scene_write(scene, "shared/skink/kept/" CANARY_STOP, "");
    WAIT_UNTIL(strstr(MUST(scene, "a", "skink list"), "No running jobs") != NULL);
    ledger_update(ledger);
    assert_true(ledger_restarts(ledger) > 0);
    totals = ledger_close(ledger);
    assert_true(totals.ended && totals.records > 0);
    assert_int_equal(totals.lost + totals.repeated + totals.miscounted + totals.altered, 0);
}

static void a_daemon_that_starts_before_dns_waits_for_it(void **state)
{
    struct scene *scene = *state;
    struct command *start;

    MUST(scene, "c", "cp /etc/hosts known && echo 127.0.0.1 localhost >/etc/hosts");
    start = hosts_start(scene, "c", "taskmanager.sh start");
    WAIT_UNTIL(strstr(ON(scene, "c", "taskmanager.sh status")->out, "cannot resolve") != NULL);
    MUST(scene, "c", "cat known >/etc/hosts");
    assert_status(scene_finish(scene, start), 0);
    assert_contains(start->out, "taskmanager-2 is ready");
}

static void a_wipe_forgets_the_jobs_and_keeps_their_checkpoints(void **state)
{
    struct scene *scene = *state;
    struct ledger *ledger = ledger_new(scene_path(scene, "shared/skink/wiped/" CANARY_OUTPUT));
    const char *said, *checkpoint;

    scene_defer(scene, free_ledger, ledger);
    MUST(scene, "a", RUN_CANARY "/wiped");
    await_commit(ledger);
    assert_contains(failure_of(scene, "a", "skink cluster wipe --yes"), "the cluster is running");
    MUST(scene, "a", "stop-cluster.sh");
    assert_contains(failure_of(scene, "a", "echo yes | skink cluster wipe"), "nothing was removed");
    said = MUST(scene, "a", "echo /skink/default | skink cluster wipe");
    assert_contains(said, "stays in " STORAGE);
    checkpoint = strstr(said, "stays in ") + strlen("stays in ");
    MUST(scene, "a",
         scene_printf(scene, "test -f %.*s/_metadata", (int)strcspn(checkpoint, "\n"), checkpoint));
    assert_string_equal(RUN(scene, "find", "shared", "-name", "jobs-*")->out, "");

    assert_contains(MUST(scene, "a", "start-cluster.sh"), "(leader, epoch 1)");
    assert_null(strstr(MUST(scene, "a", "skink list -a"), "canary"));
    MUST(scene, "a", "stop-cluster.sh && stop-zookeeper-quorum.sh");
    assert_status(ON(scene, "b", "ps -C skink,java"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(init_writes_nothing_until_every_host_fits),
        cmocka_unit_test(four_commands_make_a_secured_cluster),
        cmocka_unit_test(running_it_all_again_harms_nothing),
        cmocka_unit_test(a_master_joins_with_no_restart),
        cmocka_unit_test(the_live_drill_passes),
        cmocka_unit_test(init_finds_what_usually_goes_wrong),
        cmocka_unit_test(a_job_keeps_its_state_through_a_new_token_and_a_new_secret),
        cmocka_unit_test(a_daemon_that_starts_before_dns_waits_for_it),
        cmocka_unit_test(a_wipe_forgets_the_jobs_and_keeps_their_checkpoints),
    };

    return cmocka_run_group_tests(tests, hosts_setup, hosts_teardown);
}
