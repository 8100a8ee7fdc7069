#include "taskmanager/worker_failure.h"

#include <signal.h>

/* Whether the process brings this signal upon itself. */
static bool is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

static skink_str signal_name(int signal, struct arena *arena)
{
    const char *abbreviation = sigabbrev_np(signal);

    if (abbreviation == NULL)
        return arena_printf(arena, "signal %d", signal);
    return arena_printf(arena, "SIG%s (%s)", abbreviation, sigdescr_np(signal));
}

task_failure worker_failure(const struct worker_exit *exit, const char *killed_for,
                            struct arena *arena)
{
    const struct error *error = exit->not_started;

    if (error != NULL)
        return (task_failure){error->retry,
                              arena_printf(arena, "cannot start the worker: %s", error->message),
                              str_of(error->hint)};
    if (exit->signal == 0)
        return (task_failure){
            .retry = RETRY_SOME,
            .message = arena_printf(arena, "the worker exited with status %d", exit->status)};
    if (is_crash(exit->signal))
        return (task_failure){RETRY_SOME,
                              arena_printf(arena, "%s crashed with %s",
                                           exit->place[0] != '\0' ? exit->place : "the worker",
                                           signal_name(exit->signal, arena).ptr),
                              str_of(exit->backtrace)};
    if (killed_for != NULL)
        return (task_failure){
            .retry = RETRY_ALWAYS,
            .message = arena_printf(arena, "the worker was killed because %s", killed_for)};
    return (task_failure){
        RETRY_ALWAYS,
        arena_printf(arena, "the worker was killed by %s", signal_name(exit->signal, arena).ptr),
        str_of(exit->signal == SIGKILL ? "The machine may have run out of memory." : NULL)};
}
