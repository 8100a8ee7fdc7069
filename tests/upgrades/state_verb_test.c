/* `skink state` on an incremental checkpoint, whole and damaged. */
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "rest/json.h"
#include "tests/upgrades/saving.h"

enum { USERS = 3000, PARALLELISM = 2 };

SKINK_RECORD(change, (skink_str, user), (int32_t, shard), (int64_t, round));
SKINK_VALUE_STATE(latest, int64_t);
SKINK_MAP_STATE(notes, skink_str, double);
SKINK_OPERATOR_LIST_STATE(rounds, int64_t);

/* First all users, and then in each round a few. */
static skink_status changes(skink_ctx *ctx, skink_out(change) out)
{
    int64_t round = (int64_t)skink_state_count(ctx, rounds);

    for (int user = 0; user < (round == 0 ? USERS : 10); user++)
        skink_emit(out, skink_str_format(ctx, "u\"%d\n", user), user % 2, round);
    skink_state_add(ctx, rounds, &round);
    return SKINK_MORE;
}
SKINK_SOURCE(changes, change, .state = {&rounds});

/* The last round removes the odd shard's users. */
static void apply(skink_ctx *ctx, const change *in)
{
    const skink_str note = skink_str_of("\xff");

    skink_state_put(ctx, latest, &in->round);
    if (in->round == 1 && in->shard == 0)
        skink_state_insert(ctx, notes, &note, &(double){0.5});
    if (in->round == 2 && in->shard == 1)
        skink_state_clear(ctx, latest);
}
SKINK_SINK(apply, change, .state = {&latest, &notes});

JOB(changing)
{
    skink_add_sink(skink_key_by(skink_add_source(env, changes, .parallelism = 1), user, shard),
                   apply, .uid = "users", .name = "Users");
    return skink_execute(env, NULL);
}

#define CHECKPOINT        "checkpoints/chk-3"
#define STATE(scene, ...) RUN(scene, scene_installed(scene, "bin/skink"), "state", __VA_ARGS__)

static void save(struct scene *scene)
{
    struct rig *rig = rig_new(scene, &(struct rig_plan){"changing", .parallelism = PARALLELISM});

    deploy(rig);
    for (int round = 0; round < 3; round++) {
        rig_poll(rig, 1);
        take_checkpoint(rig);
        rig_commit(rig);
    }
    rig_stop(rig);
}

static json_t *parse(skink_str text)
{
    json_t *value = json_loadb(text.ptr, text.len, 0, NULL);

    assert_non_null(value);
    return value;
}

static void it_lists_operators_states_and_schemas(void **state)
{
    struct scene *scene = *state;
    struct command *list;
    json_t *listing, *users;

    save(scene);
    list = STATE(scene, "list", (CHECKPOINT "/_metadata"));
    assert_status(list, 0);
    assert_contains(list->out,
                    "Checkpoint 3 of job 0123456789abcdef0123456789abcdef, 128 key groups");
    assert_contains(list->out, "Operator \"Users\", uid \"users\", parallelism 2, ");
    assert_contains(list->out, "  2995 keys: key(user: skink_str, shard: int32_t)\n");
    assert_contains(list->out, "  operator state \"rounds\", 4 B: list of int64_t\n");

    listing = parse(str_of(STATE(scene, "list", "--json", CHECKPOINT)->out));
    users = json_array_get(json_object_get(listing, "operators"), 1);
    assert_string_equal(json_text_at(users, "uid"), "users");
    users = json_array_get(json_object_get(users, "states"), 0);
    assert_string_equal(json_text_at(json_object_get(users, "schema"), "type"), "int64_t");
    assert_true(json_integer_at(users, "size") >= USERS - 5);
    json_decref(listing);
}

static void it_dumps_each_live_entry_once(void **state)
{
    struct scene *scene = *state;
    skink_str rest, line;
    bool seen[USERS] = {false};
    size_t count = 0;

    save(scene);
    rest = str_of(STATE(scene, "dump", "--state", "latest", CHECKPOINT)->out);
    for (; str_cut(&rest, '\n', &line); count++) {
        json_t *entry = parse(line);
        long user = strtol(json_text_at(json_object_get(entry, "key"), "user") + 2, NULL, 10);

        assert_false(seen[user] || (user < 10 && user % 2 == 1));
        assert_int_equal(json_integer_at(entry, "value"), user < 10 ? 2 : 0);
        assert_int_equal(json_integer_at(entry, "subtask"),
                         json_integer_at(entry, "key-group") / 64);
        seen[user] = true;
        json_decref(entry);
    }
    assert_int_equal(count, USERS - 5);
    assert_contains(STATE(scene, "dump", "--uid", "users", CHECKPOINT)->out,
                    "\",\"value\":0.5}]}\n");
    assert_string_equal(STATE(scene, "dump", "--uid", "changes#1", CHECKPOINT)->out,
                        "{\"uid\":\"changes#1\",\"state\":\"rounds\",\"subtask\":0,\"value\":0}\n"
                        "{\"uid\":\"changes#1\",\"state\":\"rounds\",\"subtask\":0,\"value\":1}\n"
                        "{\"uid\":\"changes#1\",\"state\":\"rounds\",\"subtask\":0,\"value\":2}\n");
    assert_contains(STATE(scene, "dump", "--uid", "user", CHECKPOINT)->err,
                    "no such uid: \"user\"");
    assert_contains(STATE(scene, "dump", "--state", "x", CHECKPOINT)->err, "no such state: \"x\"");
}

static void change_byte(const char *path, long offset, int bits)
{
    FILE *file = fopen(path, "r+e");
    int byte;

    assert_non_null(file);
    assert_int_equal(fseek(file, offset, offset < 0 ? SEEK_END : SEEK_SET), 0);
    byte = fgetc(file);
    assert_int_equal(fseek(file, -1, SEEK_CUR), 0);
    fputc(byte ^ bits, file);
    assert_int_equal(fclose(file), 0);
}

static void assert_refused(struct scene *scene, const char *verb, const char *path, const char *why)
{
    struct command *command = STATE(scene, verb, CHECKPOINT);

    assert_status(command, 1);
    assert_contains(command->err, scene_printf(scene, "%s\": ", path));
    assert_contains(command->err, why);
}

static void assert_damage_is_found(struct scene *scene, const char *path)
{
    static const struct {
        long offset;
        const char *why;
    } flips[] = {{4, "and this Skink reads up to version"}, {20, "damaged"}, {-1, "damaged"}};

    for (size_t i = 0; i < COUNT_OF(flips); i++) {
        change_byte(path, flips[i].offset, 0x40);
        assert_refused(scene, "verify", path, flips[i].why);
        change_byte(path, flips[i].offset, 0x40);
    }
    assert_int_equal(truncate(path, 12), 0);
    assert_refused(scene, "list", path, "12 bytes");
    assert_refused(scene, "dump", path, "12 bytes");
    assert_int_equal(unlink(path), 0);
    assert_refused(scene, "verify", path, "No such file");
}

static void it_names_a_file_that_is_damaged_newer_or_missing(void **state)
{
    struct scene *scene = *state;
    const char *newest;
    glob_t files;

    save(scene);
    assert_contains(STATE(scene, "verify", CHECKPOINT)->out, "is intact: ");
    assert_int_equal(glob(scene_path(scene, "checkpoints/shared/3-*"), 0, NULL, &files), 0);
    newest = scene_printf(scene, "%s", files.gl_pathv[0]);
    globfree(&files);
    assert_damage_is_found(scene, newest);
    assert_contains(STATE(scene, "verify", "--json", CHECKPOINT)->out, "\"intact\": false");
    assert_damage_is_found(scene, scene_path(scene, CHECKPOINT "/_metadata"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(it_lists_operators_states_and_schemas),
        SCENE_TEST(it_dumps_each_live_entry_once),
        SCENE_TEST(it_names_a_file_that_is_damaged_newer_or_missing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
