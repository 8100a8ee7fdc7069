#include "state/snapshot.h"

#include "record/envelope.h"
#include "record/schema.h"
#include "state/checkpoint.h"

enum { BLOCK_BYTES = 64 << 10 };

/* These records are stored. */
SKINK_RECORD(snapshot_header, (skink_bytes, key_schema), (stored_states, states));

/* A key is an integer if it is a word, and otherwise its bytes. */
SKINK_RECORD(snapshot_block, (uint32_t, state), (uint32_t, key_group), (uint64_t, count),
             (skink_bytes, keys), (skink_bytes, values));

static const struct envelope_format format = {"SKOS", 1, "operator snapshot",
                                              skink_type_of(snapshot_header)};

struct open_block {
    size_t count;
    struct buffer keys;
    struct buffer values;
};

static void close_block(struct open_block *block, uint32_t state, uint32_t key_group,
                        struct buffer *out)
{
    if (block->count > 0)
        record_encode(skink_type_of(snapshot_block),
                      &(snapshot_block){state, key_group, block->count, buffer_bytes(&block->keys),
                                        buffer_bytes(&block->values)},
                      out);
    block->count = block->keys.size = block->values.size = 0;
}

static void end_block(struct open_block *block, uint32_t state, uint32_t key_group,
                      struct buffer *out)
{
    close_block(block, state, key_group, out);
    buffer_free(&block->keys);
    buffer_free(&block->values);
}

static void encode_key(enum key_form form, const struct key_entry *entry, struct buffer *out)
{
    if (form == KEY_WORD) {
        record_encode(skink_type_of(int64_t), &(int64_t){(int64_t)le64toh(entry->key[0])}, out);
    } else {
        skink_bytes bytes = key_bytes(key_entry_key(entry));

        record_encode(skink_type_of(skink_bytes), &bytes, out);
    }
}

static void write_keyed(const struct backend *backend, uint32_t index, struct buffer *out)
{
    const struct key_table *table = &backend->table;
    const struct state *state = &backend->states[index];
    struct open_block *blocks = NEW_ARRAY(struct open_block, table->key_groups);

    FOR_EACH_ENTRY (table, entry) {
        struct open_block *block;

        if (!state_is_present(state, entry))
            continue;
        block = &blocks[entry->key_group];
        block->count++;
        encode_key(table->form, entry, &block->keys);
        record_encode(state->type, state_value(state, entry), &block->values);
        if (block->keys.size + block->values.size >= BLOCK_BYTES)
            close_block(block, index, entry->key_group, out);
    }
    for (uint32_t group = 0; group < table->key_groups; group++)
        end_block(&blocks[group], index, group, out);
    free(blocks);
}

static void write_own(const struct state *state, uint32_t index, struct buffer *out)
{
    struct open_block block = {.count = state_is_present(state, state->own)};

    record_encode(state->type, state_value(state, state->own), &block.values);
    end_block(&block, index, 0, out);
}

static void write_header(const struct backend *backend, struct buffer *out)
{
    stored_state states[BACKEND_STATES_MAX];
    snapshot_header header = {.states = {states, backend->state_count}};
    struct arena arena = {0};

    if (backend->key != NULL)
        header.key_schema = schema_of(backend->key->type, &arena);
    for (size_t i = 0; i < backend->state_count; i++)
        states[i] = (stored_state){str_of(backend->states[i].name), backend->states[i].scope,
                                   schema_of(backend->states[i].type, &arena)};
    record_encode(format.type, &header, out);
    arena_free(&arena);
}

void snapshot_write(const struct backend *backend, bool with_keyed_state, struct buffer *out)
{
    size_t start;

    if (backend->state_count == 0)
        return;
    start = envelope_begin(&format, out);
    write_header(backend, out);
    for (uint32_t i = 0; i < backend->state_count; i++) {
        if (backend->states[i].scope != SCOPE_KEY)
            write_own(&backend->states[i], i, out);
        else if (with_keyed_state)
            write_keyed(backend, i, out);
    }
    envelope_end(start, out);
}

struct reader {
    struct backend *backend;
    struct state **states; /* the backend's, by their index in the snapshot */
    size_t state_count;
    uint16_t matched; /* their bits */
    bool union_only;
    struct arena lasting;
    struct arena scratch;
    struct error *error;
};

static int check_schema(struct reader *reader, skink_bytes schema, const skink_type *ours,
                        enum type_likeness likeness)
{
    const skink_type *theirs = schema_type(schema, &reader->lasting, reader->error);

    if (theirs == NULL)
        return -1;
    if (ours == NULL || !type_matches(theirs, ours, likeness))
        return error_set(reader->error, ERROR_INVALID, "it was stored as another type, %s",
                         theirs->name);
    return 0;
}

static int match_state(struct reader *reader, const stored_state *stored, struct state **found)
{
    struct backend *backend = reader->backend;

    /* A job's state may have the name of one of its operator's. Those pair up in their order. */
    for (*found = backend->states; *found < backend->states + backend->state_count; ++*found) {
        if (str_is(stored->name, (*found)->name) && stored->scope == (*found)->scope &&
            !(reader->matched & (*found)->bit)) {
            reader->matched |= (*found)->bit;
            return check_schema(reader, stored->schema, (*found)->type, TYPE_SAME_FIELDS);
        }
    }
    return error_set(reader->error, ERROR_INVALID, "the operator does not declare it");
}

static int read_header(struct reader *reader, skink_bytes *body)
{
    const struct key_selector *key = reader->backend->key;
    snapshot_header header;

    if (record_decode_many(format.type, body, &reader->lasting, &header, 1, reader->error) != 0)
        return -1;
    if (header.key_schema.len > 0 &&
        check_schema(reader, header.key_schema, key != NULL ? key->type : NULL, TYPE_SAME_SHAPE) !=
            0)
        return error_prefix(reader->error, "the key");
    reader->state_count = header.states.len;
    reader->states = ARENA_NEW(&reader->lasting, struct state *, header.states.len);
    for (size_t i = 0; i < header.states.len; i++)
        if (match_state(reader, &header.states.items[i], &reader->states[i]) != 0)
            return error_prefix(reader->error, "state \"" STR_FORMAT "\"",
                                STR_ARG(header.states.items[i].name));
    return 0;
}

static void *decode_many(struct reader *reader, const skink_type *type, skink_bytes *encoded,
                         size_t count)
{
    void *values = arena_take(&reader->scratch, count * type->value_size, _Alignof(max_align_t));

    return record_decode_many(type, encoded, &reader->scratch, values, count, reader->error) == 0
               ? values
               : NULL;
}

static int read_keyed(struct reader *reader, const struct state *state, snapshot_block block)
{
    struct backend *backend = reader->backend;
    bool words = backend->key->form == KEY_WORD;
    const struct key_selector plain = {words ? KEY_WORD : KEY_TEXT,
                                       words ? skink_type_of(int64_t) : skink_type_of(skink_bytes),
                                       0, NULL};

    while (block.count > 0) {
        size_t count = block.count < backend->capacity ? block.count : backend->capacity;
        const char *keys = decode_many(reader, plain.type, &block.keys, count);
        const char *values =
            keys != NULL ? decode_many(reader, state->type, &block.values, count) : NULL;

        if (values == NULL)
            return -1;
        backend_select(backend, &plain, keys, plain.type->value_size, count);
        for (size_t i = 0; i < count; i++)
            owned_copy(&backend->pool, state->type, state_edit(state, backend->entries[i]),
                       values + i * state->type->value_size);
        backend_release(backend);
        arena_reset(&reader->scratch);
        block.count -= count;
    }
    return 0;
}

/* Lists add up, since a subtask may get those of several. */
static int read_own(struct reader *reader, const struct state *state, snapshot_block block)
{
    const struct slice *value = decode_many(reader, state->type, &block.values, 1);

    if (value == NULL)
        return -1;
    if (state->scope == SCOPE_BROADCAST)
        owned_assign(&reader->backend->pool, state->type, state_edit(state, state->own), value);
    for (size_t i = 0; state->scope != SCOPE_BROADCAST && i < value->count; i++)
        backend_list_add(reader->backend, state,
                         list_item(value, state->type->item->value_size, i));
    arena_reset(&reader->scratch);
    return 0;
}

static int read_block(struct reader *reader, snapshot_block block)
{
    const struct state *state;

    if (block.state >= reader->state_count)
        return error_set(reader->error, ERROR_CORRUPT, "a block belongs to no state");
    state = reader->states[block.state];
    if (reader->union_only && state->scope != SCOPE_UNION)
        return 0;
    return state->scope == SCOPE_KEY ? read_keyed(reader, state, block)
                                     : read_own(reader, state, block);
}

int snapshot_read(struct backend *backend, skink_bytes snapshot, bool union_only,
                  struct error *error)
{
    struct reader reader = {.backend = backend, .union_only = union_only, .error = error};
    skink_bytes body = {0};
    int status;

    if (snapshot.len == 0)
        return 0;
    status = envelope_body(&format, snapshot, &body, error) == 0 ? read_header(&reader, &body) : -1;
    while (status == 0 && body.len > 0) {
        snapshot_block block;

        status = record_decode_many(skink_type_of(snapshot_block), &body, &reader.scratch, &block,
                                    1, error);
        if (status == 0)
            status = read_block(&reader, block);
    }
    arena_free(&reader.lasting);
    arena_free(&reader.scratch);
    return status;
}

int snapshot_verify(skink_bytes snapshot, struct error *error)
{
    return envelope_body(&format, snapshot, &(skink_bytes){0}, error);
}
