#include "drill/audit.h"

#include "ha/layout.h"

struct term {
    uint64_t epoch;
    int64_t began; /* a transaction id */
};

struct inspection {
    struct round round;
    char *root;
    char *job_path;
    bool busy, outdated;
    const znode_reply *parts[PART_COUNT], *job, *epoch, *top;
    int64_t last_seen[PART_COUNT];
    struct buffer terms;
};

static void refresh(struct audit *audit);

static void note_term(struct inspection *inspection, const znode_reply *epoch)
{
    const struct term *terms = BUFFER_ITEMS(&inspection->terms, struct term);
    size_t count = BUFFER_COUNT(&inspection->terms, struct term);

    if (count == 0 || terms[count - 1].began != epoch->modified)
        BUFFER_PUSH(&inspection->terms, struct term, (uint64_t)epoch->version, epoch->modified);
}

static bool is_stale(const struct inspection *inspection, uint64_t epoch, int64_t transaction)
{
    const struct term *terms = BUFFER_ITEMS(&inspection->terms, struct term);

    for (size_t i = 0; i < BUFFER_COUNT(&inspection->terms, struct term); i++)
        if (terms[i].epoch > epoch && terms[i].began < transaction)
            return true;
    return false;
}

static void note_part(struct audit *audit, enum job_part part)
{
    struct inspection *inspection = audit->inspection;
    const znode_reply *reply = inspection->parts[part];
    struct error ignored;
    const stored_part *value =
        round_open(&inspection->round, reply, &layout_parts[part].format, &ignored);

    if (value == NULL || reply->modified == inspection->last_seen[part])
        return;
    inspection->last_seen[part] = reply->modified;
    audit->writes++;
    audit->stale_writes += is_stale(inspection, value->epoch, reply->modified);
    if (value->checkpoints.len > 0)
        audit->checkpoint = value->checkpoints.items[value->checkpoints.len - 1].id;
}

static size_t count_znodes(const struct inspection *inspection)
{
    static const char *const expected[] = {LAYOUT_EPOCH, LAYOUT_LEADER, LAYOUT_SCAFFOLD};
    str_list names = inspection->top->children;
    size_t count = names.len + inspection->job->children.len;

    for (size_t i = 0; i < names.len; i++)
        for (size_t j = 0; j < COUNT_OF(expected); j++)
            count -= str_is(names.items[i], expected[j]);
    return count + (inspection->job->status != ZNODE_MISSING);
}

static void after_reading(void *arg)
{
    struct audit *audit = arg;
    struct inspection *inspection = audit->inspection;

    if (!round_has(&inspection->round, ZNODE_LOST) && inspection->epoch->status == ZNODE_OK) {
        note_term(inspection, inspection->epoch);
        for (enum job_part part = 0; part < PART_COUNT; part++)
            note_part(audit, part);
        audit->znodes = count_znodes(inspection);
    }
    round_clear(&inspection->round);
    inspection->busy = false;
    if (inspection->outdated)
        refresh(audit);
}

static void refresh(struct audit *audit)
{
    struct inspection *inspection = audit->inspection;
    struct round *round = &inspection->round;

    inspection->outdated = inspection->busy;
    if (inspection->busy)
        return;
    inspection->busy = true;
    for (enum job_part part = 0; part < PART_COUNT; part++) {
        skink_str path =
            arena_printf(&round->arena, "%s/%s", inspection->job_path, layout_parts[part].name);

        inspection->parts[part] = round_read(round, ZNODE_GET, path, true);
    }
    /* After the parts, so that the term in which each was written is known. */
    inspection->epoch = round_read(
        round, ZNODE_GET, arena_printf(&round->arena, "%s/" LAYOUT_EPOCH, inspection->root), true);
    inspection->job = round_read(round, ZNODE_CHILDREN, str_of(inspection->job_path), true);
    inspection->top = round_read(round, ZNODE_CHILDREN, str_of(inspection->root), true);
    round_await(round, after_reading);
}

static void on_changed(void *arg)
{
    refresh(arg);
}

static void on_connected(void *arg, bool new_session)
{
    (void)new_session;
    refresh(arg);
}

static void on_disconnected(void *arg, const char *why)
{
    (void)arg, (void)why;
}

struct audit *audit_new_taking(struct znodes *znodes, const char *root, const char *job_id)
{
    static const struct znodes_handlers handlers = {on_connected, on_disconnected, on_changed};
    struct audit *audit = NEW(struct audit);

    audit->inspection = NEW(struct inspection);
    audit->inspection->round = (struct round){.znodes = znodes, .arg = audit};
    audit->inspection->root = xstrdup(root);
    audit->inspection->job_path = xprintf("%s/" LAYOUT_JOBS "/%s", root, job_id);
    znodes->handlers = &handlers;
    znodes->arg = audit;
    return audit;
}

void audit_free(struct audit *audit)
{
    struct inspection *inspection;

    if (audit == NULL)
        return;
    inspection = audit->inspection;
    inspection->round.znodes->ops->close(inspection->round.znodes);
    round_clear(&inspection->round);
    buffer_free(&inspection->terms);
    free(inspection->job_path);
    free(inspection->root);
    free(inspection);
    free(audit);
}
