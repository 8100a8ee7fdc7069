#include "harness/harness.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/event_loop.h"
#include "config/config.h"
#include "graph/specs.h"
#include "task/chain.h"
#include "task/checkpointing.h"
#include "task/metrics.h"
#include "worker/kinds.h"

/* The tasks' monotonic clock starts here, ahead of the real one, and moves with the test's. */
#define FIRST_NS (INT64_C(1) << 60)

#define FOR_EACH_TASK(test, task)                  \
    for (struct task *task = (test)->wiring.tasks; \
         task != NULL && task < (test)->wiring.tasks + (test)->wiring.task_count; task++)

#define FOR_EACH_OPERATOR(test, op)                 \
    FOR_EACH_TASK (test, task)                      \
        for (struct op **at = task->operators, *op; \
             at < task->operators + task->operator_count && (op = *at) != NULL; at++)

/* ---- What tasks need of their host ---- */

static const struct op_kind *find_kind(skink_str name)
{
    return str_is(name, test_input_kind.name)    ? &test_input_kind
           : str_is(name, test_output_kind.name) ? &test_output_kind
                                                 : find_operator_kind(name);
}

/* A test has no entry function to read them. */
static void drop_collected(struct task_host *host, struct buffer *chunk)
{
    (void)host;
    buffer_free(chunk);
}

static bool may_print(struct task_host *host)
{
    (void)host;
    return true;
}

static void print(struct task_host *host, struct buffer *lines)
{
    (void)host;
    fputs(buffer_text(lines), stdout);
    buffer_free(lines);
}

static void hear(void *arg)
{
    struct task_news *news = arg;
    skink_test *test = news->task->owner;

    if (news->kind == TASK_FAILED && !test->failed) {
        test->failed = true;
        test->failure = news->error;
    }
    free(news->metrics);
    free(news);
}

static void tell_failure(void *task, const struct error *error)
{
    task_tell(task, (struct task_news){.kind = TASK_FAILED, .error = *error});
}

static void stop_loop(void *loop)
{
    event_loop_stop(loop);
}

static void hear_all(skink_test *test)
{
    loop_post(test->host.loop, stop_loop, test->host.loop);
    event_loop_run(test->host.loop);
}

/* ---- Running ---- */

/* A task that waited for credit would wait for ever, since its consumer has no thread. */
static bool step_task(const skink_test *test, struct task *task)
{
    for (const struct task_edge *out = task->edges; out < task->edges + task->edge_count; out++)
        out->channels[0]->credit = UINT64_MAX / 2;
    task->now_ns = FIRST_NS + test->passed_ms * NS_PER_MS;
    return task_step_all(task);
}

void harness_settle(skink_test *test)
{
    bool worked = true, failed = false;

    while (worked && !failed) {
        worked = false;
        FOR_EACH_TASK (test, task) {
            worked |= step_task(test, task);
            failed |= task->failed;
        }
    }
    if (failed)
        hear_all(test);
}

/* Waits for what operators have given to the background, such as a sink's commit. */
static void await_chores(skink_test *test)
{
    FOR_EACH_TASK (test, task) {
        background_finish(&task->background);
        background_init(&task->background, tell_failure, task);
    }
    hear_all(test);
}

static void restore_operators(skink_test *test)
{
    operator_snapshot **saved = BUFFER_ITEMS(&test->saved, operator_snapshot *);
    struct error error;

    FOR_EACH_OPERATOR (test, op) {
        if (operator_restore(op, (operator_snapshots){*saved++, 1}, "", &error) != 0)
            operator_fail(op, &error);
        test->ending |= op->ended && op->kind == &test_input_kind;
    }
}

static void deploy(skink_test *test)
{
    struct error error;

    test->plan.id.attempt++;
    test->plan.restore_from = str_of(test->saved.size > 0 ? "the test's checkpoint" : NULL);
    CHECK(wiring_init(&test->wiring, &test->host, &test->plan, NULL, &error) == 0);
    test->deployed = true;
    FOR_EACH_TASK (test, task) {
        task->hear = hear;
        task->owner = test;
        task->test_clock_ms = &test->clock_ms;
        task->now_ns = FIRST_NS + test->passed_ms * NS_PER_MS;
        background_init(&task->background, tell_failure, task);
        chain_build(task);
    }
    hear_all(test);
    if (test->failed)
        return;
    if (test->saved.size > 0)
        restore_operators(test);
    FOR_EACH_TASK (test, task)
        chain_open(task);
    harness_settle(test);
}

static void undeploy(skink_test *test)
{
    if (!test->deployed)
        return;
    FOR_EACH_TASK (test, task) {
        mailbox_stop(&task->mailbox);
        background_finish(&task->background);
        chain_free(task);
    }
    hear_all(test);
    wiring_free(&test->wiring);
    test->wiring = (struct wiring){0};
    test->deployed = test->ending = test->failed = false;
}

/* The graph goes through its stored form, as it does on its way to a worker. */
static int take_graph(void *arg, const job_graph *graph, struct error *error)
{
    skink_test *test = arg;
    task_placement *tasks = ARENA_NEW(&test->env.arena, task_placement, graph->vertices.len);
    static const skink_str here = {"here", 4};
    struct buffer sealed = {0};

    for (uint32_t i = 0; i < graph->vertices.len; i++)
        tasks[i] = (task_placement){i, .device = str_of("0")};
    test->plan = (deployment_plan){.tasks = {tasks, graph->vertices.len}, .peers = {&here, 1}};
    job_graph_seal(graph, &sealed);
    test->host.graph = job_graph_open(buffer_bytes(&sealed), error);
    buffer_free(&sealed);
    return test->host.graph != NULL ? 0 : -1;
}

static void check_operator(skink_test *test, struct stream_operator *op)
{
    struct error error;

    op->opts.parallelism = 1;
    if (op->unbounded) {
        error_set(&error, ERROR_INVALID, "a test cannot run \"%s\", which may never end",
                  op->spec.name.ptr);
        env_refuse(&test->env, &op->opts, &error);
    } else if (str_is(op->spec.kind, "collect")) {
        error_set(&error, ERROR_INVALID,
                  "a test has no client to collect to: use skink_test_watch");
        env_refuse(&test->env, &op->opts, &error);
    } else if (op->spec.function.name.len > 0 &&
               program_find_function(test->program, op->spec.function.name, &error) == NULL) {
        error_set(&error, ERROR_INVALID, "cannot find \"%s\": link the test with -rdynamic",
                  op->spec.function.name.ptr);
        env_refuse(&test->env, &op->opts, &error);
    }
}

bool harness_is_running(skink_test *test)
{
    skink_env *env = &test->env;

    if (test->host.graph == NULL && !env->failed) {
        for (size_t i = 0; i < BUFFER_COUNT(&env->operators, struct stream_operator); i++)
            check_operator(test, env_operator(env, i));
        if (skink_execute(env, "test") == 0)
            deploy(test);
    }
    return !env->failed && !test->failed;
}

/* ---- The API ---- */

skink_test *skink_test_new(void)
{
    skink_test *test = NEW(skink_test);

    test->config = config_new();
    test->config->watermark_interval_ms = 0;
    test->program = program_of_process();
    test->call =
        (struct program_call){.config = test->config, .execute = take_graph, .execute_arg = test};
    test->host = (struct task_host){.loop = event_loop_new(),
                                    .fs = fs_local(),
                                    .job_id = "00000000000000000000000000000000",
                                    .program = test->program,
                                    .find_kind = find_kind,
                                    .may_print = may_print,
                                    .print = print,
                                    .collect = drop_collected};
    env_init(&test->env, &test->call);
    test->host.config = test->env.config;
    return test;
}

static void forget_checkpoint(struct buffer *saved)
{
    for (size_t i = 0; i < BUFFER_COUNT(saved, operator_snapshot *); i++)
        free(BUFFER_ITEMS(saved, operator_snapshot *)[i]);
    buffer_free(saved);
}

int skink_test_free(skink_test *test)
{
    int status = test->unmet;

    undeploy(test);
    forget_checkpoint(&test->saved);
    ports_free(test);
    event_loop_free(test->host.loop);
    free((void *)test->host.graph);
    env_free(&test->env);
    program_free(test->program);
    config_free(test->config);
    free(test);
    return status;
}

skink_env *skink_test_env(skink_test *test)
{
    return &test->env;
}

void skink_test_set_time(skink_test *test, int64_t ms)
{
    int64_t room_ms = SPAN_MOST_MS - test->passed_ms, step_ms;

    if (ms < 0 || ms > TIME_MOST) {
        skink_env_fail(&test->env, "the clock cannot be set to %lld ms", (long long)ms);
        return;
    }
    if (!harness_is_running(test))
        return;
    step_ms = ms < test->clock_ms             ? 0
              : ms - test->clock_ms < room_ms ? ms - test->clock_ms
                                              : room_ms;
    test->clock_ms = ms;
    test->passed_ms += step_ms;
    FOR_EACH_TASK (test, task) {
        task->looking_ns += step_ms * NS_PER_MS;
        task_poke(task);
    }
    harness_settle(test);
}

/* What its hooks emit belongs before the checkpoint, so the next task has to see it first. */
static void save_task(skink_test *test, struct task *task, struct buffer *all)
{
    for (size_t i = 0; i < task->operator_count; i++)
        OPERATOR_CALL(task->operators[i], snapshot, task->operators[i], test->checkpoint);
    for (size_t i = 0; i < task->operator_count; i++) {
        struct op *op = task->operators[i];
        struct arena arena = {0};
        operator_snapshot saved = operator_describe(op, &arena);

        capture_all(&op->backend, &arena, &saved);
        BUFFER_PUSH(all, operator_snapshot *, RECORD_CLONE(operator_snapshot, &saved));
        arena_free(&arena);
    }
    harness_settle(test);
}

void skink_test_checkpoint(skink_test *test)
{
    struct buffer all = {0};

    if (!harness_is_running(test))
        return;
    test->checkpoint++;
    FOR_EACH_TASK (test, task)
        save_task(test, task, &all);
    await_chores(test);
    forget_checkpoint(test->failed ? &all : &test->saved);
    if (test->failed)
        return;
    test->saved = all;
    FOR_EACH_OPERATOR (test, op)
        OPERATOR_CALL(op, commit, op, test->checkpoint);
    await_chores(test);
    harness_settle(test);
}

void skink_test_restore(skink_test *test)
{
    harness_is_running(test);
    if (test->env.failed)
        return;
    undeploy(test);
    deploy(test);
}

/* An operator may wait for other threads, as async I/O does. They wake its task. */
void skink_test_end(skink_test *test)
{
    if (!harness_is_running(test))
        return;
    test->ending = true;
    FOR_EACH_TASK (test, task)
        task->resume_ns = 0;
    harness_settle(test);
    FOR_EACH_TASK (test, task) {
        while (!task->ended && !test->failed) {
            mailbox_wait(&task->mailbox, clock_monotonic_ns() + NS_PER_MS);
            harness_settle(test);
        }
    }
    skink_test_checkpoint(test);
}

uint64_t skink_test_late_records(const skink_test *test)
{
    uint64_t late = 0;

    FOR_EACH_OPERATOR (test, op)
        late += op->late_records;
    return late;
}

double skink_test_metric(const skink_test *test, const char *name)
{
    metric total = {0};

    FOR_EACH_OPERATOR (test, op) {
        for (const struct live_metric *live = op->metrics; live != NULL; live = live->next) {
            if (!str_is(live->value.name, name) || live->value.count == 0)
                continue;
            if (total.count == 0)
                total = live->value;
            else
                metric_add(&total, live->value.integer, live->value.real, live->value.count);
        }
    }
    return total.count > 0 ? metric_real(&total) : 0;
}

size_t skink_test_keys(const skink_test *test)
{
    size_t keys = 0;

    FOR_EACH_OPERATOR (test, op)
        keys += backend_key_count(&op->backend);
    return keys;
}

const char *skink_test_error(skink_test *test)
{
    if (harness_is_running(test))
        return NULL;
    return test->env.failed ? skink_env_error(&test->env) : test->failure.message;
}
