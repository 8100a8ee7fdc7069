#include "jobmanager/operations.h"

#include <utlist.h>

enum { OPERATIONS_KEPT = 64 }; /* over or not */

struct operation *operations_find(const struct operations *operations, const char *id)
{
    struct operation *operation;

    DL_FOREACH (operations->all, operation)
        if (strcmp(operation->id, id) == 0)
            break;
    return operation;
}

static void answer(struct operation *operation, const struct error *error)
{
    jobmanager_done_fn *done = operation->done;

    operation->done = NULL;
    if (done != NULL)
        done(operation->arg, error);
}

static void forget(struct operations *operations, struct operation *operation)
{
    DL_DELETE(operations->all, operation);
    free(operation->id);
    free(operation->target);
    free(operation->parallelisms);
    free(operation->folder);
    free(operation->failure);
    free(operation);
}

struct operation *operations_add(struct operations *operations,
                                 const struct operation_request *request, struct error *error)
{
    struct operation *operation;
    size_t count;

    DL_COUNT(operations->all, operation, count);
    if (count == OPERATIONS_KEPT) {
        DL_SEARCH_SCALAR(operations->all, operation, phase, OPERATION_OVER);
        if (operation == NULL) {
            error_set(error, ERROR_LIMIT, "%d earlier requests are under way", OPERATIONS_KEPT);
            return NULL;
        }
        forget(operations, operation);
    }
    operation = NEW(struct operation);
    *operation = (struct operation){.id = xstrdup(request->id),
                                    .kind = request->kind,
                                    .done = request->done,
                                    .arg = request->arg};
    DL_APPEND(operations->all, operation);
    return operation;
}

void operation_end(struct operation *operation, const char *failure)
{
    struct error error;

    operation->phase = OPERATION_OVER;
    if (failure != NULL) {
        operation->failure = xstrdup(failure);
        error_set(&error, ERROR_EXISTS, "%s", failure);
    }
    answer(operation, failure != NULL ? &error : NULL);
}

int operations_describe(const struct operations *operations, const char *id,
                        struct operation_view *view, struct error *error)
{
    const struct operation *operation = operations_find(operations, id);

    if (operation == NULL)
        return error_set(error, ERROR_NOT_FOUND, "this leader knows no trigger %s", id);
    *view = (struct operation_view){operation->phase == OPERATION_OVER, operation->folder,
                                    operation->checkpoint, operation->failure};
    return 0;
}

void operations_release(struct operations *operations)
{
    struct error error;

    error_set(&error, ERROR_UNAVAILABLE, "this JobManager is no longer the leader");
    while (operations->all != NULL) {
        answer(operations->all, &error);
        forget(operations, operations->all);
    }
}
