/* The builder calls for MariaDB. What only the server can tell is checked when a task opens. */
#include <skink/mariadb.h>

#include "base/limits.h"
#include "formats/values.h"
#include "fs/fs.h"
#include "graph/draft.h"
#include "graph/mariadb_specs.h"
#include "net/address.h"

enum {
    DEFAULT_PORT = 3306,
    TIMEOUT_MS = 30000,
    RETRY_FOR_MS = 60000,
    CAPACITY = 100,
    CONNECTIONS = 16, /* a server takes 151 in all, unless it is told otherwise */
    CACHE_TTL_MS = 60000,
    BATCH_ROWS = 1000,
    FLUSH_INTERVAL_MS = 100,
};

/* How the options of all calls begin. */
struct mariadb_options {
    SKINKP_OPERATOR;
    SKINKP_MARIADB;
};

static int64_t draft_span(struct draft *draft, const char *option, int64_t ms, int64_t fallback)
{
    draft_check_span(draft, option, ms);
    return ms > 0 ? ms : fallback;
}

static int64_t draft_count(struct draft *draft, const char *option, int64_t count, int64_t most,
                           int64_t fallback)
{
    if (count < 0 || count > most)
        draft_refuse(draft, "%s is %lld, and must lie between 1 and %lld", option, (long long)count,
                     (long long)most);
    return count > 0 ? count : fallback;
}

/* ---- The server ---- */

static bool take_prefix(skink_str *text, const char *prefix)
{
    size_t size = strlen(prefix);

    if (text->len < size || memcmp(text->ptr, prefix, size) != 0)
        return false;
    *text = (skink_str){text->ptr + size, text->len - size};
    return true;
}

static bool parse_address(struct draft *draft, skink_str text, mariadb_server_spec *spec)
{
    bool has_port = memchr(text.ptr, ':', text.len) != NULL && text.ptr[text.len - 1] != ']';
    skink_str address =
        has_port ? arena_str(draft->arena, text)
                 : arena_printf(draft->arena, STR_FORMAT ":%d", STR_ARG(text), DEFAULT_PORT);
    uint16_t port = 0;
    char *host = address_split(address.ptr, &port, &draft->error);

    spec->host = draft_text(draft, host);
    spec->port = port;
    free(host);
    return spec->host.len > 0 && port > 0;
}

/* No message shows the URL, since a wrong one may hold a password. */
static void draft_url(struct draft *draft, const char *url, mariadb_server_spec *spec)
{
    const char *at = url != NULL ? strrchr(url, '@') : NULL;
    skink_str rest = str_of(at != NULL ? at + 1 : NULL), address;

    spec->user = at != NULL ? (skink_str){url, (size_t)(at - url)} : str_of(url);
    take_prefix(&spec->user, "jdbc:");
    if ((take_prefix(&spec->user, "mariadb://") || take_prefix(&spec->user, "mysql://")) &&
        spec->user.len > 0 && memchr(spec->user.ptr, ':', spec->user.len) == NULL &&
        strpbrk(url, "?;") == NULL && str_cut(&rest, '/', &address) &&
        parse_address(draft, address, spec) && rest.len > 0) {
        spec->database = rest;
        return;
    }
    error_set(&draft->error, ERROR_INVALID,
              "the database's URL must have the form mariadb://USER@HOST[:PORT]/DATABASE, with "
              "no password and no parameters");
    error_hint(&draft->error, "Put the password in a file, and name that as .password_file.");
    draft_step(draft, -1);
}

static skink_str draft_path(struct draft *draft, const char *option, const char *given)
{
    char *path = given != NULL ? fs_path_of(given, &draft->error) : NULL;
    skink_str kept = draft_text(draft, path);

    if (given != NULL && path == NULL)
        draft_step(draft, error_prefix(&draft->error, "%s", option));
    free(path);
    return kept;
}

static mariadb_server_spec draft_server(struct draft *draft, const char *url, const void *options)
{
    struct mariadb_options opts;
    mariadb_server_spec spec;

    memcpy(&opts, options, sizeof opts);
    spec = (mariadb_server_spec){
        .password_file = draft_path(draft, ".password_file", opts.password_file),
        .tls = opts.tls || opts.ca_file != NULL || opts.certificate_file != NULL,
        .ca_file = draft_path(draft, ".ca_file", opts.ca_file),
        .certificate_file = draft_path(draft, ".certificate_file", opts.certificate_file),
        .key_file = draft_path(draft, ".key_file", opts.key_file),
        .timeout_ms = draft_span(draft, ".timeout_ms", opts.timeout_ms, TIMEOUT_MS),
        .retry_for_ms = draft_span(draft, ".retry_for_ms", opts.retry_for_ms, RETRY_FOR_MS)};
    if ((opts.certificate_file == NULL) != (opts.key_file == NULL))
        draft_refuse(draft, ".certificate_file and .key_file go together");
    draft_url(draft, url, &spec);
    return spec;
}

static skink_str draft_table(struct draft *draft, const char *table)
{
    if (str_of(table).len == 0)
        draft_refuse(draft, "the table has no name");
    return draft->op.spec.subject = draft_text(draft, table);
}

/* ---- Fields and columns ---- */

static void check_fits_column(struct draft *draft, const char *field, const skink_type *type)
{
    if (!type_is_scalar(type->kind == SKINK_TYPE_OPTIONAL ? type->item : type))
        draft_refuse(
            draft,
            "the field \"%s\" is a %s, and a column takes only a number, a bool, a string, "
            "bytes, or an optional of one",
            field, type->name);
}

/* "FIELD = COLUMN, NAME, ...". A stream of scalars has no fields, so there a name is a column. */
static mariadb_pairs draft_pairs(struct draft *draft, const char *what, const char *text,
                                 const skink_type *record)
{
    skink_str rest = str_of(text), entry;
    mariadb_pair *pairs = ARENA_NEW(draft->arena, mariadb_pair, rest.len);
    skink_field field;
    size_t count = 0;

    while (!draft->env->failed && str_cut(&rest, ',', &entry)) {
        mariadb_pair *pair = &pairs[count++];
        skink_str name = entry;

        if (str_cut(&name, '=', &pair->field) && pair->field.len == entry.len)
            name = entry;
        *pair = (mariadb_pair){str_trim(pair->field), str_trim(name)};
        if (pair->field.len == 0 || pair->name.len == 0)
            draft_refuse(draft, "%s is \"%s\", which is not of the form FIELD = COLUMN, ...", what,
                         text);
        if (record->kind != SKINK_TYPE_RECORD)
            pair->field.len = 0;
        if (draft_step(draft, type_find_field(record, pair->field, &field, &draft->error)))
            check_fits_column(draft, arena_str(draft->arena, pair->field).ptr, field.type);
    }
    return (mariadb_pairs){pairs, count};
}

static const mariadb_pair *find_pair(mariadb_pairs pairs, const char *field)
{
    for (size_t i = 0; i < pairs.len; i++)
        if (str_is(pairs.items[i].field, field))
            return &pairs.items[i];
    return NULL;
}

/* The path of what in the input a field of the output is a copy of, or NULL. */
static const char *draft_origin(struct draft *draft, const skink_type *input, const skink_field *to)
{
    skink_field from;

    if (input == NULL || input->kind != SKINK_TYPE_RECORD)
        return NULL;
    if (type_find_field(input, str_of(to->name), &from, &draft->error) != 0)
        return type_matches(input, to->type, TYPE_SAME_LAYOUT) ? "" : NULL;
    if (!type_matches(from.type, to->type, TYPE_SAME_LAYOUT))
        draft_refuse(draft,
                     "the field \"%s\" is a %s in the input and a %s in the result; to take it "
                     "from the row, list it in .columns",
                     to->name, from.type->name, to->type->name);
    return to->name;
}

/* Parts a record's fields into columns and, if there is an input, copies from that. */
static mariadb_pairs draft_columns(struct draft *draft, const skink_type *record, const char *names,
                                   const skink_type *input, mariadb_pairs *copied)
{
    mariadb_pairs named = draft_pairs(draft, ".columns", names, record);
    mariadb_pair *columns, *copies;
    size_t column_count = 0, copy_count = 0, used = 0;

    if (record->kind != SKINK_TYPE_RECORD) {
        draft_refuse(draft, "a row needs a record with fields, and %s is none", record->name);
        return (mariadb_pairs){0};
    }
    columns = ARENA_NEW(draft->arena, mariadb_pair, record->count);
    copies = ARENA_NEW(draft->arena, mariadb_pair, record->count);
    for (const skink_field *field = record->fields; field < record->fields + record->count;
         field++) {
        const mariadb_pair *pair = find_pair(named, field->name);
        const char *origin = pair == NULL ? draft_origin(draft, input, field) : NULL;
        skink_str name = str_of(field->name);

        used += pair != NULL;
        if (origin != NULL) {
            copies[copy_count++] = (mariadb_pair){name, str_of(origin)};
        } else {
            check_fits_column(draft, field->name, field->type);
            columns[column_count++] = pair != NULL ? *pair : (mariadb_pair){name, name};
        }
    }
    if (used < named.len)
        draft_refuse(draft, ".columns names a field twice, or one inside another");
    *copied = (mariadb_pairs){copies, copy_count};
    return (mariadb_pairs){columns, column_count};
}

/* ---- The calls ---- */

static uint8_t draft_if_missing(struct draft *draft, const char *word, mariadb_pairs columns)
{
    static const char *const words[] = {
        [MISSING_FAIL] = "fail", [MISSING_SKIP] = "skip", [MISSING_KEEP] = "keep"};
    bool all_optional = columns.len > 0;
    skink_field field;

    for (size_t how = 0; how < COUNT_OF(words); how++)
        if (str_is(str_of(word), words[how]))
            return (uint8_t)how;
    if (word != NULL)
        draft_refuse(draft, ".if_missing is \"%s\", and must be \"fail\", \"skip\" or \"keep\"",
                     word);
    for (size_t i = 0; i < columns.len; i++)
        all_optional &=
            type_find_field(draft->output, columns.items[i].field, &field, &draft->error) == 0 &&
            field.type->kind == SKINK_TYPE_OPTIONAL;
    return all_optional ? MISSING_KEEP : MISSING_FAIL;
}

/* The lookup is a function of the async operator. It sees to timeouts and retries itself. */
static skink_node *add_lookup(skink_node *input, const skink_type *output, const char *url,
                              const char *table, const char *select, const char *key,
                              const skink_mariadb_lookup_opts *theirs)
{
    async_spec async = {.retry_multiplier = 1};
    skink_mariadb_lookup_opts opts;
    mariadb_lookup_spec spec;
    struct draft draft;

    if (!draft_begin_with(&draft, input->env, input, theirs, &opts, sizeof opts) ||
        (draft.output = draft_type(&draft, output)) == NULL)
        return &input->env->inert;
    async.capacity = draft_count(&draft, ".capacity", opts.capacity, LIMIT_LOOKUPS, CAPACITY);
    async.unordered = opts.unordered != 0;
    spec = (mariadb_lookup_spec){
        .server = draft_server(&draft, url, &opts),
        .table = select == NULL ? draft_table(&draft, table) : (skink_str){0},
        .select = str_of(select),
        .key = draft_pairs(&draft, "the key", key, input->type),
        .connections = draft_count(&draft, ".connections", opts.connections, LIMIT_LOOKUPS,
                                   opts.capacity > 0 ? opts.capacity : CONNECTIONS),
        .cache_rows = draft_count(&draft, ".cache_rows", opts.cache_rows, INT64_MAX, 0),
        .cache_ttl_ms = draft_span(&draft, ".cache_ttl_ms", opts.cache_ttl_ms, CACHE_TTL_MS),
        .cache_found_only = opts.cache_found_only != 0};
    spec.columns = draft_columns(&draft, draft.output, opts.columns, input->type, &spec.copies);
    spec.if_missing = draft_if_missing(&draft, opts.if_missing, spec.columns);
    if (select == NULL && spec.key.len == 0)
        draft_refuse(&draft, "a lookup needs a key, as in \"FIELD = COLUMN\"");
    if (opts.cache_rows == 0 && (opts.cache_ttl_ms != 0 || opts.cache_found_only))
        draft_refuse(&draft,
                     ".cache_ttl_ms and .cache_found_only have no effect without .cache_rows");
    if (opts.params != NULL)
        draft_refuse(&draft, "a lookup takes no .params");
    draft.op.spec.function = (graph_function){
        .name = str_of("mariadb/lookup"),
        .params = record_encode_in(skink_type_of(mariadb_lookup_spec), &spec, draft.arena)};
    DRAFT_SETTINGS(&draft, async_spec, &async);
    env_need_module(input->env, str_of("mariadb"));
    return draft_add(&draft, "async", "lookup mariadb");
}

skink_node *skink_raw_lookup_mariadb(skink_node *input, const skink_type *output, const char *url,
                                     const char *table, const char *key,
                                     const skink_mariadb_lookup_opts *opts)
{
    return add_lookup(input, output, url, table, NULL, key, opts);
}

skink_node *skink_raw_query_mariadb(skink_node *input, const skink_type *output, const char *url,
                                    const char *select, const char *fields,
                                    const skink_mariadb_lookup_opts *opts)
{
    return add_lookup(input, output, url, NULL, select != NULL ? select : "", fields, opts);
}

void skink_raw_write_mariadb(skink_node *input, const char *url, const char *table,
                             const skink_mariadb_write_opts *theirs)
{
    skink_mariadb_write_opts opts;
    mariadb_sink_spec spec;
    struct draft draft;

    if (!draft_begin_with(&draft, input->env, input, theirs, &opts, sizeof opts))
        return;
    spec = (mariadb_sink_spec){
        .server = draft_server(&draft, url, &opts),
        .table = draft_table(&draft, table),
        .columns = draft_columns(&draft, input->type, opts.columns, NULL, &(mariadb_pairs){0}),
        .batch_rows = draft_count(&draft, ".batch_rows", opts.batch_rows, UINT16_MAX, BATCH_ROWS),
        .flush_interval_ms =
            draft_span(&draft, ".flush_interval_ms", opts.flush_interval_ms, FLUSH_INTERVAL_MS),
        .allow_duplicates = opts.allow_duplicates != 0};
    DRAFT_SETTINGS(&draft, mariadb_sink_spec, &spec);
    draft_add(&draft, "mariadb/sink", "write mariadb");
}
