/* For libFuzzer: the first byte picks a format and a record type, and the rest is a stream. */
#include "tests/formats/streams.h"

/* With few or no fields that must be there, more inputs get as far as a record. */
SKINK_OPTIONAL(maybe_real, double);
SKINK_OPTIONAL(maybe_places, places);
SKINK_OPTIONAL(maybe_bytes, skink_bytes);
SKINK_RECORD(sparse, (maybe_text, a), (maybe_number, b), (maybe_real, c), (maybe_places, d),
             (maybe_bytes, e));
SKINK_RECORD(plain, (skink_str, a), (int64_t, b), (float, c));

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const skink_type *const types[] = {skink_type_of(sparse), skink_type_of(plain),
                                       skink_type_of(everything), skink_type_of(int64_t)};

    if (size > 0)
        CHECK(bears_any_input(FORMAT_CSV + data[0] % 3, types[data[0] / 3 % COUNT_OF(types)],
                              (skink_str){(const char *)data + 1, size - 1}));
    return 0;
}
