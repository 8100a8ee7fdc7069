#include "state/capture.h"

#include "record/schema.h"
#include "record/slices.h"

enum {
    STEP_ENTRIES = 32 << 10,
    STEP_BYTES = 128 << 10,

    /* Each key group fills a block of its own, so with many groups blocks are small. */
    OPEN_BLOCKS_BYTES = 8 << 20,
    BLOCK_BYTES_LEAST = 1 << 10,
    BLOCK_BYTES_MOST = 64 << 10,
};

void capture_begin(struct capture *capture, struct backend *backend, key_group_range whole)
{
    size_t share = OPEN_BLOCKS_BYTES / (backend->groups.end - backend->groups.first);

    CHECK(backend->capture == NULL);
    *capture =
        (struct capture){.backend = backend, .whole = whole, .last = backend->table.numbered};
    capture->block_size = share < BLOCK_BYTES_LEAST  ? BLOCK_BYTES_LEAST
                          : share < BLOCK_BYTES_MOST ? share
                                                     : BLOCK_BYTES_MOST;

    /* Removals come first, since their keys may have come back. */
    if (backend->removed != NULL) {
        capture->rows = backend->removed;
        capture->has_changes = true;
        backend->removed = NULL;
        backend->removed_bytes = 0;
        for (uint32_t group = whole.first; group < whole.end; group++)
            rows_free(&capture->rows[group]);
    } else {
        capture->rows = NEW_ARRAY(struct rows, backend->table.key_groups);
    }
    backend->table.new_marks ^= ENTRY_PASS;
    backend->capture = capture;
}

static void encode_entry(struct capture *capture, struct key_entry *entry)
{
    struct rows *rows = &capture->rows[entry->key_group];
    size_t size = rows_add(rows, capture->backend, entry);

    capture->encoded += size;
    if (rows->size >= capture->block_size)
        rows_seal(rows, capture->backend, entry->key_group, &capture->out);
}

static inline void take(struct capture *capture, struct key_entry *entry)
{
    uint32_t marks = entry->marks;

    if (((marks ^ capture->backend->table.new_marks) & ENTRY_PASS) == 0 ||
        entry->key_group == KEY_ENTRY_FREE)
        return;
    if ((marks & ENTRY_CHANGED) || key_groups_hold(capture->whole, entry->key_group))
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

bool capture_step(struct capture *capture)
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
        rows_seal(rows, backend, capture->closed, &capture->out);
        rows_free(rows);
    }
    backend->capture = NULL;
    return true;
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
    sealed_blocks_free(&capture->out);
}

void capture_unkeyed(const struct backend *backend, struct sealed_blocks *out)
{
    struct rows row = {0};

    for (size_t i = 0; i < backend->state_count; i++) {
        const struct state *state = &backend->states[i];

        if (state->scope != SCOPE_KEY && state_is_present(state, state->own)) {
            record_encode(state->type, state_value(state, state->own), &row.values[i]);
            row.count = 1;
        }
    }
    rows_seal(&row, backend, 0, out);
    for (size_t i = 0; i < backend->state_count; i++)
        buffer_free(&row.values[i]);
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
    snapshot->key_count = backend->table.count;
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

    capture_unkeyed(backend, &unkeyed);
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
