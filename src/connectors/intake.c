#include "connectors/intake.h"

#include <skink/formats.h>

#include "graph/specs.h"

static struct link *dead_letters_of(struct op *source)
{
    struct link *link = operator_side(source, DEAD_LETTERS_NAME);

    return link != NULL && link->receivers.size > 0 ? link : NULL;
}

bool intake_reject(struct op *source, const struct item_place *place, skink_str item,
                   const struct flaw *flaw)
{
    struct link *letters = dead_letters_of(source);
    struct error error;

    if (letters != NULL) {
        link_emit(letters,
                  &(skink_dead_letter){str_of(place->origin), place->partition, place->position,
                                       str_of(flaw->field), str_of(flaw->error.message),
                                       bytes_of(item.ptr, item.len)},
                  SKINK_NO_TIMESTAMP);
        return true;
    }
    error = flaw->error;
    if (place->partition >= 0)
        error_prefix(&error, "cannot read %s %lld of partition %lld of \"%s\"", place->unit,
                     (long long)place->position, (long long)place->partition, place->origin);
    else
        error_prefix(&error, "cannot read %s %lld of \"%s\"", place->unit,
                     (long long)place->position, place->origin);
    if (error.hint[0] == '\0')
        error_hint(&error, "A job can take such records from skink_dead_letters, and go on.");
    operator_fail(source, &error);
    return false;
}

void intake_init(struct intake *intake, struct op *source, const format_spec *spec)
{
    struct task *task = source->task;

    intake->op = source;
    intake->cut.items = ARENA_NEW(&task->arena, skink_str, task->capacity);
    intake->cut.positions = ARENA_NEW(&task->arena, uint64_t, task->capacity);
    format_reader_init(&intake->format, spec, source->outputs->type);
}

void intake_free(struct intake *intake)
{
    format_reader_free(&intake->format);
}

struct cut *intake_room(struct intake *intake)
{
    intake->cut.count = intake->op->task->stride;
    return &intake->cut;
}

static void send_records(struct intake *intake, const struct buffer *bytes, size_t count)
{
    struct task *task = intake->op->task;
    struct link *link = intake->op->outputs;
    const struct arena *arena = &intake->format.arena;
    const struct lasting made = {arena->base, arena->used, &task->constants};
    const struct lasting read = {bytes->data, bytes->size, &made};

    link_send(link, &(struct batch){link->out.records, task->no_timestamps, count, &read});
}

size_t intake_send(struct intake *intake, const struct buffer *bytes, const char *origin)
{
    struct format_reader *format = &intake->format;
    const struct cut *cut = &intake->cut;
    struct op *op = intake->op;
    size_t size = format->type->value_size, taken = 0, made = 0;

    while (taken < cut->count) {
        size_t read = format_read(format, cut->items + taken, cut->count - taken,
                                  (char *)op->outputs->out.records + made * size, size);

        taken += read;
        made += read;
        if (taken == cut->count || origin == NULL)
            break;

        /* What came before a failure is handed on, as it would be from a smaller batch. */
        if (dead_letters_of(op) == NULL)
            send_records(intake, bytes, made);
        if (!intake_reject(op,
                           &(struct item_place){origin, -1, format_unit(&format->spec),
                                                (int64_t)cut->positions[taken]},
                           cut->items[taken], &format->flaw))
            return cut->count;
        taken++;
    }
    op->task->polled = cut->count;
    send_records(intake, bytes, made);
    operator_flush_links(op);
    if (format->arena.used > 0)
        arena_reset(&format->arena);
    return taken;
}
