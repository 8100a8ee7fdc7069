/* What a request's path and query name. */
#include "rest/routes.h"

const cluster_view *request_cluster(struct request *request)
{
    if (request->cluster == NULL) {
        request->cluster = ARENA_NEW(&request->arena, cluster_view, 1);
        jobmanager_cluster(request->jobmanager, &request->arena, request->cluster);
    }
    return request->cluster;
}

const taskmanager_view *request_taskmanager(struct request *request, struct error *error)
{
    const taskmanager_views all = request_cluster(request)->taskmanagers;

    for (size_t i = 0; i < all.len; i++)
        if (str_equal(all.items[i].id, request->parts[0]))
            return &all.items[i];
    error_set(error, ERROR_NOT_FOUND, "there is no TaskManager \"" STR_FORMAT "\"",
              STR_ARG(request->parts[0]));
    return NULL;
}

const attempt_view *request_attempt(const struct request *request, const vertex_view *vertex,
                                    struct error *error)
{
    uint64_t index = request->numbers[1], number = request->numbers[2];
    const subtask_view *subtask;

    if (index >= vertex->subtasks.len) {
        error_set(error, ERROR_NOT_FOUND, "subtask %" PRIu64 " of \"%s\" %s", index,
                  vertex->name.ptr,
                  index < vertex->parallelism ? "was not kept" : "does not exist");
        return NULL;
    }
    subtask = &vertex->subtasks.items[index];
    if (request->parts[2].len == 0 || number == subtask->attempt.number)
        return &subtask->attempt;
    for (size_t i = 0; i < subtask->earlier.len; i++)
        if (subtask->earlier.items[i].number == number)
            return &subtask->earlier.items[i];
    error_set(error, ERROR_NOT_FOUND, "attempt %" PRIu64 " is not known; the present one is %u",
              number, subtask->attempt.number);
    return NULL;
}

int request_number(const struct request *request, const char *name, uint64_t *number,
                   struct error *error)
{
    const char *text = exchange_query(request->exchange, name);

    if (text == NULL || rest_parse_number(str_of(text), number))
        return 0;
    return error_set(error, ERROR_INVALID, "the parameter \"%s\" is \"%s\", which is not a number",
                     name, text);
}
