/*
 * Kafka topics. `brokers` is "host:port,...". A format is one of skink/formats.h, with its options,
 * or "raw" for a skink_bytes or skink_str as it is.
 *
 * A record is a message's value, unless .value_field names the field that is. A field of an
 * optional type stands for a key or value that may be null. Options of both calls:
 *
 *     .value_field       a source needs it for any of the other fields
 *     .key_field
 *     .key_format        by default raw for bytes, text for other scalars, and else the value's
 *     .headers_field     a skink_kafka_headers
 *     .timestamp_field   an int64_t; without it, a sink writes the time at which it sends
 *     .properties        librdkafka's, as for TLS and SASL: a line "key=value" for each
 *     .properties_file   more of them, which each TaskManager reads; the place for secrets
 */
#ifndef SKINK_KAFKA_H
#define SKINK_KAFKA_H

#include <skink/formats.h>

SKINKP_BEGIN_DECLS

SKINK_OPTIONAL(skink_kafka_header_value, skink_bytes);
SKINK_RECORD(skink_kafka_header, (skink_str, name), (skink_kafka_header_value, value));
SKINK_LIST(skink_kafka_headers, skink_kafka_header);

/*
 * `topics` has commas between its names. Further options (skink_kafka_read_opts):
 *
 *     .pattern                 `topics` is a POSIX extended regular expression for whole names
 *     .start                   "earliest", the default; "latest"; "group"; a time, as in
 *                              "2027-01-31T08:00Z" or milliseconds; or "TOPIC:PARTITION=OFFSET,..."
 *     .end                     the same but for "earliest". Without it the source never ends
 *     .group                   gets the offsets of each checkpoint
 *     .discovery_interval_ms   between two looks for new topics and partitions; by default 30 s
 *     .skip_expired            go on with what is left if an offset has expired, rather than fail
 *     .topic_field             a skink_str
 *     .partition_field         an int64_t
 *     .offset_field            an int64_t
 */
#define skink_read_kafka(/* env, T, format, brokers, topics */...) SKINKP_READ_KAFKA(__VA_ARGS__, )

/*
 * Exactly once, for consumers that read what is committed. Further options
 * (skink_kafka_write_opts):
 *
 *     .at_least_once        sends at once, and may repeat messages after a failure
 *     .transaction_prefix   of its transactional ids and groups; by default "skink"
 *     .unconfirmed          "write" or "skip" restored output of which Kafka no longer knows
 *                           whether it was committed; by default that is an error
 */
#define skink_write_kafka(/* stream, format, brokers, topic */...) SKINKP_WRITE_KAFKA(__VA_ARGS__, )

/* ---- How it is done ---- */

#define SKINKP_KAFKA                      \
    const char *value_field SKINKP_0;     \
    const char *key_field SKINKP_0;       \
    const char *key_format SKINKP_0;      \
    const char *headers_field SKINKP_0;   \
    const char *timestamp_field SKINKP_0; \
    const char *properties SKINKP_0;      \
    const char *properties_file SKINKP_0

typedef struct skink_kafka_read_opts {
    SKINKP_OPERATOR;
    SKINKP_FORMAT;
    SKINKP_KAFKA;
    int64_t pattern SKINKP_0;
    const char *start SKINKP_0;
    const char *end SKINKP_0;
    const char *group SKINKP_0;
    int64_t discovery_interval_ms SKINKP_0;
    int64_t skip_expired SKINKP_0;
    const char *topic_field SKINKP_0;
    const char *partition_field SKINKP_0;
    const char *offset_field SKINKP_0;
} skink_kafka_read_opts;

typedef struct skink_kafka_write_opts {
    SKINKP_OPERATOR;
    SKINKP_FORMAT;
    SKINKP_KAFKA;
    int64_t at_least_once SKINKP_0;
    const char *transaction_prefix SKINKP_0;
    const char *unconfirmed SKINKP_0;
} skink_kafka_write_opts;

SKINK_API skink_node *skink_raw_read_kafka(skink_env *, const skink_type *, const char *format,
                                           const char *brokers, const char *topics,
                                           const skink_kafka_read_opts *);
SKINK_API void skink_raw_write_kafka(skink_node *, const char *format, const char *brokers,
                                     const char *topic, const skink_kafka_write_opts *);

#define SKINKP_READ_KAFKA(env, T, format, brokers, topics, ...)                            \
    ((skink_stream(T))skink_raw_read_kafka(env, skink_type_of(T), format, brokers, topics, \
                                           SKINKP_OPTS_OF(skink_kafka_read_opts, __VA_ARGS__)))

#define SKINKP_WRITE_KAFKA(s, format, brokers, topic, ...)                           \
    skink_raw_write_kafka(SKINKP_NODE(SKINKP_UNWINDOWED, s), format, brokers, topic, \
                          SKINKP_OPTS_OF(skink_kafka_write_opts, __VA_ARGS__))

SKINKP_END_DECLS

#endif
