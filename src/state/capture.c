#include "state/capture.h"

#include "record/schema.h"
#include "record/slices.h"
#include "state/cache.h"
#include "state/journal.h"

enum {
    STEP_ENTRIES = 32 << 10,
    STEP_BYTES = 128 << 10,
    LIST_PIECE_BYTES = 256 << 10,
    WAITING_BYTES_MOST = 1 << 20, /* with a cache, for the owner to take */
};

void capture_begin(struct capture *capture, struct backend *backend, key_group_range whole)
{
    struct journal *journal = &backend->journal;

    CHECK(backend->capture == NULL &&
          (!journal->is_lost || key_groups_equal(whole, backend->groups)));
    *capture = (struct capture){.has_changes = journal->rows != NULL || journal->is_lost,
                                .backend = backend,
                                .whole = whole,
                                .rows = journal->rows,
                                .last = backend->table.numbered};

    /* The journal comes first, since its keys may have come back. */
    if (capture->rows == NULL)
        capture->rows = NEW_ARRAY(struct rows, backend->table.key_groups);
    for (uint32_t group = whole.first; journal->rows != NULL && group < whole.end; group++)
        rows_free(&capture->rows[group]);
    if (backend->cache != NULL) {
        replay_begin(&capture->replay, backend, whole, journal->older);
        capture->has_stray_key = backend->cache->has_stray_key;
    }
    journal->rows = NULL;
    journal_free(journal, backend->table.key_groups);
    backend->table.new_marks ^= ENTRY_PASS;
    backend->capture = capture;
}

static void seal(struct capture *capture, uint32_t key_group)
{
    struct backend *backend = capture->backend;
    struct rows *rows = &capture->rows[key_group];
    skink_bytes columns[BACKEND_STATES_MAX];
    snapshot_block block;

    if (rows->count == 0)
        return;
    block = rows_take(rows, backend, key_group, columns);
    if (backend->cache != NULL &&
        (!replay_is_over(&capture->replay) ||
         (!capture->is_stepping && capture->out.bytes.size >= WAITING_BYTES_MOST)))
        replay_add(&capture->replay, &block);
    else
        sealed_blocks_add(&capture->out, &block);
    rows_trim(rows, backend);
}

static void encode_entry(struct capture *capture, struct key_entry *entry)
{
    struct rows *rows = &capture->rows[entry->key_group];

    if (capture->backend->gather != NULL)
        capture->backend->gather(capture->backend, entry);
    capture->encoded += rows_add(rows, capture->backend, entry);
    if (rows->size >= capture->backend->block_size)
        seal(capture, entry->key_group);
}

/* For a key group that is written whole, the store's rows come by themselves. */
static inline bool is_wanted(const struct capture *capture, const struct key_entry *entry)
{
    if (key_groups_hold(capture->whole, entry->key_group))
        return (entry->marks & (ENTRY_ON_DISK | ENTRY_DIRTY)) != ENTRY_ON_DISK;
    return (entry->marks & ENTRY_CHANGED) != 0;
}

static inline void take(struct capture *capture, struct key_entry *entry)
{
    uint32_t marks = entry->marks;

    if (((marks ^ capture->backend->table.new_marks) & ENTRY_PASS) == 0 ||
        entry->key_group == KEY_ENTRY_FREE)
        return;
    if (is_wanted(capture, entry))
        encode_entry(capture, entry);
    capture->has_changes |= (marks & ENTRY_CHANGED) != 0;
    capture->has_stray_key |= !key_groups_hold(capture->backend->groups, entry->key_group);
    entry->marks = ((marks & ~(uint32_t)ENTRY_CHANGED) | ENTRY_STORED) ^ ENTRY_PASS;
}

void capture_entries(struct capture *capture, struct key_entry *const *entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        take(capture, entries[i]);
}

static bool step_in_table(struct capture *capture)
{
    struct backend *backend = capture->backend;

    capture->encoded = 0;
    for (size_t i = 0; capture->passed < capture->last; i++) {
        if (i == STEP_ENTRIES || capture->encoded >= STEP_BYTES)
            return false;
        take(capture, key_table_entry(&backend->table, ++capture->passed));
    }
    for (; capture->closed < backend->table.key_groups; capture->closed++) {
        struct rows *rows = &capture->rows[capture->closed];

        if (capture->encoded >= STEP_BYTES)
            return false;
        capture->encoded += rows->size;
        seal(capture, capture->closed);
        rows_free(rows);
    }
    return true;
}

bool capture_step(struct capture *capture)
{
    bool is_over = false;

    capture->is_stepping = true;
    if (replay_is_over(&capture->replay))
        is_over = step_in_table(capture);
    else
        replay_step(&capture->replay, STEP_BYTES, &capture->out);
    capture->is_stepping = false;
    if (is_over)
        capture->backend->capture = NULL;
    return is_over;
}

size_t capture_memory(const struct capture *capture)
{
    const key_group_range groups = capture->backend->groups;
    size_t bytes = capture->out.bytes.size;

    for (uint32_t group = groups.first; group < groups.end; group++)
        bytes += capture->rows[group].size;
    return bytes;
}

void capture_free(struct capture *capture)
{
    if (capture->backend->capture == capture)
        capture->backend->capture = NULL;
    rows_free_all(capture->rows, capture->backend->table.key_groups);
    replay_free(&capture->replay);
    sealed_blocks_free(&capture->out);
}

/* Encodes items from *first on, as a list, and returns whether any are left. */
static bool encode_list_piece(const struct state *state, size_t *first, struct buffer *out)
{
    const struct slice list = state_list(state);
    const skink_type *item = state->type->item;
    struct slice piece = {list.count > 0 ? list_item(&list, item->value_size, *first) : NULL, 0};

    for (size_t bytes = 0; bytes < LIST_PIECE_BYTES && *first < list.count; ++*first, piece.count++)
        bytes += item->value_size +
                 (item->flat ? 0 : slices_size(item, list_item(&list, item->value_size, *first)));
    record_encode(state->type, &piece, out);
    return *first < list.count;
}

bool capture_unkeyed(const struct backend *backend, struct unkeyed_place *place,
                     struct sealed_blocks *out)
{
    struct rows row = {0};

    for (; place->state < backend->state_count; place->state++, place->item = 0) {
        const struct state *state = &backend->states[place->state];
        struct buffer *column = &row.values[place->state];

        if (state->scope == SCOPE_KEY || !state_is_present(state, state->own))
            continue;
        row.count = 1;
        if (state->scope == SCOPE_BROADCAST)
            record_encode(state->type, state_value(state, state->own), column);
        else if (encode_list_piece(state, &place->item, column))
            break;
    }
    rows_seal(&row, backend, 0, out);
    for (size_t i = 0; i < backend->state_count; i++)
        buffer_free(&row.values[i]);
    return place->state < backend->state_count;
}

void capture_describe(const struct backend *backend, struct arena *arena,
                      operator_snapshot *snapshot)
{
    stored_state *states = ARENA_NEW(arena, stored_state, backend->state_count);

    for (size_t i = 0; i < backend->state_count; i++) {
        const struct state *state = &backend->states[i];

        states[i] =
            (stored_state){str_of(state->name), state->scope, schema_of(state->type, arena)};
        if (state->scope == SCOPE_KEY && backend->key != NULL && snapshot->key_schema.len == 0)
            snapshot->key_schema = schema_of(backend->key->type, arena);
    }
    snapshot->states = (stored_states){states, backend->state_count};
    snapshot->key_count = backend_key_count(backend);
}

static snapshot_file hold(const struct backend *backend, const struct sealed_blocks *blocks,
                          struct arena *arena)
{
    struct snapshot_writer writer = {.held_most = SIZE_MAX};
    snapshot_file file;
    struct error error;

    CHECK(snapshot_writer_add(&writer, blocks, &error) == 0 &&
          snapshot_writer_finish(&writer, backend->state_count, &file, &error) == 0);
    slices_move(skink_type_of(snapshot_file), &file,
                arena_zeroed(arena, slices_size(skink_type_of(snapshot_file), &file)));
    snapshot_writer_free(&writer);
    return file;
}

void capture_all(struct backend *backend, struct arena *arena, operator_snapshot *snapshot)
{
    snapshot_file *files = ARENA_NEW(arena, snapshot_file, 2);
    struct sealed_blocks unkeyed = {0};
    struct capture capture;

    for (struct unkeyed_place place = {0}; capture_unkeyed(backend, &place, &unkeyed);)
        continue;
    files[0] = hold(backend, &unkeyed, arena);
    sealed_blocks_free(&unkeyed);
    snapshot->files = (snapshot_files){files, 1};
    if (backend->key != NULL) {
        capture_begin(&capture, backend, backend->groups);
        while (!capture_step(&capture))
            continue;
        files[1] = hold(backend, &capture.out, arena);
        files[1].keyed = true;
        files[1].whole = backend->groups;
        snapshot->files.len++;
        capture_free(&capture);
    }
    snapshot->size = snapshot->written = files[0].size + files[1].size;
}
