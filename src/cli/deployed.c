/* `skink deployed`: a process that Skink has started, and that carries out an order. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/limits.h"
#include "cli/console.h"
#include "cli/daemon.h"
#include "cli/launch.h"
#include "ha/ha.h"

/* The order's code, as a file that can be loaded. It lasts as long as the process. */
static const char *path_of_program(const process_order *order, struct arena *arena,
                                   struct error *error)
{
    int fd;

    if (order->code.len == 0)
        return order->program.ptr;
    fd = memfd_create(order->program.ptr, MFD_CLOEXEC);
    if (fd >= 0 && write(fd, order->code.ptr, order->code.len) == (ssize_t)order->code.len)
        return arena_printf(arena, "/proc/self/fd/%d", fd).ptr;
    error_system(error, errno, "cannot keep \"%s\" in memory", order->program.ptr);
    return NULL;
}

static void report_success(void *order)
{
    order_send_report(order, &(order_report){.outcome = OUTCOME_SUCCEEDED});
}

/* The job is refused, so that the entry function does not go on as if it had run. */
static int report_plan(void *order, const job_graph *graph, struct error *error)
{
    struct buffer sealed = {0};

    job_graph_seal(graph, &sealed);
    order_send_report(order, &(order_report){OUTCOME_SUCCEEDED, .graph = buffer_bytes(&sealed)});
    buffer_free(&sealed);
    return error_set(error, ERROR_INVALID, "only the plan was asked for");
}

static int call_entry(struct launcher *launcher, process_order *order, struct error *error)
{
    struct program_call call = job_file_call(launcher->invocation);

    if (order->kind == ORDER_ENTRY_PLAN) {
        call.execute = report_plan;
        call.execute_arg = order;
    } else {
        call.executor = &launcher->executor;
    }
    if (order->kind == ORDER_ENTRY_SUBMIT) {
        launcher->executor.is_detached = true;
        launcher->on_accepted = report_success;
        launcher->on_accepted_arg = order;
    }
    if (program_run(launcher->file.program, &call, error) != 0)
        return -1;
    if (order->kind != ORDER_ENTRY_RUN && order->reports)
        return error_set(error, ERROR_INVALID, "the entry function has executed no job");
    return 0;
}

static int run_entry(process_order *order, struct config *config)
{
    const char *flags[FLAG_COUNT] = {[FLAG_JOBMANAGER] = order->rest_address.ptr,
                                     [FLAG_ENTRY] = order->entry.len > 0 ? order->entry.ptr : NULL};
    struct arena arena = {0};
    const char **operands = ARENA_NEW(&arena, const char *, order->arguments.len + 1);
    struct launcher launcher = {
        .executor.ops = &launcher_ops,
        .invocation = &(struct invocation){config, flags, operands,
                                           .operand_count = order->arguments.len + 1},
        .first_job_id = order->job_id.ptr,
        /* A job whose result the store has forgotten would be run again after a takeover. */
        .jobs_max = order->kind == ORDER_ENTRY_RUN && config->ha_type != CONFIG_HA_NONE
                        ? LIMIT_ENDED_JOBS
                        : 0};
    enum order_outcome outcome = OUTCOME_SUCCEEDED;
    struct error error = {0};

    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; i < order->arguments.len; i++)
        operands[i + 1] = order->arguments.items[i].ptr;
    /* The JobManager ends this process when it is of no more use. */
    config_set_valid(config, "client.timeout", "365 d");
    config_set_valid(config, "rest.connection-timeout", "365 d");
    operands[0] = path_of_program(order, &arena, &error);
    if (operands[0] == NULL || job_file_open(&launcher.file, operands[0], &error) != 0)
        outcome = OUTCOME_UNABLE;
    else if (call_entry(&launcher, order, &error) != 0)
        outcome = launcher.cancellation.code != ERROR_NONE &&
                          strstr(error.message, launcher.cancellation.message) != NULL
                      ? OUTCOME_CANCELED
                      : OUTCOME_FAILED;
    if (outcome != OUTCOME_SUCCEEDED && order->kind == ORDER_ENTRY_SUBMIT && !order->reports)
        log_warn("the entry function of %s has failed: %s", order->program.ptr, error.message);
    job_file_close(&launcher.file);
    signals_release(launcher.signals);
    order_report_error(order, outcome, &error);
    arena_free(&arena);
    return outcome == OUTCOME_SUCCEEDED ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Settings that only the place where it runs can tell come as KEY=VALUE, after the role. */
static struct config *configure(const process_order *order, int argc, char **argv,
                                struct error *error)
{
    struct config *config = order_config(order, error);

    for (int i = 2; config != NULL && i < argc; i++) {
        skink_str value = str_of(argv[i]), key = {0};
        char *name = str_cut(&value, '=', &key) ? str_dup(key) : xstrdup("");

        if (config_set(config, name, value.len > 0 ? value.ptr : "", error) != 0) {
            config_free(config);
            config = NULL;
        }
        free(name);
    }
    return config;
}

int deployed_main(int argc, char **argv)
{
    struct error error;
    process_order *order = order_read(STDIN_FILENO, &error);
    struct config *config = order != NULL ? configure(order, argc, argv, &error) : NULL;
    bool is_entry = order != NULL && order->kind > ORDER_TASKMANAGER;
    int status = EXIT_FAILURE;

    if (config == NULL) {
        console_error(&error);
    } else if (order->parent == 0 || (prctl(PR_SET_PDEATHSIG, is_entry ? SIGKILL : SIGTERM) == 0 &&
                                      getppid() == order->parent)) {
        if (order->reports)
            fcntl(ORDER_REPORT_FD, F_SETFD, FD_CLOEXEC);
        unsetenv("NOTIFY_SOCKET"); /* the parent's */
        log_set_format(config->log_format);
        log_set_level(config->log_level);
        status = is_entry ? run_entry(order, config) : daemon_run(config, order);
    }
    config_free(config);
    free(order);
    return status;
}
