/*
 * The election runs in passes. Each reads the store afresh and takes at most one step, guarded by
 * the version of the epoch that it read first. No pass trusts what an earlier one did, so a lost
 * reply needs no care of its own, and a store in which nothing changes is not written to.
 *
 * A JobManager leads while the leader record names its present candidate node. To leave, or when
 * its session is new, it just takes a new name: the next pass clears away what bears an old one.
 */
#include "ha/election.h"

#include <inttypes.h>

#include "ha/recovery.h"

enum { IDENTITY_DIGITS = 16 };

struct candidate {
    skink_str name;
    const znode_reply *reply;
};

struct pass {
    const znode_reply *epoch;
    const znode_reply *record;
    const znode_reply *names;
    const znode_reply *folders[2];
    struct candidate *candidates; /* oldest first, once they are read */
    size_t count;
    const stored_leader *leader; /* NULL if the record is missing or damaged */
    const znode_reply *outcome;  /* of the step */
    struct recovery *recovery;
    uint64_t serial;
};

static skink_str path_of(struct ha *ha, const char *name)
{
    return arena_printf(&ha->round.arena, "%s/%s", ha->root, name);
}

static skink_str candidate_path(struct ha *ha, skink_str name)
{
    return arena_printf(&ha->round.arena, "%s/" LAYOUT_CANDIDATES "/" STR_FORMAT, ha->root,
                        STR_ARG(name));
}

static skink_str own_name(struct ha *ha)
{
    return arena_printf(&ha->round.arena, "%016" PRIx64 "-%" PRIu64, ha->identity, ha->serial);
}

static bool is_former_name(struct ha *ha, skink_str name)
{
    skink_str own = own_name(ha);

    return !str_equal(name, own) && strncmp(name.ptr, own.ptr, IDENTITY_DIGITS) == 0;
}

static bool is_standing(const struct pass *pass, skink_str name)
{
    for (size_t i = 0; i < pass->count; i++)
        if (str_equal(pass->candidates[i].name, name))
            return true;
    return false;
}

/* ---- The view ---- */

static void show_refusal(struct ha *ha, enum znode_status status)
{
    skink_str problem = arena_printf(&ha->round.arena, "cannot use the HA store: znode %s %s",
                                     ha->root, znode_status_text(status));

    view_set_problem(&ha->view, problem.ptr);
}

static ha_picture picture_of(struct ha *ha)
{
    const struct pass *pass = ha->pass;
    const stored_leader *leader = pass->leader;
    ha_member *standbys = ARENA_NEW(&ha->round.arena, ha_member, pass->count);
    ha_picture picture = {.standbys.items = standbys, .rank = -1};
    struct error ignored;

    if (leader != NULL && is_standing(pass, leader->candidate))
        picture = (ha_picture){true, leader->epoch, leader->member, picture.standbys, -1};
    for (size_t i = 0; i < pass->count; i++) {
        const struct candidate *candidate = &pass->candidates[i];
        const ha_member *member;

        if (leader != NULL && str_equal(candidate->name, leader->candidate))
            continue;
        if (str_equal(candidate->name, own_name(ha)))
            picture.rank = (int32_t)picture.standbys.len;
        member = round_open(&ha->round, candidate->reply, &layout_candidate, &ignored);
        standbys[picture.standbys.len++] = member != NULL ? *member : (ha_member){0};
    }
    return picture;
}

static void tell_owner(struct ha *ha)
{
    if (ha->owes_revoked) {
        ha->owes_revoked = false;
        ha->handlers.revoked(ha->arg);
    }
    if (ha->view.changed) {
        ha->view.changed = false;
        ha->handlers.changed(ha->arg);
    }
}

/* ---- Steps ---- */

enum pass_end { PASS_SETTLED, PASS_AGAIN, PASS_FAILED };

static void end_pass(struct ha *ha, enum pass_end end)
{
    round_clear(&ha->round);
    ha->pass = NULL;
    if (end == PASS_AGAIN || ha->outdated) {
        election_wake(ha);
    } else if (end == PASS_FAILED) {
        ha->outdated = true;
        timer_start(ha->timer, STORE_RETRY_MS);
    }
    tell_owner(ha);
}

static void after_step(void *arg)
{
    struct ha *ha = arg;
    enum znode_status status = ha->pass->outcome->status;

    if (status == ZNODE_DENIED || status == ZNODE_FAILED)
        show_refusal(ha, status);
    end_pass(ha, status == ZNODE_OK ? PASS_AGAIN : PASS_FAILED);
}

/* Frees the multi. If a step has several, the last one is its outcome. */
static void submit(struct ha *ha, struct multi *multi)
{
    znode_request request = multi_request(multi);

    ha->pass->outcome = round_submit(&ha->round, &request);
    multi_free(multi);
}

static void create(struct ha *ha, enum znode_op_kind kind, skink_str path)
{
    struct multi multi = {0};

    multi_add(&multi, kind, path, 0);
    submit(ha, &multi);
}

/* Each node is tried by itself, since any of them may exist. */
static void lay_out(struct ha *ha)
{
    static const char *const scaffold[] = {LAYOUT_SCAFFOLD};
    struct multi multi = {0};
    stored_epoch epoch;

    for (char *end = strchr(ha->root + 1, '/'); end != NULL; end = strchr(end + 1, '/'))
        create(ha, ZNODE_CREATE_SHARED, (skink_str){ha->root, (size_t)(end - ha->root)});
    create(ha, ZNODE_CREATE, str_of(ha->root));
    for (size_t i = 0; i < COUNT_OF(scaffold); i++)
        create(ha, ZNODE_CREATE, path_of(ha, scaffold[i]));
    if (ha->pass->epoch->status == ZNODE_MISSING) {
        loop_random(ha->loop, &epoch.incarnation, sizeof epoch.incarnation);
        multi_add(&multi, ZNODE_CREATE, path_of(ha, LAYOUT_EPOCH), 0);
        multi_seal(&multi, &layout_epoch, &epoch);
        submit(ha, &multi);
    }
}

static void after_lay_out(void *arg)
{
    struct ha *ha = arg;

    if (ha->pass->outcome->status == ZNODE_MISSING && round_has(&ha->round, ZNODE_DENIED))
        show_refusal(ha, ZNODE_DENIED);
    after_step(ha);
}

/* Adds what it takes to stand under the present name and no other. */
static void plan_to_stand(struct ha *ha, struct multi *multi)
{
    const struct pass *pass = ha->pass;
    bool standing = is_standing(pass, own_name(ha));

    if (!standing)
        ha->serial++;
    if (pass->leader != NULL && is_former_name(ha, pass->leader->candidate)) {
        multi_add(multi, ZNODE_CHECK, path_of(ha, LAYOUT_EPOCH), pass->epoch->version);
        multi_add(multi, ZNODE_DELETE, path_of(ha, LAYOUT_LEADER), ZNODE_ANY_VERSION);
    }
    for (size_t i = 0; i < pass->count; i++)
        if (is_former_name(ha, pass->candidates[i].name))
            multi_add(multi, ZNODE_DELETE, candidate_path(ha, pass->candidates[i].name),
                      ZNODE_ANY_VERSION);
    if (!standing) {
        multi_add(multi, ZNODE_CREATE_EPHEMERAL, candidate_path(ha, own_name(ha)), 0);
        multi_seal(multi, &layout_candidate, ha->self);
    }
}

static void plan_to_win(struct ha *ha, struct multi *multi)
{
    const struct pass *pass = ha->pass;
    struct error ignored;
    const stored_epoch *stored = round_open(&ha->round, pass->epoch, &layout_epoch, &ignored);
    stored_leader leader = {{0, (uint64_t)pass->epoch->version + 1}, own_name(ha), *ha->self};

    if (stored != NULL)
        leader.epoch.incarnation = stored->incarnation;
    else
        loop_random(ha->loop, &leader.epoch.incarnation, sizeof leader.epoch.incarnation);
    multi_add(multi, ZNODE_CHECK, candidate_path(ha, leader.candidate), ZNODE_ANY_VERSION);
    multi_add(multi, ZNODE_SET, path_of(ha, LAYOUT_EPOCH), pass->epoch->version);
    multi_seal(multi, &layout_epoch, &(stored_epoch){leader.epoch.incarnation});
    if (pass->record->status == ZNODE_OK)
        multi_add(multi, ZNODE_DELETE, path_of(ha, LAYOUT_LEADER), ZNODE_ANY_VERSION);
    if (ha->view.shown.has_leader)
        multi_add(multi, ZNODE_DELETE, candidate_path(ha, pass->leader->candidate),
                  ZNODE_ANY_VERSION);
    multi_add(multi, ZNODE_CREATE_EPHEMERAL, path_of(ha, LAYOUT_LEADER), 0);
    multi_seal(multi, &layout_leader, &leader);
}

/* ---- Terms ---- */

void election_end_term(struct ha *ha)
{
    ha->serial++;
    store_close(ha->store);
    if (ha->view.shown.leading) {
        ha->view.shown.leading = false;
        ha->owes_revoked = ha->view.changed = true;
    }
    election_wake(ha);
}

static void after_recovery(void *arg)
{
    struct ha *ha = arg;
    struct ha_contents contents;

    if (ha->serial != ha->pass->serial ||
        !recovery_finish(ha->pass->recovery, ha->store, &contents)) {
        store_close(ha->store);
        end_pass(ha, PASS_FAILED);
        return;
    }
    tell_owner(ha);
    ha->view.shown.leading = ha->view.changed = true;
    ha->handlers.granted(ha->arg, ha->view.shown.epoch, &contents);
    end_pass(ha, PASS_SETTLED);
}

static void after_listing(void *arg)
{
    struct ha *ha = arg;
    const stored_leader *leader = ha->pass->leader;

    store_open(ha->store, leader->epoch, candidate_path(ha, leader->candidate));
    recovery_read(ha->pass->recovery, ha->store);
    round_await(&ha->round, after_recovery);
}

static void contend(struct ha *ha)
{
    struct pass *pass = ha->pass;
    const struct ha_view *view = &ha->view.shown;
    bool elected = view->has_leader && str_equal(pass->leader->candidate, own_name(ha));
    struct multi multi = {0};

    if (view->leading && !elected)
        election_end_term(ha);
    plan_to_stand(ha, &multi);
    if (multi.ops.size == 0 && !elected &&
        (view->has_leader ? ha_epoch_equal(view->epoch, ha->to_depose) : view->rank == 0))
        plan_to_win(ha, &multi);

    if (multi.ops.size > 0) {
        submit(ha, &multi);
        round_await(&ha->round, after_step);
    } else if (elected && !view->leading) {
        pass->serial = ha->serial;
        pass->recovery = recovery_list(&ha->round, ha->root);
        round_await(&ha->round, after_listing);
    } else {
        end_pass(ha, PASS_SETTLED);
    }
}

/* ---- Reading ---- */

static int compare_age(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    return (a->reply->created > b->reply->created) - (a->reply->created < b->reply->created);
}

/* Ends the pass if a read went wrong. */
static bool gave_up(struct ha *ha)
{
    if (round_has(&ha->round, ZNODE_DENIED))
        show_refusal(ha, ZNODE_DENIED);
    else if (round_has(&ha->round, ZNODE_FAILED))
        show_refusal(ha, ZNODE_FAILED);
    else if (ha->online && !round_has(&ha->round, ZNODE_LOST))
        return false;
    end_pass(ha, PASS_FAILED);
    return true;
}

static void after_candidates(void *arg)
{
    struct ha *ha = arg;
    struct pass *pass = ha->pass;
    struct error ignored;
    ha_picture picture;

    if (gave_up(ha))
        return;
    for (size_t i = 0; i < pass->count; i++) {
        if (pass->candidates[i].reply->status == ZNODE_MISSING) {
            end_pass(ha, PASS_AGAIN);
            return;
        }
    }
    qsort(pass->candidates, pass->count, sizeof *pass->candidates, compare_age);
    pass->leader = round_open(&ha->round, pass->record, &layout_leader, &ignored);
    picture = picture_of(ha);
    view_set_picture(&ha->view, &picture);
    view_set_problem(&ha->view, NULL);
    if (ha->self != NULL)
        contend(ha);
    else
        end_pass(ha, PASS_SETTLED);
}

static void after_names(void *arg)
{
    struct ha *ha = arg;
    struct pass *pass = ha->pass;

    if (gave_up(ha))
        return;
    if (ha->self != NULL &&
        (pass->epoch->status != ZNODE_OK || pass->names->status != ZNODE_OK ||
         pass->folders[0]->status != ZNODE_OK || pass->folders[1]->status != ZNODE_OK)) {
        if (ha->view.shown.leading)
            election_end_term(ha);
        lay_out(ha);
        round_await(&ha->round, after_lay_out);
        return;
    }
    pass->count = pass->names->children.len;
    pass->candidates = ARENA_NEW(&ha->round.arena, struct candidate, pass->count);
    for (size_t i = 0; i < pass->count; i++) {
        skink_str name = pass->names->children.items[i];

        pass->candidates[i] = (struct candidate){
            name, round_read(&ha->round, ZNODE_GET, candidate_path(ha, name), false)};
    }
    round_await(&ha->round, after_candidates);
}

static void begin_pass(struct ha *ha)
{
    struct round *round = &ha->round;
    struct pass *pass = ha->pass = ARENA_NEW(&round->arena, struct pass, 1);

    ha->outdated = false;
    if (ha->self != NULL)
        pass->epoch = round_read(round, ZNODE_GET, path_of(ha, LAYOUT_EPOCH), false);
    pass->record = round_read(round, ZNODE_GET, path_of(ha, LAYOUT_LEADER), true);
    pass->names = round_read(round, ZNODE_CHILDREN, path_of(ha, LAYOUT_CANDIDATES), true);
    if (ha->self != NULL) {
        pass->folders[0] = round_read(round, ZNODE_GET, path_of(ha, LAYOUT_JOBS), false);
        pass->folders[1] = round_read(round, ZNODE_GET, path_of(ha, LAYOUT_RESULTS), false);
    }
    round_await(round, after_names);
}

/* ---- Events ---- */

void election_wake(struct ha *ha)
{
    ha->outdated = true;
    timer_start(ha->timer, 0);
}

static void on_timer(void *arg)
{
    struct ha *ha = arg;

    if (ha->handlers.changed == NULL)
        return;
    if (ha->online && ha->pass == NULL && ha->outdated)
        begin_pass(ha);
    tell_owner(ha);
}

static void on_connected(void *arg, bool new_session)
{
    struct ha *ha = arg;

    ha->online = true;
    if (new_session)
        election_end_term(ha);
    store_resend(ha->store);
    election_wake(ha);
}

static void on_disconnected(void *arg, const char *why)
{
    struct ha *ha = arg;

    ha->online = false;
    ha->to_depose = (ha_epoch){0};
    view_set_problem(&ha->view, why);
    election_wake(ha);
}

static void on_changed(void *arg)
{
    election_wake(arg);
}

static void on_broken(void *arg)
{
    election_end_term(arg);
}

void election_init(struct ha *ha)
{
    static const struct znodes_handlers handlers = {on_connected, on_disconnected, on_changed};

    ha->timer = timer_new(ha->loop, on_timer, ha);
    ha->round = (struct round){.znodes = ha->znodes, .arg = ha};
    ha->store = store_new(ha->loop, ha->znodes, ha->root, on_broken, ha);
    if (ha->znodes != NULL) {
        ha->znodes->handlers = &handlers;
        ha->znodes->arg = ha;
    }
}
