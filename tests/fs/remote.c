#include "tests/fs/remote.h"

#include <stdio.h>

#include "tests/base/dice.h"

static void free_router(void *fs)
{
    fs_router_free(fs);
}

struct fs *remote_fs_new(struct scene *scene, fs_settings settings)
{
    struct fs *fs;

    setenv("SKINK_MODULE_DIR", scene_installed(scene, "lib/skink/modules"), true);
    settings.spool_folder = str_of(scene->folder);
    fs = fs_router_new(&settings);
    scene_defer(scene, free_router, fs);
    return fs;
}

void remote_put(struct fs *fs, const char *path, const char *text)
{
    struct error error;

    REQUIRE(fs_write_file(fs, path, bytes_of(text, strlen(text)), &error) == 0, &error);
}

const char *remote_get(struct scene *scene, struct fs *fs, const char *path)
{
    struct buffer text = {0};
    struct error error;

    REQUIRE(fs_read_file(fs, path, SIZE_MAX, &text, &error) == 0, &error);
    buffer_text(&text);
    scene_defer(scene, free, text.data);
    return (const char *)text.data;
}

static void note_name(void *names, const struct fs_entry *entry)
{
    buffer_printf(names, "%s%s\n", entry->name, entry->is_folder ? "/" : "");
}

const char *remote_names_in(struct scene *scene, struct fs *fs, const char *folder)
{
    struct buffer names = {0};
    struct error error;

    REQUIRE(fs->ops->list(fs, folder, note_name, &names, &error) == 0 ||
                error.code == ERROR_NOT_FOUND,
            &error);
    buffer_text(&names);
    scene_defer(scene, free, names.data);
    return (const char *)names.data;
}

#define assert_fails(call, expected) \
    (assert_int_equal(call, -1), assert_int_equal(error.code, expected))

void assert_acts_as_a_file_system(struct scene *scene, struct fs *fs, const char *root)
{
    static const char odd[] = "a b+c&d=%41?#<é>~";
    const char *first = scene_printf(scene, "%s/in/%s", root, odd),
               *second = scene_printf(scene, "%s/in/second", root),
               *moved = scene_printf(scene, "%s/in/%s.moved", root, odd),
               *neighbour = scene_printf(scene, "%s/inner", root),
               *folder = scene_printf(scene, "%s/in", root);
    struct fs_entry entry;
    struct error error;

    assert_fails(fs->ops->stat(fs, first, &entry, &error), ERROR_NOT_FOUND);
    assert_contains(error.message, first);
    remote_put(fs, first, "first");
    remote_put(fs, second, "");
    remote_put(fs, neighbour, "neighbour");
    assert_true(fs->ops->stat(fs, folder, &entry, &error) == 0 && entry.is_folder);
    assert_true(fs->ops->stat(fs, second, &entry, &error) == 0 && !entry.is_folder &&
                entry.size == 0);
    assert_string_equal(remote_names_in(scene, fs, folder),
                        scene_printf(scene, "%s\nsecond\n", odd));
    assert_contains(remote_names_in(scene, fs, root), "in/\n");

    assert_fails(fs_write_file(fs, first, bytes_of("x", 1), &error), ERROR_EXISTS);
    assert_fails(fs->ops->rename(fs, first, second, &error), ERROR_EXISTS);
    REQUIRE(fs->ops->rename(fs, first, moved, &error) == 0, &error);
    assert_fails(fs->ops->rename(fs, first, scene_printf(scene, "%s/third", folder), &error),
                 ERROR_NOT_FOUND);
    assert_string_equal(remote_get(scene, fs, moved), "first");
    assert_string_equal(remote_get(scene, fs, second), "");

    for (int i = 0; i < 2; i++)
        REQUIRE(fs->ops->remove(fs, folder, &error) == 0, &error);
    assert_fails(fs->ops->stat(fs, moved, &entry, &error), ERROR_NOT_FOUND);
    assert_string_equal(remote_get(scene, fs, neighbour), "neighbour");
}

void assert_lists_many_files(struct scene *scene, struct fs *fs, const char *root, size_t count)
{
    struct buffer expected = {0};
    struct error error;

    for (size_t i = 0; i < count; i++) {
        struct fs_file *file =
            fs->ops->create(fs, scene_printf(scene, "%s/%05zu +", root, i), &error);

        REQUIRE(file != NULL && fs->ops->sync(file, &error) == 0, &error);
        fs->ops->close(file);
        buffer_printf(&expected, "%05zu +\n", i);
    }
    assert_string_equal(remote_names_in(scene, fs, root), buffer_text(&expected));
    buffer_free(&expected);
}

void assert_keeps_a_large_file(struct scene *scene, struct fs *fs, const char *root)
{
    enum { SIZE = 34 << 20, PIECE = 300000 };
    const char *hidden = scene_printf(scene, "%s/.large", root),
               *path = scene_printf(scene, "%s/large", root);
    uint64_t *words = ARENA_NEW(&scene->arena, uint64_t, SIZE / sizeof *words);
    struct buffer read = {0};
    struct dice dice = {1};
    struct fs_file *file;
    struct error error;

    for (size_t i = 0; i < SIZE / sizeof *words; i++)
        words[i] = dice_bits(&dice);
    REQUIRE(fs_write_file(fs, hidden, bytes_of(words, SIZE), &error) == 0 &&
                fs->ops->rename(fs, hidden, path, &error) == 0,
            &error);
    file = fs->ops->open(fs, path, &error);
    REQUIRE(file != NULL, &error);
    for (size_t at = 0; at < SIZE + PIECE; at += PIECE)
        REQUIRE(fs->ops->read(file, at, PIECE, &read, &error) == 0, &error);
    REQUIRE(fs->ops->read(file, 5, 10, &read, &error) == 0, &error);
    assert_true(read.size == SIZE + 10 && memcmp(read.data, words, SIZE) == 0);
    assert_memory_equal(read.data + SIZE, (char *)words + 5, 10);
    fs->ops->close(file);
    buffer_free(&read);
}

/* ---- A cluster ---- */

enum { LINES_PER_FILE = 3000, FILES = 4 };

/* Line N of all has the number N % 1000. */
static void add_input(struct scene *scene, struct fs *fs, const char *root, int file)
{
    struct buffer text = {0};

    for (int i = 0; i < LINES_PER_FILE; i++)
        buffer_printf(&text, "%d\n", i % 1000);
    remote_put(fs, scene_printf(scene, "%s/.arriving", root), buffer_text(&text));
    buffer_free(&text);
    assert_int_equal(fs->ops->rename(fs, scene_printf(scene, "%s/.arriving", root),
                                     scene_printf(scene, "%s/in/%d", root, file),
                                     &(struct error){0}),
                     0);
}

/* Each number has to come with the counts 1, 2, 3 and so on, and none twice. */
static size_t count_output(struct scene *scene, struct fs *fs, const char *root)
{
    skink_str names = str_of(remote_names_in(scene, fs, scene_printf(scene, "%s/out", root))), name;
    uint32_t seen[1000] = {0};
    size_t lines = 0;

    while (str_cut(&names, '\n', &name)) {
        if (name.len == 0 || name.ptr[0] == '.')
            continue;
        for (char *at = (char *)remote_get(
                 scene, fs, scene_printf(scene, "%s/out/" STR_FORMAT, root, STR_ARG(name)));
             *at != '\0'; at++, lines++) {
            unsigned long number = strtoul(at, &at, 10), count = strtoul(at, &at, 10);

            assert_true(number < 1000 && count > 0 && count <= FILES * LINES_PER_FILE / 1000);
            assert_false(seen[number] >> count & 1);
            seen[number] |= 1U << count;
        }
    }
    return lines;
}

static const char *submit(struct cluster *cluster, const char *root, const char *option,
                          const char *value)
{
    struct scene *scene = cluster->scene;
    struct command *run = SKINK(cluster, "run", "-d", option, value,
                                scene_built(scene, "tests/fs/.libs/tally.so"), "--folder", root);

    assert_status(run, 0);
    return scene_printf(scene, "%.32s", strstr(run->out, "JobID ") + strlen("JobID "));
}

void assert_serves_a_cluster(struct scene *scene, struct fs *fs, const char *root,
                             const char *const *lines, loop_fn *trouble)
{
    const char *all[16] = {
        "execution.checkpointing.interval: 300ms", "taskmanager.numberOfTaskSlots: 2",
        scene_printf(scene, "high-availability.storageDir: %s/ha", root),
        scene_printf(scene, "execution.checkpointing.dir: %s/checkpoints", root)};
    const char *job, *savepoint;
    struct cluster *cluster;
    struct command *stop;

    for (size_t i = 0; lines[i] != NULL; i++)
        all[4 + i] = lines[i];
    cluster = cluster_start(scene, &(struct cluster_plan){1, 2, 2, all});
    remote_put(fs, scene_printf(scene, "%s/in/empty", root), "");
    add_input(scene, fs, root, 1);
    job = submit(cluster, root, "-p", "2");
    WAIT_UNTIL(count_output(scene, fs, root) == LINES_PER_FILE);
    assert_contains(remote_names_in(scene, fs, scene_printf(scene, "%s/checkpoints/%s", root, job)),
                    "shared/");

    add_input(scene, fs, root, 2);
    process_kill(&cluster->jobmanagers[0]->process);
    for (size_t i = 0; i < 2; i++)
        process_kill(&cluster->taskmanagers[i]->process);
    cluster_add(cluster, SANDBOX_TASKMANAGER);
    WAIT_UNTIL(count_output(scene, fs, root) == 2 * LINES_PER_FILE);

    add_input(scene, fs, root, 3);
    if (trouble != NULL)
        trouble(scene);
    stop = SKINK(cluster, "stop", "-p", scene_printf(scene, "%s/savepoints", root), job);
    assert_status(stop, 0);
    savepoint = strstr(stop->out, root);
    assert_non_null(savepoint);
    add_input(scene, fs, root, 4);
    submit(cluster, root, "-s",
           scene_printf(scene, "%.*s", (int)strcspn(savepoint, "\n"), savepoint));
    WAIT_UNTIL(count_output(scene, fs, root) == FILES * LINES_PER_FILE);
    WAIT_UNTIL(remote_names_in(scene, fs, scene_printf(scene, "%s/checkpoints/%s", root, job))[0] ==
               '\0');
}
