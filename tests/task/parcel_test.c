/* Parcels between workers. */
#include "task/channel.h"
#include "tests/support/scene.h"

static void assert_timestamps_travel(const int64_t *timestamps, uint32_t count, size_t bytes_each)
{
    struct channel channel = {.id = {1, 2, 3}};
    struct parcel *sent = parcel_new(&channel, PARCEL_RECORDS), *received;
    struct buffer scratch = {0}, frame = {0};
    skink_bytes parts[PARCEL_PARTS];
    struct error error;

    sent->head.timed = true;
    sent->head.count = count;
    sent->timestamps = xmemdup(timestamps, count * sizeof *timestamps);
    buffer_append(&sent->bytes, "abc", 3);
    parcel_to_wire(sent, &scratch, parts);
    assert_int_equal(parts[1].len, count * bytes_each);
    buffer_append(&frame, "skip", 4);
    for (size_t i = 0; i < PARCEL_PARTS; i++)
        buffer_append(&frame, parts[i].ptr, parts[i].len);

    received = parcel_from_wire(frame, 4, &error);
    REQUIRE(received != NULL, &error);
    assert_memory_equal(received->timestamps, timestamps, count * sizeof *timestamps);
    assert_string_equal(buffer_text(&received->bytes) + received->encoded_at, "abc");
    parcel_free(received);
    parcel_free(sent);
    buffer_free(&scratch);
}

static void timestamps_arrive_however_far_apart(void **state)
{
    (void)state;
    assert_timestamps_travel((int64_t[]){7, -5, UINT32_MAX - INT64_C(5)}, 3, 4);
    assert_timestamps_travel((int64_t[]){7, -5, UINT32_MAX - INT64_C(4)}, 3, 8);
    assert_timestamps_travel((int64_t[]){SKINK_NO_TIMESTAMP, SKINK_NO_TIMESTAMP}, 2, 4);
    assert_timestamps_travel((int64_t[]){INT64_MAX, SKINK_NO_TIMESTAMP, 0}, 3, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(timestamps_arrive_however_far_apart)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
