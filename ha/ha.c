#include "ha/ha.h"

#include "ha/election.h"
#include "ha/memory_tree.h"
#include "ha/zookeeper.h"

struct ha *ha_new_taking(struct loop *loop, struct znodes *znodes, const char *root)
{
    struct ha *ha = NEW(struct ha);

    ha->loop = loop;
    ha->znodes = znodes;
    ha->root = xstrdup(root);
    ha->view.shown.backend = HA_BACKEND_ZOOKEEPER;
    view_set_picture(&ha->view, &(ha_picture){.rank = -1});
    ha->view.changed = false;
    election_init(ha);
    return ha;
}

struct ha *ha_new_zookeeper(struct loop *loop, const struct ha_zookeeper_settings *settings,
                            struct error *error)
{
    char *root = zookeeper_root(settings, error);
    struct znodes *znodes = root != NULL ? zookeeper_connect(loop, settings, error) : NULL;
    struct ha *ha = znodes != NULL ? ha_new_taking(loop, znodes, root) : NULL;

    free(root);
    return ha;
}

struct ha *ha_new_embedded(struct loop *loop)
{
    struct ha *ha = ha_new_taking(loop, memory_znodes_new(loop, NULL), "/embedded");

    ha->view.shown.backend = HA_BACKEND_NONE;
    return ha;
}

struct ha *ha_new_fixed(struct loop *loop, const char *rpc_address, const char *rest_address)
{
    struct ha *ha = ha_new_taking(loop, NULL, "");
    ha_member leader = {str_of(rpc_address), str_of(rest_address)};

    ha->view.shown.backend = HA_BACKEND_NONE;
    view_set_picture(&ha->view, &(ha_picture){.has_leader = true, .leader = leader, .rank = -1});
    view_set_problem(&ha->view, NULL);
    return ha;
}

void ha_free(struct ha *ha)
{
    if (ha == NULL)
        return;
    if (ha->znodes != NULL)
        ha->znodes->ops->close(ha->znodes);
    store_free(ha->store);
    round_clear(&ha->round);
    view_free(&ha->view);
    timer_free(ha->timer);
    free(ha->self);
    free(ha->root);
    free(ha);
}

const struct ha_view *ha_view(const struct ha *ha)
{
    return &ha->view.shown;
}

void ha_follow(struct ha *ha, void (*changed)(void *arg), void *arg)
{
    CHECK(changed != NULL && ha->handlers.changed == NULL);
    ha->handlers.changed = changed;
    ha->arg = arg;
    election_wake(ha);
}

void ha_contend(struct ha *ha, const ha_member *self, const struct ha_handlers *handlers, void *arg)
{
    CHECK(ha->znodes != NULL);
    ha_follow(ha, handlers->changed, arg);
    ha->handlers = *handlers;
    ha->self = RECORD_CLONE(ha_member, self);
    loop_random(ha->loop, &ha->identity, sizeof ha->identity);
}

void ha_step_down(struct ha *ha)
{
    if (ha->view.shown.leading)
        election_end_term(ha);
}

void ha_take_over(struct ha *ha, ha_epoch epoch)
{
    if (!ha->online)
        return;
    ha->to_depose = epoch;
    election_wake(ha);
}

static void write_if_leading(struct ha *ha, const char *id, const struct write_order *order,
                             ha_done_fn *done, void *arg)
{
    if (ha->view.shown.leading)
        store_write(ha->store, id, order, done, arg);
}

void ha_add_job(struct ha *ha, const char *id, const ha_job_record *record, ha_done_fn *done,
                void *arg)
{
    write_if_leading(ha, id, &(struct write_order){WRITE_ADD, .record = record}, done, arg);
}

static void set_part(struct ha *ha, const char *id, enum job_part part, stored_part value,
                     ha_done_fn *done, void *arg)
{
    write_if_leading(ha, id, &(struct write_order){WRITE_PART, .part = part, .value = value}, done,
                     arg);
}

void ha_set_attempts(struct ha *ha, const char *id, ha_attempts attempts,
                     ha_parallelisms parallelisms, skink_bytes history, ha_done_fn *done, void *arg)
{
    set_part(ha, id, PART_ATTEMPTS,
             (stored_part){.attempts = attempts, .parallelisms = parallelisms, .history = history},
             done, arg);
}

void ha_set_checkpoint_counter(struct ha *ha, const char *id, uint64_t counter, ha_done_fn *done,
                               void *arg)
{
    set_part(ha, id, PART_COUNTER, (stored_part){.counter = counter}, done, arg);
}

void ha_set_checkpoints(struct ha *ha, const char *id, ha_checkpoints checkpoints, ha_done_fn *done,
                        void *arg)
{
    set_part(ha, id, PART_CHECKPOINTS, (stored_part){.checkpoints = checkpoints}, done, arg);
}

void ha_end_job(struct ha *ha, const char *id, const ha_job_result *result, ha_done_fn *done,
                void *arg)
{
    write_if_leading(ha, id, &(struct write_order){WRITE_END, .result = result}, done, arg);
}

void ha_clean_result(struct ha *ha, const char *id, ha_done_fn *done, void *arg)
{
    write_if_leading(ha, id, &(struct write_order){.kind = WRITE_CLEAN}, done, arg);
}

void ha_set_takeovers(struct ha *ha, ha_takeovers takeovers)
{
    write_if_leading(ha, "-", &(struct write_order){WRITE_TAKEOVERS, .takeovers = takeovers}, NULL,
                     NULL);
}
