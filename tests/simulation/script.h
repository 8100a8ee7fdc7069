/* For tests that tell the simulation a story. The rules of checker.c hold in these too. */
#ifndef SKINK_TESTS_SIMULATION_SCRIPT_H
#define SKINK_TESTS_SIMULATION_SCRIPT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "tests/simulation/sim.h"

enum { SECOND_MS = 1000, MINUTE_MS = 60000 };

#define PLAN(...) (&(const struct sim_plan){__VA_ARGS__})

#define SCRIPT(test) cmocka_unit_test_teardown(test, script_teardown)

#define AWAIT(sim, condition, limit_ms)                             \
    do {                                                            \
        bool script_held = SIM_RUN_UNTIL(sim, condition, limit_ms); \
                                                                    \
        assert_string_equal((sim)->world.violation, "");            \
        if (!script_held)                                           \
            fail_msg("not within %s: %s", #limit_ms, #condition);   \
    } while (0)

#define ASSERT_CONTAINS(text, part)                      \
    do {                                                 \
        if (strstr(text, part) == NULL)                  \
            fail_msg("\"%s\" lacks \"%s\"", text, part); \
    } while (0)

/* A cluster that has elected a leader and come to rest. It replaces the test's earlier one. */
struct sim *script_cluster(void **state, int jobmanagers, int taskmanagers, int slots);
int script_teardown(void **state);

/* Submits a job, and returns when all its subtasks have committed something. */
struct sim_job *script_running_job(struct sim *sim, const struct sim_plan *plan);

/* Until each subtask has committed more than it has now. */
void script_await_commits(struct sim_job *job, int64_t limit_ms);

/* Until the client has seen that end. */
void script_await_end(struct sim_job *job, enum job_state end, int64_t limit_ms);

/* Lets the cluster tidy up, and requires that nothing is left. */
void script_expect_no_leftovers(struct sim *sim);

/* Those with that prefix in the job's checkpoint folder, or in one below it such as "/shared". */
size_t script_count_files(struct sim_job *job, const char *below, const char *prefix);

cluster_view script_view(struct sim *sim);

/* The first in line. */
struct sim_node *script_standby(struct sim *sim);

#endif
