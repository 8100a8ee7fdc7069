/* The settings of operators, by kind. These records are stored, as part of a JobGraph. */
#ifndef SKINK_GRAPH_SPECS_H
#define SKINK_GRAPH_SPECS_H

#include "formats/format.h"
#include "graph/job_graph.h"

/* The side output that takes a window's late records. No job can name one so. */
#define LATE_OUTPUT_NAME "late records"

/* And the one that takes what a source cannot read. */
#define DEAD_LETTERS_NAME "dead letters"

/* "rolling": sum, min and so on of a field. Empty where the operator has a function. */
SKINK_RECORD(fold_spec, (skink_str, how), (skink_str, field));

/* "time": no field means the time of ingestion. */
SKINK_RECORD(time_spec, (skink_str, field), (int64_t, out_of_order_ms), (int64_t, idle_after_ms));

/* As skink_policy; kind 0 is none. */
SKINK_RECORD(policy_spec, (int64_t, kind), (int64_t, number), (int64_t, clock), (double, threshold),
             (graph_function, function));

/* "window". A count window has become a global one. */
SKINK_RECORD(window_spec, (int64_t, kind), (int64_t, clock), (int64_t, size_ms), (int64_t, step_ms),
             (int64_t, offset_ms), (int64_t, lateness_ms), (skink_str, gap_function),
             (policy_spec, trigger), (bool, purge), (policy_spec, evictor), (bool, evict_after),
             (fold_spec, fold));

/* "interval-join" */
SKINK_RECORD(interval_spec, (int64_t, lower_ms), (int64_t, upper_ms));

/* "file-source": an interval of 0 lists the input once. */
SKINK_RECORD(read_spec, (int64_t, discovery_interval_ms), (format_spec, format));

/* "file-sink": the compression is an enum compression, and an age of 0 is no limit. */
SKINK_RECORD(write_spec, (format_spec, format), (uint8_t, compression), (skink_str, bucket_time),
             (skink_str, bucket_by), (uint64_t, roll_bytes), (int64_t, roll_after_ms));

/* "sequence", which is empty if last < first. With a function it is a generator. */
SKINK_RECORD(sequence_spec, (int64_t, first), (int64_t, last), (double, per_second));

/* "socket-source" and "socket-sink" */
SKINK_RECORD(socket_spec, (skink_str, host), (uint32_t, port), (int64_t, retries),
             (int64_t, retry_delay_ms), (skink_str, delimiter), /* of text only */
             (format_spec, format));

/* "async", with the defaults filled in. */
SKINK_RECORD(async_spec, (int64_t, timeout_ms), (int64_t, capacity), (bool, unordered),
             (int64_t, retries), (int64_t, retry_delay_ms), (double, retry_multiplier),
             (int64_t, retry_max_delay_ms), (bool, retry_empty));

/* Times and spans stay below this, so that a few of them can be added. */
#define TIME_MOST (INT64_MAX / 8)

/* What is waited for stays below this, a century, so that it fits in nanoseconds. */
#define SPAN_MOST_MS (INT64_C(100) * 365 * 24 * 3600 * 1000)

#endif
