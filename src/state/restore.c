#include "state/restore.h"

#include <sys/param.h>

#include "record/migration.h"
#include "record/schema.h"
#include "record/wire.h"
#include "state/snapshot_chain.h"

struct reader {
    struct restore *restore;
    struct backend *backend;
    const operator_snapshot *snapshot;
    size_t file;        /* the index of the one being read */
    size_t keys_before; /* in the backend, from other snapshots */
    size_t counted_files;
    uint64_t counted_bytes; /* of those that have turned out as large as the metadata says */

    /* The backend's, by their index in the snapshot. One that is dropped is NULL. */
    struct state *states[BACKEND_STATES_MAX];
    const struct migration *migrations[BACKEND_STATES_MAX];
    uint16_t matched; /* their bits */

    struct arena lasting;
    struct arena scratch;
    struct error *error;
};

/* ---- Matching states ---- */

static int plan_migration(struct reader *reader, size_t index)
{
    const skink_type *today = reader->states[index]->type;
    const skink_type *stored =
        schema_type(reader->snapshot->states.items[index].schema, &reader->lasting, reader->error);

    if (stored == NULL)
        return -1;
    reader->restore->edited |= !type_matches(stored, today, TYPE_SAME_FIELDS);
    reader->migrations[index] = migration_plan(stored, today, &reader->lasting, reader->error);
    return reader->migrations[index] != NULL ? 0 : -1;
}

static int check_key(struct reader *reader)
{
    const struct key_selector *key = reader->backend->key;
    const skink_type *stored =
        schema_type(reader->snapshot->key_schema, &reader->lasting, reader->error);

    return stored != NULL
               ? migration_check_key(stored, key != NULL ? key->type : NULL, reader->error)
               : -1;
}

static int match_state(struct reader *reader, size_t index)
{
    const stored_state *stored = &reader->snapshot->states.items[index];
    struct backend *backend = reader->backend;

    /* A job's state may have the name of one of its operator's. Those pair up in their order. */
    for (struct state *ours = backend->states; ours < backend->states + backend->state_count;
         ours++) {
        if (str_is(stored->name, ours->name) && stored->scope == ours->scope &&
            !(reader->matched & ours->bit)) {
            reader->matched |= ours->bit;
            reader->states[index] = ours;
            reader->restore->edited |= ours != &backend->states[index];
            return plan_migration(reader, index);
        }
    }
    reader->restore->edited = true;
    return reader->restore->may_drop
               ? 0
               : error_set(reader->error, ERROR_INVALID, "the operator does not declare it");
}

static bool has_scope(const struct reader *reader, enum state_scope scope)
{
    for (size_t i = 0; i < reader->snapshot->states.len; i++)
        if (reader->states[i] != NULL && reader->states[i]->scope == scope)
            return true;
    return false;
}

static int match_states(struct reader *reader)
{
    const operator_snapshot *snapshot = reader->snapshot;

    if (snapshot->states.len > BACKEND_STATES_MAX)
        return error_set(reader->error, ERROR_CORRUPT, "it lists %zu states", snapshot->states.len);
    reader->restore->edited |= snapshot->states.len != reader->backend->state_count;
    for (size_t i = 0; i < snapshot->states.len; i++)
        if (match_state(reader, i) != 0)
            return error_prefix(reader->error, "state \"" STR_FORMAT "\"",
                                STR_ARG(snapshot->states.items[i].name));
    return has_scope(reader, SCOPE_KEY) ? check_key(reader) : 0;
}

static void *decode_many(struct reader *reader, const skink_type *type, skink_bytes *encoded,
                         size_t count)
{
    void *values = arena_take(&reader->scratch, count * type->value_size, _Alignof(max_align_t));

    return wire_decode(type, encoded, &reader->scratch, values, count, reader->error) == 0 ? values
                                                                                           : NULL;
}

/* The next values of a state, by its index in the snapshot, as the backend's type. */
static void *decode_values(struct reader *reader, size_t index, skink_bytes *column, size_t count)
{
    void *values = arena_take(&reader->scratch, count * reader->states[index]->type->value_size,
                              _Alignof(max_align_t));

    return migration_decode_many(reader->migrations[index], column, &reader->scratch, values, count,
                                 reader->error) == 0
               ? values
               : NULL;
}

static int check_columns(const struct reader *reader, const snapshot_block *block)
{
    return block->values.len == reader->snapshot->states.len
               ? 0
               : error_set(reader->error, ERROR_CORRUPT,
                           "a snapshot block does not fit the states");
}

/* ---- Keyed state ---- */

static int read_column(struct reader *reader, size_t index, skink_bytes *column,
                       const int32_t *present, size_t count)
{
    struct backend *backend = reader->backend;
    const struct state *state = reader->states[index];
    size_t having = 0;
    const char *value;

    for (size_t i = 0; i < count; i++)
        having += present[i] >> index & 1;
    if (having == 0 || state == NULL || state->scope != SCOPE_KEY)
        return 0;
    value = decode_values(reader, index, column, having);
    if (value == NULL)
        return -1;
    for (size_t i = 0; i < count; i++) {
        if (!(present[i] >> index & 1))
            continue;
        if (backend->entries[i] != NULL)
            owned_copy(&backend->pool, state->type, state_edit(state, backend->entries[i]), value);
        value += state->type->value_size;
    }
    return 0;
}

/* Empties the selected entries. Only a key's last row counts, so the others lose theirs. */
static void clear_entries(struct backend *backend, size_t count, uint32_t key_group)
{
    for (size_t i = count; i-- > 0;) {
        struct key_entry *entry = backend->entries[i];

        if (entry->marks & ENTRY_CHANGED) {
            backend->entries[i] = NULL;
            continue;
        }
        entry_change(entry);
        entry->key_group = (uint16_t)key_group;
        while (entry->present != 0)
            backend_clear(backend, &backend->states[__builtin_ctz(entry->present)], entry);
    }
}

/* They are now as the chain has them. */
static void settle_entries(struct backend *backend, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct key_entry *entry = backend->entries[i];

        if (entry != NULL)
            entry->marks = (entry->marks & ~(uint32_t)(ENTRY_CHANGED | ENTRY_STORED)) |
                           (entry->present != 0 ? ENTRY_STORED : 0);
    }
    backend->journal.is_lost = false;
    backend_release(backend);
}

/* The block's columns advance. */
static int read_rows(struct reader *reader, snapshot_block *block, skink_bytes *columns,
                     size_t count)
{
    struct backend *backend = reader->backend;
    bool words = backend->key->form == KEY_WORD;
    const struct key_selector plain = {words ? KEY_WORD : KEY_TEXT,
                                       words ? skink_type_of(int64_t) : skink_type_of(skink_bytes),
                                       0, NULL};
    const char *keys = decode_many(reader, plain.type, &block->keys, count);
    const int32_t *present =
        keys != NULL ? decode_many(reader, skink_type_of(int32_t), &block->present, count) : NULL;

    if (present == NULL)
        return -1;
    backend_select_to_read(backend, &plain, keys, plain.type->value_size, count);
    clear_entries(backend, count, block->key_group);
    for (size_t i = 0; i < block->values.len; i++)
        if (read_column(reader, i, &columns[i], present, count) != 0)
            return -1;
    settle_entries(backend, count);
    arena_reset(&reader->scratch);
    return 0;
}

static key_group_range common_groups(const struct reader *reader, key_group_range *theirs)
{
    const key_group_range ours = reader->backend->groups;

    *theirs = key_groups_of(reader->snapshot->subtask, reader->snapshot->parallelism,
                            reader->backend->table.key_groups);
    return (key_group_range){MAX(ours.first, theirs->first), MIN(ours.end, theirs->end)};
}

/*
 * Keys spread evenly over key groups, so one snapshot also tells what a few more will bring. The
 * count is only a claim, so it goes no further than the bytes that are there.
 */
static void make_room(struct reader *reader)
{
    enum { SNAPSHOTS_FORESEEN_MOST = 8 };
    key_group_range theirs, common = common_groups(reader, &theirs), ours = reader->backend->groups;
    const uint64_t width = theirs.end - theirs.first;
    uint64_t keys;

    if (reader->counted_files > reader->file || reader->backend->cache != NULL)
        return;
    reader->counted_files = reader->file + 1;
    reader->counted_bytes += reader->snapshot->files.items[reader->file].size;
    keys = MIN(reader->snapshot->key_count, reader->counted_bytes);
    key_table_reserve(
        &reader->backend->table,
        MAX(reader->keys_before + keys * (common.end - common.first) / width,
            keys * MIN(ours.end - ours.first, SNAPSHOTS_FORESEEN_MOST * width) / width));
}

static int read_keyed_block(void *arg, const snapshot_block *stored, struct error *error)
{
    struct reader *reader = arg;
    struct backend *backend = reader->backend;
    skink_bytes columns[BACKEND_STATES_MAX];
    snapshot_block block = *stored;

    (void)error;
    if (check_columns(reader, &block) != 0)
        return -1;
    make_room(reader);
    memcpy(columns, block.values.items, block.values.len * sizeof *columns);
    for (size_t count; block.count > 0; block.count -= count) {
        count = block.count < backend->batch_most ? block.count : backend->batch_most;
        if (read_rows(reader, &block, columns, count) != 0)
            return -1;
    }
    return 0;
}

static bool wants_key_group(void *arg, uint32_t key_group)
{
    const struct reader *reader = arg;

    return key_groups_hold(reader->backend->groups, key_group) &&
           reader->file >= snapshot_chain_start(reader->snapshot->files, key_group) &&
           (reader->restore->goes_on == NULL || reader->restore->goes_on(reader->restore->arg));
}

static bool has_common_groups(const struct reader *reader)
{
    key_group_range theirs, common = common_groups(reader, &theirs);

    return common.first < common.end;
}

/* ---- The other states ---- */

static bool is_own(const struct reader *reader)
{
    return reader->snapshot->subtask == reader->restore->subtask % reader->snapshot->parallelism;
}

static bool is_rescaled(const struct reader *reader)
{
    return reader->snapshot->parallelism != reader->restore->parallelism;
}

static bool wants_scope(const struct reader *reader, enum state_scope scope)
{
    switch (scope) {
    case SCOPE_KEY:
        return false;
    case SCOPE_UNION:
        return true;
    case SCOPE_BROADCAST:
        return is_own(reader);
    case SCOPE_WHOLE:
        return reader->snapshot->subtask % reader->restore->parallelism == reader->restore->subtask;
    default:
        return is_own(reader) || is_rescaled(reader);
    }
}

static void take_items(struct reader *reader, const struct state *state, const struct slice *list)
{
    struct restore *restore = reader->restore;
    uint64_t *dealt = &restore->dealt[state - reader->backend->states];

    for (size_t i = 0; i < list->count; i++)
        if (state->scope != SCOPE_SUBTASK || !is_rescaled(reader) ||
            (*dealt)++ % restore->parallelism == restore->subtask)
            backend_list_add(reader->backend, state,
                             list_item(list, state->type->item->value_size, i));
}

static int read_unkeyed_block(void *arg, const snapshot_block *block, struct error *error)
{
    struct reader *reader = arg;

    (void)error;
    if (check_columns(reader, block) != 0)
        return -1;
    for (size_t i = 0; i < block->values.len; i++) {
        const struct state *state = reader->states[i];
        skink_bytes column = block->values.items[i];
        const void *value;

        if (state == NULL || column.len == 0 || !wants_scope(reader, state->scope))
            continue;
        value = decode_values(reader, i, &column, 1);
        if (value == NULL)
            return -1;
        if (state->scope == SCOPE_BROADCAST)
            owned_assign(&reader->backend->pool, state->type, state_edit(state, state->own), value);
        else
            take_items(reader, state, value);
        arena_reset(&reader->scratch);
    }
    return 0;
}

static bool wants_unkeyed(const struct reader *reader)
{
    for (size_t i = 0; i < reader->snapshot->states.len; i++)
        if (reader->states[i] != NULL && wants_scope(reader, reader->states[i]->scope))
            return true;
    return false;
}

static int read_files(struct reader *reader)
{
    const struct block_visitor keyed = {wants_key_group, read_keyed_block, reader},
                               unkeyed = {NULL, read_unkeyed_block, reader};
    bool wants_keyed = has_scope(reader, SCOPE_KEY) && has_common_groups(reader);

    reader->keys_before = reader->backend->table.count;
    for (; reader->file < reader->snapshot->files.len; reader->file++) {
        const snapshot_file *file = &reader->snapshot->files.items[reader->file];

        if ((file->keyed ? wants_keyed : wants_unkeyed(reader)) &&
            snapshot_file_read(reader->restore->fs, reader->restore->folder, file,
                               file->keyed ? &keyed : &unkeyed, reader->error) != 0)
            return -1;
    }
    return 0;
}

int restore_snapshot(struct restore *restore, const operator_snapshot *snapshot,
                     struct error *error)
{
    struct reader reader = {restore, restore->backend, snapshot, .error = error};
    int status;

    if (snapshot->subtask >= snapshot->parallelism)
        return error_set(error, ERROR_CORRUPT, "it lists subtask %u of %u", snapshot->subtask + 1,
                         snapshot->parallelism);
    status = match_states(&reader) == 0 ? read_files(&reader) : -1;
    arena_free(&reader.lasting);
    arena_free(&reader.scratch);
    return status;
}
