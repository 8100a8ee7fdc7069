#include "tests/cli/probing.h"

#include <sys/stat.h>

#include "fs/fs.h"
#include "rest/protocol.h"

#define SUBMITTED "Job has been submitted with JobID "

struct command *start_alone(struct scene *scene, const char *const *words)
{
    size_t count = 0;
    const char **all;

    while (words[count] != NULL)
        count++;
    all = ARENA_NEW(&scene->arena, const char *, count + 2);
    all[0] = scene_installed(scene, "bin/skink");
    memcpy(all + 1, words, count * sizeof *words);
    mkdir(scene_path(scene, "tmp"), S_IRWXU);
    return scene_start(scene, WORDS(scene_printf(scene, "TMPDIR=%s/tmp", scene->folder)), all);
}

const char *test_job(struct scene *scene, const char *name)
{
    return scene_built(scene, scene_printf(scene, "tests/cli/jobs/.libs/%s.so", name));
}

const char *word_count(struct scene *scene)
{
    return scene_installed(scene, "lib/skink/examples/WordCount.so");
}

const char *job_id_of(struct scene *scene, struct command *run)
{
    const char *line;

    WAIT_UNTIL(file_contains(run->out_path, SUBMITTED) || process_wait(&run->process, 0));
    line = strstr(scene_read(scene, run->out_path), SUBMITTED);
    if (line == NULL)
        scene_fail(scene_read(scene, run->err_path), __FILE__, __LINE__);
    line += strlen(SUBMITTED);
    assert_int_equal(strspn(line, "0123456789abcdef"), REST_JOB_ID_LENGTH);
    return scene_printf(scene, "%.*s", REST_JOB_ID_LENGTH, line);
}

json_t *job_get(struct cluster *cluster, const char *job_id, const char *rest)
{
    return cluster_get(cluster, NULL, scene_printf(cluster->scene, "/jobs/%s%s", job_id, rest));
}

bool job_is(struct cluster *cluster, const char *job_id, const char *state)
{
    return strcmp(json_text_at(job_get(cluster, job_id, "/status"), "status"), state) == 0;
}

int64_t latest_checkpoint(struct cluster *cluster, const char *job_id)
{
    json_t *latest = json_object_get(job_get(cluster, job_id, "/checkpoints"), "latest");

    return json_integer_at(json_object_get(latest, "completed"), "id");
}

void await_checkpoint(struct cluster *cluster, const char *job_id)
{
    int64_t seen = 0;

    /* The first is an old one, and the second may have been under way. */
    for (int i = 0; i < 3; i++) {
        int64_t before = seen;

        WAIT_UNTIL((seen = latest_checkpoint(cluster, job_id)) > before);
    }
}

size_t size_of(struct scene *scene, const char *name)
{
    struct stat status;

    return stat(scene_path(scene, name), &status) == 0 ? (size_t)status.st_size : 0;
}

struct walk {
    struct scene *scene;
    const char *folder;
    struct buffer *text;
};

static void gather(void *arg, const struct fs_entry *entry)
{
    const struct walk *walk = arg;
    const char *path = scene_printf(walk->scene, "%s/%s", walk->folder, entry->name);
    struct error error;

    if (entry->name[0] == '.' || entry->name[0] == '_')
        return;
    REQUIRE((entry->is_folder
                 ? fs_local()->ops->list(fs_local(), path, gather,
                                         &(struct walk){walk->scene, path, walk->text}, &error)
                 : fs_read_file(fs_local(), path, SIZE_MAX / 2, walk->text, &error)) == 0,
            &error);
}

const char *committed(struct scene *scene, const char *folder)
{
    struct buffer text = {0};
    const char *all;

    gather(&(struct walk){scene, scene->folder, &text},
           &(struct fs_entry){.name = folder, .is_folder = true});
    all = arena_str(&scene->arena, (skink_str){buffer_text(&text), text.size}).ptr;
    buffer_free(&text);
    return all;
}

struct tick {
    long subtask, number, is_last;
};

static int compare_ticks(const void *left, const void *right)
{
    const struct tick *a = left, *b = right;

    if (a->subtask != b->subtask)
        return a->subtask < b->subtask ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

size_t assert_ticks_exact(const char *text, size_t subtasks)
{
    struct buffer ticks = {0};
    struct tick expected = {0};
    size_t count;
    char *at;

    while ((at = strchr(text, '(')) != NULL) {
        struct tick tick;

        tick.subtask = strtol(at + 1, &at, 10);
        tick.number = strtol(at + 1, &at, 10);
        tick.is_last = strtol(at + 1, &at, 10);
        assert_memory_equal(at, ")\n", 2);
        buffer_append(&ticks, &tick, sizeof tick);
        text = at;
    }
    count = BUFFER_COUNT(&ticks, struct tick);
    if (count > 0)
        qsort(ticks.data, count, sizeof(struct tick), compare_ticks);
    for (size_t i = 0; i < count; i++) {
        const struct tick *tick = &BUFFER_ITEMS(&ticks, struct tick)[i];

        assert_int_equal(tick->subtask, expected.subtask);
        assert_int_equal(tick->number, expected.number++);
        if (tick->is_last)
            expected = (struct tick){.subtask = expected.subtask + 1};
    }
    buffer_free(&ticks);
    assert_int_equal(expected.subtask, subtasks);
    assert_int_equal(expected.number, 0);
    return count;
}

int64_t elapsed_ms(int64_t since_ns)
{
    return (clock_monotonic_ns() - since_ns) / NS_PER_MS;
}
