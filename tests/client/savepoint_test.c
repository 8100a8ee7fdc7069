/* Taking savepoints, and starting jobs from them. */
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/client/pilot.h"

#define EDITABLE(scene) "-c", "editable", pilot(scene), "--count", "20000", "--until", "stop"
#define TWO             "-p", "2"

static const char *take_savepoint(struct cluster *cluster, const char *id)
{
    struct command *command = SKINK(cluster, "savepoint", id, "savepoints");

    assert_status(command, 0);
    return line_after(cluster->scene, command->out, "Savepoint completed. Path: file:");
}

static const char *start_job(struct cluster *cluster)
{
    const char *id =
        job_id_of(cluster->scene, SKINK(cluster, "run", "-d", TWO, EDITABLE(cluster->scene)));
    json_t *totals;

    WAIT_UNTIL((totals = json_object_get(job_get(cluster, id, "/accumulators"),
                                         "user-task-accumulators")) != NULL &&
               strtoll(json_text_at(json_array_get(totals, 0), "value"), NULL, 10) > 40000);
    return id;
}

/* Leaves the savepoint of a cancelled job in the folder "moved". */
static void save_and_cancel(struct cluster *cluster)
{
    const char *id = start_job(cluster);

    assert_int_equal(rename(take_savepoint(cluster, id), scene_path(cluster->scene, "moved")), 0);
    assert_status(SKINK(cluster, "cancel", id), 0);
}

static void a_moved_savepoint_resumes_exactly_across_a_takeover_and_a_restart(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, true, "0");
    struct command *run;

    save_and_cancel(cluster);
    assert_string_equal(committed(scene, "out"), "");
    run = START(cluster, "run", "-s", "moved", TWO, EDITABLE(scene));
    WAIT_UNTIL(job_is(cluster, job_id_of(scene, run), "RUNNING"));
    process_kill(&cluster->jobmanagers[0]->process);
    WAIT_UNTIL(job_is(cluster, job_id_of(scene, run), "RUNNING"));
    cause_restart(scene, "opens");
    scene_write(scene, "stop", "");
    assert_status(scene_finish(scene, run), 0);
    assert_true(assert_ticks_exact(committed(scene, "out"), 2) > 40000);
    assert_true(latest_checkpoint(cluster, job_id_of(scene, run)) > 1);
    assert_true(size_of(scene, "moved/_metadata") > 0);
}

static void a_job_does_not_depend_on_its_savepoints(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, false, "50 ms");
    const char *id = start_job(cluster);
    struct command *refused;

    assert_status(RUN(scene, "rm", "-r", take_savepoint(cluster, id)), 0);
    cause_restart(scene, "opens");
    scene_write(scene, "file", "");
    for (int i = 0; i < 4; i++) {
        refused = SKINK(cluster, "savepoint", id, "file/below");
        assert_status(refused, 1);
        assert_contains(refused->err, "/file");
    }
    assert_contains(SKINK(cluster, "savepoint", id)->err, "execution.checkpointing.savepoint-dir");
    scene_write(scene, "stop", "");
    WAIT_UNTIL(job_is(cluster, id, "FINISHED"));
    assert_ticks_exact(committed(scene, "out"), 2);
    assert_contains(SKINK(cluster, "savepoint", id, "savepoints")->err, "is not running");
}

static void restoring_twice_changes_no_committed_file(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, false, "0");
    size_t once;

    save_and_cancel(cluster);
    scene_write(scene, "stop", "");
    assert_status(SKINK(cluster, "run", "-s", "moved/_metadata", TWO, EDITABLE(scene)), 0);
    once = assert_ticks_exact(committed(scene, "out"), 2);
    assert_status(RUN(scene, "cp", "-r", "out", "before"), 0);
    assert_status(ALONE(scene, "run", "-t", "local", "-s", "moved", TWO, EDITABLE(scene)), 0);
    assert_true(once > 40000);
    assert_true(strlen(committed(scene, "out")) > strlen(committed(scene, "before")));
    assert_status(
        RUN(scene, "sh", "-c", "cd before && for f in *; do cmp $f ../out/$f || exit; done"), 0);
}

static void assert_refused(const struct command *run, const char *why)
{
    assert_status(run, 1);
    assert_contains(run->err, "cannot submit the job: cannot start from the savepoint");
    assert_contains(run->err, why);
}

static void a_job_that_does_not_fit_is_refused_and_may_be_edited(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, false, "0");
    struct command *run;

    save_and_cancel(cluster);
    scene_write(scene, "stop", "");
    scene_write(scene, "lines", "new\n");
    assert_refused(SKINK(cluster, "run", "-s", "nothing", TWO, EDITABLE(scene)),
                   "nothing/_metadata");
    assert_refused(SKINK(cluster, "run", "-s", "moved", "-p", "200", EDITABLE(scene)),
                   "cannot have a parallelism of 200");
    assert_refused(
        SKINK(cluster, "run", "-s", "moved", "-Dpipeline.max-parallelism=7", TWO, EDITABLE(scene)),
        "key groups, and the job has 7");
    assert_refused(SKINK(cluster, "run", "-s", "moved", TWO, EDITABLE(scene), "--uid", "other"),
                   "(uid \"memory\")");

    run = SKINK(cluster, "run", "-s", "moved", "-n", TWO, EDITABLE(scene), "--uid", "other",
                "--also-read", "lines");
    assert_status(run, 0);
    assert_contains(run->err, "Dropped the state \"");
    assert_contains(run->err, "(uid \"memory\").\n");
    assert_ticks_exact(committed(scene, "out"), 2);
    assert_string_equal(committed(scene, "extra"), "new\n");
}

static void flip_a_bit(const char *path)
{
    FILE *file = fopen(path, "r+e");
    int byte;

    assert_non_null(file);
    assert_int_equal(fseek(file, 20, SEEK_SET), 0);
    byte = fgetc(file);
    assert_int_equal(fseek(file, 20, SEEK_SET), 0);
    fputc(byte ^ 1, file);
    assert_int_equal(fclose(file), 0);
}

static void each_damaged_file_is_refused_by_name(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = start_cluster(scene, false, "0");
    glob_t files;

    save_and_cancel(cluster);
    assert_int_equal(glob(scene_path(scene, "moved/*"), 0, NULL, &files), 0);
    assert_int_equal(files.gl_pathc, 3);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        flip_a_bit(files.gl_pathv[i]);
        assert_refused(SKINK(cluster, "run", "-s", "moved", TWO, EDITABLE(scene)),
                       files.gl_pathv[i]);
        flip_a_bit(files.gl_pathv[i]);
    }
    assert_int_equal(truncate(files.gl_pathv[2], 100), 0);
    assert_refused(SKINK(cluster, "run", "-s", "moved", TWO, EDITABLE(scene)), files.gl_pathv[2]);
    assert_int_equal(unlink(files.gl_pathv[2]), 0);
    assert_refused(SKINK(cluster, "run", "-s", "moved", TWO, EDITABLE(scene)), files.gl_pathv[2]);
    globfree(&files);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_moved_savepoint_resumes_exactly_across_a_takeover_and_a_restart),
        SCENE_TEST(a_job_does_not_depend_on_its_savepoints),
        SCENE_TEST(restoring_twice_changes_no_committed_file),
        SCENE_TEST(a_job_that_does_not_fit_is_refused_and_may_be_edited),
        SCENE_TEST(each_damaged_file_is_refused_by_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
