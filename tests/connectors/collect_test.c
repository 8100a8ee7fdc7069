/* The sink of skink_collect. The tests of tests/client read what it sends. */
#include "base/limits.h"
#include "graph/collected.h"
#include "tests/connectors/jobs.h"

enum { RECORD_BYTES = 16 << 10, COUNT = 12800 };

static void make(skink_ctx *ctx, int64_t index, skink_bytes *out)
{
    static const uint8_t zeroes[RECORD_BYTES];

    (void)ctx, (void)index;
    *out = bytes_of(zeroes, sizeof zeroes);
}
SKINK_GENERATOR(make, skink_bytes);

JOB(bulky, (void)skink_collect(skink_generate(env, make, COUNT)))

static _Atomic uint64_t sent, committed;
static int wants;

static void take_chunk(struct task_host *host, struct buffer *encoded)
{
    struct arena arena = {0};
    collected_chunk chunk;

    (void)host;
    CHECK(record_decode(skink_type_of(collected_chunk), buffer_bytes(encoded), &arena, &chunk,
                        &(struct error){0}) == 0);
    sent = chunk.offset + chunk.bytes.len;
    committed = chunk.committed;
    arena_free(&arena);
    buffer_free(encoded);
}

static void note_want(struct task_host *host, const checkpoint_notice *notice)
{
    (void)host, (void)notice;
    wants++;
}

/* It asks again only after a second, which would be time enough for the whole input. */
static void without_a_commit_it_asks_for_checkpoints_and_stands_still(void **state)
{
    struct rig *rig = RIG(*state, "bulky");

    rig->workers[0].host.collect = take_chunk;
    rig->workers[0].host.wants_checkpoint = note_want;
    set_going(rig);
    RIG_WAIT(rig, wants >= 2 && sent >= 96 * MIB);
    take_checkpoint(rig);
    assert_in_range(sent, 96 * MIB, 112 * MIB);
    assert_int_equal(committed, 0);

    rig_commit(rig);
    RIG_WAIT(rig, sent >= 192 * MIB);
    take_checkpoint(rig);
    rig_commit(rig);
    rig_finish(rig);
    assert_int_equal(committed, sent);
    assert_int_equal(sent / COUNT, RECORD_BYTES + 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(without_a_commit_it_asks_for_checkpoints_and_stands_still),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
