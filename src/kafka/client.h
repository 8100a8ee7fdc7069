/* A handle of librdkafka: its properties, its log, and how long its calls are waited for. */
#ifndef SKINK_KAFKA_CLIENT_H
#define SKINK_KAFKA_CLIENT_H

#include <librdkafka/rdkafka.h>

#include "graph/kafka_specs.h"
#include "task/task.h"

enum {
    CLIENT_CALL_MS = 3000,      /* of one blocking call, and so of a cancellation */
    CLIENT_PATIENCE_MS = 60000, /* of all tries of one; then the task starts again */
};

/* A list of them ends with a NULL key. One with a NULL value is not set. */
struct property {
    const char *key, *value;
};

struct client_plan {
    rd_kafka_type_t type;
    const kafka_client_spec *spec;
    const struct property *defaults; /* the job may override these */
    const struct property *fixed;    /* and not these */
};

/* All zeroes may be closed. It must not move. Any thread may use it. */
struct client {
    struct op *op;
    const char *brokers;
    rd_kafka_t *handle;

    pthread_mutex_t lock; /* guards what the callbacks have heard */
    struct error trouble; /* the latest, if it has a code */
    bool is_denied, are_all_down;
    rd_kafka_resp_err_t undelivered; /* why the first message that a producer gave up failed */
};

int client_open(struct client *self, struct op *op, const struct client_plan *plan,
                struct error *error);

/* Its topics, queues and messages must be gone. */
void client_close(struct client *self);

/* The value of a numeric property. */
int64_t client_number(const struct client *self, const char *key);

/* What a code means for the job, with what the client knows of the cause. Returns -1. */
int client_error(struct client *self, rd_kafka_resp_err_t code, struct error *error);

/* Has the callbacks run, for at most that long. Fails if a message was given up. */
int client_serve(struct client *self, int wait_ms, struct error *error);

/* Whether the task has been told to stop. */
bool client_is_stopping(const struct client *client);

/* After a failed try, with `error` filled: whether to make another. It pauses before it says so. */
bool client_may_retry(struct client *client, int64_t began_ns, const struct error *error);

/* For rd_kafka_metadata_destroy: all topics, or just that one, which must exist. */
const rd_kafka_metadata_t *client_metadata(struct client *self, rd_kafka_topic_t *only,
                                           struct error *error);

/* The first error in the answer to a call on these partitions, which returned `code`. */
int client_check_answer(struct client *self, rd_kafka_resp_err_t code,
                        const rd_kafka_topic_partition_list_t *answer, struct error *error);

/* As connector_fail_to_open, but a job that has run is not ended by what a broker says or fails to.
 */
void client_fail_to_open(struct op *op, struct error *error);

#endif
