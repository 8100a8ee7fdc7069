#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/limits.h"
#include "jobmanager/topology.h"
#include "tests/base/dice.h"

enum { VERTICES_MAX = 5, PARALLELISM_MAX = 3, TASKS_MAX = VERTICES_MAX * PARALLELISM_MAX };

static graph_vertex vertex(uint32_t parallelism, const char *slot_group)
{
    return (graph_vertex){.parallelism = parallelism, .slot_group = str_of(slot_group)};
}

static graph_edge edge_of(uint32_t from, uint32_t to, uint32_t partitioner)
{
    return (graph_edge){.from_vertex = from, .to_vertex = to, .partitioner = partitioner};
}

/* TaskManagers and the HA store hold these numbers while a leader of another version takes over. */
static void the_numbering_is_fixed(void **state)
{
    graph_vertex vertices[] = {vertex(2, "a"), vertex(1, "b"), vertex(2, "b"), vertex(3, "a")};
    graph_edge edges[] = {edge_of(0, 2, SKINK_FORWARD), edge_of(1, 3, SKINK_HASH)};
    job_graph graph = {.vertices = {vertices, 4}, .edges = {edges, 2}};
    static const uint32_t slots[][4] = {{0, 3}, {1, 4}, {3, 0, 1, 2}};
    struct arena arena = {0};
    struct topology topology;
    struct error error;

    (void)state;
    assert_int_equal(topology_build(&graph, &arena, &topology, &error), 0);
    assert_int_equal(topology.slot_count, 5);
    assert_int_equal(topology.region_count, 3);
    for (size_t r = 0; r < 3; r++) {
        slot_list got = topology.regions[r].slots;

        assert_int_equal(got.len, r < 2 ? 2 : 4);
        assert_memory_equal(got.items, slots[r], got.len * sizeof *got.items);
    }
    arena_free(&arena);
}

/* Labels each task with the lowest one that it is connected to, the slow way. */
static void label_tasks(const job_graph *graph, uint32_t *labels)
{
    for (uint32_t task = 0; task < TASKS_MAX; task++)
        labels[task] = task;
    for (size_t pass = 0; pass < TASKS_MAX * graph->edges.len; pass++) {
        const graph_edge *edge = &graph->edges.items[pass % graph->edges.len];

        for (uint32_t i = 0; i < graph->vertices.items[edge->from_vertex].parallelism; i++) {
            struct subtask_range range = graph_edge_consumers(graph, edge, i);

            for (uint32_t k = range.first; k < range.first + range.count; k++) {
                uint32_t *from = &labels[edge->from_vertex * PARALLELISM_MAX + i];
                uint32_t *to = &labels[edge->to_vertex * PARALLELISM_MAX + k];

                *from = *to = *from < *to ? *from : *to;
            }
        }
    }
}

static void check_regions(const job_graph *graph, uint32_t task_count)
{
    uint32_t labels[TASKS_MAX];
    struct arena arena = {0};
    struct topology topology;
    struct error error;

    label_tasks(graph, labels);
    assert_int_equal(topology_build(graph, &arena, &topology, &error), 0);
    for (uint32_t r = 0; r < topology.region_count; r++) {
        const struct topology_task *tasks = topology.regions[r].tasks;

        for (uint32_t t = 0; t < topology.regions[r].task_count; t++, task_count--)
            assert_int_equal(labels[tasks[t].vertex * PARALLELISM_MAX + tasks[t].subtask],
                             tasks[0].vertex * PARALLELISM_MAX + tasks[0].subtask);
    }
    assert_int_equal(task_count, 0);
    arena_free(&arena);
}

static void regions_are_the_connected_tasks(void **state)
{
    struct dice dice = {1};

    (void)state;
    for (int round = 0; round < 2000; round++) {
        graph_vertex vertices[VERTICES_MAX];
        graph_edge edges[VERTICES_MAX];
        job_graph graph = {.vertices = {vertices, VERTICES_MAX}, .edges.items = edges};
        uint32_t task_count = 0;

        for (size_t v = 0; v < VERTICES_MAX; v++) {
            vertices[v] = vertex(1 + (uint32_t)dice_below(&dice, PARALLELISM_MAX), "");
            task_count += vertices[v].parallelism;
        }
        for (uint64_t e = dice_below(&dice, VERTICES_MAX + 1); e > 0; e--) {
            uint32_t to = 1 + (uint32_t)dice_below(&dice, VERTICES_MAX - 1);
            uint32_t from = (uint32_t)dice_below(&dice, to);
            bool alike = vertices[from].parallelism == vertices[to].parallelism;

            edges[graph.edges.len++] = edge_of(from, to,
                                               dice_below(&dice, 3) == 0 ? SKINK_HASH
                                               : alike                   ? SKINK_FORWARD
                                                                         : SKINK_RESCALE);
        }
        check_regions(&graph, task_count);
    }
}

static void a_job_with_too_many_tasks_is_refused(void **state)
{
    graph_vertex wide = vertex(LIMIT_PARALLELISM, "");
    graph_vertex vertices[] = {wide, wide, wide, wide};
    struct arena arena = {0};
    struct topology topology;
    struct error error;

    (void)state;
    assert_int_equal(
        topology_build(&(job_graph){.vertices = {vertices, 4}}, &arena, &topology, &error), -1);
    assert_string_equal(error.message, "the job has 131072 tasks, and must have from 1 to 100000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_numbering_is_fixed),
        cmocka_unit_test(regions_are_the_connected_tasks),
        cmocka_unit_test(a_job_with_too_many_tasks_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
