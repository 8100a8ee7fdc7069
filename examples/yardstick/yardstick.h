/* What the workloads of Yardstick.so share. docs/performance.md says what each one does. */
#ifndef YARDSTICK_H
#define YARDSTICK_H

#include <skink.h>

SKINK_RECORD(event, (int64_t, key), (int64_t, value), (int64_t, time));
SKINK_RECORD(payload, (int64_t, key), (int64_t, value), (skink_str, text));
SKINK_RECORD(word_count, (skink_str, word), (int64_t, count));

/* A number, and the nanosecond at which it was due. */
SKINK_RECORD(tick, (int64_t, number), (int64_t, due_ns), (int64_t, key));

struct flags {
    int64_t events, keys, seed, rate;
    const char *input, *output, *pulse;
};

static inline uint64_t mix(uint64_t x)
{
    x *= 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

/* Seeded events: a million per second of event time, up to 99 ms out of order. */
skink_stream(event) events(skink_env *env, const struct flags *flags, int64_t seed);

/* The numbers from 0, at a fixed rate, spread over a thousand keys. */
skink_stream(tick) ticks(skink_env *env, const struct flags *flags);

/* Adds text to FOLDER/STEM-SUBTASK, or fails the task. */
void append_to_file(skink_ctx *ctx, skink_str folder, const char *stem, skink_str text);

/* Each sink counts its results and sums their hashes, and at the end writes out both. */
void digest_events(skink_stream(event) results, const struct flags *flags);
void digest_payloads(skink_keyed(payload) results, const struct flags *flags);
void digest_words(skink_stream(word_count) results, const struct flags *flags);

void tumbling(skink_env *env, const struct flags *flags);
void sliding(skink_env *env, const struct flags *flags);
void session(skink_env *env, const struct flags *flags);
void join(skink_env *env, const struct flags *flags);
void latency(skink_env *env, const struct flags *flags);
void ledger(skink_env *env, const struct flags *flags);

#endif
