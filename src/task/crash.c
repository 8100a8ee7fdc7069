#include "task/crash.h"

#include <execinfo.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

enum { HANDLER_STACK_SIZE = 128 << 10, FRAMES_MOST = 32 };

/* A signal handler takes no argument, so these have to be globals. */
static int report_fd = -1;
static atomic_flag reporting = ATOMIC_FLAG_INIT;
static _Thread_local const char *const *thread_place __attribute__((tls_model("initial-exec")));

static void report_and_die(int number)
{
    const char *place = thread_place != NULL && *thread_place != NULL ? *thread_place : "";
    void *frames[FRAMES_MOST];

    /* Subtasks tend to crash together. The first tells, and the others wait for the end. */
    while (atomic_flag_test_and_set(&reporting))
        pause();
    if (write(report_fd, place, strlen(place)) >= 0 && write(report_fd, "\n", 1) == 1) {
        int count = backtrace(frames, FRAMES_MOST), own = count > 2 ? 2 : 0;

        backtrace_symbols_fd(frames + own, count - own, report_fd);
    }
    signal(number, SIG_DFL);
    raise(number);
}

void crash_report_to(int fd)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
    struct sigaction action = {.sa_handler = report_and_die, .sa_flags = SA_ONSTACK};
    void *frame;

    /* The first call loads a library, which a handler must not do. */
    backtrace(&frame, 1);
    report_fd = fd;
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        sigaction(fatal[i], &action, NULL);
}

void crash_watch_begin(struct crash_watch *watch, const char *const *place)
{
    watch->stack = (stack_t){.ss_sp = xmalloc(HANDLER_STACK_SIZE), .ss_size = HANDLER_STACK_SIZE};
    sigaltstack(&watch->stack, &watch->before);
    thread_place = place;
}

void crash_watch_end(struct crash_watch *watch)
{
    thread_place = NULL;
    sigaltstack(&watch->before, NULL);
    free(watch->stack.ss_sp);
}
