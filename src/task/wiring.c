#include "task/wiring.h"

/* Where one subtask of the region runs. */
struct seat {
    task_placement placement;
    struct task *task; /* NULL if elsewhere */
};

struct seating {
    struct wiring *wiring;
    const job_graph *graph;
    struct peers *peers;
    struct seat *seats; /* by vertex, then subtask */
    size_t count;
};

static int compare_seats(const void *a, const void *b)
{
    const task_placement *x = a, *y = b;

    if (x->vertex != y->vertex)
        return x->vertex < y->vertex ? -1 : 1;
    return (x->subtask > y->subtask) - (x->subtask < y->subtask);
}

/* The seats of a run of one vertex's subtasks, or NULL if the plan lacks one. */
static const struct seat *find_seats(const struct seating *seating, uint32_t vertex,
                                     struct subtask_range range)
{
    const struct seat key = {{.vertex = vertex, .subtask = range.first}, NULL};
    const struct seat *first =
        bsearch(&key, seating->seats, seating->count, sizeof key, compare_seats);

    if (first == NULL || first + range.count > seating->seats + seating->count ||
        first[range.count - 1].placement.vertex != vertex)
        return NULL;
    return first;
}

static struct channel *new_channel(const struct seating *seating, size_t edge,
                                   const struct seat *from, const struct seat *to)
{
    struct channel *channel = ARENA_NEW(&seating->wiring->arena, struct channel, 1);

    channel->id = (channel_id){(uint32_t)edge, from->placement.subtask, to->placement.subtask};
    channel->edge = &seating->graph->edges.items[edge];
    channel->credit = channel->window = CHANNEL_FIRST_WINDOW;
    if (from->task != NULL)
        channel->producer = &from->task->mailbox;
    else
        peers_add_channel(seating->peers, from->placement.peer, channel);
    if (to->task != NULL) {
        channel->consumer = &to->task->mailbox;
        channel->lane = to->task->input_count++;
        to->task->inputs[channel->lane] = channel;
    } else {
        peers_add_channel(seating->peers, to->placement.peer, channel);
    }
    return channel;
}

/* Makes the channels that lead out of a local task, and those that lead into it from elsewhere. */
static bool wire_edge(const struct seating *seating, const struct seat *seat, size_t index)
{
    const graph_edge *edge = &seating->graph->edges.items[index];
    bool outgoing = edge->from_vertex == seat->placement.vertex;
    struct subtask_range range = (outgoing ? graph_edge_consumers : graph_edge_producers)(
        seating->graph, edge, seat->placement.subtask);
    const struct seat *others =
        find_seats(seating, outgoing ? edge->to_vertex : edge->from_vertex, range);
    struct channel **channels = NULL;

    if (others == NULL ||
        (!outgoing && edge->to_input >= seat->task->vertex->operators.items[0].inputs.len))
        return false;
    if (outgoing) {
        channels = ARENA_NEW(&seating->wiring->arena, struct channel *, range.count);
        seat->task->edges[seat->task->edge_count++] =
            (struct task_edge){edge, channels, range.count, NULL};
    }
    for (size_t i = 0; i < range.count; i++) {
        if (outgoing)
            channels[i] = new_channel(seating, index, seat, &others[i]);
        else if (others[i].task == NULL)
            new_channel(seating, index, &others[i], seat);
    }
    return true;
}

static bool wire_task(const struct seating *seating, const struct seat *seat)
{
    for (size_t i = 0; i < seating->graph->edges.len; i++) {
        const graph_edge *edge = &seating->graph->edges.items[i];
        uint32_t vertex = seat->placement.vertex;

        if ((edge->from_vertex == vertex || edge->to_vertex == vertex) &&
            !wire_edge(seating, seat, i))
            return false;
    }
    return true;
}

static void make_task(struct wiring *wiring, struct task_host *host, const deployment_plan *plan,
                      struct seat *seat)
{
    const job_graph *graph = host->graph;
    struct task *task = seat->task = &wiring->tasks[wiring->task_count++];
    size_t inputs = 0, edges = 0;

    for (size_t i = 0; i < graph->edges.len; i++) {
        const graph_edge *edge = &graph->edges.items[i];

        edges += edge->from_vertex == seat->placement.vertex;
        if (edge->to_vertex == seat->placement.vertex)
            inputs += graph_edge_producers(graph, edge, seat->placement.subtask).count;
    }
    *task = (struct task){.host = host,
                          .plan = plan,
                          .vertex = &graph->vertices.items[seat->placement.vertex],
                          .subtask = seat->placement.subtask,
                          .device = seat->placement.device,
                          .inputs = ARENA_NEW(&wiring->arena, struct channel *, inputs),
                          .edges = ARENA_NEW(&wiring->arena, struct task_edge, edges)};
    mailbox_init(&task->mailbox);
}

/* A loop's head is the first of its vertices, and so is made before its tail. */
static void join_loop(struct wiring *wiring, struct task *task)
{
    for (struct task *other = wiring->tasks; other < task; other++) {
        if (other->vertex->loop == task->vertex->loop && other->subtask == task->subtask) {
            task->feedback = other->feedback;
            return;
        }
    }
    task->feedback = ARENA_NEW(&wiring->arena, struct feedback, 1);
    feedback_init(task->feedback, &task->mailbox);
}

static bool seat_all(struct seating *seating, struct task_host *host, const deployment_plan *plan)
{
    const graph_vertices vertices = host->graph->vertices;
    size_t local = 0;

    for (size_t i = 0; i < seating->count; i++) {
        task_placement at = seating->seats[i].placement = plan->tasks.items[i];

        if (at.vertex >= vertices.len || at.subtask >= vertices.items[at.vertex].parallelism ||
            at.peer >= plan->peers.len)
            return false;
        local += at.peer == plan->self;
    }
    qsort(seating->seats, seating->count, sizeof(struct seat), compare_seats);
    seating->wiring->tasks = NEW_ARRAY(struct task, local);
    for (struct seat *seat = seating->seats; seat < seating->seats + seating->count; seat++) {
        if (seat > seating->seats && compare_seats(seat - 1, seat) == 0)
            return false;
        if (seat->placement.peer == plan->self)
            make_task(seating->wiring, host, plan, seat);
        if (seat->task != NULL && seat->task->vertex->loop != 0)
            join_loop(seating->wiring, seat->task);
    }
    return local > 0;
}

int wiring_init(struct wiring *wiring, struct task_host *host, const deployment_plan *plan,
                struct peers *peers, struct error *error)
{
    struct seating seating = {wiring, host->graph, peers, NEW_ARRAY(struct seat, plan->tasks.len),
                              plan->tasks.len};
    bool fits;

    *wiring = (struct wiring){0};
    fits = seat_all(&seating, host, plan);
    for (size_t i = 0; fits && i < seating.count; i++)
        fits = seating.seats[i].task == NULL || wire_task(&seating, &seating.seats[i]);
    free(seating.seats);
    return fits ? 0 : error_set(error, ERROR_CORRUPT, "the deployment does not fit the JobGraph");
}

void wiring_free(struct wiring *wiring)
{
    for (struct task *task = wiring->tasks; task < wiring->tasks + wiring->task_count; task++) {
        if (task->feedback != NULL && task->feedback->head == &task->mailbox)
            feedback_free(task->feedback);
        mailbox_free(&task->mailbox);
    }
    free(wiring->tasks);
    arena_free(&wiring->arena);
}
