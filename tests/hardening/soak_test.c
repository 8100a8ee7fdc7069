/*
 * Short jobs in a row leave the daemons as they found them, but for the history of ended jobs. With
 * SKINK_SOAK_JOBS=2000 that history fills first, and then memory is compared too.
 */
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/transcript.h"
#include "tests/cli/probing.h"
#include "tests/hardening/gauges.h"

enum { DEFAULT_JOBS = 30, KINDS = 10, DAEMONS = 3, MEMORY_SLACK_KIB = 256 };

struct soak {
    struct cluster *cluster;
    struct sandbox_daemon *daemons[DAEMONS];
    long ended;
};

struct holdings {
    long descriptors[DAEMONS];
    long memory_kib[DAEMONS]; /* beside the end of the log, which is kept for REST */
    long znodes;              /* beside the history's */
    long watches, files, workers;
};

static long count_lines(const struct command *command)
{
    long count = 0;

    for (const char *at = command->out; *at != '\0'; at++)
        count += *at == '\n';
    return count;
}

static long kept_log_kib(const struct sandbox_daemon *daemon)
{
    struct stat log;

    assert_int_equal(stat(daemon->log, &log), 0);
    return (long)(MIN((size_t)log.st_size, TRANSCRIPT_BYTES) / KIB);
}

static struct holdings take_stock(const struct soak *soak)
{
    struct scene *scene = soak->cluster->scene;
    struct buffer answer = {0}, children = {0};
    struct holdings now = {0};
    const char *figures;

    for (size_t i = 0; i < DAEMONS; i++) {
        pid_t pid = soak->daemons[i]->process.pid;

        now.descriptors[i] = count_lines(RUN(scene, "ls", scene_printf(scene, "/proc/%d/fd", pid)));
        now.memory_kib[i] = status_figure(scene, pid, "RssAnon:") - kept_log_kib(soak->daemons[i]);
        process_children(pid, &children);
    }
    now.workers = (long)BUFFER_COUNT(&children, pid_t);
    now.files = count_lines(RUN(scene, "find", "cluster/storage", "cluster/checkpoints",
                                "cluster/tmp", "cluster/state"));
    WAIT_UNTIL((port_ask(soak->cluster->sandbox->ensemble->servers[0].address, "mntr", &answer),
                strstr(buffer_text(&answer), "zk_watch_count") != NULL));
    figures = scene_printf(scene, "%s", buffer_text(&answer));
    buffer_free(&answer);
    buffer_free(&children);
    now.znodes = figure_after(figures, "zk_znode_count") -
                 (soak->ended < LIMIT_ENDED_JOBS ? soak->ended : LIMIT_ENDED_JOBS);
    now.watches = figure_after(figures, "zk_watch_count");
    return now;
}

static void print_holdings(const char *when, const struct holdings *held)
{
    static const char *const names[] = {"leader", "standby", "TaskManager"};

    print_message("%s: %ld znodes beside the history, %ld watches, %ld files, %ld workers\n", when,
                  held->znodes, held->watches, held->files, held->workers);
    for (size_t i = 0; i < DAEMONS; i++)
        print_message("    %-11s %3ld descriptors, %6ld KiB beside its log\n", names[i],
                      held->descriptors[i], held->memory_kib[i]);
}

/* Of every ten, one fails, one is cancelled, and one prints through an exchange. */
static void run_jobs(struct soak *soak, long count)
{
    struct cluster *cluster = soak->cluster;
    struct scene *scene = cluster->scene;
    const char *probe = test_job(scene, "probe");

    for (long i = 0; i < count; i++, soak->ended++) {
        if (i % KINDS == 0) {
            assert_status(SKINK(cluster, "run", "-Drestart-strategy.type=none",
                                ("-Dexecution.checkpointing.externalized-checkpoint-retention="
                                 "NO_EXTERNALIZED_CHECKPOINTS"),
                                probe, "--fault", "fail"),
                          1);
        } else if (i % KINDS == 1) {
            const char *id =
                job_id_of(scene, SKINK(cluster, "run", "-d", probe, "--until", "never"));

            assert_status(SKINK(cluster, "cancel", id), 0);
            WAIT_UNTIL(job_is(cluster, id, "CANCELED"));
        } else if (i % KINDS == 2) {
            assert_status(SKINK(cluster, "run", "-p", "2", word_count(scene)), 0);
        } else {
            assert_status(SKINK(cluster, "run", probe), 0);
        }
    }
}

/* A job is cleared away after its end is told, so this may take a moment to become true. */
static bool holds_no_more(const struct holdings *now, const struct holdings *before)
{
    for (size_t i = 0; i < DAEMONS; i++)
        if (now->descriptors[i] > before->descriptors[i])
            return false;
    return now->workers == 0 && now->znodes <= before->znodes && now->watches <= before->watches &&
           now->files <= before->files;
}

static void short_jobs_leave_nothing_behind(void **state)
{
    const char *asked = getenv("SKINK_SOAK_JOBS");
    const long jobs = asked != NULL ? strtol(asked, NULL, 10) : DEFAULT_JOBS;
    const bool fills_history = jobs > LIMIT_ENDED_JOBS;
    struct cluster *cluster = cluster_start(
        *state,
        &(struct cluster_plan){1, 2, 1, WORDS(STEADY_LINES, "taskmanager.numberOfTaskSlots: 4")});
    struct soak soak = {
        cluster, {cluster->jobmanagers[0], cluster->jobmanagers[1], cluster->taskmanagers[0]}, 0};
    const long idle_znodes = take_stock(&soak).znodes;
    struct holdings before, after;
    int64_t began_ns;

    run_jobs(&soak, fills_history ? LIMIT_ENDED_JOBS + 5 * KINDS : KINDS);
    WAIT_UNTIL((before = take_stock(&soak), before.workers == 0 && before.znodes <= idle_znodes));
    print_holdings("before", &before);
    run_jobs(&soak, jobs);
    began_ns = clock_monotonic_ns();
    do
        after = take_stock(&soak);
    while (!holds_no_more(&after, &before) && elapsed_ms(began_ns) < PATIENCE_MS);
    print_holdings(scene_printf(*state, "after %ld more jobs", jobs), &after);
    assert_true(holds_no_more(&after, &before));
    for (size_t i = DAEMONS; i-- > 0;) {
        if (fills_history && MEMORY_IS_MEASURABLE)
            assert_in_range(after.memory_kib[i], 0, before.memory_kib[i] + MEMORY_SLACK_KIB);
        process_signal(&soak.daemons[i]->process, SIGTERM);
        assert_true(process_wait(&soak.daemons[i]->process, PATIENCE_MS));
        assert_int_equal(soak.daemons[i]->process.status, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCENE_TEST(short_jobs_leave_nothing_behind)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
