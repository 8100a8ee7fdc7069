/* The targets yarn-session, yarn-per-job and yarn-application. */
#include <poll.h>
#include <sys/param.h>

#include "cli/console.h"
#include "cli/on_yarn.h"
#include "yarn/deployment.h"
#include "yarn/properties.h"
#include "yarn/yarn.h"

enum { POLL_FIRST_MS = 50, POLL_LONGEST_MS = 1000 };

static struct deployment *deployment_of(struct target_cluster *base)
{
    return CONTAINER_OF(base, struct deployment, base);
}

static int find_by_id(struct config *config, struct error *error)
{
    struct deployment *deployment;
    int status;

    if (config->yarn_application_id[0] == '\0') {
        error_set(error, ERROR_INVALID, "the target %s needs the id of an application",
                  config_text(config, "execution.target"));
        return error_hint(error, "Add \"-yid\" with the id that was printed when it started.");
    }
    deployment = deployment_find(config, error);
    if (deployment == NULL)
        return -1;
    config_copy_option(config, deployment->config, "rest.address");
    config_copy_option(config, deployment->config, "rest.port");
    status = staging_join(&deployment->staging, config, error);
    /* The credentials have to last as long as the command. */
    buffer_free(&deployment->staging.descriptors);
    deployment_free(deployment);
    return status;
}

static int find_session(struct config *config, struct error *error)
{
    char *path;
    int status;

    if (config->yarn_application_id[0] != '\0')
        return find_by_id(config, error);
    path = on_yarn_properties_path(config);
    status = properties_read(path, config, error) == 0 ? find_by_id(config, error) : -1;
    if (status != 0) {
        error_prefix(error, "cannot use the YARN session of \"%s\"", path);
        if (error->hint[0] == '\0')
            error_hint(error, "Start one with \"skink yarn-session\". For a cluster that is not on "
                              "YARN, remove that file or add \"-t remote\".");
    }
    free(path);
    return status;
}

static struct target_cluster *start(const struct cluster_request *request, struct error *error)
{
    struct deployment *deployment = deployment_start(request, error);

    return deployment != NULL ? &deployment->base : NULL;
}

static int await_end(struct target_cluster *base)
{
    struct deployment *deployment = deployment_of(base);
    struct error error;

    for (int pause_ms = POLL_FIRST_MS; !deployment_has_ended(deployment);) {
        poll(NULL, 0, pause_ms);
        pause_ms = MIN(pause_ms + pause_ms / 20, POLL_LONGEST_MS);
    }
    return deployment_judge(deployment, &error) == 0 ? EXIT_SUCCESS : console_error(&error);
}

static void close_cluster(struct target_cluster *base, bool abandoned)
{
    struct deployment *deployment = deployment_of(base);
    bool was_running = deployment->report != NULL && !report_has_ended(deployment->report);
    struct error error;
    int status = 0;

    /* If it has gone from under its client, YARN knows why. */
    if (was_running && deployment_has_ended(deployment))
        status = deployment_judge(deployment, &error);
    else if (abandoned)
        status = deployment_kill(deployment, "Its client has given up.", &error);
    if (status != 0)
        console_error(&error);
    deployment_free(deployment);
}

const struct execution_target yarn_session_target = {TARGET_SESSION, .find = find_session};

const struct execution_target yarn_per_job_target = {TARGET_PER_JOB, .find = find_by_id,
                                                     .start = start, .close = close_cluster};

const struct execution_target yarn_application_target = {TARGET_APPLICATION, .find = find_by_id,
                                                         .start = start, .await = await_end,
                                                         .close = close_cluster};
