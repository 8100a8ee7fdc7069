/* A job whose states and types change between a savepoint and its restore. */
#include "tests/upgrades/saving.h"

SKINK_RECORD(old_place, (skink_str, town), (int32_t, zip));
SKINK_RECORD(old_visit, (int32_t, user), (int64_t, time), (old_place, place), (int32_t, hits));
SKINK_RECORD(old_tally, (int32_t, n), (float, spare));

SKINK_RECORD(new_place, (skink_str, land, .fallback = "\"NL\""), (skink_str, city, .was = "town"));
SKINK_RECORD(new_visit, (int64_t, hits), (new_place, place), (int64_t, id, .was = "user"),
             (int64_t, time));
SKINK_RECORD(new_tally, (int64_t, weight, .fallback = "100"), (int64_t, count, .was = "n"));

/* ---- The first version. Its source emits one visit. ---- */

SKINK_VALUE_STATE(last, old_visit);
SKINK_LIST_STATE(history, old_visit, .ttl_ms = 3600000);
SKINK_MAP_STATE(places, int32_t, old_place);
SKINK_OPERATOR_LIST_STATE(log_of_places, old_place);

static skink_status old_visits(skink_ctx *ctx, skink_out(old_visit) out)
{
    (void)ctx;
    skink_emit_at(out, 10, 7, 10, {skink_str_of("Delft"), 2611}, -3);
    return SKINK_MORE;
}
SKINK_SOURCE(old_visits, old_visit, .timestamps = true);

static void keep_visit(skink_ctx *ctx, const old_visit *in)
{
    skink_state_put(ctx, last, in);
    skink_state_add(ctx, history, in);
    skink_state_insert(ctx, places, &in->place.zip, &in->place);
    skink_state_add(ctx, log_of_places, &in->place);
}
SKINK_SINK(keep_visit, old_visit, .state = {&last, &history, &places, &log_of_places});

static void old_add(old_tally *tally, const old_visit *in)
{
    (void)in;
    tally->n++;
}

static void old_result(skink_ctx *ctx, const old_tally *tally, skink_out(old_tally) out)
{
    (void)ctx;
    skink_forward(out, tally);
}
SKINK_AGGREGATE(old_count, old_visit, old_tally, old_tally, old_add, NULL, old_result);

static void old_all(skink_ctx *ctx, const old_visit *all, size_t count, skink_out(old_visit) out)
{
    (void)ctx;
    skink_forward(out, &all[count - 1]);
}
SKINK_WINDOW(old_all, old_visit, old_visit);

static void forget_visit(skink_ctx *ctx, const old_visit *in)
{
    skink_state_put(ctx, last, in);
}
SKINK_SINK(forget_visit, old_visit, .state = {&last, &history, &log_of_places});

/* Its flags make edits that leave the types as they are. */
JOB(first_version)
{
    skink_stream(old_visit) visits = skink_add_source(env, old_visits);
    const char *edit = skink_arg(env, "edit", "");
    skink_keyed(old_visit) keyed = strcmp(edit, "key") == 0 ? skink_key_by(visits, hits)
                                   : strcmp(edit, "key type") == 0
                                       ? skink_key_by(visits, place.town)
                                       : skink_key_by(visits, user);

    if (strcmp(edit, "state") == 0)
        skink_add_sink(keyed, forget_visit, .uid = "keeper");
    else
        skink_add_sink(keyed, keep_visit, .uid = "keeper");
    skink_print(skink_aggregate(skink_tumble(keyed, skink_arg_int(env, "size", 100),
                                             .lateness_ms = skink_arg_int(env, "pane-lateness", 0)),
                                old_count, .uid = "counts"));
    skink_print(skink_apply(
        skink_tumble(keyed, 100, .lateness_ms = skink_arg_int(env, "lateness", 0),
                     .trigger = strcmp(edit, "trigger") == 0 ? skink_count_trigger(2) : NULL),
        old_all, .uid = "logs"));
    skink_print(skink_sum(keyed, hits));
    return skink_execute(env, NULL);
}

/* ---- The second. Its source emits one visit too, and ends. ---- */

SKINK_RECORD(recalled, (new_visit, last), (new_visit, oldest), (new_place, at_zip),
             (new_place, logged));

/* One file cannot declare a state twice, so these are copies with the old names. */
SKINK_VALUE_STATE(new_last, new_visit);
SKINK_LIST_STATE(new_history, new_visit, .ttl_ms = 3600000);
SKINK_MAP_STATE(new_places, int64_t, new_place);
SKINK_OPERATOR_LIST_STATE(new_log, new_place);
static skink_state_def states[4];

static skink_status new_visits(skink_ctx *ctx, skink_out(new_visit) out)
{
    (void)ctx;
    skink_emit_at(out, 20, 50, {skink_str_of("BE"), skink_str_of("Gent")}, 7, 20);
    return SKINK_END;
}
SKINK_SOURCE(new_visits, new_visit, .timestamps = true);

static void recall(skink_ctx *ctx, const new_visit *in, recalled *out)
{
    (void)in;
    *out = (recalled){*(const new_visit *)skink_raw_state_get(ctx, &states[0]),
                      *(const new_visit *)skink_raw_state_at(ctx, &states[1], 0),
                      *(const new_place *)skink_raw_state_find(ctx, &states[2], &(int64_t){2611}),
                      *(const new_place *)skink_raw_state_at(ctx, &states[3], 0)};
}
SKINK_MAP(recall, new_visit, recalled, .state = {&states[3], &states[2], &states[1], &states[0]});

static void new_add(new_tally *tally, const new_visit *in)
{
    (void)in;
    tally->count++;
}

static void new_result(skink_ctx *ctx, const new_tally *tally, skink_out(new_tally) out)
{
    (void)ctx;
    skink_forward(out, tally);
}
SKINK_AGGREGATE(new_count, new_visit, new_tally, new_tally, new_add, NULL, new_result);

static void new_all(skink_ctx *ctx, const new_visit *all, size_t count, skink_out(new_place) out)
{
    (void)ctx;
    for (size_t i = 0; i < count; i++)
        skink_forward(out, &all[i].place);
}
SKINK_WINDOW(new_all, new_visit, new_place);

SKINK_RECORD(narrow_place, (skink_str, town), (uint8_t, zip));
SKINK_RECORD(renamed_place, (skink_str, city), (int32_t, zip));
SKINK_MAP_STATE(narrow_places, int64_t, narrow_place);
SKINK_MAP_STATE(renamed_places, int64_t, renamed_place);

JOB(second_version)
{
    const skink_state_def *const olds[] = {&last, &history, &places, &log_of_places};
    skink_keyed(new_visit) keyed = skink_key_by(skink_add_source(env, new_visits), id);
    const char *edit = skink_arg(env, "edit", "");

    states[0] = new_last;
    states[1] = new_history;
    states[2] = strcmp(edit, "narrow") == 0   ? narrow_places
                : strcmp(edit, "rename") == 0 ? renamed_places
                                              : new_places;
    states[3] = new_log;
    states[0].ttl_ms = skink_arg_int(env, "ttl", 0);
    for (size_t i = 0; i < COUNT_OF(states); i++)
        states[i].name = olds[i]->name;
    skink_print(skink_map(keyed, recall, .uid = "keeper", .name = "Recall"));
    skink_print(skink_aggregate(skink_tumble(keyed, 100), new_count, .uid = "counts"));
    skink_print(skink_apply(skink_tumble(keyed, 100), new_all, .uid = "logs"));
    skink_print(skink_sum(keyed, hits));
    return skink_execute(env, NULL);
}

static struct rig *saved(struct scene *scene)
{
    struct rig *rig = rig_new(scene, &(struct rig_plan){.entry = "first_version"});

    poll_and_save(rig, 1);
    rig->printed.size = 0;
    return rig;
}

static void fields_are_added_dropped_renamed_and_widened_in_every_kind_of_state(void **state)
{
    struct rig *rig = saved(*state);

    upgrade(rig, &(struct rig_plan){.entry = "second_version"});
    assert_contains(rig->dropped, "the field \"place.zip\" of the state \"last\" of the operator "
                                  "\"Recall\" (uid \"keeper\")\n");
    assert_contains(rig->dropped, "the field \"accumulator.spare\" of the state \"windows\"");

    /* What it stores of the converted state must be readable in turn. */
    deploy(rig);
    take_checkpoint(rig);
    rig_run(rig);
    assert_same_lines(buffer_text(&rig->printed),
                      "((-3,(NL,Delft),7,10),(-3,(NL,Delft),7,10),(NL,Delft),(NL,Delft))\n"
                      "(100,2)\n(NL,Delft)\n(BE,Gent)\n(47,(NL,Delft),7,10)\n");
}

static void what_cannot_be_read_is_refused_at_submission_even_with_leave_to_drop(void **state)
{
    static const char *const cases[][4] = {
        {"second_version", "--edit", "narrow",
         "operator \"Recall\" (uid \"keeper\"): state \"places\": field \"entries.value.zip\": it "
         "was "
         "stored as int32_t, which cannot become uint8_t"},
        {"second_version", "--ttl", "1000", "keeps its kind and whether it has a TTL"},
        {"first_version", "--edit", "key", "it was keyed by \"user\", and now is by \"hits\""},
        {"first_version", "--edit", "key type", "its key was int32_t, and now is skink_str"},
        {"first_version", "--size", "200",
         "(uid \"counts\"): its state is that of event-time windows (size 100 ms"},
        {"first_version", "--lateness", "5",
         "kept as logs, a shortcut that allows no lateness, trigger or evictor"},
        {"first_version", "--edit", "trigger", "kept as panes, with a count trigger"},
    };
    struct rig *rig = saved(*state);

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(
            refusal_of(rig, &(struct rig_plan){cases[i][0], WORDS(cases[i][1], cases[i][2]),
                                               .may_drop_state = true}),
            cases[i][3]);
    upgrade(rig, &(struct rig_plan){"first_version", .arguments = WORDS("--pane-lateness", "5")});
    deploy(rig);
}

static void a_state_that_is_gone_needs_leave_and_is_listed(void **state)
{
    struct rig_plan plan = {"first_version", .arguments = WORDS("--edit", "state")};
    const char *lost = "the state \"places\" of the operator \"forget_visit\" (uid \"keeper\")";
    struct rig *rig = saved(*state);

    assert_contains(refusal_of(rig, &plan), lost);
    plan.may_drop_state = true;
    upgrade(rig, &plan);
    assert_string_equal(rig->dropped, scene_printf(*state, "%s\n", lost));
    poll_and_save(rig, 1);
    assert_string_equal(buffer_text(&rig->printed), "(7,10,(Delft,2611),-6)\n");
}

static void a_renaming_without_its_old_name_needs_leave(void **state)
{
    struct rig_plan plan = {"second_version", .arguments = WORDS("--edit", "rename")};
    struct rig *rig = saved(*state);

    assert_contains(refusal_of(rig, &plan),
                    "would drop the field \"entries.value.town\" of the state \"places\"");
    assert_contains(refusal_of(rig, &plan),
                    "If \"city\" is its new name, give that .was = \"town\"");
    plan.may_drop_state = true;
    upgrade(rig, &plan);
}

static void a_job_takes_the_key_groups_of_its_savepoint(void **state)
{
    struct rig *rig = saved(*state);

    upgrade(rig, &(struct rig_plan){"first_version", .parallelism = 128});
    assert_int_equal(rig->graph->key_groups, 128);
    assert_contains(refusal_of(rig, &(struct rig_plan){"first_version", .parallelism = 129}),
                    "it has 128 key groups, so");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(fields_are_added_dropped_renamed_and_widened_in_every_kind_of_state),
        SCENE_TEST(what_cannot_be_read_is_refused_at_submission_even_with_leave_to_drop),
        SCENE_TEST(a_state_that_is_gone_needs_leave_and_is_listed),
        SCENE_TEST(a_renaming_without_its_old_name_needs_leave),
        SCENE_TEST(a_job_takes_the_key_groups_of_its_savepoint),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
