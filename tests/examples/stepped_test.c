/* What a run cannot show of the examples, on the harness: silence, and the passing of time. */
#include <skink/test.h>

#include "tests/support/scene.h"

/* NOLINTBEGIN(bugprone-suspicious-include): the harness needs the jobs' own functions. */
#include "examples/StateMachineExample.c"

int count_window_average(skink_env *env);
#define skink_main count_window_average
#include "examples/CountWindowAverage.c"
/* NOLINTEND(bugprone-suspicious-include) */

static void send_events(skink_stream(event) in, uint32_t address, const char *types)
{
    for (; *types != '\0'; types++)
        skink_test_send(in, address, (uint8_t)*types);
}

static void a_wrong_event_alerts_and_leaves_the_state(void **state)
{
    skink_test *test = skink_test_new();
    skink_stream(event) in = skink_test_input(test, event);
    skink_stream(skink_str) out =
        skink_test_watch(skink_flat_map(skink_key_by(in, address), follow));

    (void)state;
    send_events(in, 0x0a000201, "af");
    send_events(in, 7, "cdgcbeg");
    send_events(in, 0x0a000201, "bbegg");
    assert_string_equal(skink_test_take(out), "ALERT 10.0.2.1 : W -> f\nALERT 10.0.2.1 : Y -> b\n"
                                              "ALERT 10.0.2.1 : Initial -> g\n");
    assert_int_equal(skink_test_keys(test), 0);
    skink_test_free(test);
}

static void the_generator_makes_no_mistake_of_its_own(void **state)
{
    enum { EVENTS = 20000 };
    skink_test *test = skink_test_new();
    skink_stream(event) events = skink_test_watch(
        skink_generate(skink_test_env(test), next_event, EVENTS, .params = skink_value(double, 0)));
    skink_stream(skink_str) out =
        skink_test_watch(skink_flat_map(skink_key_by(events, address), follow));

    (void)state;
    skink_test_end(test);
    assert_int_equal(skink_test_count(events), EVENTS);
    assert_string_equal(skink_test_take(out), "");
    assert_in_range(skink_test_keys(test), 1, MACHINES_MAX);
    skink_test_free(test);
}

static void a_first_value_waits_one_second_for_its_second(void **state)
{
    skink_test *test = skink_test_new();
    skink_stream(sample) in = skink_test_input(test, sample);
    skink_stream(sample) out = skink_test_watch(skink_flat_map(skink_key_by(in, key), average));

    (void)state;
    skink_test_send(in, 1, 100);
    skink_test_send(in, 2, 100);
    skink_test_set_time(test, 999);
    skink_test_send(in, 1, 11);
    skink_test_set_time(test, 1000);
    skink_test_send(in, 2, 11);
    skink_test_send(in, 2, 20);
    assert_string_equal(skink_test_take(out), "(1,55)\n(2,15)\n");
    skink_test_free(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrong_event_alerts_and_leaves_the_state),
        cmocka_unit_test(the_generator_makes_no_mistake_of_its_own),
        cmocka_unit_test(a_first_value_waits_one_second_for_its_second),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
