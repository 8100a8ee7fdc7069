#include "worker/declarations.h"

#include "record/schema.h"
#include "task/task.h"
#include "worker/kinds.h"

/* All the news that an operator can give while it is prepared is that it has failed. */
static void hear_failure(void *arg)
{
    struct task_news *news = arg;

    *(struct error *)news->task->owner = news->error;
    free(news);
}

static void call_at_once(struct loop *loop, loop_fn *call, void *arg)
{
    (void)loop;
    call(arg);
}

static graph_states states_of(const struct backend *backend, struct arena *arena)
{
    graph_state *states = ARENA_NEW(arena, graph_state, backend->state_count);

    for (size_t i = 0; i < backend->state_count; i++) {
        const struct state *state = &backend->states[i];

        states[i] = (graph_state){arena_str(arena, str_of(state->name)), state->scope,
                                  schema_of(state->type, arena)};
    }
    return (graph_states){states, backend->state_count};
}

static int declare_chain(struct task_host *host, const graph_vertex *vertex, struct arena *arena,
                         struct error *error)
{
    graph_operator *specs = (graph_operator *)vertex->operators.items;
    const deployment_plan plan = {0};
    struct task task = {.capacity = 1};

    task.host = host;
    task.plan = &plan;
    task.vertex = vertex;
    task.hear = hear_failure;
    task.owner = error;
    task.operators = ARENA_NEW(&task.arena, struct op *, vertex->operators.len);
    for (size_t i = 0; i < vertex->operators.len && !task.failed; i++) {
        struct op *op = operator_new(&task, &specs[i], error);

        if (op == NULL) {
            error_prefix(error, "operator \"%s\"", specs[i].name.ptr);
            task.failed = true;
            break;
        }
        task.operators[task.operator_count++] = op;
        operator_declare(op);
        specs[i].states = states_of(&op->backend, arena);
    }
    for (size_t i = 0; i < task.operator_count; i++)
        operator_free(task.operators[i]);
    arena_free(&task.arena);
    return task.failed ? -1 : 0;
}

int declare_states(const struct program *program, job_graph *graph, struct arena *arena,
                   struct error *error)
{
    static const struct loop_ops at_once = {.post = call_at_once};
    struct task_host host = {.loop = &(struct loop){&at_once},
                             .fs = fs_local(),
                             .job_id = "",
                             .graph = graph,
                             .program = program,
                             .find_kind = find_operator_kind};

    for (size_t i = 0; i < graph->vertices.len; i++)
        if (declare_chain(&host, &graph->vertices.items[i], arena, error) != 0)
            return -1;
    return 0;
}
