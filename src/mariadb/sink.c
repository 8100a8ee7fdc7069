/*
 * Upserts in batches, each one statement and one transaction. One batch fills while the one before
 * it is written, so they take effect in order. A checkpoint waits for both, and holds no state.
 */
#include <sys/param.h>

#include "base/clock.h"
#include "mariadb/columns.h"
#include "mariadb/module.h"
#include "mariadb/pool.h"
#include "record/slices.h"

/* The protocol counts parameters in 16 bits. A larger record makes a batch by itself. */
enum { PARAMETERS_MOST = UINT16_MAX, BATCH_BYTES_MOST = 1 << 20 };

struct upsert {
    struct arena values;
    struct buffer parameters; /* of MYSQL_BIND */
    size_t rows, bytes;
};

struct sink {
    struct op op;
    mariadb_sink_spec spec;
    struct columns columns;
    struct db_pool *pool;
    size_t rows_most, bytes_most;

    struct upsert filling, sent;
    int64_t due_ns; /* of the one that is filling */
    struct query query;
    struct buffer sql;
    size_t sql_rows;
};

/* ---- Batches ---- */

/* MariaDB's arrays of parameters would need one statement only, but MySQL lacks them. */
static void write_sql(struct sink *self, size_t rows)
{
    struct buffer *sql = &self->sql;

    sql->size = 0;
    buffer_printf(sql, "INSERT INTO ");
    sql_put_name(sql, self->spec.table.ptr);
    buffer_printf(sql, " (");
    sql_put_columns(sql, self->columns, "%", ", ");
    buffer_printf(sql, ") VALUES (");
    for (size_t row = 0; row < rows; row++) {
        buffer_append(sql, "),(", row > 0 ? strlen("),(") : 0);
        sql_put_columns(sql, self->columns, "?", ",");
    }
    buffer_printf(sql, ") ON DUPLICATE KEY UPDATE ");
    sql_put_columns(sql, self->columns, "% = VALUES(%)", ", ");
    self->sql_rows = rows;
}

static int on_committed(struct query *query, MYSQL_STMT *statement, struct error *error)
{
    struct sink *self = CONTAINER_OF(query, struct sink, query);
    struct upsert *sent = &self->sent;

    (void)statement, (void)error;
    self->op.buffered -= sent->bytes;
    arena_reset(&sent->values);
    sent->parameters.size = sent->rows = sent->bytes = 0;
    task_poke(self->op.task);
    return 0;
}

/* Waits for the batch before it, as back pressure. */
static void send_batch(struct sink *self)
{
    struct upsert full = self->filling;

    if (full.rows == 0 || !db_pool_drain(self->pool))
        return;
    self->filling = self->sent;
    self->sent = full;
    if (self->sql_rows != full.rows)
        write_sql(self, full.rows);
    self->query = (struct query){
        .command = {buffer_text(&self->sql), BUFFER_ITEMS(&full.parameters, MYSQL_BIND),
                    .parameter_count = BUFFER_COUNT(&full.parameters, MYSQL_BIND)},
        .commits = true,
        .answered = on_committed};
    db_pool_submit(self->pool, &self->query);
}

static int add_row(struct sink *self, const void *record, struct error *error)
{
    const skink_type *type = self->op.inputs->type;
    struct upsert *batch = &self->filling;
    size_t count = self->columns.count;
    size_t bytes = slices_size(type, record) + PARAMETER_BYTES * (count + 1);
    void *kept;

    if (batch->bytes + bytes > self->bytes_most)
        send_batch(self);
    kept = arena_copy(&batch->values, record, type->value_size);
    record_keep(type, kept, &batch->values);
    if (parameters_bind(
            self->columns, kept,
            (MYSQL_BIND *)(void *)buffer_reserve(&batch->parameters, count * sizeof(MYSQL_BIND)),
            ARENA_NEW(&batch->values, MYSQL_TIME, count), error) != 0)
        return -1;
    batch->parameters.size += count * sizeof(MYSQL_BIND);
    batch->bytes += bytes;
    self->op.buffered += bytes;
    if (batch->rows++ == 0) {
        self->due_ns = clock_monotonic_ns() + self->spec.flush_interval_ms * NS_PER_MS;
        operator_wake_at(&self->op, self->due_ns);
    }
    if (batch->rows == self->rows_most)
        send_batch(self);
    return 0;
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct sink *self = (struct sink *)op;
    struct error error;

    for (size_t i = 0; i < batch->count && !task_is_over(op->task); i++)
        if (add_row(self, batch->records + i * input->type->value_size, &error) != 0)
            db_pool_fail(self->pool, &error);
}

static void wake(struct op *op)
{
    struct sink *self = (struct sink *)op;

    if (self->filling.rows == 0 || self->sent.rows > 0)
        return;
    if (clock_monotonic_ns() >= self->due_ns)
        send_batch(self);
    else
        operator_wake_at(op, self->due_ns);
}

static void write_all(struct op *op)
{
    struct sink *self = (struct sink *)op;

    send_batch(self);
    db_pool_drain(self->pool);
}

static void snapshot(struct op *op, uint64_t checkpoint)
{
    (void)checkpoint;
    write_all(op);
}

/* ---- Opening and closing ---- */

static int check_types(void *arg, MYSQL_STMT *statement, struct error *error)
{
    return columns_match(((struct sink *)arg)->columns, statement, COLUMN_WRITTEN, error);
}

static int check_key(void *arg, MYSQL_STMT *statement, struct error *error)
{
    (void)arg;
    if (mysql_stmt_num_rows(statement) > 0)
        return 0;
    error_set(error, ERROR_INVALID,
              "it has no primary or unique key among the columns that are written, so a restart "
              "would repeat rows");
    return error_hint(error, "Give the table such a key, or the sink .allow_duplicates = true.");
}

static MYSQL_BIND parameter_of(const char *text)
{
    return (MYSQL_BIND){
        .buffer_type = MYSQL_TYPE_STRING, .buffer = (void *)text, .buffer_length = strlen(text)};
}

/* A key with a column that is not written, such as a counter, would differ each time. */
static void ask_for_key(struct sink *self)
{
    size_t count = 2 + self->columns.count;
    MYSQL_BIND *parameters = ARENA_NEW(&self->op.task->arena, MYSQL_BIND, count);

    parameters[0] = parameter_of(self->spec.server.database.ptr);
    parameters[1] = parameter_of(self->spec.table.ptr);
    for (size_t i = 2; i < count; i++)
        parameters[i] = parameter_of(self->columns.items[i - 2].name);
    self->sql.size = 0;
    buffer_printf(&self->sql, "SELECT INDEX_NAME FROM information_schema.STATISTICS WHERE "
                              "TABLE_SCHEMA = ? AND TABLE_NAME = ? AND NON_UNIQUE = 0 GROUP BY "
                              "INDEX_NAME HAVING SUM(COLUMN_NAME IN (");
    sql_put_columns(&self->sql, self->columns, "?", ", ");
    buffer_printf(&self->sql, ")) = COUNT(*)");
    db_pool_ask(self->pool, &(struct command){buffer_text(&self->sql), parameters, count, false},
                check_key, NULL);
}

static void ask_for_types(struct sink *self)
{
    buffer_printf(&self->sql, "SELECT ");
    sql_put_columns(&self->sql, self->columns, "%", ", ");
    buffer_printf(&self->sql, " FROM ");
    sql_put_name(&self->sql, self->spec.table.ptr);
    db_pool_ask(self->pool, &(struct command){.sql = buffer_text(&self->sql), .describes = true},
                check_types, self);
}

static void prepare(struct op *op)
{
    struct sink *self = (struct sink *)op;
    struct arena *arena = &op->task->arena;
    struct error error;

    if (!OPERATOR_SETTINGS(op, mariadb_sink_spec, &self->spec))
        return;
    record_keep(skink_type_of(mariadb_sink_spec), &self->spec, arena);
    if (columns_init(&self->columns, self->spec.columns, op->inputs->type, arena, &error) != 0)
        operator_fail(op, &error);
}

static void open_sink(struct op *op)
{
    struct sink *self = (struct sink *)op;

    self->pool = db_pool_open(op, &(struct db_pool_options){.server = &self->spec.server,
                                                            .table = self->spec.table,
                                                            .connections = 1});
    self->rows_most = MIN((size_t)self->spec.batch_rows, PARAMETERS_MOST / self->columns.count);
    self->bytes_most = MIN(db_pool_packet_bytes(self->pool), BATCH_BYTES_MOST);
    ask_for_types(self);
    if (!self->spec.allow_duplicates)
        ask_for_key(self);
}

static void upsert_free(struct upsert *batch)
{
    arena_free(&batch->values);
    buffer_free(&batch->parameters);
}

static void close_sink(struct op *op)
{
    struct sink *self = (struct sink *)op;

    db_pool_free(self->pool);
    upsert_free(&self->filling);
    upsert_free(&self->sent);
    buffer_free(&self->sql);
}

const struct op_kind mariadb_sink = {.name = "mariadb/sink",
                                     .size = sizeof(struct sink),
                                     .prepare = prepare,
                                     .open = open_sink,
                                     .process = process,
                                     .wake = wake,
                                     .finish = write_all,
                                     .snapshot = snapshot,
                                     .close = close_sink};
