/* What a takeover costs, from the leader's death until every task has committed again. */
#include <inttypes.h>

#include "base/clock.h"
#include "tests/simulation/script.h"

enum { SLOTS = 5, TASKS_PER_SLOT = 2, SMALL = 100, LARGE = 1000, ROUNDS = 5 };

struct cost {
    int64_t simulated_ms;
    uint64_t messages;
    uint64_t bytes;
    uint64_t zookeeper_requests;
    uint64_t events;
    int64_t processor_ns; /* of all daemons, and of the simulation itself */
};

static struct cost spent_since(const struct sim *sim, struct cost start)
{
    return (struct cost){sim->world.now_ms - start.simulated_ms,
                         sim->network.messages - start.messages,
                         sim->network.bytes - start.bytes,
                         sim->keeper.requests - start.zookeeper_requests,
                         sim->world.fired - start.events,
                         clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start.processor_ns};
}

static struct cost replace_leader(struct sim_job *job)
{
    struct sim *sim = job->sim;
    struct sim_node *leader = sim_leader(sim);
    struct cost cost = spent_since(sim, (struct cost){0});

    sim_kill(leader);
    script_await_commits(job, SECOND_MS);
    cost = spent_since(sim, cost);
    sim_start(leader);
    sim_run_for(sim, 200);
    return cost;
}

/* Of several takeovers, the one that the machine disturbed least. */
static struct cost take_over(void **state, int taskmanagers, bool shuffles)
{
    struct sim *sim = script_cluster(state, 2, taskmanagers, SLOTS);
    uint32_t parallelism = (uint32_t)taskmanagers * SLOTS;
    struct sim_job *job = script_running_job(
        sim, PLAN(.parallelism = parallelism, .shuffles = shuffles, .stateless = true));
    struct cost cost = {.processor_ns = INT64_MAX};

    sim_run_for(sim, 50);
    for (int round = 0; round < ROUNDS; round++) {
        struct cost spent = replace_leader(job);

        cost = spent.processor_ns < cost.processor_ns ? spent : cost;
    }
    assert_int_equal(job->task_starts, parallelism);
    assert_int_equal(sim_details(job).summary.tasks.running, parallelism * TASKS_PER_SLOT);
    print_message("%4d TaskManagers, %5u tasks, %4u regions: %3" PRId64 " simulated ms, %5" PRIu64
                  " messages, %7" PRIu64 " bytes, %5" PRIu64 " ZooKeeper requests, %6" PRIu64
                  " events, %3" PRId64 " ms of processor time\n",
                  taskmanagers, parallelism * TASKS_PER_SLOT, shuffles ? 1 : parallelism,
                  cost.simulated_ms, cost.messages, cost.bytes, cost.zookeeper_requests,
                  cost.events, cost.processor_ns / NS_PER_MS);
    return cost;
}

/* Ten times the size would cost a hundred times as much if anything were quadratic. */
static void expect_linear(void **state, bool shuffles)
{
    struct cost small = take_over(state, SMALL, shuffles);
    struct cost large = take_over(state, LARGE, shuffles);

    assert_in_range(large.messages, 0, 20 * small.messages);
    assert_in_range(large.bytes, 0, 20 * small.bytes);
    assert_in_range(large.zookeeper_requests, 0, 20 * small.zookeeper_requests);
    assert_in_range(large.events, 0, 20 * small.events);
    assert_in_range(large.processor_ns, 0, 50 * small.processor_ns); /* it outgrows the caches */
}

static void taking_over_one_region_costs_linear_work(void **state)
{
    expect_linear(state, true);
}

static void taking_over_thousands_of_regions_costs_linear_work(void **state)
{
    expect_linear(state, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPT(taking_over_one_region_costs_linear_work),
        SCRIPT(taking_over_thousands_of_regions_costs_linear_work),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
