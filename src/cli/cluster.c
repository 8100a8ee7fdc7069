/* `skink cluster status` and `skink cluster step-down`. */
#include "cli/console.h"
#include "cli/session.h"
#include "cli/verbs.h"

/* As monitoring plug-ins have them. */
enum { HEALTH_GOOD, HEALTH_DEGRADED, HEALTH_DOWN };

static void print_jobmanager(const char *role, const json_t *jobmanager)
{
    console_line(stdout, "%-13s%s (REST %s)", role, json_text_at(jobmanager, "address"),
                 json_text_at(jobmanager, "rest-address"));
}

static void print_taskmanager(const json_t *one)
{
    console_line(stdout, "TaskManager: %s, %jd of %jd slots free%s", json_text_at(one, "address"),
                 (intmax_t)json_integer_at(one, "free-slots"),
                 (intmax_t)json_integer_at(one, "slots"),
                 json_is_true(json_object_get(one, "leaving")) ? ", leaving" : "");
}

static void print_job(const json_t *job)
{
    char checkpoint[64] = "no checkpoint yet";

    if (json_integer_at(job, "last-checkpoint") != 0)
        snprintf(checkpoint, sizeof checkpoint, "last checkpoint %.1f s ago",
                 (double)json_integer_at(job, "last-checkpoint-age") / 1000);
    console_line(stdout, "Job:         %s %s (%s), %s", json_text_at(job, "id"),
                 json_text_at(job, "name"), json_text_at(job, "state"), checkpoint);
}

static void print_status(const json_t *status)
{
    const json_t *item;
    size_t i;

    console_line(stdout, "Health:      %s", json_text_at(status, "health"));
    json_array_foreach (json_object_get(status, "problems"), i, item)
        console_line(stdout, "Problem:     %s",
                     json_is_string(item) ? json_string_value(item) : "");
    print_jobmanager("Leader:", json_object_get(status, "leader"));
    console_line(stdout, "Epoch:       %jd", (intmax_t)json_integer_at(status, "epoch"));
    json_array_foreach (json_object_get(status, "standbys"), i, item)
        print_jobmanager("Standby:", item);
    console_line(stdout, "ZooKeeper:   %s", json_text_at(status, "zookeeper"));
    json_array_foreach (json_object_get(status, "taskmanagers"), i, item)
        print_taskmanager(item);
    json_array_foreach (json_object_get(status, "jobs"), i, item)
        print_job(item);
}

int verb_cluster_status(const struct invocation *invocation)
{
    const char *const *flags = invocation->flags;
    struct session session;
    struct error error;
    json_t *status = NULL;
    int health = HEALTH_DOWN;

    if (session_open(&session, invocation->config, flags[FLAG_JOBMANAGER], &error) == 0)
        status = session_get(&session, "/cluster/status", &error);
    session_close(&session);
    if (status != NULL) {
        health =
            strcmp(json_text_at(status, "health"), "healthy") == 0 ? HEALTH_GOOD : HEALTH_DEGRADED;
    } else {
        console_error(&error);
        status =
            json_pack("{sss[o]}", "health", "down", "problems", json_text(str_of(error.message)));
    }
    if (flags[FLAG_JSON] != NULL) {
        json_dumpf(status, stdout, JSON_INDENT(2));
        putchar('\n');
    } else if (health != HEALTH_DOWN) {
        print_status(status);
    }
    json_decref(status);
    return health;
}

/* Returns the status under the next leader. */
static json_t *step_down(struct session *session, struct error *error)
{
    json_t *answer = session_get(session, "/cluster/status", error);
    intmax_t epoch = json_integer_at(answer, "epoch");

    if (answer == NULL)
        return NULL;
    json_decref(answer);
    answer = session_call(session, EVHTTP_REQ_POST, (skink_bytes){0}, error,
                          "/cluster/step-down?epoch=%jd", epoch);
    if (answer == NULL)
        return NULL;
    json_decref(answer);
    /* Only a leader answers this, and that term is over. */
    return session_get(session, "/cluster/status", error);
}

int verb_cluster_step_down(const struct invocation *invocation)
{
    struct session session;
    struct error error;
    json_t *status = NULL;

    if (session_open(&session, invocation->config, invocation->flags[FLAG_JOBMANAGER], &error) == 0)
        status = step_down(&session, &error);
    session_close(&session);
    if (status == NULL)
        return console_error(&error);
    console_line(stdout, "The leader is now %s, in epoch %jd.",
                 json_text_at(json_object_get(status, "leader"), "address"),
                 (intmax_t)json_integer_at(status, "epoch"));
    json_decref(status);
    return EXIT_SUCCESS;
}
