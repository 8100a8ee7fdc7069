#include "task/task_loop.h"

#include <event2/event.h>

#include "base/clock.h"
#include "base/event_loop.h"
#include "task/task.h"

struct task_loop {
    struct sleeper sleeper;
    struct loop *loop;
    struct event_base *base;
    struct event *bell, *deadline;
    struct buffer watches; /* of struct event * */
};

/* A sleep ends after any callback. */
static void end_sleep(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what, (void)arg;
}

static void sleep_in_loop(struct sleeper *sleeper, int64_t deadline_ns)
{
    struct task_loop *self = CONTAINER_OF(sleeper, struct task_loop, sleeper);

    if (deadline_ns != NO_DEADLINE) {
        int64_t left_ns = deadline_ns - clock_monotonic_ns();
        int64_t us = left_ns > 0 ? left_ns / 1000 + 1 : 0;

        evtimer_add(self->deadline, &((struct timeval){us / 1000000, us % 1000000}));
    }
    event_base_loop(self->base, EVLOOP_ONCE | EVLOOP_NO_EXIT_ON_EMPTY);
    evtimer_del(self->deadline);
}

static void ring(struct sleeper *sleeper)
{
    event_active(CONTAINER_OF(sleeper, struct task_loop, sleeper)->bell, EV_READ, 0);
}

static struct event *new_event(struct event_base *base, int fd, short what, event_callback_fn call,
                               void *arg)
{
    struct event *event = event_new(base, fd, what, call, arg);

    if (event == NULL)
        memory_exhausted();
    return event;
}

struct event_base *task_loop_base(struct task *task)
{
    struct task_loop *self = task->loop;

    if (self != NULL)
        return self->base;
    task->loop = self = NEW(struct task_loop);
    self->sleeper = (struct sleeper){sleep_in_loop, ring};
    self->loop = event_loop_new();
    self->base = event_loop_base(self->loop);
    self->bell = new_event(self->base, -1, 0, end_sleep, NULL);
    self->deadline = new_event(self->base, -1, 0, end_sleep, NULL);
    task->mailbox.sleeper = &self->sleeper;
    return self->base;
}

static void resume_source(evutil_socket_t fd, short what, void *task)
{
    (void)fd, (void)what;
    task_resume(task);
}

void task_loop_watch(struct task *task, int fd)
{
    struct event *watch = new_event(task_loop_base(task), fd, EV_READ, resume_source, task);

    BUFFER_PUSH(&task->loop->watches, struct event *, watch);
    if (task->resume_ns == 0)
        task->resume_ns = NO_DEADLINE;

    /* A plain file cannot be watched, and can always be read. */
    if (event_add(watch, NULL) != 0)
        task_resume(task);
}

bool task_loop_await_writable(struct task *task, int fd, int64_t deadline_ns)
{
    struct event *watch = new_event(task_loop_base(task), fd, EV_WRITE, end_sleep, NULL);
    bool waiting = event_add(watch, NULL) == 0;

    while (waiting && !task_is_over(task) && clock_monotonic_ns() < deadline_ns) {
        mailbox_wait(&task->mailbox, deadline_ns);
        waiting = event_pending(watch, EV_WRITE, NULL);
    }
    event_free(watch);
    return !waiting;
}

void task_loop_turn(struct task *task)
{
    if (task->loop != NULL)
        event_base_loop(task->loop->base, EVLOOP_ONCE | EVLOOP_NONBLOCK);
}

void task_loop_unwatch_all(struct task *task)
{
    struct buffer *watches;

    if (task->loop == NULL)
        return;
    watches = &task->loop->watches;
    for (size_t i = 0; i < BUFFER_COUNT(watches, struct event *); i++)
        event_free(BUFFER_ITEMS(watches, struct event *)[i]);
    watches->size = 0;
}

void task_loop_free(struct task *task)
{
    struct task_loop *self = task->loop;

    if (self == NULL)
        return;
    task_loop_unwatch_all(task);
    task->mailbox.sleeper = NULL;
    task->loop = NULL;
    buffer_free(&self->watches);
    event_free(self->bell);
    event_free(self->deadline);
    event_loop_free(self->loop);
    free(self);
}
