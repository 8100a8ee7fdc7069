/* Paths and local files. */
#include <unistd.h>

#include "fs/fs.h"
#include "tests/support/scene.h"

static void locations_become_absolute_paths(void **state)
{
    static const char *const paths[][2] = {
        {"/a//b/./c/", "/a/b/c"},
        {"/a/../.b/..", "/a/../.b/.."},
        {"/.", "/"},
        {"file:/a", "/a"},
        {"FILE:///a", "/a"},
        {"./a:b", "/a:b"},
        {"a/b://c", "/a/b:/c"},
    };
    static const char *const refused[][2] = {
        {"", "empty"}, {"file://host/a", "names a host"}, {"s3://bucket/a", "\"s3://bucket/a\""}};
    struct error error;

    (void)state;
    assert_int_equal(chdir("/"), 0);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        char *path = fs_path_of(paths[i][0], &error);

        REQUIRE(path != NULL, &error);
        assert_string_equal(path, paths[i][1]);
        free(path);
    }
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_null(fs_path_of(refused[i][0], &error));
        assert_contains(error.message, refused[i][1]);
    }
}

static void remote_locations_keep_their_scheme(void **state)
{
    static const char *const paths[][2] = {{"S3://Bucket//a/./b/", "s3://Bucket/a/b"},
                                           {"s3://bucket/", "s3://bucket"},
                                           {"hdfs:///a b", "hdfs:///a b"},
                                           {"hdfs://host:8020", "hdfs://host:8020"},
                                           {"file:///a", "/a"}};
    static const char *const refused[][2] = {{"s3://key:secret@bucket/a", "credentials"},
                                             {"s3://bucket/a/..", "\"..\""},
                                             {"gs://bucket", "\"gs://bucket\""}};
    struct error error;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        char *path = fs_location_of(paths[i][0], &error);

        REQUIRE(path != NULL, &error);
        assert_string_equal(path, paths[i][1]);
        free(path);
    }
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_null(fs_location_of(refused[i][0], &error));
        assert_contains(error.message, refused[i][1]);
    }
}

#define assert_fails(call, error, expected) \
    (assert_int_equal(call, -1), assert_int_equal((error).code, expected))

static void nothing_is_replaced(void **state)
{
    const char *a = scene_write(*state, "a", "first"), *b = scene_write(*state, "b", "second");
    struct fs *fs = fs_local();
    struct error error;

    assert_fails(fs_write_file(fs, a, bytes_of("x", 1), &error), error, ERROR_EXISTS);
    assert_fails(fs->ops->rename(fs, b, a, &error), error, ERROR_EXISTS);
    assert_fails(fs_make_folders(fs, a, &error), error, ERROR_EXISTS);
    assert_contains(error.message, a);
    assert_string_equal(scene_read(*state, a), "first");
    assert_string_equal(scene_read(*state, b), "second");
}

static void reading_stops_at_the_end_and_at_the_limit(void **state)
{
    const char *path = scene_write(*state, "a", "12345");
    struct fs *fs = fs_local();
    struct buffer out = {0};
    struct error error;
    struct fs_file *file = fs->ops->open(fs, path, &error);

    assert_int_equal(fs->ops->read(file, 3, 100, &out, &error), 0);
    fs->ops->close(file);
    assert_fails(fs_read_file(fs, path, 4, &out, &error), error, ERROR_LIMIT);
    assert_fails(fs_read_file(fs, scene_path(*state, "b"), 5, &out, &error), error,
                 ERROR_NOT_FOUND);
    assert_int_equal(fs_read_file(fs, path, 5, &out, &error), 0);
    assert_string_equal(buffer_text(&out), "4512345");
    buffer_free(&out);
}

static void removal_follows_no_link(void **state)
{
    const char *kept = scene_write(*state, "kept/file", "kept"), *tree = scene_path(*state, "tree");
    struct fs *fs = fs_local();
    struct fs_entry entry;
    struct error error;

    scene_write(*state, "tree/a/b", "");
    assert_int_equal(symlink("../kept", scene_path(*state, "tree/link")), 0);
    assert_int_equal(fs->ops->remove(fs, tree, &error), 0);
    assert_fails(fs->ops->stat(fs, tree, &entry, &error), error, ERROR_NOT_FOUND);
    assert_int_equal(fs->ops->remove(fs, tree, &error), 0);
    assert_string_equal(scene_read(*state, kept), "kept");
}

/* The local file system, with a note of each sync. */
struct watched_fs {
    struct fs fs;
    size_t prefix;
    struct buffer syncs;
    bool full;
};

static int sync_file(struct fs_file *file, struct error *error)
{
    struct watched_fs *self = CONTAINER_OF(file->fs, struct watched_fs, fs);

    buffer_printf(&self->syncs, "file ");
    return self->full ? error_set(error, ERROR_IO, "full") : 0;
}

static int sync_folder(struct fs *fs, const char *path, struct error *error)
{
    struct watched_fs *self = CONTAINER_OF(fs, struct watched_fs, fs);

    (void)error;
    buffer_printf(&self->syncs, ".%s ", path + self->prefix);
    return 0;
}

static void a_written_file_is_durable_with_its_folders_or_gone(void **state)
{
    struct scene *scene = *state;
    struct fs_ops ops = *fs_local()->ops;
    struct watched_fs watched = {.fs = {&ops}, .prefix = strlen(scene->folder)};
    const char *second = scene_path(scene, "a/b/second");
    struct error error;

    ops.sync = sync_file;
    ops.sync_folder = sync_folder;
    /* As a call leaves it that fails before its sync. */
    assert_int_equal(ops.make_folder(&watched.fs, scene_path(scene, "a"), &error), 0);
    assert_int_equal(
        fs_write_file(&watched.fs, scene_path(scene, "a/b/first"), bytes_of("x", 1), &error), 0);
    assert_string_equal(buffer_text(&watched.syncs), ". ./a file ./a/b ");
    watched.full = true;
    assert_fails(fs_write_file(&watched.fs, second, bytes_of("x", 1), &error), error, ERROR_IO);
    assert_int_equal(access(second, F_OK), -1);
    buffer_free(&watched.syncs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(remote_locations_keep_their_scheme),
        SCENE_TEST(nothing_is_replaced),
        SCENE_TEST(reading_stops_at_the_end_and_at_the_limit),
        SCENE_TEST(removal_follows_no_link),
        SCENE_TEST(a_written_file_is_durable_with_its_folders_or_gone),
        cmocka_unit_test(locations_become_absolute_paths),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
