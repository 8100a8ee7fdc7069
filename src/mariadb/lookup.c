/* An async function that completes each record from the rows that have its key. */
#include <skink.h>
#include <uthash.h>
#include <utlist.h>

#include "base/clock.h"
#include "formats/values.h"
#include "mariadb/module.h"
#include "mariadb/pool.h"
#include "mariadb/row_cache.h"
#include "mariadb/rows.h"
#include "operators/request.h"
#include "operators/udf.h"
#include "record/text.h"

SKINK_COUNTER(hits, .name = "hitCount");
SKINK_COUNTER(misses, .name = "missCount");

/* A field that the output has from the input. */
struct copy {
    size_t to, from, size;
};

/* One query. With a cache, all requests for its key wait for it. */
struct fetch {
    struct query query;
    struct lookup *lookup;
    struct buffer requests; /* of skink_request * */
    int64_t asked_ns;
    MYSQL_TIME *times;
    struct fetch *prev, *next;
    UT_hash_handle hh;
    uint8_t key[];
};

struct lookup {
    struct op *op;
    const mariadb_lookup_spec *spec;
    const skink_type *in, *out;
    struct columns key, columns;
    skink_type key_type; /* the input, with only those fields */
    struct copy *copies;
    struct buffer sql;

    struct db_pool *pool;
    struct fetch *fetches, *shared; /* all in a list, and by key those that others may wait for */
    struct row_cache cache;
    struct buffer encoded_key, results;
    struct arena rows;
};

/* ---- Requests ---- */

static int refuse_missing(struct lookup *self, const void *input, struct error *error)
{
    struct buffer text = {0};

    record_format(&self->key_type, input, &text);
    error_set(error, ERROR_INVALID, "no row has the key %s",
              SHOWN(((skink_str){(const char *)text.data, text.size})));
    buffer_free(&text);
    return error_hint(error, "To go on, make the fields from the row optional, or set .if_missing "
                             "to \"skip\" or \"keep\".");
}

static int complete(struct lookup *self, skink_request *request, skink_group rows,
                    struct error *error)
{
    const uint8_t *input = request->input.data;
    size_t size = self->out->value_size, count = rows.count;
    uint8_t *results = buffer_reserve(&self->results, (count + 1) * size);

    if (count == 0 && self->spec->if_missing == MISSING_FAIL)
        return refuse_missing(self, input, error);
    if (count > 0) {
        memcpy(results, rows.items, count * size);
    } else if (self->spec->if_missing == MISSING_KEEP) {
        memset(results, 0, size);
        count = 1;
    }
    for (size_t row = 0; row < count; row++)
        for (const struct copy *copy = self->copies; copy < self->copies + self->spec->copies.len;
             copy++)
            memcpy(results + row * size + copy->to, input + copy->from, copy->size);
    skink_raw_resolve(request, results, count);
    return 0;
}

static void fetch_free(struct fetch *fetch)
{
    buffer_free(&fetch->requests);
    free(fetch->query.command.parameters);
    free(fetch->times);
    free(fetch);
}

static void remember(struct lookup *self, const struct fetch *fetch, skink_group rows)
{
    if (rows.count == 0 && self->spec->cache_found_only)
        return;
    self->op->buffered -= self->cache.bytes;
    row_cache_add(&self->cache, bytes_of(fetch->key, fetch->hh.keylen), rows, fetch->asked_ns);
    self->op->buffered += self->cache.bytes;
}

static int on_rows(struct query *query, MYSQL_STMT *statement, struct error *error)
{
    struct fetch *fetch = CONTAINER_OF(query, struct fetch, query);
    struct lookup *self = fetch->lookup;
    skink_group rows;

    if (rows_read(statement, self->columns, self->out, &self->rows, &rows, error) != 0)
        return -1;
    for (size_t i = 0; i < BUFFER_COUNT(&fetch->requests, skink_request *); i++)
        if (complete(self, BUFFER_ITEMS(&fetch->requests, skink_request *)[i], rows, error) != 0)
            return -1;
    if (self->spec->cache_rows > 0) {
        remember(self, fetch, rows);
        HASH_DEL(self->shared, fetch);
    }
    DL_DELETE(self->fetches, fetch);
    fetch_free(fetch);
    arena_reset(&self->rows);
    return 0;
}

/* The parameters point into the request's input, which lasts until it is resolved. */
static int start_fetch(struct lookup *self, skink_request *request, struct error *error)
{
    size_t count = self->key.count, key_size = self->encoded_key.size;
    struct fetch *fetch = xcalloc(1, sizeof *fetch + key_size);
    MYSQL_BIND *parameters = NEW_ARRAY(MYSQL_BIND, count);

    fetch->query =
        (struct query){.command = {buffer_text(&self->sql), parameters, .parameter_count = count},
                       .answered = on_rows};
    fetch->lookup = self;
    fetch->times = NEW_ARRAY(MYSQL_TIME, count);
    BUFFER_PUSH(&fetch->requests, skink_request *, request);
    DL_APPEND(self->fetches, fetch);
    if (self->spec->cache_rows > 0) {
        fetch->asked_ns = clock_monotonic_ns();
        memcpy(fetch->key, self->encoded_key.data, key_size);
        HASH_ADD(hh, self->shared, key, key_size, fetch);
    }
    if (parameters_bind(self->key, request->input.data, parameters, fetch->times, error) != 0)
        return -1;
    db_pool_submit(self->pool, &fetch->query);
    return 0;
}

static int ask_cache(struct lookup *self, skink_ctx *ctx, skink_request *request,
                     struct error *error)
{
    struct buffer *key = &self->encoded_key;
    const skink_group *rows;
    struct fetch *fetch;

    key->size = 0;
    record_encode(&self->key_type, request->input.data, key);
    self->op->buffered -= self->cache.bytes;
    rows = row_cache_find(&self->cache, buffer_bytes(key), clock_monotonic_ns());
    self->op->buffered += self->cache.bytes;
    if (rows != NULL) {
        skink_counter_add(ctx, hits, 1);
        return complete(self, request, *rows, error);
    }
    HASH_FIND(hh, self->shared, key->data, key->size, fetch);
    if (fetch == NULL) {
        skink_counter_add(ctx, misses, 1);
        return start_fetch(self, request, error);
    }
    skink_counter_add(ctx, hits, 1);
    BUFFER_PUSH(&fetch->requests, skink_request *, request);
    return 0;
}

static void look_up(skink_ctx *ctx, const void *record, skink_request *request)
{
    struct lookup *self = skink_local(ctx);
    struct error error;

    (void)record;
    if ((self->spec->cache_rows > 0 ? ask_cache(self, ctx, request, &error)
                                    : start_fetch(self, request, &error)) != 0)
        db_pool_fail(self->pool, &error);
}

/* ---- Opening and closing ---- */

static int locate_fields(struct lookup *self, struct arena *arena, struct error *error)
{
    const mariadb_lookup_spec *spec = self->spec;
    skink_field *key_fields = ARENA_NEW(arena, skink_field, spec->key.len), to, from;

    self->key_type = (skink_type){.name = "key",
                                  .kind = SKINK_TYPE_RECORD,
                                  .value_size = self->in->value_size,
                                  .count = spec->key.len,
                                  .fields = key_fields};
    for (size_t i = 0; i < spec->key.len; i++)
        if (type_find_field(self->in, spec->key.items[i].field, &key_fields[i], error) != 0)
            return -1;
    self->copies = ARENA_NEW(arena, struct copy, spec->copies.len);
    for (size_t i = 0; i < spec->copies.len; i++) {
        if (type_find_field(self->out, spec->copies.items[i].field, &to, error) != 0 ||
            type_find_field(self->in, spec->copies.items[i].name, &from, error) != 0)
            return -1;
        self->copies[i] = (struct copy){to.offset, from.offset, to.type->value_size};
    }
    if (columns_init(&self->key, spec->key, self->in, arena, error) != 0)
        return -1;
    return columns_init(&self->columns, spec->columns, self->out, arena, error);
}

/* A table's rows come with their key, so that the types of both can be checked. */
static void write_sql(struct lookup *self)
{
    struct buffer *sql = &self->sql;

    if (self->spec->table.len == 0) {
        buffer_append(sql, self->spec->select.ptr, self->spec->select.len);
        return;
    }
    buffer_printf(sql, "SELECT ");
    sql_put_columns(sql, self->columns, "%, ", "");
    sql_put_columns(sql, self->key, "%", ", ");
    buffer_printf(sql, " FROM ");
    sql_put_name(sql, self->spec->table.ptr);
    buffer_printf(sql, " WHERE ");
    sql_put_columns(sql, self->key, "% = ?", " AND ");
}

static int check_statement(void *arg, MYSQL_STMT *statement, struct error *error)
{
    struct lookup *self = arg;

    if (mysql_stmt_field_count(statement) == 0)
        return error_set(error, ERROR_INVALID, "it is no SELECT");
    if (mysql_stmt_param_count(statement) != self->key.count)
        return error_set(error, ERROR_INVALID, "it has %lu parameters, and is given %zu fields",
                         mysql_stmt_param_count(statement), self->key.count);

    /* The types in a job's own query may depend on its parameters, so they wait for a result. */
    if (self->spec->table.len == 0)
        return 0;
    if (columns_match(self->key, statement, COLUMN_COMPARED, error) != 0)
        return -1;
    return columns_match(self->columns, statement, COLUMN_READ, error);
}

static void close_lookup(void *local)
{
    struct lookup *self = local;
    struct fetch *fetch, *next;

    db_pool_free(self->pool);
    HASH_CLEAR(hh, self->shared);
    DL_FOREACH_SAFE (self->fetches, fetch, next)
        fetch_free(fetch);
    row_cache_free(&self->cache);
    buffer_free(&self->sql);
    buffer_free(&self->encoded_key);
    buffer_free(&self->results);
    arena_free(&self->rows);
}

static void *open_lookup(skink_ctx *ctx)
{
    const mariadb_lookup_spec *spec = skink_params(ctx, mariadb_lookup_spec);
    struct op *op = udf_of(ctx)->op;
    struct arena *arena = &op->task->arena;
    struct lookup *self = ARENA_NEW(arena, struct lookup, 1);
    struct error error;

    *self =
        (struct lookup){.op = op,
                        .spec = spec,
                        .in = op->inputs->type,
                        .out = op->outputs->type,
                        .cache = {type_list_of(op->outputs->type, arena), (size_t)spec->cache_rows,
                                  .ttl_ns = spec->cache_ttl_ms * NS_PER_MS}};
    if (locate_fields(self, arena, &error) != 0) {
        operator_fail(op, &error);
        return NULL;
    }
    write_sql(self);

    /* With the loop taken, promises that are unsettled at the end go with it. */
    skink_event_base(ctx);
    self->pool =
        db_pool_open(op, &(struct db_pool_options){.server = &spec->server,
                                                   .table = spec->table,
                                                   .connections = (size_t)spec->connections,
                                                   .autocommit = true});
    db_pool_ask(self->pool, &(struct command){.sql = buffer_text(&self->sql), .describes = true},
                check_statement, self);
    if (!op->task->failed)
        return self;
    close_lookup(self);
    return NULL;
}

static const skink_fn_opts options = {.size = sizeof options,
                                      .params = skink_type_of(mariadb_lookup_spec),
                                      .open = open_lookup,
                                      .close = close_lookup};

const skink_fn mariadb_lookup = {.size = sizeof mariadb_lookup,
                                 .kind = SKINK_FN_ASYNC,
                                 .name = "mariadb/lookup",
                                 .opts = &options,
                                 .request = look_up};
