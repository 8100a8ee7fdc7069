/* `skink run`: calls the job's entry function, and sees each graph that it executes through. */
#include "cli/console.h"
#include "cli/embedded.h"
#include "cli/follow.h"
#include "cli/job_file.h"
#include "cli/verbs.h"
#include "jobmanager/topology.h"

struct run {
    const struct invocation *invocation;
    bool is_local, is_detached;
    struct job_file file;
    struct interrupts interrupts;

    /* Of the job that is being executed. */
    struct session session;
    char job_id[REST_JOB_ID_LENGTH + 1];
};

static int put_job(struct run *run, const struct buffer *body, size_t graph_size,
                   struct error *error)
{
    json_t *answer =
        session_call(&run->session, EVHTTP_REQ_PUT, buffer_bytes(body), error,
                     "/jobs/%s?program=%s&graph-size=%zu&attached=%s", run->job_id,
                     run->file.sha256, graph_size, run->is_detached ? "false" : "true");
    int status = answer != NULL ? 0 : -1;

    json_decref(answer);
    return status;
}

/* The id is chosen here, so that the job runs once however often the request is repeated. */
static int submit(struct run *run, const job_graph *graph, struct error *error)
{
    uint8_t id[REST_JOB_ID_LENGTH / 2];
    struct buffer body = {0};
    size_t graph_size;
    int status;

    loop_random(run->session.loop, id, sizeof id);
    rest_format_hex(bytes_of(id, sizeof id), run->job_id);
    job_graph_seal(graph, &body);
    graph_size = body.size;
    status = put_job(run, &body, graph_size, error);
    if (status != 0 && error->code == ERROR_NOT_FOUND) {
        buffer_append(&body, run->file.bytes.data, run->file.bytes.size);
        status = put_job(run, &body, graph_size, error);
    }
    buffer_free(&body);
    if (status == 0)
        return 0;
    if (error->code == ERROR_UNAVAILABLE && !run->is_local)
        console_line(stderr, "Job %s may have been accepted; \"skink list\" will tell.",
                     run->job_id);
    return error_prefix(error, "cannot submit the job");
}

/* For a job that this command stops following before its end. */
static void leave(struct run *run)
{
    struct error error;

    /* Unread output goes to the TaskManager's stdout, and a local one has this command's. */
    if (!run->is_local)
        session_unfollow(&run->session, run->job_id);
    if (!run->is_local && run->invocation->flags[FLAG_CANCEL_ON_EXIT] == NULL) {
        console_line(stderr, "The job was not cancelled; \"skink cancel %s\" does that.",
                     run->job_id);
    } else if (session_cancel(&run->session, run->job_id, run->is_local, &error) != 0) {
        error_prefix(&error, "cannot cancel job %s", run->job_id);
        console_error(&error);
    } else if (run->interrupts.number != SIGPIPE) {
        console_line(stderr, "Cancelled job %s.", run->job_id);
    }
}

/* Asking first tells a cluster that is not there from one that is lost during the submission. */
static int greet_cluster(struct run *run, struct error *error)
{
    json_t *answer = session_get(&run->session, "/config", error);

    if (answer != NULL) {
        json_decref(answer);
        return 0;
    }
    if (error->code == ERROR_REFUSED && error->hint[0] == '\0')
        error_hint(error, "Start one with start-cluster.sh, or add \"-t local\" to run the job on "
                          "a private one.");
    return -1;
}

static int submit_and_follow(struct run *run, const job_graph *graph, struct error *error)
{
    struct follow follow = {&run->session, &run->interrupts, .job_id = run->job_id};
    int status;

    if (greet_cluster(run, error) != 0 || submit(run, graph, error) != 0)
        return -1;
    printf("Job has been submitted with JobID %s\n", run->job_id);
    fflush(stdout);
    status = run->is_detached
                 ? follow_to_start(&follow, run->invocation->config->client_timeout_ms, error)
                 : follow_to_end(&follow, error);
    if (status != 0 && !follow.has_ended && error->code != ERROR_NOT_FOUND)
        leave(run);
    return status;
}

static int execute_on(struct run *run, const struct config *cluster, const job_graph *graph,
                      struct error *error)
{
    int status =
        session_open(&run->session, cluster, run->invocation->flags[FLAG_JOBMANAGER], error);

    if (status == 0) {
        interrupts_watch(&run->interrupts, run->session.loop);
        status = submit_and_follow(run, graph, error);
        interrupts_watch(&run->interrupts, NULL);
    }
    session_close(&run->session);
    return status;
}

static struct embedded *start_local_cluster(const struct config *config, const job_graph *graph,
                                            struct error *error)
{
    struct arena arena = {0};
    struct topology topology;
    int status = topology_build(graph, &arena, &topology, error);

    arena_free(&arena);
    return status == 0 ? embedded_start(config, topology.slot_count, error) : NULL;
}

static int execute_locally(struct run *run, const job_graph *graph, struct error *error)
{
    struct embedded *cluster = start_local_cluster(run->invocation->config, graph, error);
    int status = cluster != NULL ? execute_on(run, embedded_client_config(cluster), graph, error)
                                 : error_prefix(error, "cannot start the local cluster");

    embedded_stop(cluster);
    return status;
}

static int execute(void *arg, const job_graph *graph, struct error *error)
{
    struct run *run = arg;
    int status;

    if (run->interrupts.number != 0)
        return error_set(error, ERROR_UNAVAILABLE, "interrupted");
    interrupts_hold(&run->interrupts);
    status = run->is_local ? execute_locally(run, graph, error)
                           : execute_on(run, run->invocation->config, graph, error);
    interrupts_release(&run->interrupts);
    return status;
}

static int check_flags(const struct run *run, struct error *error)
{
    const char *const *flags = run->invocation->flags;

    if (run->is_local && run->is_detached)
        return error_set(
            error, ERROR_INVALID,
            "\"-d\" needs a cluster that outlasts this command, which a local one does not");
    if (run->is_local && flags[FLAG_JOBMANAGER] != NULL)
        return error_set(error, ERROR_INVALID, "\"-m\" names a cluster, but the target is local");
    return 0;
}

int verb_run(const struct invocation *invocation)
{
    struct run run = {
        .invocation = invocation,
        .is_local = invocation->config->execution_target == CONFIG_TARGET_LOCAL,
        .is_detached = invocation->flags[FLAG_DETACHED] != NULL,
    };
    struct program_call call = {
        .entry = invocation->flags[FLAG_ENTRY],
        .config = invocation->config,
        .arguments = invocation->operands + 1,
        .argument_count = invocation->operand_count - 1,
        .execute = execute,
        .execute_arg = &run,
    };
    struct error error;
    int status;

    if (check_flags(&run, &error) != 0) {
        console_error(&error);
        return EXIT_USAGE;
    }
    status = job_file_open(&run.file, invocation->operands[0], &error);
    if (status == 0)
        status = program_run(run.file.program, &call, &error);
    job_file_close(&run.file);
    if (run.interrupts.number != 0)
        return EXIT_BY_SIGNAL + run.interrupts.number;
    return status == 0 ? EXIT_SUCCESS : console_error(&error);
}
