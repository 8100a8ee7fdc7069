#include "operators/request.h"

#include <skink/async.h>

#include "record/schema.h"

/* A spare request keeps no larger buffer than this. */
enum { SPARE_BYTES_MOST = 64 << 10 };

struct desk {
    struct arena arena; /* with types of its own, since the task's may go first */
    const skink_type *in, *out;
    const skink_type *_Atomic in_as; /* the descriptor that `in` was last checked against */

    /* For the task's thread. */
    struct op *op;
    skink_request *newest;
    skink_request *spare;
    size_t outstanding; /* lent and not collected; once it is closed, guarded by the lock */

    pthread_mutex_t lock; /* guards the rest, and the arena */
    struct task *task;    /* NULL once it is closed */
    skink_request *returned, **returned_end;
    const char *misuse;
};

static void desk_free(struct desk *desk)
{
    for (skink_request *request = desk->newest, *older; request != NULL; request = older) {
        older = request->older;
        buffer_free(&request->input);
        buffer_free(&request->output);
        free(request);
    }
    pthread_mutex_destroy(&desk->lock);
    arena_free(&desk->arena);
    free(desk);
}

static void copy_records(const skink_type *type, const void *records, size_t count,
                         struct buffer *to)
{
    size_t size = count * type->value_size, slices = 0;
    char *copy, *space;

    for (size_t at = 0; at < size && !type->flat; at += type->value_size)
        slices += slices_size(type, (const char *)records + at);
    to->size = 0;
    if (count == 0)
        return;
    copy = memcpy(buffer_reserve(to, size + slices), records, size);
    space = copy + size;
    for (size_t at = 0; at < size && !type->flat; at += type->value_size)
        space = slices_move(type, copy + at, space);
    to->size = size + slices;
}

/* ---- On the task's thread ---- */

struct desk *desk_new(struct op *op)
{
    struct desk *desk = NEW(struct desk);
    struct error error;

    desk->op = op;
    desk->task = op->task;
    desk->returned_end = &desk->returned;
    pthread_mutex_init(&desk->lock, NULL);
    desk->in = type_import(op->inputs[0].type, &desk->arena, &error);
    desk->out = type_import(op->outputs->type, &desk->arena, &error);
    if (desk->in != NULL && desk->out != NULL)
        return desk;
    operator_fail(op, &error);
    desk_free(desk);
    return NULL;
}

void desk_close(struct desk *desk, bool forsake)
{
    bool last;

    if (desk == NULL)
        return;
    pthread_mutex_lock(&desk->lock);
    desk->task = NULL;
    for (const skink_request *request = desk->returned; request != NULL;
         request = request->next_at_desk)
        desk->outstanding--;
    last = forsake || desk->outstanding == 0;
    pthread_mutex_unlock(&desk->lock);
    if (last)
        desk_free(desk);
}

static void weigh(struct desk *desk, skink_request *request)
{
    desk->op->buffered -= request->weight;
    request->weight = sizeof *request + request->input.capacity + request->output.capacity;
    desk->op->buffered += request->weight;
}

skink_request *desk_take(struct desk *desk, const void *record)
{
    skink_request *request = desk->spare;

    if (request != NULL) {
        desk->spare = request->next_at_desk;
    } else {
        request = NEW(skink_request);
        request->desk = desk;
        request->older = desk->newest;
        desk->newest = request;
    }
    copy_records(desk->in, record, record != NULL, &request->input);
    weigh(desk, request);
    return request;
}

void desk_recycle(struct desk *desk, skink_request *request)
{
    if (request->input.capacity > SPARE_BYTES_MOST)
        buffer_free(&request->input);
    if (request->output.capacity > SPARE_BYTES_MOST)
        buffer_free(&request->output);
    weigh(desk, request);
    request->next_at_desk = desk->spare;
    desk->spare = request;
}

void desk_lend(struct desk *desk, skink_request *request)
{
    desk->outstanding++;
    atomic_store_explicit(&request->lent, true, memory_order_release);
}

bool desk_has_answers(struct desk *desk)
{
    bool any;

    pthread_mutex_lock(&desk->lock);
    any = desk->returned != NULL;
    pthread_mutex_unlock(&desk->lock);
    return any;
}

skink_request *desk_collect(struct desk *desk)
{
    skink_request *returned;
    const char *misuse;

    pthread_mutex_lock(&desk->lock);
    returned = desk->returned;
    misuse = desk->misuse;
    desk->returned = NULL;
    desk->returned_end = &desk->returned;
    pthread_mutex_unlock(&desk->lock);
    for (skink_request *request = returned; request != NULL; request = request->next_at_desk) {
        desk->outstanding--;
        weigh(desk, request);
    }
    if (misuse != NULL)
        operator_refuse(desk->op, "%s", misuse);
    return returned;
}

/* ---- On any thread ---- */

static void report_misuse(struct desk *desk, const char *misuse)
{
    pthread_mutex_lock(&desk->lock);
    desk->misuse = misuse;
    if (desk->task != NULL)
        task_poke(desk->task);
    pthread_mutex_unlock(&desk->lock);
}

/* A second answer shows only until the request is lent again. */
static bool claim(skink_request *request)
{
    if (atomic_exchange_explicit(&request->lent, false, memory_order_acquire))
        return true;
    report_misuse(request->desk, "a promise was settled twice");
    return false;
}

static void hand_back(skink_request *request, enum answer answer, size_t count)
{
    struct desk *desk = request->desk;
    bool last = false;

    request->answer = answer;
    request->count = count;
    request->next_at_desk = NULL;
    pthread_mutex_lock(&desk->lock);
    if (desk->task == NULL) {
        last = --desk->outstanding == 0;
    } else {
        if (desk->returned == NULL)
            task_poke(desk->task);
        *desk->returned_end = request;
        desk->returned_end = &request->next_at_desk;
    }
    pthread_mutex_unlock(&desk->lock);
    if (last)
        desk_free(desk);
}

void skink_raw_resolve(skink_request *request, const void *results, size_t count)
{
    if (!claim(request))
        return;
    copy_records(request->desk->out, results, count, &request->output);
    hand_back(request, ANSWER_RESULTS, count);
}

void skink_raw_reject(skink_request *request, bool may_retry, const char *format, ...)
{
    struct error error;
    va_list arguments;

    if (!claim(request))
        return;
    va_start(arguments, format);
    error_set_list(&error, ERROR_JOB, format, arguments);
    va_end(arguments);
    request->output.size = 0;
    buffer_append(&request->output, error.message, strlen(error.message));
    hand_back(request, may_retry ? ANSWER_REJECTED : ANSWER_REJECTED_FOR_GOOD, 0);
}

const void *skink_raw_input(skink_request *request, const skink_type *type)
{
    struct desk *desk = request->desk;
    void *zeroes;

    if (desk->in_as == type)
        return request->input.data;
    if (type_is_theirs(desk->in, type)) {
        desk->in_as = type;
        return request->input.data;
    }
    report_misuse(desk, "skink_input asks for another type than the function takes");
    pthread_mutex_lock(&desk->lock);
    zeroes = arena_zeroed(&desk->arena, type->value_size);
    pthread_mutex_unlock(&desk->lock);
    return zeroes;
}
