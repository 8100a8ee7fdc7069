/* What holds for every format; msgpack against msgpack-c; and compression. */
#include <msgpack.h>

#include "formats/compression.h"
#include "tests/formats/samples.h"
#include "tests/task/rig.h"

SKINK_RECORD(sparse, (maybe_text, note));
SKINK_RECORD(event, (int64_t, at), (double, size), (skink_str, kind));

#define MSGPACK(T, text) READ(T, text, .kind = FORMAT_MSGPACK)

static const format_spec specs[] = {
    {.kind = FORMAT_CSV},
    {FORMAT_CSV, .separator = '\t', .no_header = true},
    {FORMAT_CSV, .decimal_comma = true},
    {FORMAT_CSV, .separator = ',', .decimal_comma = true, .verbatim = true},
    {.kind = FORMAT_JSON},
    {.kind = FORMAT_MSGPACK},
};

static void assert_read_back(struct scene *scene, const format_spec *spec, const skink_type *type,
                             struct dice *dice)
{
    enum { COUNT = 200 };
    char *records = arena_zeroed(&scene->arena, COUNT * type->value_size);
    struct buffer written = {0}, expected = {0}, found = {0};

    for (size_t i = 0; i < COUNT; i++)
        any_value(dice, type, records + i * type->value_size, &scene->arena);
    write_stream(spec, type, records, COUNT, &written);
    write_stream(&(format_spec){.kind = FORMAT_JSON}, type, records, COUNT, &expected);
    report_stream(spec, type, text_in(&written), 1 + dice_below(dice, 100), &found);
    assert_same_lines(buffer_text(&found), buffer_text(&expected));
    buffer_free(&written);
    buffer_free(&expected);
    buffer_free(&found);
}

static void what_is_written_is_read_back(void **state)
{
    const skink_type *const types[] = {skink_type_of(everything), skink_type_of(sparse),
                                       skink_type_of(skink_str), skink_type_of(places),
                                       skink_type_of(double)};
    struct dice dice = {1};

    for (size_t i = 0; i < COUNT_OF(specs); i++)
        for (size_t j = 0; j < COUNT_OF(types); j++)
            assert_read_back(*state, &specs[i], types[j], &dice);
}

static void damage_is_borne(void **state)
{
    struct scene *scene = *state;
    struct buffer text = {0};
    struct dice dice = {2};

    for (int i = 0; i < 3000; i++) {
        format_spec spec = {.kind = (uint8_t)(FORMAT_CSV + i % 3), .no_header = i % 2 == 0};

        text.size = 0;
        write_stream(&spec, skink_type_of(everything),
                     (everything[]){any_record(&dice, &scene->arena)}, 1, &text);
        damage(&dice, &text);
        if (!bears_any_input(spec.kind, skink_type_of(everything), text_in(&text)))
            fail_msg("round %d: %s", i, buffer_text(&text));
    }
    buffer_free(&text);
}

/* ---- msgpack ---- */

static void msgpack_c_reads_and_writes_the_same_bytes(void **state)
{
    struct scene *scene = *state;
    struct dice dice = {3};

    for (int i = 0; i < 500; i++) {
        everything record = any_record(&dice, &scene->arena);
        struct buffer ours = {0};
        msgpack_unpacked unpacked;
        msgpack_sbuffer theirs;
        msgpack_packer packer;

        write_stream(&(format_spec){.kind = FORMAT_MSGPACK}, skink_type_of(everything), &record, 1,
                     &ours);
        msgpack_unpacked_init(&unpacked);
        assert_int_equal(msgpack_unpack_next(&unpacked, (const char *)ours.data, ours.size, NULL),
                         MSGPACK_UNPACK_SUCCESS);
        assert_int_equal(unpacked.data.type, MSGPACK_OBJECT_MAP);
        assert_int_equal(unpacked.data.via.map.ptr[1].val.via.i64, record.id);
        msgpack_sbuffer_init(&theirs);
        msgpack_packer_init(&packer, &theirs, msgpack_sbuffer_write);
        msgpack_pack_object(&packer, unpacked.data);
        assert_true(str_equal(text_in(&ours), (skink_str){theirs.data, theirs.size}));
        msgpack_sbuffer_destroy(&theirs);
        msgpack_unpacked_destroy(&unpacked);
        buffer_free(&ours);
    }
}

static void msgpack_has_maps_arrays_and_timestamps(void **state)
{
    const char *expected = "{\"at\":1000,\"size\":2.0,\"kind\":\"x\"}\n";

    assert_string_equal(MSGPACK(event, "\x93\xcd\x03\xe8\x02\xa1x"), expected);
    assert_string_equal(MSGPACK(event, "\x84\xa4KIND\xc4\x01x\x07\x91\x80\xa4size\xca\x40\0\0\0"
                                       "\xa2\x61t\xd6\xff\0\0\0\1"),
                        expected);
    assert_string_equal(MSGPACK(int64_t,
                                "\xd7\xff\x00\x3d\x09\x00\0\0\0\2"
                                "\xc7\x0c\xff\0\x0f\x42\x40\xff\xff\xff\xff\xff\xff\xff\xff"),
                        "2001\n-999\n");
    assert_string_equal(MSGPACK(event, "\x93\xa1x\x02\xa0\xc1\x93\x01"),
                        "! 1: field \"at\": \"x\" is not a whole number or an ISO 8601 time\n"
                        "! 2: the byte 0xc1 is not a record with named fields\n"
                        "! 3: field \"size\": the msgpack is cut short\n");
    assert_contains(MSGPACK(uint8_t, "\xff"), "-1 is out of the range of uint8_t");
    assert_contains(MSGPACK(places, "\xdd\xff\xff\xff\xff"), "cut short");
}

/* ---- Compression ---- */

/* Returns whether the input ends where it may. */
static bool unpack_in_pieces(enum compression compression, skink_bytes packed, struct dice *dice,
                             struct buffer *out)
{
    struct unpacker *unpacker = unpacker_new(compression);
    struct error error;
    bool is_whole;

    for (size_t at = 0, size; at < packed.len; at += size) {
        skink_bytes input;
        size_t before, most;

        size = 1 + dice_below(dice, packed.len - at);
        input = bytes_of(packed.ptr + at, size);
        do {
            before = out->size;
            most = 1 + dice_below(dice, 5000);
            REQUIRE(unpacker_unpack(unpacker, &input, most, out, &error) == 0, &error);
        } while (out->size - before == most);
        assert_int_equal(input.len, 0);
    }
    is_whole = unpacker_is_between_streams(unpacker);
    unpacker_free(unpacker);
    return is_whole;
}

static void joined_streams_are_unpacked_and_a_short_one_is_noticed(void **state)
{
    struct dice dice = {4};

    (void)state;
    for (int i = 0; i < 20; i++) {
        enum compression compression = i % 2 == 0 ? COMPRESSION_GZIP : COMPRESSION_ZSTD;
        struct buffer plain = {0}, packed = {0}, found = {0};

        for (int stream = 0; stream < 3; stream++) {
            struct packer *packer = packer_new(compression);

            for (uint64_t left = dice_below(&dice, 8000), start; left > 0; left--) {
                start = plain.size;
                buffer_printf(&plain, "%llx\n", (unsigned long long)dice_bits(&dice));
                packer_pack(packer, bytes_of(plain.data + start, plain.size - start), false,
                            &packed);
            }
            packer_pack(packer, (skink_bytes){0}, true, &packed);
            packer_free(packer);
        }
        assert_true(unpack_in_pieces(compression, buffer_bytes(&packed), &dice, &found));
        assert_true(str_equal(text_in(&found), text_in(&plain)));
        assert_false(
            unpack_in_pieces(compression, bytes_of(packed.data, packed.size - 1), &dice, &found));
        buffer_free(&plain);
        buffer_free(&packed);
        buffer_free(&found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(what_is_written_is_read_back),
        SCENE_TEST(damage_is_borne),
        SCENE_TEST(msgpack_c_reads_and_writes_the_same_bytes),
        SCENE_TEST(msgpack_has_maps_arrays_and_timestamps),
        cmocka_unit_test(joined_streams_are_unpacked_and_a_short_one_is_noticed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
