/* Savepoints and checkpoints that outlive their job: who keeps them, and who deletes them. */
#include <unistd.h>

#include "tests/savepoints/tallying.h"

#define NAMED  "-Dpipeline.name=First"
#define RETAIN "-Dexecution.checkpointing.externalized-checkpoint-retention=RETAIN_ON_CANCELLATION"
#define TWO    "-Dstate.checkpoints.num-retained=2"

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static const char *take_checkpoint(struct cluster *cluster, const char *id)
{
    struct command *command = SKINK(cluster, "checkpoint", id);

    assert_status(command, 0);
    assert_contains(command->out, scene_printf(cluster->scene, " for job %s completed.", id));
    return checkpoint_of(cluster, id);
}

static const char *parent_of(struct scene *scene, const char *path)
{
    return scene_printf(scene, "%.*s", (int)(strrchr(path, '/') - path), path);
}

static void a_retained_checkpoint_stays_unless_it_is_claimed(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, false, "0");
    const char *id = START_TALLY(cluster, 2, RETAIN), *first = take_checkpoint(cluster, id),
               *second;
    const char *listing = scene_printf(scene, "find %s -type f | sort", parent_of(scene, first));
    const char *files;

    assert_status(SKINK(cluster, "cancel", id), 0);
    files = shell(scene, listing);
    assert_contains(files, "/shared/");

    id = START_TALLY(cluster, 3, RETAIN, "-rm", "NO_CLAIM", "-s", first);
    assert_contains(SKINK(cluster, "savepoint", "-d", first)->err, "would need");
    second = take_checkpoint(cluster, id);
    assert_status(SKINK(cluster, "cancel", id), 0);
    assert_string_equal(shell(scene, listing), files);
    assert_status(SKINK(cluster, "savepoint", "-d", first), 0);
    assert_false(exists(parent_of(scene, first)));

    id = START_TALLY(cluster, 4, TWO, "-cm", "CLAIM", "-s", second);
    take_checkpoint(cluster, id);
    cause_restart(scene, "begun");
    assert_true(exists(second));
    assert_contains(SKINK(cluster, "checkpoint", "--full", id)->out, "Checkpoint(FULL) ");
    WAIT_UNTIL(!exists(parent_of(scene, second)));
    cause_restart(scene, "begun");
    finish_tally(cluster, id);
    assert_finished_exactly(scene);
}

static void only_a_savepoint_s_own_files_are_disposed_of(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, false, "0");
    const char *id = START_TALLY(cluster, 2, NAMED), *trigger;
    const char *savepoint = savepoint_of(scene, SKINK(cluster, "savepoint", id, "savepoints"));
    struct command *command;

    scene_write(scene, "precious/file", "");
    assert_contains(SKINK(cluster, "savepoint", "-d", "precious")->err, "precious/_metadata");
    scene_write(scene, "precious/_metadata", "not of a savepoint at all");
    assert_status(SKINK(cluster, "savepoint", "-d", "precious"), 1);
    assert_string_equal(shell(scene, "ls precious"), "_metadata\nfile\n");

    shell(scene, scene_printf(scene, "mv -f %s/* precious", savepoint));
    command = SKINK(cluster, "savepoint", "--dispose", "precious/_metadata");
    assert_contains(command->out, "Savepoint 'precious/_metadata' disposed.\n");
    assert_string_equal(shell(scene, "ls precious"), "file\n");

    trigger = line_after(scene, SKINK(cluster, "savepoint", "-detached", id, "later")->out,
                         "triggerId: ");
    trigger = scene_printf(scene, "/jobs/%s/savepoints/%s", id, trigger);
    WAIT_UNTIL(strstr(request(cluster, "GET", trigger, ""), "\"location\":\"file:/") != NULL);
}

static void a_restart_spares_what_a_savepoint_lists(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, false, "0");
    const char *id = START_TALLY(cluster, 2, NAMED);
    const char *savepoint = savepoint_of(scene, SKINK(cluster, "savepoint", id, "savepoints"));
    size_t begun = size_of(scene, "begun");

    scene_write(scene, "fail", "");
    WAIT_UNTIL(size_of(scene, "begun") >= begun + 2);
    assert_status(SKINK(cluster, "cancel", id), 0);
    finish_tally(cluster, START_TALLY(cluster, 3, "-s", savepoint));
    assert_finished_exactly(scene);
}

/* Each job that starts from it counts on from the same place, and adds all of that to the output.
 */
static void going_back_twice_changes_no_committed_file_and_skips_no_commit(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, false, "20 ms");
    const char *id = START_TALLY(cluster, 2, NAMED);
    const char *savepoint = savepoint_of(scene, SKINK(cluster, "stop", "-p", "savepoints", id));
    size_t saved = assert_tallies_exact(scene), expected = saved;

    for (int i = 0; i < 3; i++) {
        shell(scene, "sha256sum out/* >sums; rm -r total");
        finish_tally(cluster, START_TALLY(cluster, 2, "-s", savepoint));
        shell(scene, "sha256sum -c sums");
        expected += strtoull(committed(scene, "total") + strlen("(0,0,"), NULL, 10) - saved;
        assert_int_equal(strtoull(shell(scene, "cat out/* | wc -l"), NULL, 10), expected);
    }
}

static void a_damaged_checkpoint_is_named_and_waited_for_and_nothing_is_deleted(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, false, "0");
    const char *id = START_TALLY(cluster, 2, TWO), *older = take_checkpoint(cluster, id);
    const char *newer = take_checkpoint(cluster, id);
    const char *metadata = scene_printf(scene, "%s/_metadata", newer);
    const char *failures = scene_printf(scene, "/jobs/%s/exceptions", id);

    shell(scene, scene_printf(scene, "cp %s whole; truncate -s 40 %s", metadata, metadata));
    scene_write(scene, "fail", "");
    WAIT_UNTIL(strstr(request(cluster, "GET", failures, ""), metadata) != NULL);
    assert_true(exists(older));

    shell(scene, scene_printf(scene, "mv whole %s", metadata));
    finish_tally(cluster, id);
    assert_finished_exactly(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_retained_checkpoint_stays_unless_it_is_claimed),
        SCENE_TEST(only_a_savepoint_s_own_files_are_disposed_of),
        SCENE_TEST(a_restart_spares_what_a_savepoint_lists),
        SCENE_TEST(going_back_twice_changes_no_committed_file_and_skips_no_commit),
        SCENE_TEST(a_damaged_checkpoint_is_named_and_waited_for_and_nothing_is_deleted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
