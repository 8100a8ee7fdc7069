/* One fault, from the blow to a whole cluster that commits again. */
#include "drill/drill.h"

#include <inttypes.h>

enum {
    /* The first may have begun before the cluster was whole, and the second's output then shows
     * every restart. The third proves that it was committed. */
    SETTLING_CHECKPOINTS = 3,
    OUTAGE_BEYOND_SESSION_MS = 1000,
};

/* What the timeline waits for, in order. */
enum stage { STAGE_DETECTION, STAGE_TAKEOVER, STAGE_COMMIT, STAGE_RECOVERED };

struct trial {
    struct drill *drill;
    struct observer *observer;
    const struct fault *fault;
    struct buffer victims;
    size_t struck;    /* of them, and not healed yet */
    bool lacks_slots; /* without the TaskManager among them */

    /* As it was before the blow. */
    ha_epoch epoch;
    int64_t job_restarts;
    uint64_t task_restarts;

    enum stage stage, awaited;
    uint64_t commits, checkpoint;
    int64_t last_commit_ms, longest_gap_ms;
    struct error miss;
};

static int64_t now_ms(const struct trial *trial)
{
    return observer_now_ms(trial->observer);
}

static struct target victim_at(const struct trial *trial, size_t index)
{
    return BUFFER_ITEMS(&trial->victims, struct target)[index];
}

static size_t victim_count(const struct trial *trial)
{
    return BUFFER_COUNT(&trial->victims, struct target);
}

static const json_t *canary_of(const struct trial *trial)
{
    return observer_find(trial->observer, "jobs", trial->drill->job_id);
}

static bool is_running(const json_t *job)
{
    return strcmp(json_text_at(job, "state"), "RUNNING") == 0;
}

/* ---- Choosing victims ---- */

static void note_spare_slots(struct trial *trial, const char *address)
{
    const json_t *one;
    int64_t spare = 0, needed = 0;
    size_t i;

    json_array_foreach (json_object_get(trial->observer->status, "taskmanagers"), i, one) {
        if (strcmp(json_text_at(one, "address"), address) == 0)
            needed = json_integer_at(one, "slots") - json_integer_at(one, "free-slots");
        else
            spare += json_integer_at(one, "free-slots");
    }
    trial->lacks_slots = spare < needed;
}

/* A worker of the canary, or its TaskManager. */
static int choose_host(struct trial *trial, enum site_role role)
{
    struct buffer workers = {0};
    size_t count, first;
    int status = error_set(&trial->miss, ERROR_NOT_FOUND, "the cluster has no TaskManager");

    drill_list(trial->drill, ROLE_WORKER, &workers);
    count = BUFFER_COUNT(&workers, struct target);
    first = drill_draw(trial->drill, count + (count == 0));
    for (size_t i = 0; status < 0 && i < count; i++) {
        struct target worker = BUFFER_ITEMS(&workers, struct target)[(first + i) % count];

        status = drill_act(trial->drill, ACTION_FIND, worker, &trial->miss);
        if (status == 0)
            BUFFER_PUSH(&trial->victims, struct target, role, worker.address);
        if (status == 0 && role == ROLE_TASKMANAGER)
            note_spare_slots(trial, worker.address);
    }
    buffer_free(&workers);
    return status;
}

/* `count` of a role's processes from the one at `first`, going round. */
static void choose(struct trial *trial, enum site_role role, size_t first, size_t count)
{
    struct buffer all = {0};
    size_t total;

    drill_list(trial->drill, role, &all);
    total = BUFFER_COUNT(&all, struct target);
    for (size_t i = 0; i < count && i < total; i++)
        buffer_append(&trial->victims, &BUFFER_ITEMS(&all, struct target)[(first + i) % total],
                      sizeof(struct target));
    buffer_free(&all);
}

static int choose_victims(struct trial *trial)
{
    struct drill *drill = trial->drill;
    unsigned hits = trial->fault->hits;
    size_t servers = drill->zookeepers.len;

    if ((hits & (HITS_TASKMANAGER | HITS_WORKER)) != 0 &&
        choose_host(trial, hits == HITS_WORKER ? ROLE_WORKER : ROLE_TASKMANAGER) < 0)
        return -1;
    if ((hits & HITS_LEADER) != 0)
        choose(trial, ROLE_JOBMANAGER, 0, 1);
    if (hits == HITS_STANDBY)
        choose(trial, ROLE_JOBMANAGER, 1 + drill_draw(drill, drill->standbys), 1);
    if ((hits & HITS_ZOOKEEPER) != 0)
        choose(trial, ROLE_ZOOKEEPER, drill_draw(drill, servers),
               hits == HITS_QUORUM ? (servers + 1) / 2 : servers);
    if (hits == HITS_ALL) {
        choose(trial, ROLE_JOBMANAGER, 0, SIZE_MAX);
        choose(trial, ROLE_TASKMANAGER, 0, SIZE_MAX);
    }
    return 0;
}

/* ---- The timeline ---- */

/* What shows that the cluster has noticed the fault, or NULL. */
static const char *sign_of_detection(const struct trial *trial)
{
    const struct observer *observer = trial->observer;
    const struct ha_view *view = observer->view;
    const json_t *canary = canary_of(trial);
    unsigned hits = trial->fault->hits;

    if ((hits & HITS_LEADER) != 0)
        return ha_epoch_equal(view->epoch, trial->epoch) ? NULL : "the leader's term is over";
    if (hits == HITS_STANDBY)
        return view->standbys.len == trial->drill->standbys ? NULL : "the standbys have changed";
    if ((hits & HITS_ZOOKEEPER) != 0)
        return view->connected ? NULL : "the connection to ZooKeeper is lost";
    if (canary != NULL &&
        (!is_running(canary) || json_integer_at(canary, "restarts") > trial->job_restarts))
        return "the canary's tasks restart";
    return NULL;
}

static bool has_new_checkpoint(void *arg)
{
    const struct trial *trial = arg;

    return trial->observer->audit->checkpoint > trial->checkpoint;
}

static void watch(void *arg)
{
    struct trial *trial = arg;
    struct report *report = trial->drill->report;
    const struct ha_view *view = trial->observer->view;
    bool committed = trial->observer->commits > trial->commits;
    int64_t now = now_ms(trial);
    const char *sign;

    trial->commits = trial->observer->commits;
    if (now - trial->last_commit_ms > trial->longest_gap_ms)
        trial->longest_gap_ms = now - trial->last_commit_ms;
    if (committed)
        trial->last_commit_ms = now;

    if (trial->stage == STAGE_COMMIT && committed && has_new_checkpoint(trial)) {
        report_event(report, now, "first commit", "checkpoint %" PRIu64,
                     trial->observer->audit->checkpoint);
        trial->stage = STAGE_RECOVERED;
    }
    if (trial->stage == STAGE_DETECTION && (sign = sign_of_detection(trial)) != NULL) {
        report_event(report, now, "detection", "%s", sign);
        trial->stage =
            (trial->fault->hits & (HITS_LEADER | HITS_ALL)) != 0 ? STAGE_TAKEOVER : STAGE_COMMIT;
    }
    if (trial->stage == STAGE_TAKEOVER && view->has_leader &&
        !ha_epoch_equal(view->epoch, trial->epoch)) {
        report_event(report, now, "takeover", "%s leads in epoch %" PRIu64,
                     view->leader.rest_address.ptr, view->epoch.number);
        trial->stage = STAGE_COMMIT;
    }
}

static int give_up(struct trial *trial, const char *what)
{
    double seconds = (double)trial->drill->plan->patience_ms / 1000;

    if (trial->observer->interrupted)
        return error_set(&trial->miss, ERROR_UNAVAILABLE, "the drill was interrupted");
    if (!drill_is_whole(trial->drill, &trial->miss))
        return error_prefix(&trial->miss, "no %s within %.0f s", what, seconds);
    return error_set(&trial->miss, ERROR_UNAVAILABLE, "no %s within %.0f s", what, seconds);
}

static bool is_past_stage(void *arg)
{
    const struct trial *trial = arg;

    return trial->stage > trial->awaited;
}

static int await_stage(struct trial *trial, enum stage last)
{
    static const char *const names[] = {"detection", "takeover", "commit"};

    for (trial->awaited = trial->stage; trial->awaited <= last; trial->awaited++)
        if (!drill_await(trial->drill, is_past_stage, trial))
            return give_up(trial, names[trial->awaited]);
    return 0;
}

/* ---- Striking and healing ---- */

static int act(struct trial *trial, const char *event, enum site_action action,
               struct target target, struct error *error)
{
    report_event(trial->drill->report, now_ms(trial), event, "%s %s %s", site_action_name(action),
                 site_role_name(target.role), target.address);
    return drill_act(trial->drill, action, target, error);
}

/* A TaskManager replaces its workers, and may have done away with a frozen one. */
static int heal_one(struct trial *trial, struct target target, struct error *error)
{
    bool frozen = trial->fault->action == ACTION_FREEZE;

    if (target.role != ROLE_WORKER)
        return act(trial, "repair", frozen ? ACTION_WAKE : ACTION_START, target, error);
    if (frozen && drill_act(trial->drill, ACTION_WAKE, target, error) < 0 &&
        error->code != ERROR_NOT_FOUND)
        return -1;
    return 0;
}

/* Tries all, whatever becomes of each. */
static int heal(struct trial *trial, struct error *error)
{
    struct error later;
    int status = 0;

    for (size_t i = 0; i < trial->struck; i++)
        if (heal_one(trial, victim_at(trial, i), status == 0 ? error : &later) < 0)
            status = -1;
    trial->struck = 0;
    return status;
}

static bool is_serving(void *address)
{
    return zookeeper_is_serving(address);
}

static int await_server(struct trial *trial, struct target target)
{
    if (target.role != ROLE_ZOOKEEPER ||
        drill_await(trial->drill, is_serving, (void *)target.address))
        return 0;
    return give_up(trial, "return of the ZooKeeper server");
}

static int roll_zookeeper(struct trial *trial)
{
    for (size_t i = 0; i < victim_count(trial); i++) {
        struct target server = victim_at(trial, i);

        if (act(trial, "fault", ACTION_KILL, server, &trial->miss) < 0 ||
            heal_one(trial, server, &trial->miss) < 0 || await_server(trial, server) < 0)
            return -1;
    }
    if (trial->stage == STAGE_DETECTION)
        trial->stage = STAGE_COMMIT; /* the drill may not have been connected to any that fell */
    return 0;
}

static void outlast_session(struct trial *trial, int64_t since_ms)
{
    int64_t until =
        since_ms + trial->drill->config->ha_session_timeout_ms + OUTAGE_BEYOND_SESSION_MS;

    while (now_ms(trial) < until && !trial->observer->interrupted)
        observer_turn(trial->observer);
}

/* Where the cluster can recover without the victims, it has to. */
static int strike_and_heal(struct trial *trial)
{
    unsigned hits = trial->fault->hits;
    bool needs_victims = trial->lacks_slots || (hits & HITS_ZOOKEEPER) != 0;
    int64_t began_ms = now_ms(trial);

    if (hits == HITS_EACH_ZOOKEEPER)
        return roll_zookeeper(trial);
    while (trial->struck < victim_count(trial))
        if (act(trial, "fault", trial->fault->action, victim_at(trial, trial->struck++),
                &trial->miss) < 0)
            return -1;
    if (await_stage(trial, needs_victims ? STAGE_DETECTION : STAGE_COMMIT) < 0)
        return -1;
    if (hits == HITS_QUORUM)
        outlast_session(trial, began_ms);
    return heal(trial, &trial->miss);
}

/* ---- Afterwards ---- */

static bool is_whole(void *arg)
{
    struct trial *trial = arg;
    const json_t *canary = canary_of(trial);

    if (!drill_is_whole(trial->drill, &trial->miss))
        return false;
    if (!is_running(canary))
        error_set(&trial->miss, ERROR_UNAVAILABLE, "the canary is %s",
                  canary != NULL ? json_text_at(canary, "state") : "gone");
    return is_running(canary);
}

static int await_whole(struct trial *trial)
{
    if (drill_await(trial->drill, is_whole, trial))
        return 0;
    return error_prefix(&trial->miss, "the cluster is not whole");
}

static int settle(struct trial *trial)
{
    struct site *site = trial->drill->site;

    if (await_stage(trial, STAGE_COMMIT) < 0 || await_whole(trial) < 0)
        return -1;
    for (size_t i = 0; i < victim_count(trial); i++)
        if (await_server(trial, victim_at(trial, i)) < 0)
            return -1;
    report_event(trial->drill->report, now_ms(trial), "whole", "%zu standbys, %zu TaskManagers",
                 trial->drill->standbys, trial->drill->taskmanagers);
    for (int i = 0; i < SETTLING_CHECKPOINTS; i++) {
        trial->checkpoint = trial->observer->audit->checkpoint;
        if (!drill_await(trial->drill, has_new_checkpoint, trial))
            return give_up(trial, "checkpoint");
    }
    return site->inspect != NULL ? site->inspect(site, &trial->miss) : 0;
}

static int judge(struct trial *trial, uint64_t restarts)
{
    int64_t limit_ms = trial->drill->plan->recovery_max_ms;

    if (restarts > 0 && (trial->fault->hits & HITS_TASKS) == 0)
        return error_set(&trial->miss, ERROR_JOB, "the canary's tasks were restarted");
    if (limit_ms > 0 && trial->longest_gap_ms > limit_ms)
        return error_set(&trial->miss, ERROR_LIMIT,
                         "the recovery time of %.2f s is over the limit of %.2f s",
                         (double)trial->longest_gap_ms / 1000, (double)limit_ms / 1000);
    return 0;
}

bool trial_run(struct drill *drill, const struct fault *fault)
{
    struct observer *observer = drill->observer;
    struct trial trial = {.drill = drill, .observer = observer, .fault = fault};
    bool recovered = await_whole(&trial) == 0 && choose_victims(&trial) == 0;
    uint64_t restarts;

    trial.epoch = observer->view->epoch;
    trial.job_restarts = json_integer_at(canary_of(&trial), "restarts");
    trial.task_restarts = ledger_restarts(observer->ledger);
    trial.commits = observer->commits;
    trial.checkpoint = observer->audit->checkpoint;
    trial.last_commit_ms = now_ms(&trial);
    report_begin_fault(drill->report, fault->name, now_ms(&trial));
    observer->looked = watch;
    observer->arg = &trial;
    recovered = recovered && strike_and_heal(&trial) == 0 && settle(&trial) == 0;
    observer->looked = NULL;
    heal(&trial, &(struct error){0});

    restarts = ledger_restarts(observer->ledger) - trial.task_restarts;
    report_end_fault(drill->report, now_ms(&trial), trial.longest_gap_ms, restarts,
                     recovered && judge(&trial, restarts) == 0 ? NULL : trial.miss.message);
    buffer_free(&trial.victims);
    return recovered;
}
