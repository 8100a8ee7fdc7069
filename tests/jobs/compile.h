/* Compiles in a scene as a user would, against the installed copy. */
#ifndef SKINK_TESTS_JOBS_COMPILE_H
#define SKINK_TESTS_JOBS_COMPILE_H

#include "tests/support/scene.h"

#define STRICT " -Wall -Wextra -Wpedantic -Wshadow -Werror"
#define AS_JOB " -shared -fPIC -o job.so $(pkg-config --cflags --libs skink)"

/* A program can link a sanitized library only if it is sanitized too. */
#if defined(__SANITIZE_ADDRESS__)
#define SANITIZE " -fsanitize=address,undefined"
#elif defined(__SANITIZE_THREAD__)
#define SANITIZE " -fsanitize=thread"
#else
#define SANITIZE ""
#endif

static const char *const compilers[] __attribute__((unused)) = {
    "gcc -std=c11", "clang -std=c11", "g++ -std=c++20 -x c++", "clang++ -std=c++20 -x c++"};

/* The source becomes job.c. */
static inline struct command *compile(struct scene *scene, const char *source, const char *compiler,
                                      const char *options)
{
    const char *const *variables =
        WORDS(scene_printf(scene, "PKG_CONFIG_PATH=%s", scene_installed(scene, "lib/pkgconfig")),
              "LC_ALL=C");
    const char *line = scene_printf(scene, "%s job.c %s", compiler, options);

    scene_write(scene, "job.c", source);
    return scene_finish(scene, scene_start(scene, variables, WORDS("sh", "-c", line)));
}

#define RUN_LOCALLY(scene, ...) \
    RUN(scene, scene_installed(scene, "bin/skink"), "run", "-t", "local", __VA_ARGS__)

#endif
