/* What the builder refuses of connectors and async I/O. */
#include <math.h>

#include "config/config.h"
#include "tests/connectors/jobs.h"

SKINK_VALUE_STATE(seen, int64_t);

static void same(skink_ctx *ctx, int64_t index, int64_t *out)
{
    (void)ctx;
    *out = index;
}
SKINK_GENERATOR(same, int64_t);

#define ECHO(name)                                                                     \
    static void name(skink_ctx *ctx, const int64_t *n, skink_promise(int64_t) promise) \
    {                                                                                  \
        (void)ctx;                                                                     \
        skink_resolve(promise, *n);                                                    \
    }

static void nothing(skink_ctx *ctx, const int64_t *n, skink_out(int64_t) out)
{
    (void)ctx, (void)n, (void)out;
}

ECHO(plain)
SKINK_ASYNC(plain, int64_t, int64_t);
ECHO(stateful)
SKINK_ASYNC(stateful, int64_t, int64_t, .state = {&seen});
ECHO(lenient)
SKINK_ASYNC_WITH_TIMEOUT(lenient, int64_t, int64_t, nothing);

static int64_t itself(const int64_t *n)
{
    return *n;
}
SKINK_KEY(itself, int64_t, int64_t);

#define DIGITS                skink_from_sequence(env, 0, 9)
#define WRITTEN(...)          (skink_write_csv(DIGITS, "out", __VA_ARGS__), DIGITS)
#define IN_BATCH_MODE(source) (skink_configure(env, "execution.runtime-mode", "batch"), source)

#define MISTAKES(X)                                                                               \
    X(backwards, "from 2 down to 1", skink_from_sequence(env, 2, 1))                              \
    X(bad_count, "count is -2", skink_generate(env, same, -2))                                    \
    X(bad_rate, ".per_second is -1,", skink_generate(env, same, 1, .per_second = -1))             \
    X(no_rate, ".per_second is nan", skink_generate(env, same, 1, .per_second = NAN))             \
    X(endless, "batch mode", IN_BATCH_MODE(skink_generate(env, same, SKINK_ENDLESS)))             \
    X(watching, "batch mode",                                                                     \
      IN_BATCH_MODE(skink_read_text(env, "in", .discovery_interval_ms = 1)))                      \
    X(bad_interval, ".discovery_interval_ms is -1",                                               \
      skink_read_text(env, "in", .discovery_interval_ms = -1))                                    \
    X(bad_format, "format \"xml\" is none", skink_read_as(env, int64_t, "xml", "in"))             \
    X(text_of_pairs, "text is read as a string",                                                  \
      skink_read_as(env, skink_dead_letter, "text", "in"))                                        \
    X(bad_separator, ".separator must be", skink_read_csv(env, double, "in", .separator = '.'))   \
    X(not_csv, "for CSV only", skink_read_json(env, double, "in", .no_header = true))             \
    X(bad_zone, ".time_zone is \"CET\"",                                                          \
      skink_read_msgpack(env, int64_t, "in", .time_zone = "CET"))                                 \
    X(no_letters, "source that reads a format", skink_dead_letters(DIGITS))                       \
    X(bad_compression, "compression \"xz\"", WRITTEN(.compression = "xz"))                        \
    X(bad_bucket, ".bucket_by", WRITTEN(.bucket_by = "country"))                                  \
    X(escaping, "hidden by a . or _", WRITTEN(.bucket_time = "%Y/../%m"))                         \
    X(absolute, "a name that is empty", WRITTEN(.bucket_time = "/%Y"))                            \
    X(java_pattern, "has no conversion", WRITTEN(.bucket_time = "yyyy-MM-dd"))                    \
    X(bad_conversion, "a conversion other than", WRITTEN(.bucket_time = "%Y%"))                   \
    X(no_host, "needs a host", skink_read_socket(env, NULL, 1))                                   \
    X(bad_port, "the port is 65536", skink_read_socket(env, "localhost", 65536))                  \
    X(parallel, "cannot be parallel", skink_read_socket(env, "localhost", 1, .parallelism = 2))   \
    X(no_delimiter, ".delimiter is empty",                                                        \
      skink_read_socket(env, "localhost", 1, .delimiter = ""))                                    \
    X(bad_retries, ".retries is -2", skink_read_socket(env, "localhost", 1, .retries = -2))       \
    X(bad_capacity, ".capacity is -1", skink_async(DIGITS, plain, .capacity = -1))                \
    X(bad_timeout, "absurdly long", skink_async(DIGITS, plain, .timeout_ms = INT64_MAX))          \
    X(shrinking, "at least 1", skink_async(DIGITS, plain, .retries = 1, .retry_multiplier = 0.5)) \
    X(no_retries, "without .retries", skink_async(DIGITS, plain, .retry_delay_ms = 5))            \
    X(no_timeout, "needs .timeout_ms", skink_async(DIGITS, lenient))                              \
    X(keyed, "no key or keyed state", skink_async(skink_key_with(DIGITS, itself), stateful))

#define AS_JOB(name, message, stream) JOB(name, skink_print(stream))
#define AS_ROW(name, message, stream) {#name, message},

MISTAKES(AS_JOB)

static void each_mistake_is_refused_with_its_place(void **state)
{
    static const char *const rows[][2] = {MISTAKES(AS_ROW)};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct config *config = config_new();
        struct program *program = program_of_process();
        struct error error;
        int status = program_run(
            program, &(struct program_call){.entry = rows[i][0], .config = config}, &error);

        program_free(program);
        config_free(config);
        assert_int_not_equal(status, 0);
        assert_contains(error.message, rows[i][1]);
        assert_contains(error.message, "options_test.c:");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(each_mistake_is_refused_with_its_place),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
