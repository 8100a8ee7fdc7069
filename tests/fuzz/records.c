/* Encoded records, and the schemas by which they are read. */
#include "record/migration.h"
#include "record/schema.h"
#include "record/text.h"
#include "record/wire.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sample.h"

/* A stored value, with its schema and that of today's type. */
SKINK_RECORD(typed_value, (skink_bytes, stored), (skink_bytes, today), (skink_bytes, value));

SKINK_RECORD(old_place, (skink_str, city), (int32_t, zip), (bool, gone));
SKINK_RECORD(new_place, (int64_t, code, .was = "zip"), (maybe_text, city),
             (places, near, .fallback = "[{\"city\":\"x\",\"zip\":1}]"));

/* It can be copied and shown, and its encoding is a fixed point. */
static void use_value(const skink_type *type, const void *value, struct arena *arena)
{
    void *copy = record_clone(type, value), *again = arena_zeroed(arena, type->value_size);
    skink_bytes encoded = record_encode_in(type, copy, arena);
    struct buffer text = {0};
    struct error error;

    record_format(type, copy, &text);
    record_format_json(type, copy, &text);
    CHECK(record_decode(type, encoded, arena, again, &error) == 0);
    CHECK(str_equal(bytes_text(encoded), bytes_text(record_encode_in(type, again, arena))));
    buffer_free(&text);
    free(copy);
}

static bool run_records(skink_bytes input)
{
    struct arena arena = {0};
    struct error error;
    everything value;
    bool taken = record_decode(skink_type_of(everything), input, &arena, &value, &error) == 0;

    if (taken)
        use_value(skink_type_of(everything), &value, &arena);
    arena_free(&arena);
    return taken;
}

static void seed_records(struct seeds *seeds)
{
    seed_value(seeds, skink_type_of(everything), &sample);
}

SKINK_RECORD(plain, (int64_t, wide), (skink_str, text), (int32_t, narrow), (double, real),
             (skink_bytes, bytes));

enum { BATCH_RECORDS = 2 };

static bool run_batches(skink_bytes input)
{
    struct arena arena = {0};
    struct error error;
    plain values[BATCH_RECORDS];
    bool taken =
        wire_decode(skink_type_of(plain), &input, &arena, values, BATCH_RECORDS, &error) == 0;

    for (size_t i = 0; taken && i < BATCH_RECORDS; i++)
        use_value(skink_type_of(plain), &values[i], &arena);
    arena_free(&arena);
    return taken;
}

static void seed_batches(struct seeds *seeds)
{
    const plain values[] = {{INT64_MIN, {"skink", 5}, 70000, 2.5, sample.blob}, {.wide = 1}};
    struct buffer sent = {0};
    size_t last_size;

    wire_encode(skink_type_of(plain),
                (struct picked){(const char *)values, (uint16_t[]){0, 1}, BATCH_RECORDS}, SIZE_MAX,
                &sent, &last_size);
    seed_bytes(seeds, bytes_of(sent.data, sent.size));
    buffer_free(&sent);
}

static bool migrate(const typed_value *typed, struct arena *arena)
{
    struct error error;
    const skink_type *stored = schema_type(typed->stored, arena, &error);
    const skink_type *today = schema_type(typed->today, arena, &error);
    const struct migration *plan;
    skink_bytes rest = typed->value;
    void *value;

    if (stored == NULL || today == NULL || !is_quick_type(stored) || !is_quick_type(today))
        return false;
    type_describe(stored, -1, arena);
    CHECK(type_matches(stored, schema_type(schema_of(stored, arena), arena, &error),
                       TYPE_SAME_LAYOUT));
    migration_check_key(stored, today, &error);
    value = arena_zeroed(arena, stored->value_size);
    if (record_decode(stored, rest, arena, value, &error) == 0)
        use_value(stored, value, arena);
    plan = migration_plan(stored, today, arena, &error);
    value = arena_zeroed(arena, today->value_size);
    if (plan == NULL || migration_decode_many(plan, &rest, arena, value, 1, &error) != 0)
        return false;
    use_value(today, value, arena);
    return true;
}

static bool run_schemas(skink_bytes input)
{
    struct arena arena = {0};
    struct error error;
    typed_value typed;
    bool taken = record_decode(skink_type_of(typed_value), input, &arena, &typed, &error) == 0 &&
                 migrate(&typed, &arena);

    arena_free(&arena);
    return taken;
}

static void seed_pair(struct seeds *seeds, const skink_type *stored, const skink_type *today,
                      const void *value)
{
    struct arena *arena = &seeds->arena;

    seed_value(seeds, skink_type_of(typed_value),
               &(typed_value){schema_of(stored, arena), schema_of(today, arena),
                              record_encode_in(stored, value, arena)});
}

static void seed_schemas(struct seeds *seeds)
{
    seed_pair(seeds, skink_type_of(everything), skink_type_of(everything), &sample);
    seed_pair(seeds, skink_type_of(places), skink_type_of(places), &sample.visited);
    seed_pair(seeds, skink_type_of(old_place), skink_type_of(new_place),
              &(old_place){str_of("Oslo"), 150, true});
}

const struct fuzz_target record_targets[] = {
    {"records", run_records, seed_records},
    {"batches", run_batches, seed_batches},
    {"schemas", run_schemas, seed_schemas},
    {0},
};
