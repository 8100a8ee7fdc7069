#include "drill/site.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "net/address.h"

enum { KILL_MS = 100, END_TIMEOUT_MS = 60000 };

struct local {
    struct site site;
    struct sandbox *sandbox;
};

static const int signals[] = {[ACTION_KILL] = SIGKILL,
                              [ACTION_STOP] = SIGTERM,
                              [ACTION_FREEZE] = SIGSTOP,
                              [ACTION_WAKE] = SIGCONT,
                              [ACTION_FIND] = 0};

static bool is_canary(pid_t pid)
{
    return process_is_named(pid, CANARY_PROCESS_NAME) && process_is_alive(pid);
}

static int act_on_worker(const struct process *taskmanager, enum site_action action,
                         struct error *error)
{
    struct buffer children = {0};
    bool found = false;

    if (taskmanager->running)
        process_children(taskmanager->pid, &children);
    for (size_t i = 0; i < BUFFER_COUNT(&children, pid_t); i++)
        if (is_canary(BUFFER_ITEMS(&children, pid_t)[i]))
            found |= kill(BUFFER_ITEMS(&children, pid_t)[i], signals[action]) == 0;
    buffer_free(&children);
    return found ? 0 : error_set(error, ERROR_NOT_FOUND, "the canary has no worker there");
}

/* A TaskManager is killed alone, since its workers have to follow by themselves. */
static int act_on_process(struct observer *observer, struct process *process,
                          enum site_action action, struct error *error)
{
    int64_t deadline = observer_now_ms(observer) + END_TIMEOUT_MS;

    if (process_wait(process, 0))
        return error_set(error, ERROR_NOT_FOUND, "it has ended by itself, with status %d",
                         process->status);
    if (action != ACTION_KILL && action != ACTION_STOP) {
        process_signal_family(process, signals[action]);
        return 0;
    }
    process_signal(process, signals[action]);
    while (!process_wait(process, action == ACTION_KILL ? KILL_MS : 0) &&
           observer_now_ms(observer) < deadline)
        observer_turn(observer);
    if (process->running)
        return error_set(error, ERROR_UNAVAILABLE, "it has not ended after %d s",
                         END_TIMEOUT_MS / 1000);
    if (action == ACTION_STOP && process->status != 0)
        return error_set(error, ERROR_UNAVAILABLE, "it ended with status %d", process->status);
    return 0;
}

static int act(struct site *site, enum site_action action, struct target target,
               struct error *error)
{
    struct sandbox *sandbox = CONTAINER_OF(site, struct local, site)->sandbox;
    struct ensemble *ensemble = sandbox->ensemble;
    uint16_t port = 0;

    free(address_split(target.address, &port, error));
    for (size_t i = 0; i < ensemble->count; i++)
        if (ensemble->servers[i].client.number == port)
            return action == ACTION_START
                       ? ensemble_start(ensemble, error)
                       : act_on_process(site->observer, &ensemble->servers[i].process, action,
                                        error);
    for (size_t i = 0; i < sandbox->daemon_count; i++) {
        struct sandbox_daemon *daemon = &sandbox->daemons[i];

        if (daemon->port.number != port)
            continue;
        if (target.role == ROLE_WORKER)
            return act_on_worker(&daemon->process, action, error);
        if (action != ACTION_START)
            return act_on_process(site->observer, &daemon->process, action, error);
        return process_wait(&daemon->process, 0) ? sandbox_restart(sandbox, daemon, error) : 0;
    }
    return error_set(error, ERROR_NOT_FOUND, "the sandbox has no such process");
}

static bool is_known(const struct sandbox *sandbox, pid_t pid)
{
    for (size_t i = 0; i < sandbox->daemon_count; i++)
        if (sandbox->daemons[i].process.pid == pid)
            return true;
    for (size_t i = 0; i < sandbox->ensemble->count; i++)
        if (sandbox->ensemble->servers[i].process.pid == pid)
            return true;
    return false;
}

/* Workers whose TaskManager has gone become this process's children. Reaps those that ended. */
static void find_orphans(const struct sandbox *sandbox, struct buffer *orphans)
{
    struct buffer children = {0};

    process_children(getpid(), &children);
    for (size_t i = 0; i < BUFFER_COUNT(&children, pid_t); i++) {
        pid_t pid = BUFFER_ITEMS(&children, pid_t)[i];

        if (!is_known(sandbox, pid) && waitpid(pid, NULL, WNOHANG) == 0)
            BUFFER_PUSH(orphans, pid_t, pid);
    }
    buffer_free(&children);
}

static int inspect(struct site *site, struct error *error)
{
    struct sandbox *sandbox = CONTAINER_OF(site, struct local, site)->sandbox;
    struct buffer orphans = {0};
    int status = 0;

    find_orphans(sandbox, &orphans);
    if (orphans.size > 0)
        status = error_set(error, ERROR_EXISTS, "process %d has outlived its TaskManager",
                           BUFFER_ITEMS(&orphans, pid_t)[0]);
    buffer_free(&orphans);
    for (size_t i = 0; i < sandbox->daemon_count; i++) {
        struct sandbox_daemon *daemon = &sandbox->daemons[i];

        if (process_wait(&daemon->process, 0))
            status = error_set(error, ERROR_NOT_FOUND, "%s has ended with status %d", daemon->name,
                               daemon->process.status);
    }
    return status;
}

static void free_local(struct site *site)
{
    struct local *local = CONTAINER_OF(site, struct local, site);
    struct buffer orphans = {0};

    for (size_t i = 0; i < local->sandbox->daemon_count; i++)
        process_kill(&local->sandbox->daemons[i].process);
    find_orphans(local->sandbox, &orphans);
    for (size_t i = 0; i < BUFFER_COUNT(&orphans, pid_t); i++)
        process_kill(&(struct process){BUFFER_ITEMS(&orphans, pid_t)[i], .running = true});
    buffer_free(&orphans);
    free(local);
}

struct site *site_new_sandbox(struct sandbox *sandbox, struct error *error)
{
    struct local *local;

    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (size_t i = 0; i < SANDBOX_JOBMANAGERS + SANDBOX_TASKMANAGERS; i++)
        if (sandbox_add(sandbox, i < SANDBOX_JOBMANAGERS ? SANDBOX_JOBMANAGER : SANDBOX_TASKMANAGER,
                        error) == NULL)
            return NULL;
    local = NEW(struct local);
    *local = (struct local){{.act = act, .inspect = inspect, .free = free_local}, sandbox};
    return &local->site;
}
