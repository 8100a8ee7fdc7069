#include "tests/savepoints/tallying.h"

#include <stdio.h>
#include <unistd.h>

enum { KEYS = 9973, SLOTS = 4, WORDS_MAX = 16 };

const char *tally_job(struct scene *scene)
{
    return scene_built(scene, "tests/savepoints/jobs/.libs/tally.so");
}

const char *start_tally(struct cluster *cluster, size_t parallelism, const char *const *options)
{
    struct scene *scene = cluster->scene;
    const char *words[WORDS_MAX] = {"run", "-p", scene_printf(scene, "%zu", parallelism)}, *id;
    size_t count = 3, begun = size_of(scene, "begun");

    while (*options != NULL)
        words[count++] = *options++;
    words[count] = tally_job(scene);
    WAIT_UNTIL(cluster_count(cluster, "slots-available") == SLOTS);
    id = job_id_of(scene, scene_finish(scene, cluster_client(cluster, words)));
    WAIT_UNTIL(size_of(scene, "begun") >= begun + parallelism);
    return id;
}

const char *savepoint_of(struct scene *scene, const struct command *command)
{
    assert_status(command, 0);
    return line_after(scene, command->out, "Savepoint completed. Path: file:");
}

const char *checkpoint_of(struct cluster *cluster, const char *job_id)
{
    json_t *latest;

    WAIT_UNTIL((latest = json_object_get(
                    json_object_get(job_get(cluster, job_id, "/checkpoints"), "latest"),
                    "completed")) != NULL);
    return strchr(json_text_at(latest, "external_path"), '/');
}

void finish_tally(struct cluster *cluster, const char *job_id)
{
    const char *order = scene_write(cluster->scene, "end", "");

    WAIT_UNTIL(job_is(cluster, job_id, "FINISHED"));
    assert_int_equal(unlink(order), 0);
}

/* The source's order holds for each key, so a number's tally follows from the number. */
size_t assert_tallies_exact(struct scene *scene)
{
    const char *text = committed(scene, "out");
    size_t count = 0;
    bool *seen;

    for (const char *at = text; *at != '\0'; at++)
        count += *at == '\n';
    seen = ARENA_NEW(&scene->arena, bool, count + 1);
    for (char *at = (char *)text; *at != '\0'; at += strlen(")\n")) {
        size_t number = strtoull(at + 1, &at, 10);

        assert_true(number < count && !seen[number]);
        seen[number] = true;
        assert_int_equal(strtoull(at + 1, &at, 10), number % KEYS);
        assert_int_equal(strtoull(at + 1, &at, 10), number / KEYS + 1);
    }
    return count;
}

void assert_finished_exactly(struct scene *scene)
{
    assert_string_equal(committed(scene, "total"),
                        scene_printf(scene, "(0,0,%zu)\n", assert_tallies_exact(scene)));
}

const char *shell(struct scene *scene, const char *command)
{
    struct command *run = RUN(scene, "sh", "-c", command);

    assert_status(run, 0);
    return run->out;
}

const char *request(struct cluster *cluster, const char *method, const char *path, const char *body)
{
    struct scene *scene = cluster->scene;
    struct command *curl =
        RUN(scene, "curl", "-si", "--noproxy", "*", "-X", method, "-d", body, "-H",
            scene_printf(scene, "Authorization: Bearer %s", cluster->token),
            scene_printf(scene, "http://" SANDBOX_HOST ":%u%s",
                         cluster->jobmanagers[0]->port.number, path));

    assert_status(curl, 0);
    return curl->out;
}
