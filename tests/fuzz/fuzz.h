/*
 * The parsers as fuzzing targets. `run` beside this file drives them with libFuzzer, and
 * fuzz_test.c for a moment without it. A target aborts if a property does not hold. It puts the
 * checksums right itself, so that changed bytes get as far as what lies behind them.
 */
#ifndef SKINK_TESTS_FUZZ_FUZZ_H
#define SKINK_TESTS_FUZZ_FUZZ_H

#include "record/record.h"

/* Well-formed inputs to start from. All zeroes is none. */
struct seeds {
    struct arena arena;
    struct buffer inputs; /* of skink_bytes */
};

struct fuzz_target {
    const char *name;
    bool (*run)(skink_bytes input); /* returns whether the parser took it */
    void (*seed)(struct seeds *seeds);
};

/* Each list ends with one that has no name. */
extern const struct fuzz_target format_targets[], hadoop_targets[], record_targets[],
    stored_targets[], text_targets[], wire_targets[];

/* Through all the lists; NULL past the last. */
const struct fuzz_target *fuzz_target_at(size_t index);

/* Many targets take a first byte that chooses among several parsers. Without one, it is 0. */
size_t take_choice(skink_bytes *input, size_t count);

void seed_bytes(struct seeds *seeds, skink_bytes bytes);
void seed_choice(struct seeds *seeds, size_t choice, skink_bytes bytes);
void seed_value(struct seeds *seeds, const skink_type *type, const void *value);
void seeds_free(struct seeds *seeds);

/* A schema may rightly describe values so large that a run would do little but fill them. */
bool is_quick_type(const skink_type *type);

static inline skink_bytes text_bytes(const char *text)
{
    return bytes_of(text, strlen(text));
}

static inline skink_str bytes_text(skink_bytes bytes)
{
    return (skink_str){(const char *)bytes.ptr, bytes.len};
}

#endif
