/* What tasks do on the orders around a checkpoint, and what is on the disk when they answer. */
#include <pthread.h>
#include <unistd.h>

#include "tests/task/numbers.h"

enum { COUNT = 400 * NUMBERS_PER_POLL, LATE_RECORDS = 10 };

/* ---- Halting, saving and abandoning ---- */

SKINK_VALUE_STATE(square, int64_t);

static bool remember(skink_ctx *ctx, const int64_t *n)
{
    *skink_state_edit(ctx, square) = *n * *n;
    return true;
}
SKINK_FILTER(remember, int64_t, .state = {&square});

static int64_t itself(const int64_t *n)
{
    return *n;
}
SKINK_KEY(itself, int64_t, int64_t);

SKINK_API int written(skink_env *env);
int written(skink_env *env)
{
    skink_write_text(skink_filter(skink_key_with(NUMBERS(env, COUNT), itself), remember), "out");
    return skink_execute(env, NULL);
}

static void steer(struct rig *rig, enum steering_kind kind, uint64_t checkpoint)
{
    execution_steer(rig->workers[0].execution,
                    &(deployment_steering){.kind = kind, .checkpoint = checkpoint});
}

static void take(struct rig *rig, int64_t polls, checkpoint_trigger like)
{
    rig_poll(rig, polls);
    rig_trigger_like(rig, like);
    assert_true(rig_complete(rig));
}

static checkpoint_trigger ordinary(struct scene *scene)
{
    return (checkpoint_trigger){.shared = str_of(scene_path(scene, "checkpoints/shared"))};
}

static void a_halted_task_commits_and_does_nothing_else_until_it_is_resumed(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "written"});

    assert_true(rig_deploy(rig));
    take(rig, 1, (checkpoint_trigger){.halts = true});
    rig->polls = 1;
    steer(rig, STEER_RESUME, rig->completed - 1);
    rig_commit(rig);
    assert_int_equal(rig->polls, 1);
    steer(rig, STEER_RESUME, rig->completed);
    rig_poll(rig, 0);

    /* A new leader's order may overtake the trigger of the old one. */
    steer(rig, STEER_RESUME, rig->triggered + 1);
    take(rig, 0, (checkpoint_trigger){.halts = true});
    rig_poll(rig, 1);
}

static void an_end_removes_just_the_parts_that_nothing_can_list(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "written"});
    const char *names;

    assert_true(rig_deploy(rig));
    take(rig, 1, (checkpoint_trigger){0});
    take(rig, 1, ordinary(*state));
    take(rig, 1, ordinary(*state));
    steer(rig, STEER_ABANDON, rig->completed - 1);
    rig_stop(rig);
    names = folder_names(*state, "out");
    assert_contains(names, "-000000.saved\n");
    assert_contains(names, "-000001.inprogress\n");
    assert_null(strstr(names, "-000002."));
}

/* ---- At least once ---- */

static struct {
    atomic_bool is_waiting, is_released, saw_barrier;
    _Atomic int64_t taken;
} probe;

static skink_status slow(skink_ctx *ctx, skink_out(int64_t) out)
{
    (void)out;
    probe.is_waiting = true;
    while (!probe.is_released && !skink_failed(ctx))
        usleep(1000);
    return SKINK_END;
}
SKINK_SOURCE(slow, int64_t);

static void note_barrier(skink_ctx *ctx, uint64_t checkpoint)
{
    (void)ctx, (void)checkpoint;
    probe.saw_barrier = true;
}

/* All its records, and its end, come behind the first barrier. */
static skink_status quick(skink_ctx *ctx, skink_out(int64_t) out)
{
    if (!probe.saw_barrier) {
        skink_sleep_until(ctx, skink_now_ns() + NS_PER_MS);
        return SKINK_MORE;
    }
    for (int64_t i = 0; i < LATE_RECORDS; i++)
        skink_emit(out, i);
    return SKINK_END;
}
SKINK_SOURCE(quick, int64_t, .snapshot = note_barrier);

static void counted(skink_ctx *ctx, const int64_t *n)
{
    (void)ctx, (void)n;
    probe.taken++;
}
SKINK_SINK(counted, int64_t);

SKINK_API int uneven(skink_env *env);
int uneven(skink_env *env)
{
    skink_add_sink(skink_union(skink_add_source(env, slow), skink_add_source(env, quick)), counted);
    return skink_execute(env, NULL);
}

static void at_least_once_records_pass_a_waiting_barrier_and_an_end_does_not(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "uneven"});

    assert_true(rig_deploy(rig));
    rig->polls = RIG_UNLIMITED;
    RIG_WAIT(rig, probe.is_waiting);
    rig_trigger_like(rig, (checkpoint_trigger){.at_least_once = true});
    RIG_WAIT(rig, probe.taken == LATE_RECORDS);
    probe.is_released = true;
    assert_true(rig_complete(rig));
    rig_stop(rig);
    rig_run(rig);
    assert_int_equal(probe.taken, 2 * LATE_RECORDS);
}

/* ---- Syncing: the local file system, with a list of what a power cut could still undo ---- */

static struct {
    struct fs fs;
    struct fs_ops ops;
    pthread_mutex_t lock;
    struct buffer changes;
} disk = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Of a file's bytes, or else of the names in a folder. */
struct change {
    const struct fs_file *file;
    char *path;
};

static void note_change(const struct fs_file *file, const char *path)
{
    pthread_mutex_lock(&disk.lock);
    BUFFER_PUSH(&disk.changes, struct change, file, xstrdup(path));
    pthread_mutex_unlock(&disk.lock);
}

static bool is_in(const char *path, const char *folder)
{
    return str_is((skink_str){path, (size_t)(strrchr(path, '/') - path)}, folder);
}

/* Forgets the changes that a sync of that file or folder, or the removal of that path, settles. */
static void settle(const struct fs_file *file, const char *folder, const char *removed)
{
    struct change *changes;
    size_t kept = 0;

    pthread_mutex_lock(&disk.lock);
    changes = BUFFER_ITEMS(&disk.changes, struct change);
    for (size_t i = 0; i < BUFFER_COUNT(&disk.changes, struct change); i++) {
        bool is_synced =
            changes[i].file != NULL ? changes[i].file == file : is_in(changes[i].path, folder);

        if (is_synced || strcmp(changes[i].path, removed) == 0)
            free(changes[i].path);
        else
            changes[kept++] = changes[i];
    }
    disk.changes.size = kept * sizeof *changes;
    pthread_mutex_unlock(&disk.lock);
}

static struct fs_file *watched_create(struct fs *fs, const char *path, struct error *error)
{
    struct fs_file *file = fs_local()->ops->create(fs, path, error);

    note_change(file, path);
    note_change(NULL, path);
    return file;
}

static int watched_write(struct fs_file *file, skink_bytes bytes, struct error *error)
{
    note_change(file, "the bytes of a file");
    return fs_local()->ops->write(file, bytes, error);
}

static int watched_sync(struct fs_file *file, struct error *error)
{
    settle(file, "", "");
    return fs_local()->ops->sync(file, error);
}

static int watched_make_folder(struct fs *fs, const char *path, struct error *error)
{
    note_change(NULL, path);
    return fs_local()->ops->make_folder(fs, path, error);
}

static int watched_sync_folder(struct fs *fs, const char *path, struct error *error)
{
    settle(NULL, path, "");
    return fs_local()->ops->sync_folder(fs, path, error);
}

static int watched_rename(struct fs *fs, const char *from, const char *to, struct error *error)
{
    note_change(NULL, to);
    return fs_local()->ops->rename(fs, from, to, error);
}

static int watched_remove(struct fs *fs, const char *path, struct error *error)
{
    settle(NULL, "", path);
    return fs_local()->ops->remove(fs, path, error);
}

static void assert_all_synced(void)
{
    if (disk.changes.size > 0)
        fail_msg("\"%s\" is not synced", BUFFER_ITEMS(&disk.changes, struct change)->path);
}

static void all_is_synced_when_a_task_acknowledges_or_has_committed(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "written"});

    disk.ops = *fs_local()->ops;
    disk.ops.create = watched_create;
    disk.ops.write = watched_write;
    disk.ops.sync = watched_sync;
    disk.ops.make_folder = watched_make_folder;
    disk.ops.sync_folder = watched_sync_folder;
    disk.ops.rename = watched_rename;
    disk.ops.remove = watched_remove;
    disk.fs.ops = &disk.ops;
    rig->workers[0].host.fs = &disk.fs;
    assert_true(rig_deploy(rig));
    for (int round = 0; round < 3; round++) {
        take(rig, 120, round == 1 ? (checkpoint_trigger){0} : ordinary(*state));
        assert_all_synced();
        rig_commit(rig);
        assert_all_synced();
    }
    rig_stop(rig);
    assert_string_not_equal(folder_names(*state, "checkpoints/shared"), "");
    buffer_free(&disk.changes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_halted_task_commits_and_does_nothing_else_until_it_is_resumed),
        SCENE_TEST(an_end_removes_just_the_parts_that_nothing_can_list),
        SCENE_TEST(at_least_once_records_pass_a_waiting_barrier_and_an_end_does_not),
        SCENE_TEST(all_is_synced_when_a_task_acknowledges_or_has_committed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
