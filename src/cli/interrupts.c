#include "cli/interrupts.h"

#include <event2/event.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include <utlist.h>

#include "base/check.h"
#include "base/event_loop.h"
#include "base/memory.h"

enum { RETURN_GRACE_MS = 2000 };

struct signals {
    int fd, stop_fd;
    sigset_t held, earlier_mask;
    pthread_t thread;
    pthread_mutex_t lock; /* guards the rest */
    struct interrupts *followers;
    int number;
};

/* ---- The process ---- */

/* Returns whether anybody heard. */
static bool pass_on(struct signals *signals, int number)
{
    const struct interrupts *follower;
    bool heard;

    pthread_mutex_lock(&signals->lock);
    if (signals->number == 0)
        signals->number = number;
    DL_FOREACH (signals->followers, follower)
        interrupts_send(follower, number);
    heard = signals->followers != NULL;
    pthread_mutex_unlock(&signals->lock);
    return heard;
}

void signals_send(struct signals *signals, int number)
{
    pass_on(signals, number);
}

static bool is_followed(struct signals *signals)
{
    bool followed;

    pthread_mutex_lock(&signals->lock);
    followed = signals->followers != NULL;
    pthread_mutex_unlock(&signals->lock);
    return followed;
}

static void let_through(const struct signals *signals, int number)
{
    pthread_sigmask(SIG_UNBLOCK, &signals->held, NULL);
    raise(number);
    pthread_sigmask(SIG_BLOCK, &signals->held, NULL);
}

static void *take_signals(void *arg)
{
    struct signals *signals = arg;
    struct pollfd waits[] = {{signals->fd, POLLIN, 0}, {signals->stop_fd, POLLIN, 0}};
    struct signalfd_siginfo info;
    int owed = 0;

    while (waits[1].revents == 0) {
        bool was_followed = is_followed(signals);
        int ready = poll(waits, COUNT_OF(waits), owed != 0 ? RETURN_GRACE_MS : -1);
        bool is_due = ready == 0 && !was_followed;

        if (read(signals->fd, &info, sizeof info) == sizeof info) {
            owed = (int)info.ssi_signo;
            is_due = !pass_on(signals, owed);
        }
        if (is_due) {
            let_through(signals, owed);
            owed = 0;
        }
    }
    return NULL;
}

struct signals *signals_hold(enum signals_spared spared)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct signals *signals = NEW(struct signals);

    sigemptyset(&signals->held);
    for (size_t i = spared == SPARE_SIGINT; spared != SPARE_ALL && i < COUNT_OF(numbers); i++) {
        struct sigaction action;

        /* A blocked signal arrives even if it was to be ignored, as under nohup. */
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals->held, numbers[i]);
    }
    signals->fd = signalfd(-1, &signals->held, SFD_NONBLOCK | SFD_CLOEXEC);
    signals->stop_fd = eventfd(0, EFD_CLOEXEC);
    CHECK(signals->fd >= 0 && signals->stop_fd >= 0);
    pthread_mutex_init(&signals->lock, NULL);
    pthread_sigmask(SIG_BLOCK, &signals->held, &signals->earlier_mask);
    CHECK(pthread_create(&signals->thread, NULL, take_signals, signals) == 0);
    return signals;
}

int signals_release(struct signals *signals)
{
    int number;

    if (signals == NULL)
        return 0;
    eventfd_write(signals->stop_fd, 1);
    pthread_join(signals->thread, NULL);
    pthread_sigmask(SIG_SETMASK, &signals->earlier_mask, NULL);
    pthread_mutex_destroy(&signals->lock);
    close(signals->fd);
    close(signals->stop_fd);
    number = signals->number;
    free(signals);
    return number;
}

/* ---- A follower ---- */

void interrupts_open(struct interrupts *interrupts, struct signals *signals)
{
    int ends[2];

    CHECK(pipe2(ends, O_NONBLOCK | O_CLOEXEC) == 0);
    *interrupts = (struct interrupts){.fd = ends[0], .write_fd = ends[1], .signals = signals};
    pthread_mutex_lock(&signals->lock);
    interrupts->number = signals->number;
    DL_APPEND(signals->followers, interrupts);
    pthread_mutex_unlock(&signals->lock);
}

void interrupts_retire(struct interrupts *interrupts)
{
    pthread_mutex_lock(&interrupts->signals->lock);
    DL_DELETE(interrupts->signals->followers, interrupts);
    pthread_mutex_unlock(&interrupts->signals->lock);
}

void interrupts_close(struct interrupts *interrupts)
{
    close(interrupts->fd);
    close(interrupts->write_fd);
}

void interrupts_send(const struct interrupts *interrupts, int number)
{
    /* A pipe that is full has said enough. */
    ssize_t written = write(interrupts->write_fd, &number, sizeof number);

    (void)written;
}

void interrupts_take(struct interrupts *interrupts)
{
    int number;

    if (read(interrupts->fd, &number, sizeof number) == sizeof number)
        interrupts->number = number;
}

static void on_interrupt(evutil_socket_t fd, short what, void *arg)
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
                                  on_interrupt, interrupts);
    CHECK(interrupts->event != NULL && event_add(interrupts->event, NULL) == 0);
}
