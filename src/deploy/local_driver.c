#include "deploy/local_driver.h"

#include <signal.h>
#include <stdio.h>
#include <utlist.h>

#include "deploy/child.h"
#include "net/address.h"

enum {
    TASKMANAGERS_MAX = 64,
    FALSE_STARTS_MAX = 5, /* in a row, for each TaskManager that is wanted */
    RETRY_MS = 200,
    STOP_PATIENCE_MS = 15000, /* more than a TaskManager takes to let its jobs go */
};

struct process {
    struct local_driver *driver;
    struct child *child;
    struct timer *deadline; /* for its registration, and later for its exit */
    char id[24];
    bool has_registered, is_released;
    struct process *prev, *next;
};

struct local_driver {
    struct resource_driver base;
    struct loop *loop;
    struct config *config;
    struct timer *review;
    struct process *processes;
    uint32_t wanted, started, false_starts;
    loop_fn *finished;
    void *finished_arg;
};

static struct local_driver *driver_of(struct resource_driver *base)
{
    return CONTAINER_OF(base, struct local_driver, base);
}

static void drop(struct local_driver *driver, struct process *process)
{
    DL_DELETE(driver->processes, process);
    child_free(process->child);
    timer_free(process->deadline);
    free(process);
}

static void note_false_start(struct local_driver *driver, struct error *why)
{
    log_warn("%s", why->message);
    timer_start(driver->review, RETRY_MS);
    if (driver->wanted == 0 || ++driver->false_starts < FALSE_STARTS_MAX * driver->wanted)
        return;
    error_prefix(why, "TaskManagers keep failing to start");
    driver->base.failed(driver->base.arg, why);
}

static void on_exited(void *arg, int status)
{
    struct process *process = arg;
    struct local_driver *driver = process->driver;
    bool is_false_start = !process->has_registered && !process->is_released;
    struct error why;

    drop(driver, process);
    timer_start(driver->review, 0);
    if (is_false_start) {
        child_explain_exit("a TaskManager that had yet to register", status, &why);
        note_false_start(driver, &why);
    }
}

static void on_deadline(void *arg)
{
    const struct process *process = arg;

    child_signal(process->child, SIGKILL);
}

static int start_process(struct local_driver *driver, struct error *error)
{
    static const struct child_handlers handlers = {.exited = on_exited};
    struct process *process = NEW(struct process);
    struct arena arena = {0};

    process->driver = driver;
    snprintf(process->id, sizeof process->id, "local-%u", ++driver->started);
    config_set_valid(driver->config, "taskmanager.resource-id", "%s", process->id);
    process->child = child_start(
        driver->loop,
        &(process_order){ORDER_TASKMANAGER, .settings = order_settings_of(driver->config, &arena)},
        NULL, &handlers, process, error);
    arena_free(&arena);
    if (process->child == NULL) {
        free(process);
        return -1;
    }
    process->deadline = timer_new(driver->loop, on_deadline, process);
    timer_start(process->deadline, driver->config->taskmanager_registration_timeout_ms);
    DL_APPEND(driver->processes, process);
    return 0;
}

static void review(void *arg)
{
    struct local_driver *driver = arg;
    const struct process *process;
    loop_fn *finished = driver->finished;
    struct error error;
    uint32_t held = 0;

    if (finished != NULL && driver->processes == NULL) {
        driver->finished = NULL;
        finished(driver->finished_arg);
        return;
    }
    DL_FOREACH (driver->processes, process)
        held += !process->is_released;
    for (; held < driver->wanted; held++)
        if (start_process(driver, &error) != 0) {
            note_false_start(driver, &error);
            return;
        }
}

static void start(struct resource_driver *base, const char *rpc_address, const char *rest_address)
{
    uint16_t port = 0;

    (void)rest_address;
    free(address_split(rpc_address, &port, &(struct error){0}));
    config_set_valid(driver_of(base)->config, "jobmanager.rpc.port", "%u", port);
}

static void want(struct resource_driver *base, uint32_t count)
{
    struct local_driver *driver = driver_of(base);

    if (count > driver->wanted)
        timer_start(driver->review, 0);
    driver->wanted = count;
}

static struct process *find(const struct local_driver *driver, const char *id)
{
    struct process *process;

    DL_FOREACH (driver->processes, process)
        if (!process->is_released && strcmp(process->id, id) == 0)
            return process;
    return NULL;
}

static void registered(struct resource_driver *base, const char *id)
{
    struct process *process = find(driver_of(base), id);

    if (process == NULL)
        return;
    process->has_registered = true;
    process->driver->false_starts = 0;
    timer_stop(process->deadline);
}

static void release(struct resource_driver *base, const char *id)
{
    struct process *process = find(driver_of(base), id);

    if (process == NULL)
        return;
    process->is_released = true;
    child_signal(process->child, SIGTERM);
    timer_start(process->deadline, STOP_PATIENCE_MS);
    timer_start(process->driver->review, 0);
}

static void finish(struct resource_driver *base, const char *failure, loop_fn *done, void *arg)
{
    struct local_driver *driver = driver_of(base);
    const struct process *process;

    (void)failure;
    driver->wanted = 0;
    driver->finished = done;
    driver->finished_arg = arg;
    DL_FOREACH (driver->processes, process)
        release(base, process->id);
    timer_start(driver->review, 0);
}

static void free_driver(struct resource_driver *base)
{
    struct local_driver *driver = driver_of(base);

    while (driver->processes != NULL)
        drop(driver, driver->processes);
    timer_free(driver->review);
    config_free(driver->config);
    free(driver);
}

struct resource_driver *local_driver_new(struct loop *loop, const struct config *config)
{
    static const struct resource_driver_ops ops = {start,   want,   registered,  release,
                                                   release, finish, free_driver, NULL};
    struct local_driver *driver = NEW(struct local_driver);

    *driver = (struct local_driver){.base = {&ops, .most = TASKMANAGERS_MAX},
                                    .loop = loop,
                                    .config = config_clone(config),
                                    .review = timer_new(loop, review, driver)};
    return &driver->base;
}
