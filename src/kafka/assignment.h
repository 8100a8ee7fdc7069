/* What a source subtask is to read when it opens. */
#ifndef SKINK_KAFKA_ASSIGNMENT_H
#define SKINK_KAFKA_ASSIGNMENT_H

#include "kafka/partitions.h"

/* Stored: what is left to read of a partition. */
SKINK_RECORD(partition_range, (skink_str, topic), (int32_t, partition), (int64_t, next),
             (int64_t, end));
SKINK_LIST(partition_ranges, partition_range);

/*
 * Its share of the restored partitions, and those that it finds beside them: one block for free(),
 * with a NUL after each string. It blocks, and tries again while the brokers may yet answer.
 */
partition_ranges *assignment_find(const struct subscription *subscription,
                                  partition_ranges restored, struct error *error);

#endif
