#include "cli/interrupts.h"

#include <event2/event.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/check.h"
#include "base/event_loop.h"
#include "base/memory.h"

void interrupts_hold(struct interrupts *interrupts)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t held;

    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;

        /* A blocked signal arrives even if it was to be ignored, as under nohup. */
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&held, numbers[i]);
    }
    *interrupts = (struct interrupts){.fd = signalfd(-1, &held, SFD_NONBLOCK | SFD_CLOEXEC)};
    CHECK(interrupts->fd >= 0);
    pthread_sigmask(SIG_BLOCK, &held, &interrupts->earlier_mask);
}

void interrupts_take(struct interrupts *interrupts)
{
    struct signalfd_siginfo info;

    if (read(interrupts->fd, &info, sizeof info) == sizeof info)
        interrupts->number = (int)info.ssi_signo;
}

static void on_signal(evutil_socket_t fd, short what, void *arg)
{
    struct interrupts *interrupts = arg;

    (void)fd, (void)what;
    interrupts_take(interrupts);
    event_loop_stop(interrupts->loop);
}

void interrupts_watch(struct interrupts *interrupts, struct loop *loop)
{
    if (interrupts->event != NULL)
        event_free(interrupts->event);
    interrupts->event = NULL;
    interrupts->loop = loop;
    if (loop == NULL)
        return;
    interrupts->event = event_new(event_loop_base(loop), interrupts->fd, EV_READ | EV_PERSIST,
                                  on_signal, interrupts);
    CHECK(interrupts->event != NULL && event_add(interrupts->event, NULL) == 0);
}

void interrupts_release(struct interrupts *interrupts)
{
    close(interrupts->fd);
    pthread_sigmask(SIG_SETMASK, &interrupts->earlier_mask, NULL);
}
