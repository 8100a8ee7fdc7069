/* The settings of "kafka/source" and "kafka/sink". These records are stored, in a JobGraph. */
#ifndef SKINK_GRAPH_KAFKA_SPECS_H
#define SKINK_GRAPH_KAFKA_SPECS_H

#include "formats/format.h"

SKINK_RECORD(kafka_client_spec, (skink_str, brokers), (skink_str, properties),
             (skink_str, properties_file));

/* A message's key or value. The value with no field is the whole record. */
SKINK_RECORD(kafka_part_spec, (skink_str, field), (bool, raw), (format_spec, format));

/* The fields that hold the parts of a message. An empty name is none. */
SKINK_RECORD(kafka_layout_spec, (kafka_part_spec, value), (kafka_part_spec, key),
             (skink_str, headers), (skink_str, timestamp), (skink_str, topic),
             (skink_str, partition), (skink_str, offset));

SKINK_RECORD(kafka_offset, (skink_str, topic), (int32_t, partition), (int64_t, offset));
SKINK_LIST(kafka_offsets, kafka_offset);

enum kafka_position_kind {
    KAFKA_NOWHERE,
    KAFKA_EARLIEST,
    KAFKA_LATEST,
    KAFKA_GROUP,
    KAFKA_TIME,
    KAFKA_OFFSETS,
};

SKINK_RECORD(kafka_position, (uint8_t, kind), (int64_t, time_ms), (kafka_offsets, offsets));

/* It has either topics or a pattern, which is anchored. */
SKINK_RECORD(kafka_source_spec, (kafka_client_spec, client), (kafka_layout_spec, layout),
             (str_list, topics), (skink_str, pattern), (kafka_position, start),
             (kafka_position, end), (skink_str, group), (int64_t, discovery_interval_ms),
             (bool, skip_expired));

enum kafka_unconfirmed { UNCONFIRMED_FAIL, UNCONFIRMED_WRITE, UNCONFIRMED_SKIP };

SKINK_RECORD(kafka_sink_spec, (kafka_client_spec, client), (kafka_layout_spec, layout),
             (skink_str, topic), (bool, at_least_once), (skink_str, transaction_prefix),
             (uint8_t, unconfirmed));

#endif
