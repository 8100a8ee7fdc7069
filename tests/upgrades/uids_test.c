/* Edits to a job without uids: state goes to the operator that had it, or the job is refused. */
#include "tests/upgrades/saving.h"

SKINK_RECORD(tagged, (int64_t, tag), (int64_t, n));
SKINK_OPERATOR_LIST_STATE(owner, int64_t);

static skink_status ones(skink_ctx *ctx, skink_out(int64_t) out)
{
    (void)ctx;
    skink_emit(out, 1);
    return SKINK_MORE;
}
SKINK_SOURCE(ones, int64_t);

static void tag(skink_ctx *ctx, const int64_t *n, tagged *out)
{
    *out = (tagged){*skink_params(ctx, int64_t), *n};
}
SKINK_MAP(tag, int64_t, tagged, .params = skink_type_of(int64_t));

static bool any(skink_ctx *ctx, const tagged *in)
{
    (void)ctx, (void)in;
    return true;
}
SKINK_FILTER(any, tagged);

/* Emits its branch's tag, and that of the branch whose state it has; 0 if it has started empty. */
static void remember(skink_ctx *ctx, const tagged *in, tagged *out)
{
    const int64_t *first = skink_state_at(ctx, owner, 0);

    *out = (tagged){in->tag, first != NULL ? *first : 0};
    if (first == NULL)
        skink_state_add(ctx, owner, &in->tag);
}
SKINK_MAP(remember, tagged, tagged, .state = {&owner}, .params = skink_type_of(int64_t));

/*
 * A branch for each word of --job. Its digit is its tag, and letters edit it: f filters before and
 * a after the operator with state, which n and m name, p and q give params, and u the first uid.
 */
JOB(branches)
{
    skink_stream(int64_t) source = skink_add_source(env, ones);
    skink_str rest = str_of(skink_arg(env, "job", NULL)), word;

    while (str_cut(&rest, ' ', &word)) {
        skink_stream(tagged) branch =
            skink_map(source, tag, .params = skink_value(int64_t, word.ptr[0] - '0'));
        bool has[128] = {false};

        for (size_t i = 0; i < word.len; i++)
            has[(size_t)word.ptr[i]] = true;
        branch = skink_map(has['f'] ? skink_filter(branch, any) : branch, remember,
                           .name = has['n']   ? "N"
                                   : has['m'] ? "M"
                                              : NULL,
                           .uid = has['u'] ? "remember#1" : NULL,
                           .params = skink_value(int64_t, has['p'] + 2 * has['q']));
        skink_print(has['a'] ? skink_filter(branch, any) : branch);
    }
    return skink_execute(env, NULL);
}

#define BRANCHES(job, ...) \
    (&(struct rig_plan){"branches", .arguments = WORDS("--job", job), __VA_ARGS__})

static struct rig *saved(struct scene *scene, const char *job)
{
    struct rig *rig = rig_new(scene, BRANCHES(job, ));

    poll_and_save(rig, 1);
    return rig;
}

static void assert_owners(struct rig *rig, const char *expected)
{
    rig->printed.size = 0;
    poll_and_save(rig, 1);
    assert_same_lines(buffer_text(&rig->printed), expected);
}

static void state_follows_its_operator_through_edits(void **state)
{
    static const char *const cases[][3] = {
        {"1", "1fanp", "(1,1)\n"},
        {"1 2", "2 1", "(1,1)\n(2,2)\n"},
        {"1 2", "3 1 2", "(1,1)\n(2,2)\n(3,0)\n"},
        {"1", "2 1", "(1,1)\n(2,0)\n"},
        {"1 2", "1a 2n", "(1,1)\n(2,2)\n"},
        {"1n 2m", "2fm 1fn", "(1,1)\n(2,2)\n"},
        {"1p 2q", "2fq 1fp", "(1,1)\n(2,2)\n"},
        {"1n 2", "2 1m", "(1,1)\n(2,2)\n"},
        {"1 2", "2p 1q", "(1,1)\n(2,2)\n"},
        {"1 2", "2f 1fu", "(1,1)\n(2,2)\n"},
        {"1 2", "2fa 1f", "(1,1)\n(2,2)\n"},
        {"1f 2f", "1 2f", "(1,1)\n(2,2)\n"},
        {"1n 1", "1fa 1fn", "(1,1)\n(1,1)\n"},
        {"1 1", "1 1", "(1,1)\n(1,1)\n"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = saved(*state, cases[i][0]);

        upgrade(rig, BRANCHES(cases[i][1], ));
        assert_string_equal(rig->dropped, "");
        assert_owners(rig, cases[i][2]);
    }
}

static void a_removed_namesake_is_named_and_leaves_its_state_to_no_other(void **state)
{
    struct rig *rig = saved(*state, "1 2 3");

    assert_contains(
        refusal_of(rig, BRANCHES("2 3", )),
        "would drop the state \"owner\" of the operator \"remember\" (uid \"remember#1\")");
    upgrade(rig, BRANCHES("4 3", .may_drop_state = true));
    assert_string_equal(rig->dropped,
                        "the state \"owner\" of the operator \"remember\" (uid \"remember#1\")\n"
                        "the state \"owner\" of the operator \"remember\" (uid \"remember#2\")\n");
    assert_owners(rig, "(3,3)\n(4,0)\n");

    /* The uid has stayed with its operator, too. */
    assert_contains(refusal_of(rig, BRANCHES("4", )), "(uid \"remember#3\")");
}

static void what_is_ambiguous_is_refused_and_never_guessed(void **state)
{
    static const char *const cases[][3] = {
        {"1 2", "3 2", "(3,0)\n(2,2)\n"},
        {"1p 2q", "2p", "(2,0)\n"},
        {"1n 2m", "1m 2n", "(1,0)\n(2,0)\n"},
        {"1 1", "1", "(1,0)\n"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = saved(*state, cases[i][0]);

        assert_contains(refusal_of(rig, BRANCHES(cases[i][1], )),
                        "is clearly that one. To keep the state, give one .uid = \"remember#1\".");
        upgrade(rig, BRANCHES(cases[i][1], .may_drop_state = true));
        assert_owners(rig, cases[i][2]);
    }
}

/* Some of five branches, in any order. Each keeps its params, and may gain or lose the rest. */
static const char *random_job(struct scene *scene, struct dice *dice)
{
    static const char *const branches[] = {"1", "2p", "3q", "4", "5pq"};
    const char *job = "";

    for (size_t i = 0; i < COUNT_OF(branches); i++) {
        const char *word =
            scene_printf(scene, "%s%s", branches[i], dice_below(dice, 3) == 0 ? "n" : "");

        if (job[0] == '\0')
            job = dice_below(dice, 4) > 0 || i + 1 == COUNT_OF(branches) ? word : "";
        else if (dice_below(dice, 4) > 0)
            job = dice_below(dice, 2) ? scene_printf(scene, "%s %s", job, word)
                                      : scene_printf(scene, "%s %s", word, job);
    }
    return job;
}

static void no_branch_gets_the_state_of_another(void **state)
{
    struct dice dice = {25};

    for (int i = 0; i < 40; i++) {
        struct rig *rig = saved(*state, "1 2p 3q 4n 5pq");
        const char *job = random_job(*state, &dice);

        upgrade(rig, BRANCHES(job, .may_drop_state = true));
        rig->printed.size = 0;
        poll_and_save(rig, 1);
        for (const char *line = buffer_text(&rig->printed); *line != '\0';
             line += strlen("(1,1)\n"))
            assert_true(line[3] == line[1] || line[3] == '0');
    }
}

static void a_restart_before_the_first_checkpoint_goes_back_to_the_savepoint(void **state)
{
    struct rig *rig = saved(*state, "1 2");

    upgrade(rig, BRANCHES("3 2", .may_drop_state = true));
    deploy(rig);
    rig_poll(rig, 1);
    rig_stop(rig);
    assert_owners(rig, "(2,2)\n(3,0)\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(state_follows_its_operator_through_edits),
        SCENE_TEST(a_removed_namesake_is_named_and_leaves_its_state_to_no_other),
        SCENE_TEST(what_is_ambiguous_is_refused_and_never_guessed),
        SCENE_TEST(no_branch_gets_the_state_of_another),
        SCENE_TEST(a_restart_before_the_first_checkpoint_goes_back_to_the_savepoint),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
