#include "kafka/scout.h"

#include "base/clock.h"
#include "base/log.h"

static void add_all(partition_list *to, const partition_list *from)
{
    for (const rd_kafka_topic_partition_t *at = from->elems; at < from->elems + from->cnt; at++)
        rd_kafka_topic_partition_list_add(to, at->topic, at->partition)->offset = at->offset;
}

static void hand_over(struct scout *self, const partition_list *added)
{
    add_all(self->known, added);
    pthread_mutex_lock(&self->lock);
    if (self->found == NULL)
        self->found = rd_kafka_topic_partition_list_new(added->cnt);
    add_all(self->found, added);
    pthread_mutex_unlock(&self->lock);
    task_poke(self->subscription->client->op->task);
}

static int discover(struct scout *self, struct error *error)
{
    partition_list *all = subscription_list(self->subscription, error), *added;
    int status;

    if (all == NULL)
        return -1;
    added = rd_kafka_topic_partition_list_new(0);
    for (const rd_kafka_topic_partition_t *at = all->elems; at < all->elems + all->cnt; at++)
        if (rd_kafka_topic_partition_list_find(self->known, at->topic, at->partition) == NULL)
            rd_kafka_topic_partition_list_add(added, at->topic, at->partition);
    status =
        partitions_locate(self->subscription->client, &(kafka_position){.kind = KAFKA_EARLIEST},
                          KAFKA_EARLIEST, added, error);
    if (status == 0 && added->cnt > 0)
        hand_over(self, added);
    rd_kafka_topic_partition_list_destroy(added);
    rd_kafka_topic_partition_list_destroy(all);
    return status;
}

/* Returns false once it is to stop. */
static bool await_work(struct scout *self, int64_t until_ns, bool *is_nudged)
{
    const struct timespec until = {until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND};
    bool goes_on;

    pthread_mutex_lock(&self->lock);
    while (!self->is_stopping && !self->is_nudged && clock_monotonic_ns() < until_ns)
        pthread_cond_timedwait(&self->bell, &self->lock, &until);
    goes_on = !self->is_stopping;
    *is_nudged = self->is_nudged;
    self->is_nudged = false;
    pthread_mutex_unlock(&self->lock);
    return goes_on;
}

static int64_t next_discovery_ns(const kafka_source_spec *spec)
{
    return spec->end.kind == KAFKA_NOWHERE
               ? clock_monotonic_ns() + spec->discovery_interval_ms * NS_PER_MS
               : NO_DEADLINE;
}

static void *run(void *arg)
{
    struct scout *self = arg;
    struct client *client = self->subscription->client;
    int64_t discovery_ns = next_discovery_ns(self->subscription->spec);
    struct error error;
    bool is_nudged;

    while (await_work(self, discovery_ns, &is_nudged)) {
        /* The question reaches each leader, and its answer does not matter. */
        if (is_nudged)
            partitions_locate(client, &(kafka_position){.kind = KAFKA_LATEST}, KAFKA_LATEST,
                              self->known, &error);
        if (clock_monotonic_ns() < discovery_ns)
            continue;
        if (discover(self, &error) != 0)
            log_warn("job %s: %s: cannot look for new partitions: %s",
                     client->op->task->host->job_id, client->op->label, error.message);
        discovery_ns = next_discovery_ns(self->subscription->spec);
    }
    return NULL;
}

void scout_start_with(struct scout *self, const struct subscription *subscription,
                      partition_list *known)
{
    pthread_condattr_t monotonic;

    *self = (struct scout){subscription, known, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&self->bell, &monotonic);
    pthread_condattr_destroy(&monotonic);
    CHECK(pthread_create(&self->thread, NULL, run, self) == 0);
}

static void ring(struct scout *self, bool *reason)
{
    pthread_mutex_lock(&self->lock);
    *reason = true;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->bell);
}

void scout_nudge(struct scout *self)
{
    ring(self, &self->is_nudged);
}

void scout_stop(struct scout *self)
{
    if (self->subscription == NULL)
        return;
    ring(self, &self->is_stopping);
    pthread_join(self->thread, NULL);
    pthread_cond_destroy(&self->bell);
    rd_kafka_topic_partition_list_destroy(self->known);
    if (self->found != NULL)
        rd_kafka_topic_partition_list_destroy(self->found);
}

partition_list *scout_take_found(struct scout *self)
{
    partition_list *found;

    pthread_mutex_lock(&self->lock);
    found = self->found;
    self->found = NULL;
    pthread_mutex_unlock(&self->lock);
    return found;
}
