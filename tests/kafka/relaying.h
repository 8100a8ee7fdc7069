/* Running jobs/relay.c against one broker, which a program's tests share. */
#ifndef SKINK_TESTS_KAFKA_RELAYING_H
#define SKINK_TESTS_KAFKA_RELAYING_H

#include "tests/cli/probing.h"
#include "tests/kafka/broker.h"

extern struct broker *broker;

int start_broker(void **state);
int stop_broker(void **state);

const char *relay_job(struct scene *scene);

/* The words of `skink run` with those options, for the job with those flags. */
const char *const *relay_words(struct scene *scene, const char *const *options,
                               const char *const *flags);

#define START_RELAY(scene, subtasks, ...)                                             \
    start_alone(scene, relay_words(scene,                                             \
                                   WORDS("-t", "local", "-p", #subtasks,              \
                                         "-Dexecution.checkpointing.interval=100ms"), \
                                   WORDS(__VA_ARGS__)))
#define RELAY(scene, subtasks, ...) scene_finish(scene, START_RELAY(scene, subtasks, __VA_ARGS__))

/* The lines that the job has printed so far, sorted, and without their subtasks' numbers. */
const char *printed(struct scene *scene, const struct command *run);

/* A run must end well, having printed those lines; or fail for good, and say that. */
#define assert_prints(scene, run, lines)                   \
    do {                                                   \
        struct command *ended = scene_finish(scene, run);  \
                                                           \
        assert_status(ended, 0);                           \
        assert_string_equal(printed(scene, ended), lines); \
    } while (0)

#define assert_refused(scene, run, why)                   \
    do {                                                  \
        struct command *ended = scene_finish(scene, run); \
                                                          \
        assert_int_not_equal(ended->status, 0);           \
        assert_contains(ended->err, why);                 \
    } while (0)

size_t count_lines(const char *text);

#endif
