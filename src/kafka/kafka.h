/*
 * The module "kafka", on librdkafka. graph/build_kafka.c has its builder calls.
 *
 *     assignment, scout -> source -> decoder          what to read; reading it; making records
 *     sink -> encoder -> transactions -> producer     holding output; messages; exactly once
 *
 * Both have a client (client.h), and a layout (layout.h) that maps a message onto a record.
 */
#ifndef SKINK_KAFKA_KAFKA_H
#define SKINK_KAFKA_KAFKA_H

#include "task/task.h"

extern const struct op_kind kafka_source_kind;
extern const struct op_kind kafka_sink_kind;

#endif
