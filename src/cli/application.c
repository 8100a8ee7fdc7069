/* `skink standalone-job` and `skink run-application`. Neither loads the job's code. */
#include <errno.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/daemon.h"
#include "cli/interrupts.h"
#include "cli/job_file.h"
#include "cli/session.h"
#include "cli/target.h"

static int describe(const struct invocation *invocation, struct arena *arena, process_order *order,
                    struct error *error)
{
    const char *const *flags = invocation->flags;
    size_t count = invocation->operand_count - 1;
    skink_str *arguments = ARENA_NEW(arena, skink_str, count);
    char *path = job_file_find(invocation->operands[0], error);

    if (path == NULL)
        return -1;
    for (size_t i = 0; i < count; i++)
        arguments[i] = str_of(invocation->operands[i + 1]);
    order->kind = ORDER_APPLICATION;
    order->program = arena_str(arena, str_of(path));
    order->entry = str_of(flags[flags[FLAG_ENTRY] != NULL ? FLAG_ENTRY : FLAG_JOB_CLASS]);
    order->arguments = (str_list){arguments, count};
    free(path);
    if (access(order->program.ptr, R_OK) != 0)
        return error_system(error, errno, "cannot read the job \"%s\"", order->program.ptr);
    return 0;
}

int verb_standalone_job(const struct invocation *invocation)
{
    const char *given = invocation->flags[FLAG_JOB_ID];
    char job_id[REST_JOB_ID_LENGTH + 1] = "";
    process_order order = {0};
    struct arena arena = {0};
    struct error error;
    int status;

    if (given != NULL && !rest_parse_hex(str_of(given), REST_JOB_ID_LENGTH, job_id)) {
        error_set(&error, ERROR_INVALID, "\"--job-id\" takes %d hex digits", REST_JOB_ID_LENGTH);
        console_error(&error);
        return EXIT_USAGE;
    }
    order.job_id = str_of(job_id);
    status = describe(invocation, &arena, &order, &error) == 0
                 ? daemon_run(invocation->config, &order)
                 : console_error(&error);
    arena_free(&arena);
    return status;
}

static int deploy(const struct execution_target *target, struct cluster_request *request)
{
    struct signals *signals = signals_hold(SPARE_NONE);
    struct interrupts interrupts;
    struct target_cluster *cluster;
    struct error error;
    int status, signal;

    interrupts_open(&interrupts, signals);
    request->interrupts = &interrupts;
    cluster = target->start(request, &error);
    request->interrupts = NULL;
    interrupts_retire(&interrupts);
    interrupts_close(&interrupts);
    signal = signals_release(signals);
    if (signal != 0 && cluster != NULL)
        target->close(cluster, true);
    if (signal != 0)
        return EXIT_BY_SIGNAL + signal;
    if (cluster == NULL)
        return console_error(&error);
    target_announce(cluster);
    status = request->is_detached ? EXIT_SUCCESS : target->await(cluster);
    target->close(cluster, false);
    return status;
}

int verb_run_application(const struct invocation *invocation)
{
    char job_id[REST_JOB_ID_LENGTH + 1];
    process_order order = {0};
    struct arena arena = {0};
    struct error error;
    const struct execution_target *target = target_of(invocation->config, &error);
    int status;

    if (target == NULL)
        return console_error(&error);
    if (target->mode != TARGET_APPLICATION) {
        error_set(&error, ERROR_INVALID, "the target %s starts no cluster for an application",
                  config_text(invocation->config, "execution.target"));
        error_hint(&error, "Add \"-t local-application\" or \"-t yarn-application\", or use "
                           "\"skink standalone-job\".");
        console_error(&error);
        return EXIT_USAGE;
    }
    session_choose_id(job_id);
    order.job_id = str_of(job_id);
    status = describe(invocation, &arena, &order, &error) == 0
                 ? deploy(target,
                          &(struct cluster_request){invocation->config, &order,
                                                    .is_detached =
                                                        invocation->flags[FLAG_DETACHED] != NULL})
                 : console_error(&error);
    arena_free(&arena);
    return status;
}
