/* CSV, JSON Lines and msgpack. The first byte picks a format and a record type. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sample.h"

/* With few or no fields that must be there, more inputs get as far as a record. */
SKINK_OPTIONAL(maybe_real, double);
SKINK_OPTIONAL(maybe_places, places);
SKINK_OPTIONAL(maybe_bytes, skink_bytes);
SKINK_RECORD(sparse, (maybe_text, a), (maybe_number, b), (maybe_real, c), (maybe_places, d),
             (maybe_bytes, e));
SKINK_RECORD(plain, (skink_str, a), (int64_t, b), (float, c));

enum { FORMAT_COUNT = 3 };

static const skink_type *const types[] = {skink_type_of(everything), skink_type_of(sparse),
                                          skink_type_of(plain), skink_type_of(int64_t)};

static bool run_formats(skink_bytes input)
{
    size_t choice = take_choice(&input, FORMAT_COUNT * COUNT_OF(types));

    CHECK(bears_any_input(FORMAT_CSV + choice % FORMAT_COUNT, types[choice / FORMAT_COUNT],
                          bytes_text(input)));
    return true;
}

static void seed_formats(struct seeds *seeds)
{
    const void *const values[] = {&sample, &(sparse){.b = {1, true}},
                                  &(plain){str_of("a,b"), 1, 2.5F}, &(int64_t){-1}};

    for (size_t choice = 0; choice < FORMAT_COUNT * COUNT_OF(types); choice++) {
        struct buffer stream = {0};

        write_stream(&(format_spec){.kind = (uint8_t)(FORMAT_CSV + choice % FORMAT_COUNT)},
                     types[choice / FORMAT_COUNT], values[choice / FORMAT_COUNT], 1, &stream);
        seed_choice(seeds, choice, buffer_bytes(&stream));
        buffer_free(&stream);
    }
}

const struct fuzz_target format_targets[] = {{"formats", run_formats, seed_formats}, {0}};
