/* The verbs that ask for an operation and wait for it: savepoint, stop, checkpoint and rescale. */
#include <inttypes.h>
#include <poll.h>

#include "cli/console.h"
#include "cli/session.h"
#include "cli/verbs.h"
#include "fs/fs.h"
#include "rest/protocol.h"

enum { POLL_MOST_MS = 20, TRIES_MAX = 8 };

struct order {
    const char *what;   /* for errors: "take a savepoint" */
    const char *job_id; /* NULL if it is of no job */
    const char *route;  /* below the job */
    const char *status_route;
    enum evhttp_cmd_type method;
    json_t *body; /* taken */
    const char *folder_key, *folder;
    bool returns_at_once; /* with the answer to the request */
};

static bool is_over(const json_t *answer)
{
    return strcmp(json_text_at(json_object_get(answer, "status"), "id"), "COMPLETED") == 0;
}

/* A new leader does not know the request: ERROR_NOT_FOUND. */
static json_t *try_order(struct session *session, const struct order *order, skink_bytes body,
                         struct error *error)
{
    const char *jobs = order->job_id != NULL ? "/jobs/" : "";
    const char *job_id = order->job_id != NULL ? order->job_id : "";
    json_t *answer =
        session_call(session, order->method, body, error, "%s%s/%s", jobs, job_id, order->route);
    char *id = xstrdup(json_text_at(answer, "request-id"));
    int pause_ms = 0;

    while (answer != NULL && !order->returns_at_once && !is_over(answer)) {
        json_decref(answer);
        pause_ms += pause_ms < POLL_MOST_MS;
        poll(NULL, 0, pause_ms);
        answer = session_call(session, EVHTTP_REQ_GET, (skink_bytes){0}, error, "%s%s/%s/%s", jobs,
                              job_id, order->status_route, id);
    }
    free(id);
    return answer;
}

static int add_folder(const struct order *order, struct error *error)
{
    char *path = fs_location_of(order->folder, error);
    int status = path != NULL ? 0 : -1;

    if (status == 0 && json_object_set_new(order->body, order->folder_key, json_string(path)) != 0)
        status = error_set(error, ERROR_INVALID, "the folder \"%s\" is not named in UTF-8", path);
    free(path);
    return status;
}

/* Returns the last answer, unless that tells of a failure. */
static json_t *carry_out(struct session *session, const struct order *order, struct error *error)
{
    bool may_try = order->folder == NULL || add_folder(order, error) == 0;
    char trigger_id[REST_JOB_ID_LENGTH + 1];
    json_t *answer = NULL, *operation, *cause;
    struct buffer body = {0};

    rest_choose_id(session->loop, trigger_id);
    json_object_set_new(order->body, "triggerId", json_string(trigger_id));
    json_take_dump(order->body, &body);
    for (int i = 0; may_try && i < TRIES_MAX; i++) {
        answer = try_order(session, order, buffer_bytes(&body), error);
        may_try = answer == NULL && error->code == ERROR_NOT_FOUND;
    }
    buffer_free(&body);
    operation = json_object_get(answer, "operation");
    cause = json_object_get(operation, "failure-cause");
    if (cause == NULL)
        cause = json_object_get(operation, "failureCause");
    if (cause != NULL)
        error_set(error, ERROR_IO, "%s", json_text_at(cause, "stack-trace"));
    else if (answer != NULL)
        return answer;
    json_decref(answer);
    error_prefix(error, "cannot %s", order->what);
    return NULL;
}

/* Reports a failure itself. */
static json_t *run_order(const struct invocation *invocation, const struct order *order)
{
    struct session session;
    struct error error;
    json_t *answer = NULL;

    fflush(stdout);
    if (session_open(&session, invocation->config, invocation->flags[FLAG_JOBMANAGER], &error) == 0)
        answer = carry_out(&session, order, &error);
    else
        json_decref(order->body);
    session_close(&session);
    if (answer == NULL)
        console_error(&error);
    return answer;
}

static int exit_status_taking(json_t *answer)
{
    int status = answer != NULL ? EXIT_SUCCESS : EXIT_FAILURE;

    json_decref(answer);
    return status;
}

/* ---- Savepoints ---- */

static struct order savepoint_order(const char *job_id, const char *folder)
{
    return (struct order){"take a savepoint", job_id,        "savepoints",       "savepoints",
                          EVHTTP_REQ_POST,    json_object(), "target-directory", .folder = folder};
}

static const char *location_of(const json_t *answer)
{
    return json_text_at(json_object_get(answer, "operation"), "location");
}

char *session_savepoint(struct session *session, const char *job_id, const char *folder,
                        struct error *error)
{
    struct order order = savepoint_order(job_id, folder);
    json_t *answer = carry_out(session, &order, error);
    char *location = answer != NULL ? xstrdup(location_of(answer)) : NULL;

    json_decref(answer);
    return location;
}

/* With no folder given, the client's default comes before the job's. */
static struct order invoked_savepoint(const struct invocation *invocation, const char *job_id,
                                      const char *given)
{
    const char *usual = invocation->config->savepoint_dir, *format = invocation->flags[FLAG_FORMAT];
    struct order order = savepoint_order(job_id, given != NULL      ? given
                                                 : usual[0] != '\0' ? usual
                                                                    : NULL);

    if (format != NULL)
        json_object_set_new(order.body, "formatType", json_text(str_of(format)));
    return order;
}

static int dispose(const struct invocation *invocation)
{
    const char *path = invocation->operands[0];
    json_t *answer;

    console_line(stdout, "Disposing savepoint '%s'.", path);
    puts("Waiting for response...");
    answer = run_order(invocation,
                       &(struct order){"dispose of the savepoint", NULL, "savepoint-disposal",
                                       "savepoint-disposal", EVHTTP_REQ_POST, json_object(),
                                       "savepoint-path", .folder = path});
    if (answer != NULL)
        console_line(stdout, "Savepoint '%s' disposed.", path);
    return exit_status_taking(answer);
}

int verb_savepoint(const struct invocation *invocation)
{
    char job_id[REST_JOB_ID_LENGTH + 1];
    struct order order;
    json_t *answer;

    if (invocation->flags[FLAG_DISPOSE] != NULL)
        return dispose(invocation);
    if (!read_job_id(invocation->operands[0], job_id))
        return EXIT_USAGE;
    order = invoked_savepoint(invocation, job_id,
                              invocation->operand_count > 1 ? invocation->operands[1] : NULL);
    order.returns_at_once = invocation->flags[FLAG_NO_WAIT] != NULL;
    if (order.returns_at_once)
        printf("Triggering savepoint in detached mode for job %s.\n", job_id);
    else
        printf("Triggering savepoint for job %s.\nWaiting for response...\n", job_id);
    answer = run_order(invocation, &order);
    if (answer != NULL && order.returns_at_once) {
        console_line(stdout, "Successfully trigger manual savepoint, triggerId: %s",
                     json_text_at(answer, "request-id"));
    } else if (answer != NULL) {
        console_line(stdout, "Savepoint completed. Path: %s", location_of(answer));
        puts("You can resume your program from this savepoint with the run command.");
    }
    return exit_status_taking(answer);
}

int verb_stop(const struct invocation *invocation)
{
    bool drains = invocation->flags[FLAG_DRAIN] != NULL;
    char job_id[REST_JOB_ID_LENGTH + 1];
    struct order order;
    json_t *answer;

    if (!read_job_id(invocation->operands[0], job_id))
        return EXIT_USAGE;
    order = invoked_savepoint(invocation, job_id, invocation->flags[FLAG_SAVEPOINT_PATH]);
    order.what = "stop the job";
    order.route = "stop";
    order.folder_key = "targetDirectory";
    json_object_set_new(order.body, "drain", json_boolean(drains));
    printf("%s job \"%s\" with a savepoint.\n", drains ? "Draining" : "Suspending", job_id);
    answer = run_order(invocation, &order);
    if (answer != NULL)
        console_line(stdout, "Savepoint completed. Path: %s", location_of(answer));
    return exit_status_taking(answer);
}

/* As in Flink, the folder comes first: cancel -s [FOLDER] JOB_ID. */
int verb_cancel_with_savepoint(const struct invocation *invocation)
{
    const char *given = invocation->operand_count > 1 ? invocation->operands[0] : NULL;
    char job_id[REST_JOB_ID_LENGTH + 1];
    struct order order;
    json_t *answer;

    if (!read_job_id(invocation->operands[invocation->operand_count - 1], job_id))
        return EXIT_USAGE;
    order = invoked_savepoint(invocation, job_id, given);
    order.what = "cancel the job with a savepoint";
    json_object_set_new(order.body, "cancel-job", json_true());
    console_line(stdout, "Cancelling job %s with savepoint to %s.", job_id,
                 given != NULL ? given : "default savepoint directory");
    answer = run_order(invocation, &order);
    if (answer != NULL)
        console_line(stdout, "Cancelled job %s. Savepoint stored in %s.", job_id,
                     location_of(answer));
    return exit_status_taking(answer);
}

/* ---- Others ---- */

int verb_checkpoint(const struct invocation *invocation)
{
    bool is_full = invocation->flags[FLAG_FULL] != NULL;
    char job_id[REST_JOB_ID_LENGTH + 1];
    json_t *answer;

    if (!read_job_id(invocation->operands[0], job_id))
        return EXIT_USAGE;
    printf("Triggering checkpoint for job %s.\nWaiting for response...\n", job_id);
    answer =
        run_order(invocation, &(struct order){"take a checkpoint", job_id, "checkpoints",
                                              "checkpoints", EVHTTP_REQ_POST,
                                              .body = json_pack("{ss}", "checkpointType",
                                                                is_full ? "FULL" : "CONFIGURED")});
    if (answer != NULL)
        printf("Checkpoint%s %" PRId64 " for job %s completed.\n", is_full ? "(FULL)" : "",
               json_integer_at(json_object_get(answer, "operation"), "checkpointId"), job_id);
    return exit_status_taking(answer);
}

int verb_rescale(const struct invocation *invocation)
{
    int parallelism = invocation->config->parallelism_default;
    char job_id[REST_JOB_ID_LENGTH + 1], route[64];
    struct error error;
    json_t *answer;

    if (!read_job_id(invocation->operands[0], job_id))
        return EXIT_USAGE;
    if (invocation->flags[FLAG_PARALLELISM] == NULL) {
        error_set(&error, ERROR_INVALID, "\"rescale\" needs the new parallelism, as -p N");
        console_error(&error);
        return EXIT_USAGE;
    }
    snprintf(route, sizeof route, "rescaling?parallelism=%d", parallelism);
    printf("Rescaling job %s.\n", job_id);
    answer = run_order(invocation, &(struct order){"rescale the job", job_id, route, "rescaling",
                                                   EVHTTP_REQ_PATCH, .body = json_object()});
    if (answer != NULL)
        printf("Rescaled job %s. Its new parallelism is %d.\n", job_id, parallelism);
    return exit_status_taking(answer);
}
