/* WordCount on a highly available cluster is exact, whichever process is killed on the way. */
#include <signal.h>

#include "tests/cli/probing.h"

enum {
    FILES = 6,
    WORDS_PER_FILE = 400000,
    WORDS_PER_LINE = 8,
    VOCABULARY = 1000,
    TRIES_MAX = 5, /* to catch the job before it is done */
};

enum victim { STANDBY, LEADER, TASKMANAGER, WORKER, ZOOKEEPER };

struct trial {
    struct scene *scene;
    struct cluster *cluster;
    uint32_t counts[VOCABULARY];
};

static void write_input(struct trial *trial)
{
    unsigned seed = 1;

    for (size_t file = 0; file < FILES; file++) {
        struct buffer text = {0};

        for (size_t i = 1; i <= WORDS_PER_FILE; i++) {
            int word = rand_r(&seed) % VOCABULARY;

            trial->counts[word]++;
            buffer_printf(&text, "W%d%c", word, i % WORDS_PER_LINE == 0 ? '\n' : ' ');
        }
        scene_write(trial->scene, scene_printf(trial->scene, "in/%zu.txt", file),
                    buffer_text(&text));
        buffer_free(&text);
    }
}

/* Each word has the counts 1, 2, 3 and so on up to its total, once each. */
static void assert_exact(const struct trial *trial, const char *text)
{
    bool *seen[VOCABULARY];
    size_t lines = 0;
    char *at;

    for (size_t i = 0; i < VOCABULARY; i++)
        seen[i] = ARENA_NEW(&trial->scene->arena, bool, trial->counts[i] + 1);
    for (; *text != '\0'; text = at + strlen(")\n"), lines++) {
        unsigned long word = strtoul(text + strlen("(w"), &at, 10),
                      count = strtoul(at + 1, &at, 10);

        if (word >= VOCABULARY || count == 0 || count > trial->counts[word] || seen[word][count] ||
            at[0] != ')' || at[1] != '\n')
            scene_fail(scene_printf(trial->scene, "wrong or repeated: %.20s", text), __FILE__,
                       __LINE__);
        seen[word][count] = true;
    }
    assert_int_equal(lines, FILES * WORDS_PER_FILE);
}

/* Returns how many there were. */
static size_t signal_workers(const struct sandbox_daemon *taskmanager, int signal)
{
    struct buffer workers = {0};
    size_t count;

    process_children(taskmanager->process.pid, &workers);
    count = BUFFER_COUNT(&workers, pid_t);
    for (size_t i = 0; i < count; i++)
        kill(BUFFER_ITEMS(&workers, pid_t)[i], signal);
    buffer_free(&workers);
    return count;
}

static void strike(struct cluster *cluster, enum victim victim)
{
    struct sandbox_daemon *daemons[] = {[STANDBY] = cluster->jobmanagers[1],
                                        [LEADER] = cluster->jobmanagers[0],
                                        [TASKMANAGER] = cluster->taskmanagers[0]};
    struct error error;

    if (victim == WORKER) {
        assert_true(signal_workers(cluster->taskmanagers[0], SIGKILL) > 0);
    } else if (victim == ZOOKEEPER) {
        process_kill(&cluster->sandbox->ensemble->servers[0].process);
        REQUIRE(ensemble_start(cluster->sandbox->ensemble, &error) == 0, &error);
    } else {
        process_kill(&daemons[victim]->process);
        /* The job needs slots on both. */
        if (victim == TASKMANAGER)
            cluster_restart(cluster, daemons[victim]);
    }
}

/* The workers are held still meanwhile, since the job would be done in a moment. */
static bool strike_midway(struct trial *trial, enum victim victim, const char *id,
                          const char *output)
{
    struct cluster *cluster = trial->cluster;
    size_t lines = 0;

    WAIT_UNTIL(latest_checkpoint(cluster, id) > 0 || job_is(cluster, id, "FAILED"));
    for (size_t i = 0; i < cluster->taskmanager_count; i++)
        signal_workers(cluster->taskmanagers[i], SIGSTOP);
    for (const char *at = committed(trial->scene, output); *at != '\0'; at++)
        lines += *at == '\n';
    if (lines < (size_t)FILES * WORDS_PER_FILE)
        strike(cluster, victim);
    for (size_t i = 0; i < cluster->taskmanager_count; i++)
        signal_workers(cluster->taskmanagers[i], SIGCONT);
    return lines < (size_t)FILES * WORDS_PER_FILE;
}

static void survive(struct scene *scene, enum victim victim)
{
    struct trial trial = {.scene = scene};
    bool has_struck = false;

    write_input(&trial);
    trial.cluster = cluster_start(
        scene, &(struct cluster_plan){.zookeepers = 1,
                                      .jobmanagers = 2,
                                      .taskmanagers = 2,
                                      .lines = WORDS("taskmanager.numberOfTaskSlots: 2",
                                                     "execution.checkpointing.interval: 20 ms")});
    for (int try = 0; try < TRIES_MAX && !has_struck; try++) {
        const char *output = scene_printf(scene, "out-%d", try);
        struct command *run = START(trial.cluster, "run", "-p", "3", word_count(scene), "--input",
                                    "in", "--output", output);

        has_struck = strike_midway(&trial, victim, job_id_of(scene, run), output);
        assert_status(scene_finish(scene, run), 0);
        assert_exact(&trial, committed(scene, output));
    }
    assert_true(has_struck);
}

static void the_standby_is_killed(void **state)
{
    survive(*state, STANDBY);
}

static void the_leader_is_killed(void **state)
{
    survive(*state, LEADER);
}

static void a_taskmanager_is_killed(void **state)
{
    survive(*state, TASKMANAGER);
}

static void a_worker_is_killed(void **state)
{
    survive(*state, WORKER);
}

static void zookeeper_is_killed_and_started_again(void **state)
{
    survive(*state, ZOOKEEPER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_standby_is_killed),
        SCENE_TEST(the_leader_is_killed),
        SCENE_TEST(a_taskmanager_is_killed),
        SCENE_TEST(a_worker_is_killed),
        SCENE_TEST(zookeeper_is_killed_and_started_again),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
