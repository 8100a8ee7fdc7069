/* `skink run`: calls the job's entry function, and launches each job that it executes. */
#include "cli/console.h"
#include "cli/launch.h"

static int check_flags(const struct launcher *run, struct error *error)
{
    const char *const *flags = run->invocation->flags;
    const char *name = config_text(run->invocation->config, "execution.target");

    if (run->target == NULL)
        return 0;
    if (run->target->mode == TARGET_APPLICATION) {
        error_set(error, ERROR_INVALID, "the target %s calls the entry function in its cluster",
                  name);
        return error_hint(error, "Use \"skink run-application\".");
    }
    if (run->target->is_embedded && run->executor.is_detached)
        return error_set(
            error, ERROR_INVALID,
            "\"-d\" needs a cluster that outlasts this command, which a local one does not");
    if (flags[FLAG_JOBMANAGER] != NULL)
        return error_set(error, ERROR_INVALID, "\"-m\" names a cluster, but the target is %s",
                         name);
    return 0;
}

int verb_run(const struct invocation *invocation)
{
    struct launcher launcher = {
        .executor = {&launcher_ops, invocation->flags[FLAG_DETACHED] != NULL},
        .invocation = invocation,
    };
    struct program_call call = job_file_call(invocation);
    struct error error;
    const struct execution_target *target = target_of(invocation->config, &error);
    int status, signal;

    if (target == NULL)
        return console_error(&error);
    launcher.target = target->mode != TARGET_SESSION ? target : NULL;
    if (check_flags(&launcher, &error) != 0) {
        console_error(&error);
        return EXIT_USAGE;
    }
    call.executor = &launcher.executor;
    status = job_file_open(&launcher.file, invocation->operands[0], &error);
    if (status == 0)
        status = program_run(launcher.file.program, &call, &error);
    job_file_close(&launcher.file);
    signal = signals_release(launcher.signals);
    if (signal != 0)
        return EXIT_BY_SIGNAL + signal;
    return status == 0 ? EXIT_SUCCESS : console_error(&error);
}
