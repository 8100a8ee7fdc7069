/*
 * Random runs of the simulation.
 *
 *     chaos_test [COUNT [FIRST]]      the seeds from FIRST on; 1000 from 1 unless told
 *
 * With arguments it runs only those seeds. SKINK_SIM_TRACE=1 chaos_test 1 SEED replays one.
 */
#include <inttypes.h>

#include "tests/simulation/script.h"

enum { SEEDS_IN_CI = 1000, FAILURES_SHOWN = 20 };

struct seeds {
    uint64_t count;
    uint64_t first;
};

static void jobs_survive_random_faults(void **state)
{
    const struct seeds *seeds = *state;
    struct sim_outcome total = {0};
    uint64_t failures = 0;

    for (uint64_t seed = seeds->first; seed < seeds->first + seeds->count; seed++) {
        struct sim_outcome outcome = sim_chaos(seed, SIM_SOUND, false);

        total.events += outcome.events;
        total.faults += outcome.faults;
        total.elections += outcome.elections;
        total.simulated_ms += outcome.simulated_ms;
        if (outcome.violation[0] != '\0' && failures++ < FAILURES_SHOWN)
            print_error("seed %" PRIu64 ", at %" PRId64 " ms: %s\n", seed, outcome.simulated_ms,
                        outcome.violation);
    }
    print_message("%" PRIu64 " seeds: %" PRIu64 " faults, %" PRIu64 " elections, %" PRIu64
                  " events, %" PRId64 " simulated seconds, %" PRIu64 " failures\n",
                  seeds->count, total.faults, total.elections, total.events,
                  total.simulated_ms / 1000, failures);
    assert_int_equal(failures, 0);
}

static void a_seed_replays_exactly(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        uint64_t fingerprint = sim_chaos(seed, SIM_SOUND, false).fingerprint;

        assert_int_not_equal(sim_chaos(seed + 1, SIM_SOUND, false).fingerprint, fingerprint);
        assert_int_equal(sim_chaos(seed, SIM_SOUND, false).fingerprint, fingerprint);
    }
}

static void assert_caught(enum sim_sabotage sabotage, bool judges_output_only, const char *finding)
{
    for (uint64_t seed = 1; seed <= SEEDS_IN_CI; seed++) {
        struct sim_outcome outcome = sim_chaos(seed, sabotage, judges_output_only);

        if (strstr(outcome.violation, finding) != NULL) {
            print_message("seed %" PRIu64 ": %s\n", seed, outcome.violation);
            return;
        }
    }
    fail_msg("no seed found \"%s\"", finding);
}

static void writes_without_the_epoch_check_are_caught(void **state)
{
    (void)state;
    assert_caught(SIM_NO_EPOCH_CHECK, false, "two leaders had writes accepted");
}

static void a_commit_before_its_pointer_is_caught(void **state)
{
    (void)state;
    assert_caught(SIM_COMMIT_BEFORE_POINTER, false, "before its pointer");
}

static void a_commit_before_its_pointer_also_shows_in_the_output(void **state)
{
    (void)state;
    assert_caught(SIM_COMMIT_BEFORE_POINTER, true, "repeated records");
}

int main(int argc, char **argv)
{
    struct seeds seeds = {argc > 1 ? strtoull(argv[1], NULL, 10) : SEEDS_IN_CI,
                          argc > 2 ? strtoull(argv[2], NULL, 10) : 1};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(jobs_survive_random_faults, &seeds),
        cmocka_unit_test(a_seed_replays_exactly),
        cmocka_unit_test(writes_without_the_epoch_check_are_caught),
        cmocka_unit_test(a_commit_before_its_pointer_is_caught),
        cmocka_unit_test(a_commit_before_its_pointer_also_shows_in_the_output),
    };

    if (argc > 1)
        cmocka_set_test_filter("jobs_survive_random_faults");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
