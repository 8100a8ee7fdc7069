/* What fuzzing has found, each in its smallest form. */
#include "record/key.h"
#include "record/schema.h"
#include "rest/pass.h"
#include "state/inspection.h"
#include "tests/support/scene.h"
#include "yarn/wire.h"

SKINK_RECORD(labelled, (skink_str, label), (int64_t, number), (int32_t, small), (int32_t, other));

/* Whether a stored schema is taken if one of its fields lies elsewhere. */
static bool takes_field_at(struct scene *scene, size_t index, size_t offset)
{
    skink_type type = *skink_type_of(labelled);
    skink_field *fields = arena_copy(&scene->arena, type.fields, type.count * sizeof *fields);

    fields[index].offset = offset;
    type.fields = fields;
    type.value_size += sizeof(skink_str);
    return schema_type(schema_of(&type, &scene->arena), &scene->arena, &(struct error){0}) != NULL;
}

/* A number could overwrite a string's pointer or length. */
static void fields_of_a_schema_do_not_overlap(void **state)
{
    struct key_selector key;
    struct error error;

    assert_true(takes_field_at(*state, 1, sizeof(labelled)));
    assert_false(takes_field_at(*state, 1, offsetof(labelled, label.ptr)));
    assert_false(takes_field_at(*state, 1, offsetof(labelled, label.len)));
    assert_int_equal(key_selector_init(&key, skink_type_of(labelled), str_of("small,label,small"),
                                       &((struct scene *)*state)->arena, &error),
                     -1);
    assert_contains(error.message, "\"small\" twice");
}

static void fields_of_a_schema_are_aligned(void **state)
{
    assert_true(takes_field_at(*state, 3, sizeof(labelled) + sizeof(int32_t)));
    assert_false(takes_field_at(*state, 3, sizeof(labelled) + 2));
}

static int count_entry(void *count, const struct inspected_entry *entry, struct error *error)
{
    (void)entry, (void)error;
    ++*(size_t *)count;
    return 0;
}

static void a_claimed_count_of_keys_takes_no_memory(void **state)
{
    struct arena *arena = &((struct scene *)*state)->arena;
    const skink_bytes schema = schema_of(skink_type_of(int64_t), arena), one = bytes_of("\1", 1);
    const stored_state stored = {str_of("s"), SCOPE_KEY, schema};
    struct snapshot_writer writer = {.held_most = SIZE_MAX};
    struct sealed_blocks blocks = {0};
    snapshot_file file;
    const operator_snapshot snapshot = {.parallelism = 1,
                                        .size = UINT64_C(1) << 40,
                                        .key_schema = schema,
                                        .key_count = UINT64_C(1) << 40,
                                        .states = {&stored, 1},
                                        .files = {&file, 1}};
    struct error error;
    size_t count = 0;

    sealed_blocks_add(&blocks, &(snapshot_block){0, 1, one, one, {&one, 1}});
    REQUIRE(snapshot_writer_add(&writer, &blocks, &error) == 0 &&
                snapshot_writer_finish(&writer, 1, &file, &error) == 0,
            &error);
    file.keyed = true;
    REQUIRE(
        inspect_snapshot(&(struct inspection){.key_groups = 1, .visit = count_entry, .arg = &count},
                         &snapshot, &error) == 0,
        &error);
    assert_int_equal(count, 1);
    sealed_blocks_free(&blocks);
    snapshot_writer_free(&writer);
}

static void a_request_without_a_target_proves_no_origin(void **state)
{
    (void)state;
    assert_false(pass_proves_origin(&(struct pass_key){0}, str_of("http://a"), (skink_str){0}));
}

/* Such a message could not be cloned. */
static void a_protobuf_field_numbered_0_is_refused(void **state)
{
    (void)state;
    assert_null(
        message_take(&(skink_bytes){(const uint8_t *)"\3\x80\0\0", 4}, &nothing__descriptor));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(fields_of_a_schema_do_not_overlap),
        SCENE_TEST(fields_of_a_schema_are_aligned),
        SCENE_TEST(a_claimed_count_of_keys_takes_no_memory),
        cmocka_unit_test(a_request_without_a_target_proves_no_origin),
        cmocka_unit_test(a_protobuf_field_numbered_0_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
