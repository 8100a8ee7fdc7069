#include "graph/inbox.h"

#include <pthread.h>
#include <skink.h>

#include "base/clock.h"
#include "base/limits.h"
#include "graph/collected.h"

#define READY_BYTES_ENOUGH (4 * MIB)

enum { ROOM_WAIT_MS = 50 };

struct skink_collector {
    struct inbox *inbox;
    skink_env *env;
    const skink_type *type;

    /* Under the lock. `held` begins at the position `taken`. */
    struct buffer held;
    uint64_t taken, committed, attempt;
    bool is_complete;

    /* The reader's own. */
    struct buffer reading;
    skink_bytes unread;
    struct arena record;
};

struct inbox {
    struct buffer collectors; /* of skink_collector * */
    bool is_open;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_awaited, is_closed;
};

static size_t count_of(const struct inbox *inbox)
{
    return BUFFER_COUNT(&inbox->collectors, skink_collector *);
}

static skink_collector *collector_at(const struct inbox *inbox, size_t number)
{
    return BUFFER_ITEMS(&inbox->collectors, skink_collector *)[number];
}

static void ring_and_unlock(struct inbox *inbox)
{
    pthread_cond_broadcast(&inbox->changed);
    pthread_mutex_unlock(&inbox->lock);
}

struct inbox *inbox_new(void)
{
    struct inbox *inbox = NEW(struct inbox);

    pthread_mutex_init(&inbox->lock, NULL);
    pthread_cond_init(&inbox->changed, NULL);
    return inbox;
}

void inbox_free(struct inbox *inbox)
{
    if (inbox == NULL)
        return;
    for (size_t i = 0; i < count_of(inbox); i++) {
        skink_collector *collector = collector_at(inbox, i);

        buffer_free(&collector->held);
        buffer_free(&collector->reading);
        arena_free(&collector->record);
        free(collector);
    }
    buffer_free(&inbox->collectors);
    pthread_mutex_destroy(&inbox->lock);
    pthread_cond_destroy(&inbox->changed);
    free(inbox);
}

skink_collector *inbox_add(struct inbox *inbox, skink_env *env, const skink_type *type,
                           uint64_t *number)
{
    skink_collector *collector = NEW(skink_collector);

    *collector = (skink_collector){.inbox = inbox, .env = env, .type = type};
    *number = count_of(inbox);
    BUFFER_PUSH(&inbox->collectors, skink_collector *, collector);
    return collector;
}

void inbox_open(struct inbox *inbox)
{
    inbox->is_open = true;
}

void inbox_set_awaited(struct inbox *inbox, bool is_awaited)
{
    pthread_mutex_lock(&inbox->lock);
    inbox->is_awaited = is_awaited;
    ring_and_unlock(inbox);
}

void inbox_close(struct inbox *inbox)
{
    pthread_mutex_lock(&inbox->lock);
    inbox->is_closed = true;
    ring_and_unlock(inbox);
}

bool inbox_is_complete(struct inbox *inbox)
{
    bool is_complete = true;

    pthread_mutex_lock(&inbox->lock);
    for (size_t i = 0; i < count_of(inbox); i++)
        is_complete &= collector_at(inbox, i)->is_complete;
    pthread_mutex_unlock(&inbox->lock);
    return is_complete;
}

/* ---- Filling ---- */

static int take_chunk(skink_collector *self, const collected_chunk *chunk, struct error *error)
{
    uint64_t end = self->taken + self->held.size;

    if (chunk->attempt < self->attempt)
        return 0;
    if (chunk->attempt > self->attempt && chunk->offset < end) {
        end = chunk->offset > self->committed ? chunk->offset : self->committed;
        self->held.size = end - self->taken;
    }
    self->attempt = chunk->attempt;
    if (chunk->offset > end || chunk->committed > chunk->offset + chunk->bytes.len)
        return error_set(error, ERROR_CORRUPT,
                         "collected records were lost while this client was out of reach");
    if (end - chunk->offset < chunk->bytes.len)
        buffer_append(&self->held, chunk->bytes.ptr + (end - chunk->offset),
                      chunk->bytes.len - (end - chunk->offset));
    if (chunk->committed > self->committed)
        self->committed = chunk->committed;
    self->is_complete |= chunk->is_last;
    if (self->held.size <= LIMIT_COLLECTED_BYTES)
        return 0;
    error_set(error, ERROR_LIMIT, "more than %zu MiB of collected records wait to be read",
              LIMIT_COLLECTED_BYTES / MIB);
    return error_hint(error, "Read them while the job runs, after skink_execute_async; and see "
                             "that its checkpoints complete.");
}

int inbox_take(struct inbox *inbox, skink_bytes chunks, struct error *error)
{
    struct arena arena = {0};
    int status = 0;

    pthread_mutex_lock(&inbox->lock);
    while (status == 0 && chunks.len > 0) {
        collected_chunk chunk;

        status =
            record_decode_many(skink_type_of(collected_chunk), &chunks, &arena, &chunk, 1, error);
        if (status == 0 && chunk.collector < count_of(inbox))
            status = take_chunk(collector_at(inbox, chunk.collector), &chunk, error);
    }
    ring_and_unlock(inbox);
    arena_free(&arena);
    return status;
}

static bool has_room(const struct inbox *inbox)
{
    for (size_t i = 0; i < count_of(inbox); i++)
        if (collector_at(inbox, i)->committed - collector_at(inbox, i)->taken >= READY_BYTES_ENOUGH)
            return inbox->is_awaited;
    return true;
}

bool inbox_await_room(struct inbox *inbox)
{
    int64_t until_ns = clock_monotonic_ns() + ROOM_WAIT_MS * NS_PER_MS;
    bool room;

    pthread_mutex_lock(&inbox->lock);
    if (!has_room(inbox))
        pthread_cond_clockwait(
            &inbox->changed, &inbox->lock, CLOCK_MONOTONIC,
            &(struct timespec){until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND});
    room = has_room(inbox);
    pthread_mutex_unlock(&inbox->lock);
    return room;
}

/* ---- Reading ---- */

static void refill(skink_collector *self)
{
    struct inbox *inbox = self->inbox;

    pthread_mutex_lock(&inbox->lock);
    self->reading.size = 0;
    while (self->committed == self->taken && !inbox->is_closed) {
        inbox->is_awaited = true;
        pthread_cond_broadcast(&inbox->changed);
        pthread_cond_wait(&inbox->changed, &inbox->lock);
    }
    inbox->is_awaited = false;
    if (self->committed > self->taken) {
        buffer_append(&self->reading, self->held.data, self->committed - self->taken);
        buffer_consume(&self->held, self->reading.size);
        self->taken = self->committed;
    }
    ring_and_unlock(inbox);
    self->unread = buffer_bytes(&self->reading);
}

const void *skink_raw_next(skink_collector *collector)
{
    struct error error;
    void *record;

    if (collector == NULL)
        return NULL;
    if (!collector->inbox->is_open) {
        skink_env_fail(collector->env, "skink_next comes before its job is executed");
        return NULL;
    }
    if (collector->unread.len == 0)
        refill(collector);
    if (collector->unread.len == 0)
        return NULL;
    arena_reset(&collector->record);
    record = arena_zeroed(&collector->record, collector->type->value_size);
    if (record_decode_many(collector->type, &collector->unread, &collector->record, record, 1,
                           &error) == 0)
        return record;
    skink_env_fail(collector->env, "cannot read a collected record: %s", error.message);
    collector->unread.len = 0;
    return NULL;
}
