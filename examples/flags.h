/* The flags that several examples share. */
#ifndef FLAGS_H
#define FLAGS_H

#include <skink.h>
#include <stdio.h>

/* The flag's value. Without one, it says what the job does instead, and gives NULL. */
static inline const char *flag_or_hint(skink_env *env, const char *flag, const char *instead)
{
    const char *value = skink_arg_optional(env, flag);

    if (value == NULL)
        fprintf(stderr, "No --%s is given, so the job %s.\n", flag, instead);
    return value;
}

/* --input PATH, once or more, and --discovery-interval DURATION. NULL if there is no input. */
static inline skink_stream(skink_str) read_inputs(skink_env *env)
{
    int64_t interval_ms = skink_arg_duration(env, "discovery-interval", 0);
    skink_stream(skink_str) all = NULL;
    const char *path;

    flag_or_hint(env, "input", "uses its built-in data");
    for (size_t i = 0; (path = skink_arg_at(env, "input", i)) != NULL; i++) {
        skink_stream(skink_str) lines =
            skink_read_text(env, path, .discovery_interval_ms = interval_ms);

        all = all != NULL ? skink_union(all, lines) : lines;
    }
    return all;
}

/* Lets a flag of the job stand for one of Skink's options. */
static inline void flag_sets_option(skink_env *env, const char *flag, const char *option)
{
    const char *value = skink_arg_optional(env, flag);

    if (value != NULL)
        skink_configure(env, option, value);
}

/* --output FOLDER. A macro, since it takes streams of any type. A parallelism of 0 is the job's. */
#define WRITE_OR_PRINT(env, stream, subtasks)                                   \
    do {                                                                        \
        const char *folder = flag_or_hint(env, "output", "prints its results"); \
                                                                                \
        if (folder != NULL)                                                     \
            skink_write_text(stream, folder, .parallelism = (subtasks));        \
        else                                                                    \
            skink_print(stream, .parallelism = (subtasks));                     \
    } while (0)

#endif
