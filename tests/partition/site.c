#include "tests/partition/site.h"

#include <glob.h>

#include "config/secret.h"

enum {
    PARALLELISM = SITE_TASKMANAGERS - 1,
    KEYS = 1000,

    /* At one in 200 ms, longer than a session timeout and a ZooKeeper tick together. */
    CALM_CHECKPOINTS = 25,
};

static void write_config(struct site *site, const char *quorum)
{
    struct scene *scene = site->scene;
    struct error error;

    scene_write(scene, "conf/config.yaml",
                scene_printf(scene,
                             "high-availability.type: zookeeper\n"
                             "high-availability.zookeeper.quorum: %s\n"
                             "high-availability.storageDir: ../storage\n"
                             "execution.checkpointing.dir: ../checkpoints\n"
                             "execution.checkpointing.interval: 200 ms\n"
                             "io.tmp.dirs: ../tmp\n"
                             "rest.bind-address: 0.0.0.0\n"
                             "rest.behind-tls-proxy: true\n"
                             "rest.token-file: token\n"
                             "security.secret-file: secret\n",
                             quorum));
    REQUIRE(secret_make_file(scene_path(scene, "conf/token"), &error) == 0, &error);
    REQUIRE(secret_make_file(scene_path(scene, "conf/secret"), &error) == 0, &error);
    site->variables[0] = scene_printf(scene, "SKINK_CONF_DIR=%s/conf", scene->folder);
}

#define START(site, ...)                          \
    scene_start((site)->scene, (site)->variables, \
                WORDS(scene_installed((site)->scene, "bin/skink"), __VA_ARGS__))
#define CLIENT(site, ...) scene_finish((site)->scene, START(site, __VA_ARGS__))

static struct member start_member(struct site *site, const char *verb)
{
    struct member member = {.machine = network_add_machine(site->network)};

    machine_enter(member.machine);
    member.log = START(site, verb)->err_path;
    machine_leave(member.machine);
    return member;
}

static void free_json(void *json)
{
    json_decref(json);
}

/* `where` is one more word for the command. */
static struct report ask(struct site *site, const char *where)
{
    struct scene *scene = site->scene;
    json_t *status = json_loads(
        CLIENT(site, "cluster", "status", "--json", "-Dclient.timeout=1s", where)->out, 0, NULL);
    const json_t *job = json_array_get(json_object_get(status, "jobs"), 0);
    const char *address =
        json_string_value(json_object_get(json_object_get(status, "leader"), "address"));
    char *problems = json_dumps(json_object_get(status, "problems"), 0);

    scene_defer(scene, free_json, status);
    scene_defer(scene, free, problems);
    assert_non_null(problems);
    return (struct report){
        .leader_host =
            address != NULL ? scene_printf(scene, "%.*s", (int)strcspn(address, ":"), address) : "",
        .epoch = json_integer_value(json_object_get(status, "epoch")),
        .checkpoint = json_integer_value(json_object_get(job, "last-checkpoint")),
        .restarts = json_integer_value(json_object_get(job, "restarts")),
        .standbys = json_array_size(json_object_get(status, "standbys")),
        .taskmanagers = json_array_size(json_object_get(status, "taskmanagers")),
        .healthy = json_array_size(json_object_get(status, "problems")) == 0,
        .problems = problems,
    };
}

struct report site_report(struct site *site)
{
    /* Each look takes a process, so that a wait must not make hundreds a second. */
    for (int i = 0; i < 10; i++)
        process_pause();
    return ask(site, NULL);
}

struct report site_ask(struct site *site, const struct member *jobmanager)
{
    return ask(site, scene_printf(site->scene, "--jobmanager=%s:8081", jobmanager->machine->host));
}

static void submit(struct site *site)
{
    struct command *run = CLIENT(
        site, "run", "-d", "-p", scene_printf(site->scene, "%d", PARALLELISM),
        scene_installed(site->scene, "lib/skink/examples/Yardstick.so"), "--workload", "ledger",
        "--events", "1000000000", "--rate", "2000", "--output", "output", "--pulse", "pulse");

    assert_status(run, 0);
    assert_contains(run->out, "JobID ");
    site->job_id =
        scene_printf(site->scene, "%.32s", strstr(run->out, "JobID ") + strlen("JobID "));
}

struct site *site_start(struct scene *scene)
{
    struct site *site = ARENA_NEW(&scene->arena, struct site, 1);

    *site = (struct site){.scene = scene, .network = network_new(scene)};
    site->zookeeper = network_add_machine(site->network);
    machine_enter(site->zookeeper);
    write_config(site, scene_zookeeper(scene, site->zookeeper->host, 1)->quorum);
    machine_leave(site->zookeeper);

    site->leader = start_member(site, "jobmanager");
    for (size_t i = 0; i < PARALLELISM; i++)
        site->taskmanagers[i] = start_member(site, "taskmanager");
    WAIT_UNTIL(site_report(site).taskmanagers == PARALLELISM);
    submit(site);
    site->standby = start_member(site, "jobmanager");
    site->taskmanagers[PARALLELISM] = start_member(site, "taskmanager");
    WAIT_UNTIL(site_report(site).taskmanagers == SITE_TASKMANAGERS);
    WAIT_UNTIL(site_report(site).standbys == 1);
    site_await_checkpoints(site, 3);
    assert_string_equal(site_report(site).leader_host, site->leader.machine->host);
    return site;
}

/* A new leader skips the ids that its predecessor had reserved, so changes are what is counted. */
void site_await_checkpoints(struct site *site, json_int_t count)
{
    json_int_t last = 0, now;

    for (json_int_t seen = 0; seen <= count; seen++) {
        WAIT_UNTIL((now = site_report(site).checkpoint) > last);
        last = now;
    }
}

void site_expect_calm(struct site *site, json_int_t epoch)
{
    site_await_checkpoints(site, CALM_CHECKPOINTS);
    assert_int_equal(site_report(site).epoch, epoch);
}

/* The files that the pattern names, joined. A wildcard skips the hidden ones. */
static const char *read_all(struct scene *scene, const char *pattern)
{
    struct buffer text = {0};
    glob_t found = {0};

    glob(scene_path(scene, pattern), GLOB_MARK, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        buffer_printf(&text, "%s", scene_read(scene, found.gl_pathv[i]));
    globfree(&found);
    scene_defer(scene, free, (char *)buffer_text(&text));
    return buffer_text(&text);
}

size_t site_restarted_subtasks(struct site *site)
{
    size_t opened = 0;

    for (const char *at = read_all(site->scene, "pulse/*"); (at = strstr(at, "open")) != NULL; at++)
        opened++;
    return opened - PARALLELISM;
}

struct entry {
    size_t number, count;
};

struct ledger {
    struct entry *entries;
    size_t size;
    size_t end; /* above every number */
};

static struct ledger read_ledger(struct scene *scene)
{
    struct buffer entries = {0};
    size_t end = 0;

    for (char *at = (char *)read_all(scene, "output/[!_.]*"); *at != '\0'; at++) {
        struct entry entry = {.number = strtoul(at, &at, 10)};

        assert_int_equal(*at, ',');
        entry.count = strtoul(at + 1, &at, 10);
        assert_int_equal(*at, '\n');
        buffer_append(&entries, &entry, sizeof entry);
        end = entry.number >= end ? entry.number + 1 : end;
    }
    scene_defer(scene, free, entries.data);
    return (struct ledger){BUFFER_ITEMS(&entries, struct entry),
                           BUFFER_COUNT(&entries, struct entry), end};
}

static size_t count_below(struct ledger ledger, size_t end)
{
    size_t count = 0;

    for (size_t i = 0; i < ledger.size; i++)
        count += ledger.entries[i].number < end;
    return count;
}

/* No number stands twice, none below `whole` is missing, and each key counts 1, 2, 3 and so on. */
static void check_ledger(struct scene *scene, struct ledger ledger, size_t whole)
{
    size_t *totals = ARENA_NEW(&scene->arena, size_t, KEYS);
    bool *numbers = ARENA_NEW(&scene->arena, bool, ledger.end);
    bool *counts = ARENA_NEW(&scene->arena, bool, ledger.end + KEYS);

    for (size_t i = 0; i < ledger.size; i++) {
        assert_false(numbers[ledger.entries[i].number]);
        numbers[ledger.entries[i].number] = true;
        totals[ledger.entries[i].number % KEYS]++;
    }
    assert_int_equal(count_below(ledger, whole), whole);
    for (size_t i = 0; i < ledger.size; i++) {
        size_t key = ledger.entries[i].number % KEYS, count = ledger.entries[i].count;

        assert_in_range(count, 1, totals[key]);
        assert_false(counts[(count - 1) * KEYS + key]);
        counts[(count - 1) * KEYS + key] = true;
    }
}

static bool is_whole(struct site *site)
{
    struct report report = site_report(site);

    return report.healthy && report.taskmanagers == SITE_TASKMANAGERS &&
           site_ask(site, &site->leader).epoch == report.epoch &&
           site_ask(site, &site->standby).epoch == report.epoch;
}

struct report site_heal_and_check(struct site *site)
{
    struct report report;
    size_t whole;

    network_heal(site->network);
    WAIT_UNTIL(is_whole(site));
    site_await_checkpoints(site, 3);
    whole = read_ledger(site->scene).end;
    assert_true(whole > 0);
    WAIT_UNTIL((site_await_checkpoints(site, 1), count_below(read_ledger(site->scene), whole)) >=
               whole);
    report = site_report(site);
    assert_status(CLIENT(site, "cancel", site->job_id), 0);
    check_ledger(site->scene, read_ledger(site->scene), whole);
    return report;
}
