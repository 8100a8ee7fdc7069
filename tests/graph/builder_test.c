/* From a job's builder calls to its JobGraph, or to an error with the line that caused it. */
#include <skink.h>

#include "config/config.h"
#include "graph/program.h"
#include "tests/support/scene.h"

SKINK_RECORD(item, (int64_t, id), (double, price));
SKINK_VALUE_STATE(seen, int64_t);

static skink_status items(skink_ctx *ctx, skink_out(item) out)
{
    (void)ctx, (void)out;
    return SKINK_END;
}
SKINK_SOURCE(items, item);

#define FILTER(name, ...)                            \
    static bool name(skink_ctx *ctx, const item *in) \
    {                                                \
        return ctx != NULL && in != NULL;            \
    }                                                \
    SKINK_FILTER(name, item, __VA_ARGS__)

FILTER(keep, .open = NULL);
FILTER(stateful, .state = {&seen});
FILTER(by_text, .key = skink_type_of(skink_str));
FILTER(limited, .params = skink_type_of(int64_t));

/* An entry function with a source `s`. */
#define JOB(name, ...)                                       \
    enum { name##_line = __LINE__ };                         \
    SKINK_API int name(skink_env *env);                      \
    int name(skink_env *env)                                 \
    {                                                        \
        skink_stream(item) s = skink_add_source(env, items); \
                                                             \
        __VA_ARGS__;                                         \
        return skink_execute(env, #name);                    \
    }

struct outcome {
    struct scene *scene;
    job_graph *graph; /* NULL after an error */
    struct error error;
};

static int take_graph(void *arg, const job_graph *graph, struct error *error)
{
    struct outcome *outcome = arg;
    struct buffer sealed = {0};

    job_graph_seal(graph, &sealed);
    outcome->graph = job_graph_open(buffer_bytes(&sealed), error);
    scene_defer(outcome->scene, free, outcome->graph);
    buffer_free(&sealed);
    return outcome->graph != NULL ? 0 : -1;
}

static struct outcome *build(struct scene *scene, const char *entry, const char *const *arguments)
{
    struct outcome *outcome = ARENA_NEW(&scene->arena, struct outcome, 1);
    struct config *config = config_new();
    struct program *program = program_of_process();
    struct program_call call = {.entry = entry,
                                .config = config,
                                .arguments = arguments,
                                .execute = take_graph,
                                .execute_arg = outcome};

    while (arguments != NULL && arguments[call.argument_count] != NULL)
        call.argument_count++;
    outcome->scene = scene;
    if (program_run(program, &call, &outcome->error) != 0)
        assert_null(outcome->graph);
    program_free(program);
    config_free(config);
    return outcome;
}

static const job_graph *graph_of(struct scene *scene, const char *entry)
{
    struct outcome *outcome = build(scene, entry, NULL);

    REQUIRE(outcome->graph != NULL, &outcome->error);
    return outcome->graph;
}

/* Each chain as [uids]*parallelism, and then each edge as vertex.operator, its kind, and vertex. */
static void assert_shape(struct scene *scene, const char *entry, const char *expected)
{
    static const char *const arrows[] = {
        [SKINK_FORWARD] = "->", [SKINK_REBALANCE] = "~>", [SKINK_HASH] = "#>"};
    const job_graph *graph = graph_of(scene, entry);
    const char *shape = "";

    for (size_t i = 0; i < graph->vertices.len; i++) {
        const graph_vertex *vertex = &graph->vertices.items[i];

        for (size_t j = 0; j < vertex->operators.len; j++)
            shape = scene_printf(scene, "%s%s%s", shape, j == 0 ? "[" : " ",
                                 vertex->operators.items[j].uid.ptr);
        shape = scene_printf(scene, "%s]*%u ", shape, vertex->parallelism);
    }
    for (const graph_edge *edge = graph->edges.items; edge < graph->edges.items + graph->edges.len;
         edge++)
        shape = scene_printf(scene, "%s%u.%u%s%u ", shape, edge->from_vertex, edge->from_operator,
                             arrows[edge->partitioner], edge->to_vertex);
    assert_string_equal(shape, expected);
}

JOB(branches, skink_stream(item) kept = skink_filter(s, keep); skink_print(kept);
    skink_print(skink_sum(skink_key_by(kept, id), price, .uid = "total"));
    skink_print(s, .parallelism = 3))
JOB(united, skink_print(skink_union(s, skink_filter(s, keep))))
JOB(grouped, skink_print(skink_filter(s, keep, .slot_group = "other")))
JOB(unchained, skink_configure(env, "pipeline.operator-chaining.enabled", "false");
    skink_configure(env, "parallelism.default", "100"); skink_print(s))

static void chains_end_at_keys_unions_groups_and_other_parallelism(void **state)
{
    assert_shape(*state, "branches",
                 "[items#1 keep#1 print#1]*1 [total print#2]*1 [print#3]*3 0.1#>1 0.0~>2 ");
    assert_shape(*state, "united", "[items#1 keep#1]*1 [print#1]*1 0.0->1 0.1->1 ");
    assert_shape(*state, "grouped", "[items#1]*1 [keep#1 print#1]*1 0.0->1 ");
    assert_shape(*state, "unchained", "[items#1]*100 [print#1]*100 0.0->1 ");
}

JOB(controlled, s = skink_filter(skink_filter(s, keep, .new_chain = true), keep);
    skink_print(skink_filter(s, keep, .no_chaining = true)))
JOB(looped, s = skink_iterate(s); skink_close_with(s, skink_filter(s, keep)); skink_print(s))

static void an_operator_can_start_a_chain_or_stay_out_of_any(void **state)
{
    assert_shape(*state, "controlled",
                 "[items#1]*1 [keep#1 keep#2]*1 [keep#3]*1 [print#1]*1 0.0->1 1.1->2 2.0->3 ");
    assert_shape(*state, "looped", "[items#1]*1 [iterate#1 keep#1 feedback#1 print#1]*1 0.0->1 ");
}

JOB(mixed, skink_stream(item) other = skink_filter(s, keep, .slot_group = "other");
    skink_print(skink_rebalance(other)); skink_print(skink_union(s, other)))

static void a_slot_group_is_inherited_only_from_inputs_that_agree(void **state)
{
    const graph_vertex *vertices = graph_of(*state, "mixed")->vertices.items;

    assert_string_equal(vertices[2].slot_group.ptr, "other");
    assert_string_equal(vertices[3].slot_group.ptr, "default");
}

static void key_groups_leave_room_and_settings_travel(void **state)
{
    const job_graph *wide = graph_of(*state, "unchained");

    assert_int_equal(graph_of(*state, "united")->key_groups, 128);
    assert_int_equal(wide->key_groups, 256);
    assert_int_equal(wide->settings.len, 2);
    assert_string_equal(wide->name.ptr, "unchained");
}

JOB(edited, s = skink_filter(s, limited, .params = skink_value(int64_t, 1));
    s = skink_filter(s, keep, .uid = "named");
    skink_print(skink_filter(skink_filter(s, keep, .name = "Renamed"), keep), .uid = "keep#2"))

static void a_uid_does_not_depend_on_other_operators_or_names(void **state)
{
    assert_shape(*state, "edited", "[items#1 limited#1 named keep#1 keep#3 keep#2]*1 ");
}

#define GROUPS "pipeline.max-parallelism"

/* Each is on one line, so that the line of its mistake is known. */
JOB(no_key, skink_print(skink_filter(s, stateful)))
JOB(no_key_to_ask, skink_print(skink_filter(s, by_text)))
JOB(other_key, skink_print(skink_filter(skink_key_by(s, id), by_text)))
JOB(real_key, skink_print(skink_sum(skink_key_by(s, price), id)))
JOB(no_params, skink_print(skink_filter(s, limited)))
JOB(other_params, (void)skink_filter(s, limited, .params = skink_value(double, 1)))
JOB(spare_params, (void)skink_filter(s, keep, .params = skink_value(double, 1)))
JOB(negative, skink_print(s, .parallelism = -1); skink_write_text(s, ""))
JOB(too_wide, skink_configure(env, GROUPS, "2"); skink_print(s, .parallelism = 3))
JOB(same_uid, skink_print(s, .uid = "twice"); skink_print(s, .uid = "twice"))
JOB(bad_path, skink_write_text(s, "gs://a/b"))
JOB(wide_list, (void)s, (void)skink_from_elements(env, item, (item[1]){0}, 1, .parallelism = 2))

static void the_first_mistake_is_reported_with_its_line(void **state)
{
#define CASE(name, message)         \
    {                               \
#name, name##_line, message \
    }
    static const struct {
        const char *entry;
        int line;
        const char *message;
    } cases[] = {
        CASE(no_key, "has the keyed state \"seen\", so its input needs skink_key_by"),
        CASE(no_key_to_ask, "\"by_text\" asks for a key, so its input needs skink_key_by"),
        CASE(other_key, "asks for a key of type skink_str, and its input has another"),
        CASE(real_key, "\"price\" cannot be a key"),
        CASE(no_params, "\"limited\" needs .params of type int64_t"),
        CASE(other_params, "takes .params of type int64_t, not double"),
        CASE(spare_params, "\"keep\" takes no .params"),
        CASE(negative, "the parallelism is -1"),
        CASE(too_wide, "parallelism 3, above the pipeline.max-parallelism of 2"),
        CASE(same_uid, "two operators have the uid \"twice\""),
        CASE(bad_path, "\"gs://a/b\""),
        CASE(wide_list, "cannot be parallel"),
    };
#undef CASE

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *message = build(*state, cases[i].entry, NULL)->error.message;

        assert_contains(message, cases[i].message);
        assert_contains(message, scene_printf(*state, "%s:%d: ", __FILE__, cases[i].line));
    }
    assert_contains(build(*state, "absent", NULL)->error.message, "no entry function \"absent\"");
}

/* The values that it has read come back as its name. */
SKINK_API int flagged(skink_env *env);
int flagged(skink_env *env)
{
    const char *input = skink_arg(env, "input", NULL), *first = skink_arg_at(env, "input", 0);
    char *name = xprintf("%s %s %lld", first != NULL ? first : "", input,
                         (long long)skink_arg_int(env, "count", 5));
    int status;

    skink_print(skink_add_source(env, items));
    status = skink_execute(env, name);
    free(name);
    return status;
}

static void flags_are_read_and_checked(void **state)
{
    const struct {
        const char *const *words;
        const char *name_or_error;
    } cases[] = {
        {WORDS("--input", "a"), "a a 5"},
        {WORDS("-input", "-", "--count", "-3", "--input=b=c"), "- b=c -3"},
        {NULL, "the job needs the flag --input"},
        {WORDS("--input", "--count", "1"), "the job's flag --input needs a value"},
        {WORDS("--input", "a", "b"), "the job's argument \"b\" follows no flag"},
        {WORDS("--input=", "--count=1x"),
         "the job's flag --count takes a whole number, not \"1x\""},
        {WORDS("--input", "a", "--cuont", "1"), "the job has no flag --cuont"},
    };
    struct outcome *outcome = NULL;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        outcome = build(*state, "flagged", cases[i].words);
        assert_string_equal(outcome->graph != NULL ? outcome->graph->name.ptr
                                                   : outcome->error.message,
                            cases[i].name_or_error);
    }
    assert_contains(outcome->error.hint, "--input, --count");
}

static void an_uploaded_graph_with_bad_indices_is_refused(void **state)
{
    const job_graph *sound = graph_of(*state, "branches");
    const graph_edge edges[] = {
        {0, 0, 3, .partitioner = SKINK_HASH},    {1, 0, 1, .partitioner = SKINK_HASH},
        {0, 3, 1, .partitioner = SKINK_HASH},    {0, 0, 1, .partitioner = SKINK_CUSTOM + 1},
        {0, 0, 2, .partitioner = SKINK_FORWARD},
    };
    struct outcome outcome = {.scene = *state};
    job_graph graph = *sound;

    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        graph.edges = (graph_edges){&edges[i], 1};
        assert_int_equal(take_graph(&outcome, &graph, &outcome.error), -1);
        assert_contains(outcome.error.message, "edge 0");
    }
    graph = *sound;
    graph.key_groups = 2;
    assert_int_equal(take_graph(&outcome, &graph, &outcome.error), -1);
    assert_contains(outcome.error.message, "vertex 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(chains_end_at_keys_unions_groups_and_other_parallelism),
        SCENE_TEST(an_operator_can_start_a_chain_or_stay_out_of_any),
        SCENE_TEST(a_slot_group_is_inherited_only_from_inputs_that_agree),
        SCENE_TEST(key_groups_leave_room_and_settings_travel),
        SCENE_TEST(a_uid_does_not_depend_on_other_operators_or_names),
        SCENE_TEST(the_first_mistake_is_reported_with_its_line),
        SCENE_TEST(flags_are_read_and_checked),
        SCENE_TEST(an_uploaded_graph_with_bad_indices_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
