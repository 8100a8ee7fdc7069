/* A two-phase commit sink on a store in memory that outlives the job's attempts. */
#include <inttypes.h>
#include <pthread.h>

#include "tests/connectors/jobs.h"
#include "tests/task/numbers.h"

enum { COUNT = 4000, TRANSACTIONS_MOST = 4096 };

SKINK_RECORD(ticket, (skink_str, name), (int64_t, written));

static struct {
    pthread_mutex_t lock;
    struct transaction {
        enum { OPEN, PREPARED, COMMITTED, ABORTED } stage;
        struct buffer lines;
        int64_t written;
    } all[TRANSACTIONS_MOST];
    size_t count;
    struct buffer committed, log;
    const char *failing; /* a step that is to fail */
} store = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void store_clear(void *arg)
{
    (void)arg;
    for (; store.count > 0; store.count--)
        buffer_free(&store.all[store.count - 1].lines);
    buffer_free(&store.committed);
    buffer_free(&store.log);
    store.failing = NULL;
}

static struct transaction *find(const ticket *t)
{
    return &store.all[strtoul(t->name.ptr + 1, NULL, 10)];
}

/* Locks the store. NULL if the step is to fail. */
static struct transaction *enter(skink_ctx *ctx, const char *step, const ticket *t)
{
    pthread_mutex_lock(&store.lock);
    buffer_printf(&store.log, "%s " STR_FORMAT ", ", step, STR_ARG(t->name));
    if (store.failing == NULL || strcmp(store.failing, step) != 0)
        return find(t);
    skink_fail(ctx, "cannot %s", step);
    return NULL;
}

static void begin(skink_ctx *ctx, ticket *t)
{
    pthread_mutex_lock(&store.lock);
    CHECK(store.count < TRANSACTIONS_MOST && t->name.len == 0 && t->written == 0);
    t->name = skink_str_format(ctx, "t%zu.", store.count);
    store.all[store.count++] = (struct transaction){OPEN, {0}, 0};
    buffer_printf(&store.log, "begin %s, ", t->name.ptr);
    pthread_mutex_unlock(&store.lock);
}

static void write_number(skink_ctx *ctx, ticket *t, const int64_t *n)
{
    (void)ctx;
    pthread_mutex_lock(&store.lock);
    CHECK(find(t)->stage == OPEN);
    buffer_printf(&find(t)->lines, "%" PRId64 "\n", *n);
    find(t)->written++;
    t->written++;
    pthread_mutex_unlock(&store.lock);
}

static void prepare(skink_ctx *ctx, ticket *t)
{
    struct transaction *transaction = enter(ctx, "prepare", t);

    if (transaction != NULL) {
        CHECK(transaction->stage == OPEN);
        transaction->stage = PREPARED;
        t->name = skink_str_format(ctx, STR_FORMAT "p", STR_ARG(t->name));
    }
    pthread_mutex_unlock(&store.lock);
}

static void commit(skink_ctx *ctx, const ticket *t)
{
    struct transaction *transaction = enter(ctx, "commit", t);

    if (transaction != NULL && transaction->stage != COMMITTED) {
        CHECK(transaction->stage == PREPARED && transaction->written == t->written);
        transaction->stage = COMMITTED;
        buffer_append(&store.committed, transaction->lines.data, transaction->lines.size);
    }
    pthread_mutex_unlock(&store.lock);
}

static void roll_back(skink_ctx *ctx, const ticket *t)
{
    struct transaction *transaction = enter(ctx, "abort", t);

    CHECK(transaction->stage != COMMITTED);
    transaction->stage = ABORTED;
    pthread_mutex_unlock(&store.lock);
}

SKINK_TWO_PHASE_SINK(to_store, int64_t, ticket, begin, write_number, prepare, commit, roll_back);

JOB(stored, skink_add_sink(NUMBERS(env, COUNT), to_store))

static void assert_all_committed(void)
{
    struct buffer expected = {0};

    for (int n = 0; n < COUNT; n++)
        buffer_printf(&expected, "%d\n", n);
    assert_same_lines(buffer_text(&store.committed), buffer_text(&expected));
    buffer_free(&expected);
    for (size_t i = 0; i < store.count; i++)
        assert_int_not_equal(store.all[i].stage, OPEN);
}

/* What has been called since the last look. */
static void assert_calls(struct scene *scene, const char *expected)
{
    const char *calls;

    pthread_mutex_lock(&store.lock);
    calls = scene_printf(scene, "%s", buffer_text(&store.log));
    store.log.size = 0;
    pthread_mutex_unlock(&store.lock);
    assert_string_equal(calls, expected);
}

static void each_record_is_committed_once_through_faults(void **state)
{
    scene_defer(*state, store_clear, NULL);
    for (int seed = 0; seed < 6; seed++) {
        rig_run_with_faults(
            RIG(*state, "stored", .parallelism = 1 + seed % 3, .unchained = seed % 2), seed, 6);
        assert_all_committed();
        store_clear(NULL);
    }
}

static void a_restore_commits_what_was_prepared_and_aborts_what_was_open(void **state)
{
    struct rig *rig;

    scene_defer(*state, store_clear, NULL);
    rig = RIG(*state, "stored");
    assert_true(rig_deploy(rig));
    rig_poll(rig, 2);
    take_checkpoint(rig);
    take_checkpoint(rig);
    assert_calls(*state, "begin t0., prepare t0., begin t1., prepare t1., begin t2., ");
    rig_commit(rig);
    rig_stop(rig);
    assert_calls(*state, "commit t0.p, commit t1.p, abort t2., ");

    assert_true(rig_deploy(rig));
    assert_calls(*state, "commit t0.p, commit t1.p, abort t2., begin t3., ");
    rig_finish(rig);
    assert_calls(*state, "prepare t3., commit t3.p, ");
    assert_all_committed();
}

static void a_failed_pre_commit_is_aborted_and_a_failed_commit_repeated(void **state)
{
    struct rig *rig;

    scene_defer(*state, store_clear, NULL);
    rig = RIG(*state, "stored");
    store.failing = "prepare";
    assert_true(rig_deploy(rig));
    rig_trigger(rig, false);
    RIG_WAIT(rig, rig->failure != NULL);
    rig_stop(rig);
    assert_contains(rig->failure, "operator \"to_store\" (subtask 1 of 1): cannot prepare");
    assert_calls(*state, "begin t0., prepare t0., abort t0., ");

    store.failing = "commit";
    assert_true(rig_deploy(rig));
    rig_poll(rig, 2);
    take_checkpoint(rig);
    rig_stop(rig);
    assert_false(rig_deploy(rig));
    rig_stop(rig);
    assert_contains(rig->failure, "cannot commit");

    store.failing = NULL;
    rig_run(rig);
    assert_all_committed();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(each_record_is_committed_once_through_faults),
        SCENE_TEST(a_restore_commits_what_was_prepared_and_aborts_what_was_open),
        SCENE_TEST(a_failed_pre_commit_is_aborted_and_a_failed_commit_repeated),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
