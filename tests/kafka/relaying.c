#include "tests/kafka/relaying.h"

struct broker *broker;

int start_broker(void **state)
{
    void *scene;

    (void)state;
    if (scene_setup(&scene) != 0)
        return -1;
    broker = broker_start(scene);
    return 0;
}

int stop_broker(void **state)
{
    (void)state;
    return scene_teardown(&(void *){broker->scene});
}

const char *relay_job(struct scene *scene)
{
    return scene_built(scene, "tests/kafka/jobs/.libs/relay.so");
}

const char *const *relay_words(struct scene *scene, const char *const *options,
                               const char *const *flags)
{
    struct buffer words = {0};
    const char *const *kept;

    process_append_words(&words, WORDS("run"));
    process_append_words(&words, options);
    process_append_words(&words, WORDS(relay_job(scene), "--brokers", broker->address));
    process_append_words(&words, flags);
    BUFFER_PUSH(&words, const char *, NULL);
    kept = arena_copy(&scene->arena, words.data, words.size);
    buffer_free(&words);
    return kept;
}

size_t count_lines(const char *text)
{
    size_t count = 0;

    for (; *text != '\0'; text++)
        count += *text == '\n';
    return count;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *printed(struct scene *scene, const struct command *run)
{
    const char *text = scene_read(scene, run->out_path), *end;
    const char **lines = ARENA_NEW(&scene->arena, const char *, count_lines(text) + 1);
    char *joined = ARENA_NEW(&scene->arena, char, strlen(text) + 1), *at = joined;
    size_t count = 0;

    for (; (end = strchr(text, '\n')) != NULL; text = end + 1) {
        if (strncmp(text + 1, "> ", 2) == 0)
            text += strlen("1> ");
        if (strncmp(text, "Job ", 4) != 0 && strncmp(text, "Program ", 8) != 0)
            lines[count++] = scene_printf(scene, "%.*s\n", (int)(end - text), text);
    }
    qsort(lines, count, sizeof *lines, compare_lines);
    for (size_t i = 0; i < count; i++)
        at = stpcpy(at, lines[i]);
    return joined;
}
