/* Each mistake of type fails to compile, with no -Werror, and the first error says what it is. */
#include "tests/jobs/compile.h"

static const char declarations[] =
    "#include <skink.h>\n"
    "SKINK_RECORD(place, (skink_str, city), (int32_t, zip));\n"
    "SKINK_RECORD(user, (int64_t, id), (place, home));\n"
    "SKINK_VALUE_STATE(last, user);\n"
    "SKINK_MAP_STATE(homes, int64_t, place);\n"
    "void home_of(skink_ctx *, const user *, place *);\n"
    "SKINK_MAP(home_of, user, place);\n"
    "void meet(skink_ctx *, const user *, const user *, skink_out(user));\n"
    "SKINK_JOIN(meet, user, user, user);\n"
    "void look(skink_ctx *, const user *, skink_out(user));\n";

static const char parameters[] =
    "skink_env *env, skink_stream(user) users, skink_keyed(user) keyed, "
    "skink_stream(place) places, skink_ctx *ctx, const user *in, skink_out(user) out, "
    "skink_promise(user) promise";

static const struct mistake {
    const char *binding, *statement, *message;
} mistakes[] = {
    {"SKINK_MAP(look, user, user);", "", "expected void look("},
    {"SKINK_FLAT_MAP(look, place, user);", "", "expected void look("},
    {"SKINK_PROCESS(look, user, user, home_of);", "", "expected NULL or void home_of("},
    {"SKINK_REDUCING_STATE(total, home_of);", "", "home_of is bound as another kind of function"},
    {"", "skink_forward(out, &in->home);", "&in->home points to the wrong type"},
    {"", "skink_emit(out, .colour = 3);", "colour"},
    {"", "skink_emit(users, .id = 3);", "expected a skink_out"},
    {"", "skink_resolve(out, .id = 3);", "expected a skink_promise"},
    {"", "skink_state_edit(ctx, last)->id = 1;", "this state holds slices"},
    {"", "skink_state_put(ctx, last, &in->home);", "&in->home points to the wrong type"},
    {"", "skink_state_add(ctx, last, in);", "last is another kind of state"},
    {"", "skink_state_remove(ctx, homes, &in->home.zip);", "points to the wrong type"},
    {"", "skink_map(places, home_of);", "home_of does not take the record type of this stream"},
    {"", "skink_flat_map(users, home_of);", "home_of is bound as another kind of function"},
    {"", "skink_flat_map(users, look);", "look"},
    {"", "skink_join(skink_tumble(keyed, 5), places, meet);", "meet does not take the record type"},
    {"", "skink_join(keyed, keyed, meet);", "wrong kind of stream"},
    {"", "users = skink_map(users, home_of);", "skink_stream_of_"},
    {"", "users = keyed;", "skink_keyed_of_user"},
    {"", "skink_sum(users, id);", "check for skink_key_by"},
    {"", "skink_print(skink_tumble(keyed, 5));", "wrong kind of stream"},
    {"", "skink_sum(skink_tumble(skink_key_by(users, idd), 5), id);", "idd"},
    {"", "skink_sum(keyed, home.city);", "home.city is not a number"},
    {"", "skink_event_time(users, home.zip);", "home.zip is not an int64_t"},
    {"", "skink_global_window(keyed, .trigger = skink_custom_trigger(home_of));", "another kind"},
    {"", "skink_print(users, .colour = 3);", "colour"},
    {"", "skink_union(users, places);", "the two streams differ in type"},
    {"", "skink_close_with(skink_iterate(users), places);", "the two streams differ in type"},
    {"SKINK_GAUGE(level);", "skink_counter_add(ctx, level, 1);", "level is another kind of metric"},
    {"", "skink_next(users);", "expected what skink_collect returned"},
    {"", "skink_from_elements(env, place, in, 1);", "points to the wrong type"},
};

static struct command *check(struct scene *scene, const char *compiler, struct mistake mistake)
{
    const char *source = scene_printf(scene, "%s%s\nvoid f(%s) { %s }\n", declarations,
                                      mistake.binding, parameters, mistake.statement);

    return compile(scene, source, compiler, "-fsyntax-only $(pkg-config --cflags skink)");
}

static void without_a_mistake_it_compiles(void **state)
{
    for (size_t i = 0; i < COUNT_OF(compilers); i++)
        assert_status(check(*state, compilers[i], (struct mistake){"", "", NULL}), 0);
}

static void the_first_error_names_the_mistake(void **state)
{
    for (size_t i = 0; i < COUNT_OF(mistakes) * COUNT_OF(compilers); i++) {
        const struct mistake mistake = mistakes[i / COUNT_OF(compilers)];
        const struct command *command = check(*state, compilers[i % COUNT_OF(compilers)], mistake);
        const char *first = strstr(command->err, " error: ");

        assert_status(command, 1);
        assert_non_null(first);
        assert_contains(scene_printf(*state, "%.*s", (int)strcspn(first, "\n"), first),
                        mistake.message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(without_a_mistake_it_compiles),
        SCENE_TEST(the_first_error_names_the_mistake),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
