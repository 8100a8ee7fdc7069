/* An upload's entry function in a child process, which may go on after its first job's answer. */
#include <utlist.h>

#include "base/limits.h"
#include "deploy/child.h"
#include "rest/jars.h"
#include "rest/plan.h"

enum { STATUS_TOO_MANY_REQUESTS = 429 };

struct jar_run {
    struct jars *jars;
    struct exchange *exchange; /* until it is answered */
    struct child *child;
    struct timer *deadline;
    char *job_id;
    struct jar_run *prev, *next;
};

/* The reason is for a request that has had no answer. */
static void end(struct jars *jars, struct jar_run *run, int status, const char *reason)
{
    DL_DELETE(jars->runs, run);
    if (run->exchange != NULL)
        exchange_refuse(run->exchange, status, "%s", reason);
    child_free(run->child);
    timer_free(run->deadline);
    free(run->job_id);
    free(run);
}

static void answer_plan(struct jar_run *run, skink_bytes sealed)
{
    struct error error;
    job_graph *graph = job_graph_open(sealed, &error);

    if (graph != NULL)
        exchange_answer_take(run->exchange, HTTP_OK,
                             JSON_OBJECT_OF({"plan", plan_of_graph(run->job_id, graph)}));
    else
        exchange_fail(run->exchange, &error);
    free(graph);
}

static void on_reported(void *arg, const order_report *report)
{
    struct jar_run *run = arg;
    bool is_plan = report->graph.len > 0;

    if (report->outcome != OUTCOME_SUCCEEDED)
        exchange_answer_take(run->exchange,
                             report->outcome == OUTCOME_UNABLE ? HTTP_INTERNAL : HTTP_BADREQUEST,
                             json_errors(report->message.ptr, report->hint.ptr));
    else if (is_plan)
        answer_plan(run, report->graph);
    else
        exchange_answer_take(run->exchange, HTTP_OK,
                             JSON_OBJECT_OF({"jobid", json_string(run->job_id)}));
    run->exchange = NULL;
    if (report->outcome == OUTCOME_SUCCEEDED && !is_plan)
        timer_stop(run->deadline);
}

static void on_exited(void *arg, int status)
{
    struct jar_run *run = arg;
    struct error why;

    child_explain_exit("the entry function", status, &why);
    end(run->jars, run, HTTP_BADREQUEST, why.message);
}

static void on_deadline(void *arg)
{
    struct jar_run *run = arg;

    end(run->jars, run, HTTP_INTERNAL,
        "the entry function had no job accepted within client.timeout, and was killed");
}

void jar_run_start(struct jars *jars, struct exchange *exchange, const process_order *order)
{
    static const struct child_handlers handlers = {on_reported, on_exited};
    struct jar_run *run;
    struct error error;
    size_t count;

    DL_COUNT(jars->runs, run, count);
    if (count >= LIMIT_UPLOAD_RUNS) {
        exchange_refuse(exchange, STATUS_TOO_MANY_REQUESTS,
                        "%d entry functions are running already", LIMIT_UPLOAD_RUNS);
        return;
    }
    run = NEW(struct jar_run);
    *run = (struct jar_run){jars, exchange, .job_id = str_dup(order->job_id),
                            .deadline = timer_new(jars->errands.loop, on_deadline, run)};
    DL_APPEND(jars->runs, run);
    timer_start(run->deadline, jars->config->client_timeout_ms);
    run->child = child_start(jars->errands.loop, order, jars->entry_files, &handlers, run, &error);
    if (run->child == NULL)
        end(jars, run, HTTP_INTERNAL, error.message);
}

void jar_runs_stop(struct jars *jars)
{
    while (jars->runs != NULL)
        end(jars, jars->runs, HTTP_SERVUNAVAIL, "the JobManager is stopping");
}
