/* The records of the property tests, and the ways in which they are keyed. */
#ifndef SKINK_TESTS_OPERATORS_EVENTS_H
#define SKINK_TESTS_OPERATORS_EVENTS_H

#include <skink/test.h>

#include "record/text.h"
#include "tests/task/rig.h"

enum { KEYS = 4 };

/* One seed in this many runs on RocksDB, with a cache that holds nothing but the latest batch. */
enum { SEEDS_PER_ROCKSDB = 13 };

static inline skink_test *test_on_rocksdb(void)
{
    skink_test *test = skink_test_new();

    use_installed_modules();
    skink_configure(skink_test_env(test), "state.backend.type", "rocksdb");
    skink_configure(skink_test_env(test), "state.backend.rocksdb.write-back-cache.size", "1");
    return test;
}

static inline skink_test *test_for_seed(uint64_t seed)
{
    return seed % SEEDS_PER_ROCKSDB == 1 ? test_on_rocksdb() : skink_test_new();
}

SKINK_LIST(number_list, int64_t);

/* `name` and `path` follow from `key`. The rest tells records apart. */
SKINK_RECORD(event, (int64_t, key), (skink_str, name), (number_list, path), (int64_t, at),
             (int64_t, value), (skink_str, note));

static inline skink_str note_of(int64_t number)
{
    static const char text[] = "the quick brown fox jumps over the lazy dog, and back again";
    size_t from = (size_t)number % 23;

    return (skink_str){text + from, (size_t)number * 7 % 31};
}

static inline event event_of(int64_t key, int64_t at, int64_t value)
{
    static const char *const names[KEYS] = {"", "short", "too long to lie in a table's entry",
                                            "too long to lie in a table's entrY"};
    static const int64_t path[KEYS] = {7, -1, INT64_MAX, 0};

    return (event){key, str_of(names[key]), {path, (size_t)key}, at, value, note_of(value + 100)};
}

SKINK_RECORD(place, (number_list, path), (bool, odd));

static place place_of(const event *in)
{
    return (place){in->path, in->key % 2 != 0};
}
SKINK_KEY(place_of, event, place);

enum keying { BY_NUMBER, BY_TEXT, BY_FIELDS, BY_FUNCTION, KEYING_COUNT };

static inline skink_keyed(event) keyed_by(skink_stream(event) in, enum keying keying)
{
    return keying == BY_NUMBER   ? skink_key_by(in, key)
           : keying == BY_TEXT   ? skink_key_by(in, name)
           : keying == BY_FIELDS ? skink_key_by(in, name, key)
                                 : skink_key_with(in, place_of);
}

static inline int64_t between(struct dice *dice, int64_t least, int64_t most)
{
    return least + (int64_t)dice_below(dice, (uint64_t)(most - least + 1));
}

static inline bool one_in(struct dice *dice, uint64_t count)
{
    return dice_below(dice, count) == 0;
}

/* Adds a line as skink_test_take gives it. */
static inline void expect_line(struct buffer *lines, const skink_type *type, const void *record,
                               int64_t timestamp)
{
    record_format(type, record, lines);
    if (timestamp != SKINK_NO_TIMESTAMP)
        buffer_printf(lines, " @%lld", (long long)timestamp);
    buffer_printf(lines, "\n");
}

/* In any order. A failure names the seed in place of the line. Empties `expected`. */
static inline void assert_emitted(const char *found, struct buffer *expected, uint64_t seed)
{
    rig_assert_lines(found, buffer_text(expected), "seed", (int)seed);
    buffer_free(expected);
}

#endif
