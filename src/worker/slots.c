#include "worker/slots.h"

/* A slot is its sharing group's first vertex, above a subtask. */
void slots_add(struct buffer *slots, const job_graph *graph, const deployment_plan *plan)
{
    const graph_vertex *vertices = graph->vertices.items;

    for (size_t i = 0; i < plan->tasks.len; i++) {
        const task_placement *task = &plan->tasks.items[i];
        uint64_t first = 0;

        if (task->peer != plan->self || task->vertex >= graph->vertices.len)
            continue;
        while (!str_equal(vertices[first].slot_group, vertices[task->vertex].slot_group))
            first++;
        BUFFER_PUSH(slots, uint64_t, first << 32 | task->subtask);
    }
}

static int compare_slots(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

size_t slots_count(struct buffer *slots)
{
    const uint64_t *all = BUFFER_ITEMS(slots, uint64_t);
    size_t count = BUFFER_COUNT(slots, uint64_t), distinct = count > 0;

    if (count > 1)
        qsort(slots->data, count, sizeof *all, compare_slots);
    for (size_t i = 1; i < count; i++)
        distinct += all[i] != all[i - 1];
    return distinct;
}
