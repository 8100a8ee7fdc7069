/* The event loop, arenas, errors, the log, and overlapped calls. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/event_loop.h"
#include "base/log.h"
#include "base/overlap.h"
#include "tests/base/dice.h"
#include "tests/support/scene.h"

enum { POSTERS = 12, POSTS = 500 };

struct poster {
    struct loop *loop;
    int posts[POSTS];
    bool done;
};

static void count_post(void *post)
{
    ++*(int *)post;
}

static void post_all(void *arg)
{
    struct poster *poster = arg;

    for (size_t i = 0; i < POSTS; i++)
        loop_post(poster->loop, count_post, &poster->posts[i]);
}

static void check_posts(void *arg)
{
    struct poster *poster = arg;

    poster->done = true;
    for (size_t i = 0; i < POSTS; i++)
        poster->done &= poster->posts[i] == 1;
}

static void freeing_a_loop_sees_all_work_and_its_posts_through(void **state)
{
    struct loop *loop = event_loop_new();
    struct poster posters[POSTERS] = {0};

    (void)state;
    for (size_t i = 0; i < POSTERS; i++) {
        posters[i].loop = loop;
        loop_offload(loop, post_all, check_posts, &posters[i]);
        assert_false(posters[i].done);
    }
    event_loop_free(loop);
    for (size_t i = 0; i < POSTERS; i++)
        assert_true(posters[i].done);
}

struct timers {
    struct loop *loop;
    struct timer *last, *stopped;
    bool wrong_one_fired;
};

static void fire_wrongly(void *timers)
{
    ((struct timers *)timers)->wrong_one_fired = true;
}

static void fire_last(void *arg)
{
    struct timers *timers = arg;

    timer_free(timers->last);
    timers->last = NULL;
    event_loop_stop(timers->loop);
}

static void post_for_ever(void *arg)
{
    struct timers *timers = arg;

    if (timers->last != NULL)
        loop_post(timers->loop, post_for_ever, timers);
}

static void timers_are_moved_stopped_and_not_starved_by_posts(void **state)
{
    struct timers timers = {.loop = event_loop_new()};
    int64_t began_ms = loop_now_ms(timers.loop);

    (void)state;
    timers.last = timer_new(timers.loop, fire_last, &timers);
    timers.stopped = timer_new(timers.loop, fire_wrongly, &timers);
    timer_start(timers.stopped, 0);
    timer_stop(timers.stopped);
    timer_start(timers.last, 0);
    timer_start(timers.last, 20);
    post_for_ever(&timers);
    event_loop_run(timers.loop);
    assert_true(loop_now_ms(timers.loop) - began_ms >= 19);
    assert_false(timers.wrong_one_fired);
    timer_free(timers.stopped);
    event_loop_free(timers.loop);
}

static void pieces_of_an_arena_are_aligned_and_apart(void **state)
{
    struct arena arena = {0};
    struct dice dice = {5};
    skink_bytes pieces[200];

    (void)state;
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < COUNT_OF(pieces); i++) {
            size_t size = dice_below(&dice, 1 << dice_below(&dice, 16));
            size_t alignment = 1 << dice_below(&dice, 5);

            pieces[i] = bytes_of(memset(arena_take(&arena, size, alignment), (int)i, size), size);
            assert_int_equal((uintptr_t)pieces[i].ptr % alignment, 0);
        }
        for (size_t i = 0; i < COUNT_OF(pieces); i++)
            assert_true(pieces[i].len == 0 ||
                        (pieces[i].ptr[0] == i && pieces[i].ptr[pieces[i].len - 1] == i));
        arena_reset(&arena);
    }
    arena_free(&arena);
}

static void errors_gain_context_and_are_cut_visibly(void **state)
{
    struct error error;

    (void)state;
    error_system(&error, EACCES, "cannot read \"%s\"", "a");
    error_hint(&error, "Ask.");
    error_prefix(&error, "input %d", 1);
    assert_string_equal(error.message, "input 1: cannot read \"a\": Permission denied");
    assert_string_equal(error.hint, "Ask.");
    assert_int_equal(error.code, ERROR_DENIED);

    error_prefix(&error, "%*d", (int)sizeof error.message - 4, 1);
    assert_string_equal(error.message + sizeof error.message - sizeof "1...", "1...");
}

static void keep_line(void *lines, enum log_level level, const char *text)
{
    (void)level;
    buffer_printf(lines, "%s\n", text);
}

static void a_name_cannot_forge_a_log_line(void **state)
{
    struct buffer lines = {0};

    (void)state;
    log_set_sink(keep_line, &lines);
    log_set_level(LOG_LEVEL_WARN);
    log_info("too quiet");
    log_warn("job \"%s\"", "a\nERROR \x1b[0m");
    log_set_sink(NULL, NULL);
    assert_string_equal(buffer_text(&lines), "job \"a ERROR  [0m\"\n");
    buffer_free(&lines);
}

struct meeting {
    pthread_barrier_t all_there;
    atomic_int calls[4 * OVERLAP_MOST];
};

static int meet(void *arg, size_t index, struct error *error)
{
    struct meeting *meeting = arg;

    (void)error;
    meeting->calls[index]++;
    pthread_barrier_wait(&meeting->all_there);
    return 0;
}

static int refuse(void *calls, size_t index, struct error *error)
{
    (void)index;
    ++*(atomic_int *)calls;
    return error_set(error, ERROR_IO, "refused");
}

static void calls_overlap_and_end_with_a_failure(void **state)
{
    struct meeting meeting = {0};
    atomic_int refusals = 0;
    struct error error;

    (void)state;
    pthread_barrier_init(&meeting.all_there, NULL, OVERLAP_MOST);
    assert_int_equal(overlap_calls(COUNT_OF(meeting.calls), meet, &meeting, &error), 0);
    pthread_barrier_destroy(&meeting.all_there);
    for (size_t i = 0; i < COUNT_OF(meeting.calls); i++)
        assert_int_equal(meeting.calls[i], 1);

    assert_int_equal(overlap_calls(0, refuse, &refusals, &error), 0);
    assert_int_equal(overlap_calls(1000, refuse, &refusals, &error), -1);
    assert_string_equal(error.message, "refused");
    assert_in_range(refusals, 1, OVERLAP_MOST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(freeing_a_loop_sees_all_work_and_its_posts_through),
        cmocka_unit_test(timers_are_moved_stopped_and_not_starved_by_posts),
        cmocka_unit_test(pieces_of_an_arena_are_aligned_and_apart),
        cmocka_unit_test(errors_gain_context_and_are_cut_visibly),
        cmocka_unit_test(a_name_cannot_forge_a_log_line),
        cmocka_unit_test(calls_overlap_and_end_with_a_failure),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
