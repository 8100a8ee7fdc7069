/* A job's mistakes at run time: each fails its task with a message, and none crashes it. */
#include "base/limits.h"
#include "tests/task/numbers.h"

SKINK_RECORD(item, (int64_t, n), (skink_bytes, bytes));
SKINK_VALUE_STATE(listed, int64_t);
SKINK_VALUE_STATE(unlisted, int64_t);

enum mistake {
    FAILS,
    OTHER_PARAMS,
    OTHER_KEY,
    UNLISTED_STATE,
    STATE_IN_HOOK,
    KEY_IN_HOOK,
    WATERMARK,
    SLEEP,
    SCRATCH,
    HUGE_RECORD,
    MISTAKE_COUNT,
};

static const char *const messages[MISTAKE_COUNT] = {
    [FAILS] = "the first reason is 7",
    [OTHER_PARAMS] = "skink_params asks for a item, which is not the binding's .params",
    [OTHER_KEY] = "skink_key asks for a skink_str, which is not the binding's .key",
    [UNLISTED_STATE] = "the state \"unlisted\" is not listed in the binding's .state",
    [STATE_IN_HOOK] = "the keyed state \"listed\" is used where there is no key",
    [KEY_IN_HOOK] = "skink_key is called where there is no key",
    [WATERMARK] = "skink_emit_watermark is for sources only",
    [SLEEP] = "skink_sleep_until is for sources only",
    [SCRATCH] = "scratch memory are past the limit of 1024 MiB",
    [HUGE_RECORD] = "a record has 268435457 bytes, and the limit is 256 MiB",
};

static void err_in_hook(skink_ctx *ctx)
{
    if (*skink_params(ctx, int64_t) == STATE_IN_HOOK)
        ++*skink_state_edit(ctx, listed);
    else if (*skink_params(ctx, int64_t) == KEY_IN_HOOK && *skink_key(ctx, int64_t) != 0)
        abort();
}

/* Each uses what it gets back, as a job that does not expect the failure would. */
static void err(skink_ctx *ctx, const item *in, item *out)
{
    switch (*skink_params(ctx, int64_t)) {
    case FAILS:
        skink_fail(ctx, "the first reason is %d", 7);
        skink_fail(ctx, "a second");
        break;
    case OTHER_PARAMS:
        *out = *skink_params(ctx, item);
        break;
    case OTHER_KEY:
        out->n = (int64_t)skink_key(ctx, skink_str)->len;
        break;
    case UNLISTED_STATE:
        out->n = ++*skink_state_edit(ctx, unlisted);
        break;
    case WATERMARK:
        skink_emit_watermark(ctx, 1);
        break;
    case SLEEP:
        skink_sleep_until(ctx, 1);
        break;
    case SCRATCH:
        out->n = skink_alloc(ctx, SIZE_MAX) != NULL;
        break;
    case HUGE_RECORD:
        out->bytes = bytes_of(in, LIMIT_RECORD_BYTES + 1);
        break;
    default:
        break;
    }
}
SKINK_MAP(err, item, item, .params = skink_type_of(int64_t), .key = skink_type_of(int64_t),
          .state = {&listed}, .finish = err_in_hook);

static void wrap(skink_ctx *ctx, const int64_t *n, item *out)
{
    (void)ctx;
    out->n = *n;
}
SKINK_MAP(wrap, int64_t, item);

SKINK_API int mistaken(skink_env *env);
int mistaken(skink_env *env)
{
    skink_keyed(item) keyed = skink_key_by(skink_map(NUMBERS(env, 100), wrap), n);

    skink_print(skink_map(keyed, err, .name = "Culprit",
                          .params = skink_value(int64_t, skink_arg_int(env, "mistake", 0))));
    return skink_execute(env, NULL);
}

static void each_mistake_is_named_with_its_operator(void **state)
{
    for (int mistake = 0; mistake < MISTAKE_COUNT; mistake++) {
        const char *number = scene_printf(*state, "%d", mistake);
        struct rig *rig =
            rig_new(*state, &(struct rig_plan){.entry = "mistaken",
                                               .arguments = WORDS("--mistake", number)});

        assert_contains(rig_run_to_failure(rig), "operator \"Culprit\" (subtask 1 of 1): ");
        assert_contains(rig->failure, messages[mistake]);
        assert_int_equal(rig->retry, mistake == FAILS ? RETRY_SOME : RETRY_NEVER);
        if (mistake != STATE_IN_HOOK && mistake != KEY_IN_HOOK)
            assert_string_equal(buffer_text(&rig->printed), "");
    }
}

static void *fail_to_open(skink_ctx *ctx)
{
    skink_fail(ctx, "no database");
    return NULL;
}

static void must_not_run(void *local)
{
    (void)local;
    abort();
}

static void unopened(skink_ctx *ctx, const int64_t *n)
{
    (void)n;
    must_not_run(ctx);
}
SKINK_SINK(unopened, int64_t, .open = fail_to_open, .close = must_not_run);

SKINK_API int never_opens(skink_env *env);
int never_opens(skink_env *env)
{
    skink_add_sink(NUMBERS(env, 100), unopened);
    return skink_execute(env, NULL);
}

static void a_function_that_fails_to_open_is_neither_called_nor_closed(void **state)
{
    struct rig *rig = rig_new(
        *state, &(struct rig_plan){.entry = "never_opens", .unchained = true, .workers = 2});

    assert_contains(rig_run_to_failure(rig), "operator \"unopened\" (subtask 1 of 1): no database");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(each_mistake_is_named_with_its_operator),
        SCENE_TEST(a_function_that_fails_to_open_is_neither_called_nor_closed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
