/* A small file system that fills up under a running job, and is then cleared. */
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/partition/site.h"

#define CAUSE "No space left on device"

static void unmount(void *path)
{
    umount2(path, MNT_DETACH);
}

/* Returns the path of the file that will fill it. */
static const char *mount_small_disk(struct scene *scene, const char *name)
{
    const char *path = scene_path(scene, name);

    assert_int_equal(mkdir(path, S_IRWXU), 0);
    assert_int_equal(mount("small", path, "tmpfs", 0, "size=16m"), 0);
    scene_defer(scene, unmount, (char *)path);
    return scene_printf(scene, "%s/.filler", path);
}

/* The cluster frees space as it goes, so that this is repeated until it has run out. */
static void fill(const char *filler)
{
    static const char page[4096];
    int fd = open(filler, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);

    assert_true(fd >= 0);
    while (write(fd, page, sizeof page) > 0)
        continue;
    close(fd);
}

static void a_full_checkpoint_disk_fails_checkpoints_and_heals(void **state)
{
    const char *filler = mount_small_disk(*state, "checkpoints");
    struct site *site = site_start(*state);

    WAIT_UNTIL((fill(filler), strstr(site_report(site).problems, CAUSE) != NULL));
    assert_contains(site_report(site).problems, "checkpoints");
    assert_true(file_contains(site->leader.log, CAUSE));
    assert_int_equal(unlink(filler), 0);
    assert_int_equal(site_heal_and_check(site).epoch, 1);
    assert_int_equal(site_restarted_subtasks(site), 0);
}

static void a_full_output_disk_holds_the_job_up_and_heals(void **state)
{
    const char *filler = mount_small_disk(*state, "output");
    struct site *site = site_start(*state);

    WAIT_UNTIL((fill(filler), file_contains(site->leader.log, CAUSE)));
    WAIT_UNTIL((fill(filler), site_report(site).restarts >= 3));
    assert_int_equal(unlink(filler), 0);
    assert_int_equal(site_heal_and_check(site).epoch, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_full_checkpoint_disk_fails_checkpoints_and_heals),
        SCENE_TEST(a_full_output_disk_holds_the_job_up_and_heals),
    };

    return cmocka_run_group_tests(tests, network_isolate, NULL);
}
