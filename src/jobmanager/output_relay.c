#include "jobmanager/output_relay.h"

#include <inttypes.h>
#include <utlist.h>

enum {
    NUMBER_DIGITS = 16,
    MARK_DIGITS = 2 * NUMBER_DIGITS,
    MARKS_MAX = 16384,      /* in a cursor */
    LAST_CHANCE_MS = 10000, /* the last part of the patience with a reader */
};

/* A place in one TaskManager's output. */
struct mark {
    uint64_t taskmanager;
    uint64_t sequence;
};

struct relayed_chunk {
    struct mark mark;
    bool collected;
    struct relayed_chunk *prev, *next;
    size_t size;
    uint8_t text[];
};

static struct mark *find_mark(const struct buffer *marks, uint64_t taskmanager)
{
    for (size_t i = 0; i < BUFFER_COUNT(marks, struct mark); i++)
        if (BUFFER_ITEMS(marks, struct mark)[i].taskmanager == taskmanager)
            return &BUFFER_ITEMS(marks, struct mark)[i];
    return NULL;
}

static void set_mark(struct buffer *marks, struct mark mark)
{
    struct mark *known = find_mark(marks, mark.taskmanager);

    if (known != NULL)
        *known = mark;
    else
        buffer_append(marks, &mark, sizeof mark);
}

static uint64_t parse_number(const char *digits)
{
    char copy[NUMBER_DIGITS + 1] = {0};

    memcpy(copy, digits, NUMBER_DIGITS);
    return strtoull(copy, NULL, 16);
}

static int parse_cursor(const char *cursor, struct buffer *marks, struct error *error)
{
    size_t length = strspn(cursor, "0123456789abcdef");

    if (cursor[length] != '\0' || length % MARK_DIGITS != 0 || length / MARK_DIGITS > MARKS_MAX)
        return error_set(error, ERROR_INVALID, "the cursor is not one that a JobManager gave");
    for (size_t at = 0; at < length; at += MARK_DIGITS)
        BUFFER_PUSH(marks, struct mark, parse_number(cursor + at),
                    parse_number(cursor + at + NUMBER_DIGITS));
    return 0;
}

static const char *format_cursor(const struct buffer *marks, struct arena *arena)
{
    const struct mark *items = BUFFER_ITEMS(marks, struct mark);
    size_t count = BUFFER_COUNT(marks, struct mark);
    struct buffer text = {0};
    const char *cursor;

    for (size_t i = count > MARKS_MAX ? count - MARKS_MAX : 0; i < count; i++)
        buffer_printf(&text, "%016" PRIx64 "%016" PRIx64, items[i].taskmanager, items[i].sequence);
    cursor = arena_str(arena, str_of(buffer_text(&text))).ptr;
    buffer_free(&text);
    return cursor;
}

static void drop(struct output_relay *relay, struct relayed_chunk *chunk)
{
    DL_DELETE(relay->chunks, chunk);
    CHECK(relay->chunks != chunk);
    free(chunk);
    if (relay->chunks == NULL) {
        timer_stop(relay->patience);
        wakeup_ring(relay->changed);
    }
}

/* Drops the chunks up to the client's marks, or else all, and tells their TaskManagers. */
static void settle(struct output_relay *relay, const struct buffer *read)
{
    struct relayed_chunk *chunk, *next;
    struct buffer settled = {0};

    DL_FOREACH_SAFE (relay->chunks, chunk, next) {
        const struct mark *mark = read != NULL ? find_mark(read, chunk->mark.taskmanager) : NULL;

        if (read == NULL || (mark != NULL && chunk->mark.sequence <= mark->sequence)) {
            set_mark(&settled, chunk->mark);
            drop(relay, chunk);
        }
    }
    for (size_t i = 0; i < BUFFER_COUNT(&settled, struct mark); i++) {
        struct mark mark = BUFFER_ITEMS(&settled, struct mark)[i];
        struct registration *from = resource_manager_find(relay->taskmanagers, mark.taskmanager);

        if (from != NULL)
            rpc_link_send(from->link, RPC(RPC_OUTPUT_TAKEN, .job = relay->job_id,
                                          .taken = {mark.sequence, read == NULL}));
    }
    buffer_free(&settled);
}

void output_relay_refuse(struct registration *from, const char *job_id, uint64_t sequence)
{
    rpc_link_send(from->link, RPC(RPC_OUTPUT_TAKEN, .job = job_id, .taken = {sequence, true}));
}

void output_relay_detach(struct output_relay *relay)
{
    relay->has_reader = false;
    settle(relay, NULL);
}

static void await_reader(struct output_relay *relay)
{
    relay->had_last_chance = false;
    timer_start(relay->patience, OUTPUT_READER_PATIENCE_MS - LAST_CHANCE_MS);
}

static void on_patience_over(void *arg)
{
    struct output_relay *relay = arg;

    /* It may be this process that stood still, at a breakpoint or after Ctrl-Z. */
    if (!relay->had_last_chance) {
        relay->had_last_chance = true;
        timer_start(relay->patience, LAST_CHANCE_MS);
        return;
    }

    log_info("job %s: its client is gone, so the TaskManagers print its output", relay->job_id);
    output_relay_detach(relay);
}

void output_relay_add(struct output_relay *relay, struct registration *from, rpc_output output)
{
    struct relayed_chunk *chunk;

    if (!relay->has_reader || output.text.len == 0) {
        output_relay_refuse(from, relay->job_id, output.sequence);
        return;
    }
    if (relay->chunks == NULL)
        await_reader(relay);
    chunk = xmalloc(sizeof *chunk + output.text.len);
    *chunk = (struct relayed_chunk){.mark = {from->id, output.sequence},
                                    .collected = output.collected,
                                    .size = output.text.len};
    memcpy(chunk->text, output.text.ptr, chunk->size);
    DL_APPEND(relay->chunks, chunk);
    relay->arrivals++;
    wakeup_ring(relay->changed);
}

void output_relay_forget(struct output_relay *relay, const struct registration *taskmanager)
{
    struct relayed_chunk *chunk, *next;

    DL_FOREACH_SAFE (relay->chunks, chunk, next)
        if (chunk->mark.taskmanager == taskmanager->id)
            drop(relay, chunk);
}

static skink_bytes join(const struct relayed_chunk *first, const struct relayed_chunk *end,
                        bool collected, struct arena *arena)
{
    size_t size = 0;
    uint8_t *at;

    for (const struct relayed_chunk *chunk = first; chunk != end; chunk = chunk->next)
        size += chunk->collected == collected ? chunk->size : 0;
    at = arena_take(arena, size, 1);
    for (const struct relayed_chunk *chunk = first; chunk != end; chunk = chunk->next)
        if (chunk->collected == collected)
            at = mempcpy(at, chunk->text, chunk->size);
    return bytes_of(at - size, size);
}

int output_relay_read(struct output_relay *relay, const char *cursor, size_t limit,
                      struct arena *arena, struct job_output *output, struct error *error)
{
    struct buffer marks = {0};
    struct relayed_chunk *end;
    size_t size = 0;

    if (parse_cursor(cursor, &marks, error) != 0)
        return -1;
    relay->has_reader = true;
    settle(relay, &marks);
    if (relay->chunks != NULL)
        await_reader(relay);

    for (end = relay->chunks; end != NULL && size < limit; end = end->next)
        size += end->size; /* NOLINT(clang-analyzer-unix.Malloc): it loses track of the list */
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): as above */
    output->text = join(relay->chunks, end, false, arena);
    output->collected = join(relay->chunks, end, true, arena);
    for (const struct relayed_chunk *chunk = relay->chunks; chunk != end; chunk = chunk->next)
        set_mark(&marks, chunk->mark);
    output->cursor = format_cursor(&marks, arena);
    buffer_free(&marks);
    return 0;
}

void output_relay_init(struct output_relay *relay, struct loop *loop,
                       const struct resource_manager *taskmanagers, const char *job_id,
                       struct wakeup *changed)
{
    *relay = (struct output_relay){.taskmanagers = taskmanagers,
                                   .job_id = job_id,
                                   .changed = changed,
                                   .patience = timer_new(loop, on_patience_over, relay),
                                   .has_reader = true};
}

void output_relay_release(struct output_relay *relay)
{
    struct relayed_chunk *chunk, *next;

    DL_FOREACH_SAFE (relay->chunks, chunk, next)
        free(chunk);
    timer_free(relay->patience);
}
