/* How tasks sleep: what wakes them, how they pace a wide exchange, and their metrics meanwhile. */
#include <skink.h>

#include "task/mailbox.h"
#include "task/rhythm.h"
#include "tests/task/rig.h"

enum { RALLIES = 20000 };

static struct parcel *any_parcel(void)
{
    return parcel_new(NULL, PARCEL_RECORDS);
}

static void a_parcel_ends_the_next_wait_even_after_a_doze(void **state)
{
    struct mailbox mailbox;
    struct mail mail;

    (void)state;
    mailbox_init(&mailbox);
    mailbox_put_parcel(&mailbox, any_parcel());
    assert_false(mailbox.woken);
    mailbox_doze(&mailbox, clock_monotonic_ns());
    mailbox_wait(&mailbox, NO_DEADLINE);
    mailbox_wake(&mailbox);
    mailbox_doze(&mailbox, NO_DEADLINE);
    mail = mailbox_take(&mailbox);
    assert_non_null(mail.parcels);
    parcels_free(mail.parcels);
    mailbox_free(&mailbox);
}

struct player {
    struct mailbox mailbox, *other;
    struct dice dice;
    size_t received;
};

/* Short sleeps run out just as the parcel comes, which leaves a ring that nobody has heard. */
static void *play(void *arg)
{
    struct player *player = arg;

    while (player->received < RALLIES) {
        struct parcel *parcel = mailbox_take(&player->mailbox).parcels;

        if (parcel != NULL) {
            player->received++;
            mailbox_put_parcel(player->other, parcel);
        } else if (dice_below(&player->dice, 2) == 0) {
            mailbox_wait(&player->mailbox, NO_DEADLINE);
        } else {
            (dice_below(&player->dice, 2) == 0 ? mailbox_wait : mailbox_doze)(&player->mailbox, 1);
        }
    }
    return NULL;
}

static void no_wake_up_is_lost_between_two_threads(void **state)
{
    struct player one = {.dice = {1}}, two = {.other = &one.mailbox, .dice = {2}};
    pthread_t thread;

    (void)state;
    one.other = &two.mailbox;
    mailbox_init(&one.mailbox);
    mailbox_init(&two.mailbox);
    mailbox_put_parcel(&one.mailbox, any_parcel());
    assert_int_equal(pthread_create(&thread, NULL, play, &two), 0);
    play(&one);
    pthread_join(thread, NULL);
    assert_non_null(one.mailbox.mail.parcels);
    assert_null(two.mailbox.mail.parcels);
    mailbox_free(&one.mailbox);
    mailbox_free(&two.mailbox);
}

/* Of all producers of an exchange together, if each always has something for every consumer. */
static int64_t parcels_per_second(size_t parallelism)
{
    struct rhythm rhythm = rhythm_of(parallelism, parallelism, parallelism);

    rhythm_note_sent(&rhythm, 0, parallelism);
    return (int64_t)(parallelism * parallelism) * NS_PER_SECOND / rhythm.send_ns;
}

static void only_a_wide_exchange_pauses_and_its_parcels_do_not_multiply(void **state)
{
    struct rhythm narrow = rhythm_of(4, 4, 4), forward = rhythm_of(64, 1, 1);

    (void)state;
    assert_int_equal(narrow.parcel_ns + narrow.doze_ns, 0);
    assert_int_equal(forward.parcel_ns + forward.doze_ns, 0);
    assert_int_equal(parcels_per_second(64), parcels_per_second(8));
}

static skink_status one_then_sleep(skink_ctx *ctx, skink_out(int64_t) out)
{
    skink_forward(out, &(int64_t){1});
    skink_sleep_until_woken(ctx);
    return SKINK_MORE;
}
SKINK_SOURCE(one_then_sleep, int64_t);

SKINK_API int sleepy(skink_env *env);
int sleepy(skink_env *env)
{
    skink_print(skink_add_source(env, one_then_sleep));
    return skink_execute(env, NULL);
}

static task_figures reported;

static void note_last_task(struct task_host *host, const deployment_metrics *metrics)
{
    (void)host;
    if (metrics->subtasks.len == 2)
        reported = metrics->subtasks.items[1].figures;
}

static void a_sleeping_task_keeps_its_totals_and_gains_idle_time(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "sleepy", .unchained = true});
    uint64_t presumed_ms;

    rig->workers[0].host.measured = note_last_task;
    rig_deploy(rig);
    rig->polls = RIG_UNLIMITED;
    RIG_WAIT(rig, reported.records_in.total == 1 && reported.idle_ms.total > 2000);
    assert_int_equal(reported.records_in.per_second, 0);
    assert_int_equal(reported.idle_ms.per_second, 1000);
    presumed_ms = reported.idle_ms.total;

    /* The barrier wakes it, so the next figures are its own again. */
    rig_trigger(rig, false);
    assert_true(rig_complete(rig));
    RIG_WAIT(rig, reported.idle_ms.total != presumed_ms);
    assert_true(reported.idle_ms.total > presumed_ms);
    rig_stop(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_parcel_ends_the_next_wait_even_after_a_doze),
        cmocka_unit_test(no_wake_up_is_lost_between_two_threads),
        cmocka_unit_test(only_a_wide_exchange_pauses_and_its_parcels_do_not_multiply),
        SCENE_TEST(a_sleeping_task_keeps_its_totals_and_gains_idle_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
