/*
 * What a test with files and processes needs. A scene is the state of a SCENE_TEST: it owns a
 * temporary folder, every string returned here and every process started here, and clears them
 * away even when the test fails. A call that goes wrong fails the test.
 *
 * tools/check sets SKINK_TEST_PREFIX, SKINK_TEST_BUILD and SKINK_TEST_SOURCE. With SKINK_TEST_KEEP
 * the folder stays, under $TMPDIR.
 */
#ifndef SKINK_TESTS_SUPPORT_SCENE_H
#define SKINK_TESTS_SUPPORT_SCENE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/loop.h"
#include "drill/ensemble.h"

/* Nothing that works takes this long, even under a sanitizer on a busy machine. */
enum { PATIENCE_MS = 60000 };

struct scene {
    const char *folder;
    struct arena arena;
    struct buffer cleanups;
    size_t commands;
};

#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, scene_setup, scene_teardown)

int scene_setup(void **state);
int scene_teardown(void **state);

/* Runs at teardown, before those deferred earlier. */
void scene_defer(struct scene *scene, loop_fn *cleanup, void *arg);

/* Fails the test with the error's message unless `succeeded`. */
#define REQUIRE(succeeded, error) \
    ((succeeded) ? (void)0 : scene_fail((error)->message, __FILE__, __LINE__))

#define WAIT_UNTIL(condition)                                                    \
    for (int64_t since_ns = clock_monotonic_ns(); !(condition); process_pause()) \
        if (clock_monotonic_ns() - since_ns > PATIENCE_MS * NS_PER_MS)           \
    scene_fail("gave up waiting until " #condition, __FILE__, __LINE__)

#define assert_contains(text, part) scene_assert_contains(text, part, __FILE__, __LINE__)

_Noreturn void scene_fail(const char *why, const char *file, int line);
void scene_assert_contains(const char *text, const char *part, const char *file, int line);

/* ---- Strings and files ---- */

const char *scene_printf(struct scene *scene, const char *format, ...) PRINTF_LIKE(2, 3);

/* Paths in the scene's folder, the installed prefix, the build folder and the sources. */
const char *scene_path(struct scene *scene, const char *name);
const char *scene_installed(struct scene *scene, const char *name);
const char *scene_built(struct scene *scene, const char *name);
const char *scene_source(struct scene *scene, const char *name);

/* For this process, which has to be linked with -export-dynamic. */
void use_installed_modules(void);

/* Writes or replaces a file in the scene's folder, with the folders above it. Returns its path. */
const char *scene_write(struct scene *scene, const char *name, const char *text);

/* The same, for its owner alone. */
const char *scene_write_secret(struct scene *scene, const char *name, const char *text);

/* A whole file; empty if there is none. */
const char *scene_read(struct scene *scene, const char *path);

/* Whether a file, such as a log, holds the text by now. */
bool file_contains(const char *path, const char *text);

/* ---- Processes ---- */

struct command {
    struct process process;
    const char *out_path, *err_path;

    /* Once it has finished. `err` lacks the line with a local run's link, which always differs. */
    int status;
    const char *out, *err;
};

/* In the scene's folder, which also holds its state folder. `variables` may be NULL. */
struct command *scene_start(struct scene *scene, const char *const *variables,
                            const char *const *words);

/* Waits for its end, and returns it. */
struct command *scene_finish(struct scene *scene, struct command *command);

#define RUN(scene, ...) scene_finish(scene, scene_start(scene, NULL, WORDS(__VA_ARGS__)))

/* Shows what the command said if its status is another. */
#define assert_status(command, status) scene_assert_status(command, status, __FILE__, __LINE__)

void scene_assert_status(const struct command *command, int status, const char *file, int line);

/* A port that is free, and that no other test will take. */
uint16_t scene_port(struct scene *scene);

/* ZooKeeper servers that serve at an IPv4 address of this network namespace. */
struct ensemble *scene_zookeeper(struct scene *scene, const char *host, size_t count);

#endif
