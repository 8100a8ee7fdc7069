/*
 * A job has one write under way at a time, and that write's first op after the fence can succeed
 * only once: it creates a node, deletes one, or names a version. Nobody else writes while the fence
 * holds. So if that op fails on a retry, an earlier try was applied and its reply lost.
 */
#include "ha/store.h"

#include <ctype.h>
#include <uthash.h>
#include <utlist.h>

#include "base/limits.h"
#include "base/log.h"

enum { FENCE_OPS = 2, ID_BYTES_MAX = 128 };

struct write {
    struct store *store;
    struct entry *entry; /* NULL once its term is over */
    struct write_order order;
    void *copy; /* of what the order borrowed */
    ha_done_fn *done;
    void *arg;

    struct multi multi;
    struct job_nodes after;
    struct error refusal;
    bool in_doubt;
    struct write *prev, *next; /* in its entry's queue, in `sent` or in `lost` */
};

struct entry {
    char *id;
    struct job_nodes nodes;
    bool busy;
    struct write *queue;
    struct entry *prev, *next; /* in the history */
    UT_hash_handle hh;
};

struct store {
    struct znodes *znodes;
    const char *root;
    loop_fn *broken;
    void *arg;
    struct timer *retry;
    struct write *sent;
    struct write *lost;

    char *candidate; /* NULL between terms */
    ha_epoch epoch;
    struct entry *entries;
    struct entry *history; /* clean results, oldest first */
    size_t history_count;
};

static void on_reply(void *arg, const znode_reply *reply);

static void free_write(struct write *write)
{
    multi_free(&write->multi);
    free(write->copy);
    free(write);
}

static void free_writes(struct write **writes)
{
    struct write *write, *next;

    DL_FOREACH_SAFE (*writes, write, next)
        free_write(write);
    *writes = NULL;
}

static struct entry *entry_of(struct store *store, const char *id)
{
    struct entry *entry;

    HASH_FIND_STR(store->entries, id, entry);
    if (entry == NULL) {
        entry = NEW(struct entry);
        entry->id = xstrdup(id);
        HASH_ADD_STR(store->entries, id, entry);
    }
    return entry;
}

static void free_entry(struct entry *entry)
{
    free_writes(&entry->queue);
    free(entry->id);
    free(entry);
}

static bool is_clean_result(const struct job_nodes *nodes)
{
    return nodes->has_result && !nodes->has_job;
}

static void set_nodes(struct store *store, struct entry *entry, const struct job_nodes *nodes)
{
    if (is_clean_result(nodes) && !is_clean_result(&entry->nodes)) {
        DL_APPEND(store->history, entry);
        store->history_count++;
    }
    entry->nodes = *nodes;
}

/* ---- From an order to a multi ---- */

static skink_str path_in(struct write *write, const char *folder)
{
    return arena_printf(&write->multi.arena, "%s/%s/%s", write->store->root, folder,
                        write->entry->id);
}

static skink_str path_of_part(struct write *write, enum job_part part)
{
    return arena_printf(&write->multi.arena, "%s/%s", path_in(write, LAYOUT_JOBS).ptr,
                        layout_parts[part].name);
}

static int seal(struct write *write, const struct envelope_format *format, const void *value)
{
    size_t size = multi_seal(&write->multi, format, value);

    if (size > LIMIT_HA_RECORD_BYTES)
        return error_set(&write->refusal, ERROR_LIMIT,
                         "the %s of job %s takes %zu bytes, and the limit is %zu", format->what,
                         write->entry->id, size, LIMIT_HA_RECORD_BYTES);
    return 0;
}

static bool is_valid_id(const char *id)
{
    size_t length = 0;

    while (isalnum((unsigned char)id[length]))
        length++;
    return length > 0 && length <= ID_BYTES_MAX && id[length] == '\0';
}

static int plan_add(struct write *write)
{
    const char *id = write->entry->id;

    if (!is_valid_id(id))
        return error_set(&write->refusal, ERROR_INVALID, "\"%s\" is not a job id", id);
    if (write->after.has_job || write->after.has_result)
        return error_set(&write->refusal, ERROR_EXISTS, "job %s was submitted before", id);
    write->after = (struct job_nodes){.has_job = true};
    multi_add(&write->multi, ZNODE_CREATE, path_in(write, LAYOUT_JOBS), 0);
    if (seal(write, &layout_job, write->copy) < 0)
        return -1;
    for (enum job_part part = 0; part < PART_COUNT; part++) {
        multi_add(&write->multi, ZNODE_CREATE, path_of_part(write, part), 0);
        multi_seal(&write->multi, &layout_parts[part].format,
                   &(stored_part){.epoch = write->store->epoch.number});
    }
    return 0;
}

static int plan_part(struct write *write)
{
    enum job_part part = write->order.part;
    stored_part *value = write->copy;

    value->epoch = write->store->epoch.number;
    multi_add(&write->multi, ZNODE_SET, path_of_part(write, part),
              write->after.part_versions[part]++);
    return seal(write, &layout_parts[part].format, value);
}

static int plan_end(struct write *write)
{
    write->after.has_result = true;
    multi_add(&write->multi, ZNODE_CREATE, path_in(write, LAYOUT_RESULTS), 0);
    if (seal(write, &layout_result, write->copy) < 0)
        return -1;
    for (enum job_part part = 0; part < PART_COUNT; part++)
        if (write->after.part_versions[part] != STORE_ABSENT)
            multi_add(&write->multi, ZNODE_DELETE, path_of_part(write, part), ZNODE_ANY_VERSION);
    return 0;
}

/* It may be applied twice, and so needs no sign of that. */
static int plan_takeovers(struct write *write)
{
    multi_add(&write->multi, ZNODE_SET,
              arena_printf(&write->multi.arena, "%s/" LAYOUT_TAKEOVERS, write->store->root),
              ZNODE_ANY_VERSION);
    return seal(write, &layout_takeovers, write->copy);
}

static int plan_delete(struct write *write, const char *folder, bool *exists)
{
    if (*exists)
        multi_add(&write->multi, ZNODE_DELETE, path_in(write, folder), ZNODE_ANY_VERSION);
    *exists = false;
    return 0;
}

static int plan(struct write *write)
{
    struct job_nodes *nodes = &write->after;
    enum write_kind kind = write->order.kind;
    bool running = nodes->has_job && !nodes->has_result;

    if (kind == WRITE_ADD)
        return plan_add(write);
    if (kind == WRITE_PART && running && nodes->part_versions[write->order.part] != STORE_ABSENT)
        return plan_part(write);
    if (kind == WRITE_END && running)
        return plan_end(write);
    if (kind == WRITE_CLEAN && nodes->has_result)
        return plan_delete(write, LAYOUT_JOBS, &nodes->has_job);
    if (kind == WRITE_TAKEOVERS)
        return plan_takeovers(write);
    if (kind == WRITE_FORGET)
        return plan_delete(write, LAYOUT_RESULTS, &nodes->has_result);
    return error_set(&write->refusal, ERROR_NOT_FOUND, "the HA store has no %s %s",
                     kind == WRITE_CLEAN ? "result of job" : "running job", write->entry->id);
}

/* ---- Sending ---- */

static void send_write(struct write *write)
{
    struct store *store = write->store;
    znode_request request = multi_request(&write->multi);

    DL_APPEND(store->sent, write);
    store->znodes->ops->submit(store->znodes, &request, on_reply, write);
}

static void start_next(struct store *store, struct entry *entry)
{
    struct write *write = entry->queue;

    entry->busy = write != NULL;
    if (write == NULL) {
        if (!entry->nodes.has_job && !entry->nodes.has_result) {
            HASH_DEL(store->entries, entry);
            free_entry(entry);
        }
        return;
    }
    DL_DELETE(entry->queue, write);
    write->after = entry->nodes;
    store_add_fence(store, &write->multi);
    if (plan(write) < 0) {
        /* The bare fence still goes out: only a leader knows the store well enough to refuse. */
        write->after = entry->nodes;
        write->multi.ops.size = FENCE_OPS * sizeof(znode_op);
    }
    send_write(write);
}

static void trim_history(struct store *store)
{
    while (store->history_count > LIMIT_ENDED_JOBS) {
        struct entry *oldest = store->history;

        DL_DELETE(store->history, oldest);
        store->history_count--;
        store_write(store, oldest->id, &(struct write_order){.kind = WRITE_FORGET}, NULL, NULL);
    }
}

static void complete(struct write *write)
{
    struct store *store = write->store;

    set_nodes(store, write->entry, &write->after);
    start_next(store, write->entry);
    trim_history(store);
    if (write->done != NULL)
        write->done(write->arg, write->refusal.code != ERROR_NONE ? &write->refusal : NULL);
}

static bool was_applied(const struct write *write, const znode_reply *reply)
{
    enum znode_status sign = write->order.kind == WRITE_PART ? ZNODE_BAD_VERSION
                             : write->copy != NULL           ? ZNODE_EXISTS
                                                             : ZNODE_MISSING;

    return reply->status == ZNODE_OK ||
           (write->in_doubt && reply->failed_op == FENCE_OPS && reply->status == sign);
}

/* Past the fence, a refusal means that someone has meddled with the znodes. */
static void fail(struct write *write, const znode_reply *reply)
{
    const char *path = BUFFER_ITEMS(&write->multi.ops, znode_op)[reply->failed_op].path.ptr;
    bool fenced = reply->failed_op < FENCE_OPS;

    log_write(fenced ? LOG_LEVEL_WARN : LOG_LEVEL_ERROR, "a write for job %s was %s: znode %s %s",
              write->entry->id, fenced ? "fenced" : "refused", path,
              znode_status_text(reply->status));
    if (fenced || (write->copy != NULL && write->order.kind != WRITE_TAKEOVERS)) {
        write->store->broken(write->store->arg);
        return;
    }
    /* Tidying would fail in the next term too, and is not worth one. */
    write->after = write->entry->nodes;
    complete(write);
}

static void on_reply(void *arg, const znode_reply *reply)
{
    struct write *write = arg;
    struct store *store = write->store;

    DL_DELETE(store->sent, write);
    if (write->entry != NULL && reply->status == ZNODE_LOST) {
        write->in_doubt = true;
        DL_APPEND(store->lost, write);
        timer_start(store->retry, STORE_RETRY_MS);
        return;
    }
    if (write->entry != NULL && was_applied(write, reply))
        complete(write);
    else if (write->entry != NULL)
        fail(write, reply);
    free_write(write);
}

void store_resend(struct store *store)
{
    while (store->lost != NULL) {
        struct write *write = store->lost;

        DL_DELETE(store->lost, write);
        send_write(write);
    }
}

static void *copy_value(const struct write_order *order)
{
    switch (order->kind) {
    case WRITE_ADD:
        return RECORD_CLONE(ha_job_record, order->record);
    case WRITE_PART:
        return RECORD_CLONE(stored_part, &order->value);
    case WRITE_END:
        return RECORD_CLONE(ha_job_result, order->result);
    case WRITE_TAKEOVERS:
        return RECORD_CLONE(ha_takeovers, &order->takeovers);
    default:
        return NULL;
    }
}

void store_write(struct store *store, const char *id, const struct write_order *order,
                 ha_done_fn *done, void *arg)
{
    struct write *write = NEW(struct write);

    *write = (struct write){.store = store,
                            .entry = entry_of(store, id),
                            .order = {.kind = order->kind, .part = order->part},
                            .copy = copy_value(order),
                            .done = done,
                            .arg = arg};
    DL_APPEND(write->entry->queue, write);
    if (!write->entry->busy)
        start_next(store, write->entry);
}

/* ---- Terms ---- */

static void on_retry(void *arg)
{
    store_resend(arg);
}

struct store *store_new(struct loop *loop, struct znodes *znodes, const char *root, loop_fn *broken,
                        void *arg)
{
    struct store *store = NEW(struct store);

    *store = (struct store){.znodes = znodes, .root = root, .broken = broken, .arg = arg};
    store->retry = timer_new(loop, on_retry, store);
    return store;
}

void store_open(struct store *store, ha_epoch epoch, skink_str candidate)
{
    CHECK(store->candidate == NULL);
    store->epoch = epoch;
    store->candidate = str_dup(candidate);
}

/* Versions start again in a wiped store, but the name of a candidate node is never used twice. */
void store_add_fence(const struct store *store, struct multi *multi)
{
    multi_add(multi, ZNODE_CHECK, arena_printf(&multi->arena, "%s/" LAYOUT_EPOCH, store->root),
              (int32_t)store->epoch.number);
    multi_add(multi, ZNODE_CHECK, arena_str(&multi->arena, str_of(store->candidate)),
              ZNODE_ANY_VERSION);
}

void store_remember(struct store *store, const char *id, const struct job_nodes *nodes)
{
    set_nodes(store, entry_of(store, id), nodes);
}

void store_close(struct store *store)
{
    struct entry *entry = store->entries;
    struct write *write;

    DL_FOREACH (store->sent, write)
        write->entry = NULL;
    free_writes(&store->lost);
    HASH_CLEAR(hh, store->entries);
    for (struct entry *next; entry != NULL; entry = next) {
        next = entry->hh.next;
        free_entry(entry);
    }
    store->history = NULL;
    store->history_count = 0;
    free(store->candidate);
    store->candidate = NULL;
}

void store_free(struct store *store)
{
    if (store == NULL)
        return;
    store_close(store);
    free_writes(&store->sent);
    timer_free(store->retry);
    free(store);
}
