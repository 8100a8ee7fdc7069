/*
 * Steps a job's operators through records, watermarks and time, on the calling thread and with no
 * cluster. They are the real ones, at parallelism 1, built with the ordinary calls:
 *
 *     skink_test *test = skink_test_new();
 *     skink_stream(sale) in = skink_test_input(test, sale);
 *     skink_stream(sale) out = skink_test_watch(skink_sum(skink_tumble(in, 1000), cents));
 *
 *     skink_test_send_at(in, 10, .cents = 5);
 *     skink_test_send_watermark(in, 999);
 *     skink_test_expect(out, "(5) @999\n");
 *     return skink_test_free(test);
 *
 * The first step ends the building. Each step returns when all that follows from it has happened.
 * Link the test program with -rdynamic, since functions are found by name.
 */
#ifndef SKINK_TEST_H
#define SKINK_TEST_H

#include <skink.h>

SKINKP_BEGIN_DECLS

typedef struct skink_test skink_test;

SKINK_API skink_test *skink_test_new(void);

/* Returns an exit status: 1 if a skink_test_expect was not met, and otherwise 0. */
SKINK_API int skink_test_free(skink_test *test);

/* ---- Building ---- */

/* For skink_configure, and for sources that end, such as skink_from_elements. */
SKINK_API skink_env *skink_test_env(skink_test *test);

/* A stream that the test feeds. It counts as having event time. */
#define skink_test_input(test, T) \
    ((skink_stream(T))skink_raw_test_input(test, skink_type_of(T), SKINKP_OPTS()))

/* Keeps the stream's records for the calls under "Looking", and returns it. */
#define skink_test_watch(stream) \
    SKINKP_AS(stream_, stream, skink_raw_test_watch(SKINKP_TEST_NODE(stream), SKINKP_OPTS()))

/* ---- Steps ---- */

/* One record from initialisers, without or with a timestamp. */
#define skink_test_send(input, ...) skink_test_send_at(input, SKINK_NO_TIMESTAMP, __VA_ARGS__)
#define skink_test_send_at(input, ms, ...)                                 \
    skink_raw_test_send(SKINKP_TEST_NODE(input),                           \
                        SKINKP_TEMP(SKINKP_RECORD_OF(input), __VA_ARGS__), \
                        SKINKP_TEMP(int64_t, ms), 1)

/* An array of records. `timestamps` may be NULL. */
#define skink_test_send_all(input, records, timestamps, count)                                 \
    skink_raw_test_send(SKINKP_TEST_NODE(input),                                               \
                        SKINKP_POINTER_TO(SKINKP_RECORD_OF(input), &(records)[0]), timestamps, \
                        count)

#define skink_test_send_watermark(input, ms) \
    skink_raw_test_send_watermark(SKINKP_TEST_NODE(input), ms, false)

/* The input holds no watermark back until it sends one again. */
#define skink_test_send_idle(input) \
    skink_raw_test_send_watermark(SKINKP_TEST_NODE(input), SKINK_NO_TIMESTAMP, true)

/* Sets processing time, which starts at 0. A timer fires once its millisecond is over. */
SKINK_API void skink_test_set_time(skink_test *test, int64_t ms);

/* Takes a checkpoint, and commits it. */
SKINK_API void skink_test_checkpoint(skink_test *test);

/* Closes the operators and starts new ones from the last checkpoint, if any, as after a crash. */
SKINK_API void skink_test_restore(skink_test *test);

/* Ends all inputs, which ends event time, and takes the final checkpoint. */
SKINK_API void skink_test_end(skink_test *test);

/* ---- Looking ---- */

/*
 * Takes what a watched stream has got so far, as a line for each record: "(a,1)\n", or with a
 * timestamp "(a,1) @999\n". While the job has failed, "failed: " and the cause come last. The text
 * is good until the next is taken from that stream.
 */
#define skink_test_take(output) skink_raw_test_take(SKINKP_TEST_NODE(output))

/* Takes that text. If it is another than this, says so on stderr and returns false. */
#define skink_test_expect(output, text) \
    skink_raw_test_expect(SKINKP_TEST_NODE(output), text, __FILE__, __LINE__)

/* The records that have not been taken, good until they are. Past the end, a record is NULL. */
#define skink_test_count(output) skink_raw_test_count(SKINKP_TEST_NODE(output))
#define skink_test_record(output, index) \
    ((const SKINKP_RECORD_OF(output) *)skink_raw_test_record(SKINKP_TEST_NODE(output), index))
#define skink_test_timestamp(output, index) \
    skink_raw_test_timestamp(SKINKP_TEST_NODE(output), index)

/* The last that has reached a watched stream, or SKINK_NO_TIMESTAMP. */
#define skink_test_watermark(output) skink_raw_test_watermark(SKINKP_TEST_NODE(output))

/* How many records have been dropped as late. */
SKINK_API uint64_t skink_test_late_records(const skink_test *test);

/* The accumulator, counter or gauge of that name, over all operators. 0 if it has had no value. */
SKINK_API double skink_test_metric(const skink_test *test, const char *name);

/* How many keys have state or timers, over all operators. It shows whether they clean up. */
SKINK_API size_t skink_test_keys(const skink_test *test);

/* Why the graph was refused or the job has failed, or NULL. Steps then do nothing, but a restore.
 */
SKINK_API const char *skink_test_error(skink_test *test);

/* ---- How it is done ---- */

#define SKINKP_TEST_NODE(stream) SKINKP_NODE(SKINKP_STREAM, stream)

SKINK_API skink_node *skink_raw_test_input(skink_test *, const skink_type *, const skink_opts *);
SKINK_API skink_node *skink_raw_test_watch(skink_node *, const skink_opts *);
SKINK_API void skink_raw_test_send(skink_node *, const void *records, const int64_t *timestamps,
                                   size_t count);
SKINK_API void skink_raw_test_send_watermark(skink_node *, int64_t ms, bool idle);
SKINK_API const char *skink_raw_test_take(skink_node *);
SKINK_API bool skink_raw_test_expect(skink_node *, const char *text, const char *file, int line);
SKINK_API size_t skink_raw_test_count(skink_node *);
SKINK_API const void *skink_raw_test_record(skink_node *, size_t index);
SKINK_API int64_t skink_raw_test_timestamp(skink_node *, size_t index);
SKINK_API int64_t skink_raw_test_watermark(skink_node *);

SKINKP_END_DECLS

#endif
