/* Runs an installed example on the embedded cluster. */
#ifndef SKINK_TESTS_EXAMPLES_EXAMPLE_H
#define SKINK_TESTS_EXAMPLES_EXAMPLE_H

#include "tests/task/rig.h"

/* Skink's options, then the example's file name and its flags. */
#define START(scene, ...)    \
    scene_start(scene, NULL, \
                WORDS(scene_installed(scene, "bin/skink"), "run", "-t", "local", __VA_ARGS__))

#define EXAMPLE(scene, ...) scene_finish(scene, START(scene, __VA_ARGS__))

/* The lines of the job itself, without those of the client and without the "2> " of a subtask. */
static inline const char *printed(struct scene *scene, const struct command *command)
{
    skink_str rest = str_of(scene_read(scene, command->out_path)), line;
    struct buffer lines = {0};
    const char *text;

    while (str_cut(&rest, '\n', &line) && rest.ptr != NULL) {
        int prefix = line.len >= 3 && line.ptr[1] == '>' ? 3 : 0;

        if (strncmp(line.ptr, "Job ", 4) != 0 && strncmp(line.ptr, "Program ", 8) != 0)
            buffer_printf(&lines, "%.*s\n", (int)line.len - prefix, line.ptr + prefix);
    }
    text = scene_printf(scene, "%s", buffer_text(&lines));
    buffer_free(&lines);
    return text;
}

static inline size_t count_of(const char *text, const char *part)
{
    size_t count = 0;

    for (; (text = strstr(text, part)) != NULL; text++)
        count++;
    return count;
}

/* Writes the text to a file of the scene, and frees it. */
static inline void save(struct scene *scene, const char *name, struct buffer *text)
{
    scene_write(scene, name, buffer_text(text));
    buffer_free(text);
}

#endif
