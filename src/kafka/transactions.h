/*
 * Exactly once, with a client that cannot resume another process's transaction.
 *
 * Checkpoints hold the output itself. When one is complete, its output is sent in a transaction
 * that also sets a marker: the checkpoint's id, as the offset of a consumer group. A restore fences
 * the writer, reads its marker, and sends what lies beyond. So no transaction is open while a job
 * is down, and one that a broker has aborted is simply made again.
 *
 * A writer is one attempt of one subtask, and its name is its transactional id and its group. No
 * other has that name, so a marker says nothing about output that a later attempt or job has made.
 * It sets its marker before any checkpoint lists it, so a missing one has expired.
 *
 * One thread at a time uses a writer, and its calls block. After a failure it can only be closed.
 */
#ifndef SKINK_KAFKA_TRANSACTIONS_H
#define SKINK_KAFKA_TRANSACTIONS_H

#include "kafka/producer.h"

/* Stored: encoded kafka_message values, which belong to the output once that checkpoint is. */
SKINK_RECORD(pending_messages, (uint64_t, checkpoint), (skink_str, writer), (skink_str, topic),
             (uint64_t, count), (skink_bytes, encoded));
SKINK_LIST(pending_output, pending_messages);

/* All zeroes may be closed. */
struct writer {
    struct producer producer;
    const char *name;
    uint64_t marker;
    bool in_transaction;
};

/* Fences whoever else has that name, which it borrows, and ends their transaction. */
int writer_open(struct writer *self, struct op *op, const kafka_client_spec *spec,
                const char *topic, const char *name, struct error *error);
void writer_close(struct writer *self);

/* With no output it only sets the marker again. The output must last until it is closed if it
 * fails. */
int writer_commit(struct writer *self, pending_output output, struct error *error);

/* Commits what its writers had not. Each string has a NUL after it. */
int output_recover(struct op *op, const kafka_sink_spec *spec, pending_output restored,
                   struct error *error);

#endif
