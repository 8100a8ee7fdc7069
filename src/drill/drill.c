#include "drill/drill.h"

#include <inttypes.h>

#include "config/places.h"
#include "fs/fs.h"
#include "ha/zookeeper.h"
#include "rest/protocol.h"

#define SUBMITTED "JobID "

enum { CHECKPOINT_INTERVAL_MS = 500 };

bool drill_await(struct drill *drill, drill_condition_fn *condition, void *arg)
{
    struct observer *observer = drill->observer;
    int64_t deadline = observer_now_ms(observer) + drill->plan->patience_ms;

    while (!condition(arg)) {
        if (observer->interrupted || observer_now_ms(observer) > deadline)
            return false;
        observer_turn(observer);
    }
    return true;
}

size_t drill_draw(struct drill *drill, size_t count)
{
    return (size_t)rand_r(&drill->chance) % count;
}

int drill_act(struct drill *drill, enum site_action action, struct target target,
              struct error *error)
{
    if (drill->site->act(drill->site, action, target, error) == 0)
        return 0;
    return error_prefix(error, "cannot %s the %s at %s", site_action_name(action),
                        site_role_name(target.role), target.address);
}

static const json_t *list_of(const struct drill *drill, const char *name)
{
    return json_object_get(drill->observer->status, name);
}

static void add_target(struct drill *drill, enum site_role role, skink_str address,
                       struct buffer *targets)
{
    BUFFER_PUSH(targets, struct target, role, arena_str(&drill->arena, address).ptr);
}

void drill_list(struct drill *drill, enum site_role role, struct buffer *targets)
{
    const struct ha_view *view = drill->observer->view;
    const json_t *item;
    size_t i;

    if (role == ROLE_JOBMANAGER) {
        add_target(drill, role, view->leader.rest_address, targets);
        for (i = 0; i < view->standbys.len; i++)
            add_target(drill, role, view->standbys.items[i].rest_address, targets);
    } else if (role == ROLE_ZOOKEEPER) {
        for (i = 0; i < drill->zookeepers.len; i++)
            add_target(drill, role, drill->zookeepers.items[i], targets);
    } else {
        json_array_foreach (list_of(drill, "taskmanagers"), i, item)
            add_target(drill, role, str_of(json_text_at(item, "address")), targets);
    }
}

/* A standby that was killed and started again is listed twice until its old session expires. */
static bool has_dead_standby(const struct ha_view *view)
{
    for (size_t i = 0; i < view->standbys.len; i++) {
        skink_str address = view->standbys.items[i].rest_address;

        if (str_equal(address, view->leader.rest_address))
            return true;
        for (size_t j = 0; j < i; j++)
            if (str_equal(address, view->standbys.items[j].rest_address))
                return true;
    }
    return false;
}

bool drill_is_whole(struct drill *drill, struct error *why)
{
    const struct observer *observer = drill->observer;
    size_t standbys = observer->view->standbys.len;
    size_t taskmanagers = json_array_size(list_of(drill, "taskmanagers"));

    if (!observer->view->connected)
        error_set(why, ERROR_UNAVAILABLE, "%s",
                  observer->view->problem != NULL ? observer->view->problem
                                                  : "ZooKeeper does not answer");
    else if (observer->status == NULL)
        *why = observer->trouble;
    else if (strcmp(json_text_at(observer->status, "zookeeper"), "connected") != 0)
        error_set(why, ERROR_UNAVAILABLE, "the leader is not connected to ZooKeeper");
    else if (drill->job_id == NULL && has_dead_standby(observer->view))
        error_set(why, ERROR_UNAVAILABLE, "two JobManagers have the same REST address");
    else if (standbys != drill->standbys)
        error_set(why, ERROR_UNAVAILABLE, "there are %zu standbys in place of %zu", standbys,
                  drill->standbys);
    else if (taskmanagers != drill->taskmanagers)
        error_set(why, ERROR_UNAVAILABLE, "there are %zu TaskManagers in place of %zu",
                  taskmanagers, drill->taskmanagers);
    else
        return true;
    return false;
}

/* ---- Before any harm is done ---- */

static bool is_up(void *arg)
{
    struct drill *drill = arg;
    struct error ignored;

    if (drill->plan->jobmanagers == 0) {
        drill->standbys = drill->observer->view->standbys.len;
        drill->taskmanagers = json_array_size(list_of(drill, "taskmanagers"));
    }
    return drill_is_whole(drill, &ignored);
}

static int list_zookeepers(struct drill *drill, struct error *error)
{
    char *servers = zookeeper_servers(drill->config->ha_zookeeper_quorum, error), *rest = servers;
    skink_str *addresses;

    if (servers == NULL)
        return -1;
    drill->zookeepers.items = addresses = ARENA_NEW(&drill->arena, skink_str, strlen(servers));
    for (char *server; (server = strtok_r(rest, ",", &rest)) != NULL;) {
        const char *port = strrchr(server, ':');

        addresses[drill->zookeepers.len++] =
            arena_printf(&drill->arena, strchr(server, ':') != port ? "[%.*s]%s" : "%.*s%s",
                         (int)(port - server), server, port);
    }
    free(servers);
    return 0;
}

static int find_all(struct drill *drill, enum site_role role, struct error *error)
{
    struct buffer targets = {0};
    int status = 0;

    drill_list(drill, role, &targets);
    for (size_t i = 0; status == 0 && i < BUFFER_COUNT(&targets, struct target); i++) {
        struct target target = BUFFER_ITEMS(&targets, struct target)[i];

        status = drill_act(drill, ACTION_FIND, target, error);
        if (status == 0 && role == ROLE_ZOOKEEPER && !zookeeper_is_serving(target.address))
            status = error_set(error, ERROR_UNAVAILABLE,
                               "ZooKeeper at %s does not serve, or does not answer \"srvr\"",
                               target.address);
    }
    buffer_free(&targets);
    return status;
}

int drill_survey(struct drill *drill, struct error *error)
{
    const struct drill_plan *plan = drill->plan;
    unsigned hits = 0;

    drill->chance = plan->seed;
    drill->standbys = plan->jobmanagers - 1;
    drill->taskmanagers = plan->taskmanagers;
    if (!drill_await(drill, is_up, drill)) {
        drill_is_whole(drill, error);
        return error_prefix(error, "the cluster is not ready");
    }
    for (size_t i = 0; i < plan->fault_count; i++)
        hits |= plan->faults[i]->hits;
    if ((hits & (HITS_LEADER | HITS_STANDBY)) != 0 && drill->standbys == 0) {
        error_set(error, ERROR_INVALID, "the cluster has no standby JobManager");
        return error_hint(error, "Start one, or choose other faults with --faults.");
    }
    if (list_zookeepers(drill, error) < 0 ||
        ((hits & (HITS_LEADER | HITS_STANDBY | HITS_ALL)) != 0 &&
         find_all(drill, ROLE_JOBMANAGER, error) < 0) ||
        ((hits & HITS_ZOOKEEPER) != 0 && find_all(drill, ROLE_ZOOKEEPER, error) < 0))
        return -1;
    return find_all(drill, ROLE_TASKMANAGER, error);
}

/* ---- The canary ---- */

/* Runs `skink VERB DEFINITIONS WORDS`. */
static int run_client(struct drill *drill, const char *verb, const char *const *words,
                      struct buffer *said, struct error *error)
{
    struct buffer all = {0};
    int status;

    BUFFER_PUSH(&all, const char *, "/proc/self/exe");
    BUFFER_PUSH(&all, const char *, verb);
    BUFFER_PUSH(&all, const char *, "--target=remote");
    for (const char *const *word = drill->plan->definitions; *word != NULL; word++)
        BUFFER_PUSH(&all, const char *, *word);
    do
        BUFFER_PUSH(&all, const char *, *words);
    while (*words++ != NULL);
    status = site_run(drill->observer, BUFFER_ITEMS(&all, const char *), said, error);
    buffer_free(&all);
    return status > 0 ? error_set(error, ERROR_UNAVAILABLE, "%s", buffer_text(said)) : status;
}

static int submit_canary(struct drill *drill, struct error *error)
{
    skink_str interval = arena_printf(&drill->arena, "-Dexecution.checkpointing.interval=%dms",
                                      CHECKPOINT_INTERVAL_MS);
    char *canary = places_installed(CANARY_PATH, error);
    struct buffer said = {0};
    const char *id;

    if (canary != NULL && run_client(drill, "run",
                                     WORDS("-d", "-Dexecution.target=remote", interval.ptr,
                                           "-Drestart-strategy.type=fixed-delay",
                                           "-Drestart-strategy.fixed-delay.attempts=2147483647",
                                           "-Drestart-strategy.fixed-delay.delay=100ms", canary,
                                           "--folder", drill->folder),
                                     &said, error) == 0) {
        id = strstr(buffer_text(&said), SUBMITTED);
        CHECK(id != NULL);
        drill->job_id =
            arena_printf(&drill->arena, "%.*s", REST_JOB_ID_LENGTH, id + strlen(SUBMITTED)).ptr;
    }
    buffer_free(&said);
    free(canary);
    return drill->job_id != NULL ? 0 : -1;
}

static bool has_committed(void *arg)
{
    const struct observer *observer = arg;

    return observer->commits > 0 && observer->audit->checkpoint > 0;
}

static int start_canary(struct drill *drill, struct error *error)
{
    const char *output;

    /* The sink makes it, since the daemons may run as another user. */
    drill->folder = arena_printf(&drill->arena, "%s/drill-%08" PRIx32 "%08" PRIx32,
                                 drill->plan->parent, arc4random(), arc4random())
                        .ptr;
    output = arena_printf(&drill->arena, "%s/" CANARY_OUTPUT, drill->folder).ptr;
    if (submit_canary(drill, error) < 0 ||
        observer_follow_canary(drill->observer, drill->job_id, output, error) < 0)
        return -1;
    if (drill_await(drill, has_committed, drill->observer))
        return 0;
    error_set(error, ERROR_UNAVAILABLE, "it has committed nothing to \"%s\"", output);
    return error_hint(error, "This machine and all TaskManagers must see that folder.");
}

static bool has_ended(void *arg)
{
    struct drill *drill = arg;

    return drill->observer->status != NULL &&
           observer_find(drill->observer, "jobs", drill->job_id) == NULL;
}

static void end_canary(struct drill *drill, bool gently)
{
    const char *stop = arena_printf(&drill->arena, "%s/" CANARY_STOP, drill->folder).ptr;
    struct buffer said = {0};
    struct error error;

    if (gently && fs_write_file(fs_local(), stop, (skink_bytes){0}, &error) == 0 &&
        drill_await(drill, has_ended, drill))
        return;
    if (!has_ended(drill) && run_client(drill, "cancel", WORDS(drill->job_id), &said, &error) < 0)
        fprintf(drill->report->stream, "\nThe canary may still run. End it with: skink cancel %s\n",
                drill->job_id);
    buffer_free(&said);
}

/* ---- The faults ---- */

static void pause_by_chance(struct drill *drill)
{
    int64_t until =
        observer_now_ms(drill->observer) + (int64_t)drill_draw(drill, CHECKPOINT_INTERVAL_MS);

    while (observer_now_ms(drill->observer) < until)
        observer_turn(drill->observer);
}

/* NULL after the last. */
static const struct fault *next_fault(struct drill *drill, size_t done, int64_t began_ms)
{
    const struct drill_plan *plan = drill->plan;

    pause_by_chance(drill); /* so that faults meet checkpoints in every phase */
    if (plan->random_ms == 0)
        return done < plan->fault_count ? plan->faults[done] : NULL;
    if (observer_now_ms(drill->observer) - began_ms >= plan->random_ms)
        return NULL;
    return plan->faults[drill_draw(drill, plan->fault_count)];
}

static void inject_faults(struct drill *drill)
{
    int64_t began_ms = observer_now_ms(drill->observer);
    const struct fault *fault;
    bool recovered = true, interrupted;
    size_t done = 0;

    while (recovered && (fault = next_fault(drill, done, began_ms)) != NULL &&
           !drill->observer->interrupted) {
        recovered = trial_run(drill, fault);
        done++;
    }
    interrupted = drill->observer->interrupted;
    drill->observer->interrupted = false; /* another signal cuts the end short too */
    end_canary(drill, true);
    if (recovered && !interrupted)
        report_check(drill->report, "checkpoints resumed", true, "after every fault");
    else
        report_check(drill->report, "checkpoints resumed", false, "%s",
                     interrupted ? "the drill was interrupted"
                                 : "the drill ended at a fault that the cluster did not get over");
}

int drill_run(struct drill *drill, struct error *error)
{
    int status;

    observer_catch_signals(drill->observer);
    status = start_canary(drill, error);
    if (status == 0) {
        fprintf(drill->report->stream, "The canary runs as job %s.\n", drill->job_id);
        inject_faults(drill);
        checks_run(drill);
        report_verdict(drill->report);
    } else {
        error_prefix(error, "cannot start the canary");
        if (drill->job_id != NULL)
            end_canary(drill, false);
    }
    if (drill->report->misses == 0)
        fs_local()->ops->remove(fs_local(), drill->folder, &(struct error){0});
    else
        fprintf(drill->report->stream, "The canary's output is kept in %s\n", drill->folder);
    return status;
}
