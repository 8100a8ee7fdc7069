/* Keyed state through faults: each key has one owner, and each record counts once. */
#include <inttypes.h>
#include <stdio.h>

#include "tests/task/numbers.h"

enum { COUNT = 4000, KEYS = 41 };

SKINK_RECORD(place, (skink_str, city), (int32_t, zip));
SKINK_RECORD(visit, (int64_t, id), (place, home), (int32_t, count), (double, weight));

/* The names have from 0 to 40 bytes, so that keys are held in either way. */
static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789ABCD";

static visit visit_of(int64_t n)
{
    int32_t key = (int32_t)(n % KEYS);

    return (visit){(key - 20) * INT64_C(1000000007), {{letters, (size_t)key}, -key}, 1, 0.5};
}

static void make_visit(skink_ctx *ctx, const int64_t *n, visit *out)
{
    (void)ctx;
    *out = visit_of(*n);
}
SKINK_MAP(make_visit, int64_t, visit);

static void expect_visit(struct buffer *expected, int64_t n, int count, double weight)
{
    visit v = visit_of(n);

    buffer_printf(expected, "(%" PRId64 ",(" STR_FORMAT ",%d),%d,%.1f)\n", v.id,
                  STR_ARG(v.home.city), v.home.zip, count, weight);
}

SKINK_API int sums(skink_env *env);
int sums(skink_env *env)
{
    skink_stream(visit) visits = skink_map(NUMBERS(env, COUNT), make_visit);
    skink_stream(visit) by_word = skink_sum(skink_key_by(visits, id), count);
    skink_stream(visit) by_text = skink_sum(skink_key_by(visits, home.city), weight);
    skink_stream(visit) by_record = skink_sum(skink_key_by(visits, home), count);
    skink_stream(visit) by_fields = skink_sum(skink_key_by(visits, home.zip, id, home.city), count);

    skink_write_text(skink_union(skink_union(by_word, by_text), skink_union(by_record, by_fields)),
                     "out");
    return skink_execute(env, NULL);
}

static void sums_by_every_form_of_key(void **state)
{
    struct buffer expected = {0};

    for (int n = 0; n < COUNT; n++) {
        int so_far = n / KEYS + 1;

        for (int i = 0; i < 3; i++)
            expect_visit(&expected, n, so_far, 0.5);
        expect_visit(&expected, n, 1, 0.5 * so_far);
    }
    assert_exactly_once(*state, "sums", &expected);
}

/* ---- The key as the function sees it ---- */

SKINK_RECORD(zip_and_city, (int32_t, zip), (skink_str, city));
SKINK_VALUE_STATE(seen, int64_t);

static void count_by_key(skink_ctx *ctx, const visit *in, skink_str *out)
{
    const zip_and_city *key = skink_key(ctx, zip_and_city);

    (void)in;
    *out = skink_str_format(ctx, "%d " STR_FORMAT " %" PRId64, key->zip, STR_ARG(key->city),
                            ++*skink_state_edit(ctx, seen));
}
SKINK_MAP(count_by_key, visit, skink_str, .key = skink_type_of(zip_and_city), .state = {&seen});

SKINK_API int counts(skink_env *env);
int counts(skink_env *env)
{
    skink_stream(visit) visits = skink_map(NUMBERS(env, COUNT), make_visit);

    skink_write_text(skink_map(skink_key_by(visits, home.zip, home.city), count_by_key), "out");
    return skink_execute(env, NULL);
}

static void a_function_gets_its_key_and_edits_its_state(void **state)
{
    struct buffer expected = {0};

    for (int n = 0; n < COUNT; n++)
        buffer_printf(&expected, "%d %.*s %d\n", -(n % KEYS), n % KEYS, letters, n / KEYS + 1);
    assert_exactly_once(*state, "counts", &expected);
}

/* ---- State with slices. The source is single, so each key's records keep their order. ---- */

SKINK_RECORD(entry, (int64_t, key), (skink_str, first), (skink_str, latest), (int64_t, total));

/* So many that the snapshots go to files of their own. */
enum { MANY_KEYS = 997 };

static void make_entry(skink_ctx *ctx, const int64_t *n, entry *out)
{
    skink_str text = skink_str_format(ctx, "entry number %" PRId64, *n);

    *out = (entry){*n % 2 == 0 ? -1 : *n / 2 % MANY_KEYS, text, text, *n};
}
SKINK_MAP(make_entry, int64_t, entry);

static skink_keyed(entry) entries(skink_env *env)
{
    return skink_key_by(
        skink_map(NUMBERS(env, COUNT, .parallelism = 1), make_entry, .parallelism = 1), key);
}

static size_t slot_of(int n)
{
    return n % 2 == 0 ? MANY_KEYS : (size_t)n / 2 % MANY_KEYS;
}

static void keep_latest(entry *total, const entry *more)
{
    if (more->total % 3 != 0)
        total->latest = more->latest;
    total->total += more->total;
}
SKINK_REDUCE(keep_latest, entry);

SKINK_API int reduced(skink_env *env);
int reduced(skink_env *env)
{
    skink_write_text(skink_reduce(entries(env), keep_latest), "out");
    return skink_execute(env, NULL);
}

static void a_reduce_may_change_strings(void **state)
{
    struct {
        bool present;
        int first, latest, total;
    } model[MANY_KEYS + 1] = {0}, *m;
    struct buffer expected = {0};

    for (int n = 0; n < COUNT; n++) {
        m = &model[slot_of(n)];
        m->first = m->present ? m->first : n;
        m->latest = m->present && n % 3 == 0 ? m->latest : n;
        m->total += n;
        m->present = true;
        buffer_printf(&expected, "(%d,entry number %d,entry number %d,%d)\n",
                      n % 2 == 0 ? -1 : (int)slot_of(n), m->first, m->latest, m->total);
    }
    assert_exactly_once(*state, "reduced", &expected);
}

SKINK_VALUE_STATE(previous, entry);

/* It emits the old value's slice after that value has been replaced or cleared. */
static void pair_up(skink_ctx *ctx, const entry *in, skink_out(entry) out)
{
    const entry *stored = skink_state_get(ctx, previous);
    skink_str before = stored != NULL ? stored->latest : skink_str_of("none");

    if (in->total % 5 == 0)
        skink_state_clear(ctx, previous);
    else
        skink_state_put(ctx, previous, in);
    skink_emit(out, .first = before, .latest = in->latest, .total = ++*skink_state_edit(ctx, seen));
    if (in->total % 10 < 2)
        skink_state_clear(ctx, seen);
}
SKINK_FLAT_MAP(pair_up, entry, entry, .state = {&previous, &seen});

SKINK_API int paired(skink_env *env);
int paired(skink_env *env)
{
    skink_write_text(skink_flat_map(entries(env), pair_up), "out");
    return skink_execute(env, NULL);
}

static void values_with_slices_are_put_and_cleared(void **state)
{
    int before[MANY_KEYS + 1] = {0}, count[MANY_KEYS + 1] = {0};
    struct buffer expected = {0};

    for (int n = 0; n < COUNT; n++) {
        size_t slot = slot_of(n);

        if (before[slot] == 0)
            buffer_printf(&expected, "(0,none,");
        else
            buffer_printf(&expected, "(0,entry number %d,", before[slot]);
        buffer_printf(&expected, "entry number %d,%d)\n", n, ++count[slot]);
        before[slot] = n % 5 == 0 ? 0 : n;
        count[slot] *= n % 10 >= 2;
    }
    assert_exactly_once(*state, "paired", &expected);
}

/* ---- Operator list state ---- */

SKINK_OPERATOR_LIST_STATE(held, skink_str);

enum { HELD_MOST = 80 };

static void hold_back(skink_ctx *ctx, const int64_t *n, skink_out(skink_str) out)
{
    skink_str text = skink_str_format(ctx, "%" PRId64, *n);

    skink_state_add(ctx, held, &text);
    if (skink_state_count(ctx, held) < HELD_MOST)
        return;
    for (size_t i = 0; skink_state_at(ctx, held, i) != NULL; i++)
        skink_forward(out, skink_state_at(ctx, held, i));
    skink_state_clear(ctx, held);
}
SKINK_FLAT_MAP(hold_back, int64_t, skink_str, .state = {&held});

SKINK_API int batched(skink_env *env);
int batched(skink_env *env)
{
    skink_write_text(skink_flat_map(NUMBERS(env, 6 * 8 * HELD_MOST), hold_back), "out");
    return skink_execute(env, NULL);
}

static void records_held_in_a_list_survive(void **state)
{
    struct buffer expected = {0};

    for (int n = 0; n < 6 * 8 * HELD_MOST; n++)
        buffer_printf(&expected, "%d\n", n);
    assert_exactly_once(*state, "batched", &expected);
}

/* ---- Checkpoints that go wrong ---- */

static struct rig *with_large_state(struct scene *scene)
{
    struct rig *rig = rig_new(scene, &(struct rig_plan){.entry = "reduced"});

    assert_true(rig_deploy(rig));
    rig_poll(rig, COUNT / NUMBERS_PER_POLL * 3 / 4);
    return rig;
}

static size_t count_lines(const char *text)
{
    size_t count = 0;

    for (; *text != '\0'; text++)
        count += *text == '\n';
    return count;
}

static void a_snapshot_that_cannot_be_stored_costs_only_its_checkpoint(void **state)
{
    struct rig *rig = with_large_state(*state);

    scene_write(*state, "checkpoints/shared", "a file in the folder's way");
    rig_trigger(rig, false);
    assert_false(rig_complete(rig));
    assert_contains(rig->declined, "shared");
    folder_remove(*state, "checkpoints/shared");

    rig_trigger(rig, false);
    assert_true(rig_complete(rig));
    rig_run(rig);
    assert_int_equal(count_lines(folder_text(*state, "out")), COUNT);
}

static void a_damaged_checkpoint_is_refused_by_name(void **state)
{
    struct scene *scene = *state;
    struct rig *rig = with_large_state(scene);
    const char *names, *file;
    FILE *damaged;

    rig_trigger(rig, false);
    assert_true(rig_complete(rig));
    rig_stop(rig);
    names = folder_names(scene, "checkpoints/shared");
    file = scene_printf(scene, "checkpoints/shared/%.*s", (int)strcspn(names, "\n"), names);

    damaged = fopen(file, "r+");
    assert_non_null(damaged);
    fseek(damaged, 1000, SEEK_SET);
    fputs("damage", damaged);
    fclose(damaged);
    assert_contains(rig_run_to_failure(rig), file);
    assert_contains(rig->failure, "checksum");

    scene_write(scene, file, "");
    assert_contains(rig_run_to_failure(rig), "has 0 bytes");

    scene_write(scene, "checkpoints/chk-1/_metadata", "");
    assert_contains(rig_run_to_failure(rig), "chk-1/_metadata");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(sums_by_every_form_of_key),
        SCENE_TEST(a_function_gets_its_key_and_edits_its_state),
        SCENE_TEST(a_reduce_may_change_strings),
        SCENE_TEST(values_with_slices_are_put_and_cleared),
        SCENE_TEST(records_held_in_a_list_survive),
        SCENE_TEST(a_snapshot_that_cannot_be_stored_costs_only_its_checkpoint),
        SCENE_TEST(a_damaged_checkpoint_is_refused_by_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
