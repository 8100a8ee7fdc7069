/*
 * The harness of skink/test.h. It deploys a job's graph as the real tasks, with their channels and
 * gates, but starts no thread: the caller's steps each in turn until none has anything to do. So
 * nothing is in flight between two steps, and a checkpoint needs no barrier.
 *
 * harness.c runs the tasks. ports.c has the operators through which records go in and come out.
 */
#ifndef SKINK_HARNESS_HARNESS_H
#define SKINK_HARNESS_HARNESS_H

#include <skink/test.h>

#include "graph/env.h"
#include "task/task.h"
#include "task/wiring.h"

/* An input, or a watched stream. */
struct port {
    const skink_node *node;
    const char *uid;
    bool is_input;
    struct op *op; /* of the current attempt */

    struct buffer seen; /* of struct sighting */
    struct buffer text;
    int64_t watermark;
    struct port *next;
};

struct skink_test {
    skink_env env;
    struct program_call call;
    struct config *config;
    struct program *program;
    struct port *ports;
    bool unmet; /* an expectation */

    struct task_host host; /* has a graph once the building is over */
    deployment_plan plan;
    struct wiring wiring;
    bool deployed;
    bool ending;
    bool failed;
    struct error failure;

    int64_t clock_ms;
    int64_t passed_ms; /* in all, on that clock */
    uint64_t checkpoint;
    struct buffer saved; /* of operator_snapshot *, in the order of the tasks */
};

extern const struct op_kind test_input_kind, test_output_kind;

/* Ends the building, if it has not ended. Returns whether a step can be taken. */
bool harness_is_running(skink_test *test);

/* Runs the tasks until they have nothing to do. */
void harness_settle(skink_test *test);

void ports_free(skink_test *test);

#endif
