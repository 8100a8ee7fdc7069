#include "jobmanager/uid_matching.h"

#include <xxhash.h>

/* One operator of either side. */
struct party {
    const operator_identity *identity;
    skink_str uid;
    bool is_pinned;        /* by a .uid in the job, so that marks do not count */
    struct party *suspect; /* with which it alone shares a mark */
    bool has_two_suspects;
    struct party *match;
};

struct sighting {
    uint64_t mark;
    struct party *party;
    bool is_stored;
};

struct side {
    struct party *parties;
    size_t count;
};

static bool goes_by_marks(const struct party *party)
{
    return !party->is_pinned && party->identity->stem.len > 0;
}

static bool are_namesakes(const struct party *a, const struct party *b)
{
    return goes_by_marks(a) && goes_by_marks(b) && str_equal(a->identity->stem, b->identity->stem);
}

static void pair(struct party *a, struct party *b)
{
    a->match = b;
    b->match = a;
}

/* ---- By marks ---- */

static void add_sightings(struct side side, bool is_stored, struct buffer *sightings)
{
    for (struct party *party = side.parties; party < side.parties + side.count; party++) {
        const operator_identity *identity = party->identity;
        const operator_marks lists[] = {identity->traits, identity->signatures};

        for (size_t i = 0; goes_by_marks(party) && i < COUNT_OF(lists); i++)
            for (size_t j = 0; j < lists[i].len; j++)
                BUFFER_PUSH(
                    sightings, struct sighting,
                    XXH3_64bits_withSeed(identity->stem.ptr, identity->stem.len, lists[i].items[j]),
                    party, is_stored);
    }
}

static int compare_sightings(const void *a, const void *b)
{
    const struct sighting *x = a, *y = b;

    return (x->mark > y->mark) - (x->mark < y->mark);
}

static void suspect(struct party *party, struct party *other)
{
    party->has_two_suspects |= party->suspect != NULL && party->suspect != other;
    party->suspect = other;
}

static void pair_by_marks(struct side job, struct side stored)
{
    struct buffer sightings = {0};
    struct sighting *all;
    size_t count;

    add_sightings(job, false, &sightings);
    add_sightings(stored, true, &sightings);
    all = BUFFER_ITEMS(&sightings, struct sighting);
    count = BUFFER_COUNT(&sightings, struct sighting);
    if (count > 0)
        qsort(all, count, sizeof *all, compare_sightings);
    for (size_t i = 0, end = 0; i < count; i = end) {
        while (end < count && all[end].mark == all[i].mark)
            end++;
        if (end == i + 2 && all[i].is_stored != all[i + 1].is_stored) {
            suspect(all[i].party, all[i + 1].party);
            suspect(all[i + 1].party, all[i].party);
        }
    }
    for (struct party *ours = job.parties; ours < job.parties + job.count; ours++)
        if (ours->suspect != NULL && !ours->has_two_suspects && !ours->suspect->has_two_suspects)
            pair(ours, ours->suspect);
    buffer_free(&sightings);
}

/* ---- By elimination ---- */

struct census {
    size_t all, spare;
    struct party *last_spare;
};

static struct census count_namesakes(const struct party *of, struct side side)
{
    struct census census = {0};

    for (struct party *party = side.parties; party < side.parties + side.count; party++) {
        if (!are_namesakes(of, party))
            continue;
        census.all++;
        if (party->match == NULL) {
            census.spare++;
            census.last_spare = party;
        }
    }
    return census;
}

static bool has_traits_of(const struct party *party, const struct party *other)
{
    const operator_marks own = party->identity->traits, wanted = other->identity->traits;
    size_t found = 0;

    for (size_t i = 0; i < wanted.len; i++)
        for (size_t j = 0; j < own.len; j++)
            found += own.items[j] == wanted.items[i];
    return found == wanted.len;
}

static void pair_if_last(struct party *ours, struct side job, struct side stored)
{
    const struct census here = count_namesakes(ours, job), there = count_namesakes(ours, stored);
    struct party *theirs = there.last_spare;

    if (ours->match != NULL || here.spare != 1 || there.spare != 1 || ours->has_two_suspects ||
        theirs->has_two_suspects)
        return;
    if (here.all + there.all == 2 || has_traits_of(ours, theirs) || has_traits_of(theirs, ours))
        pair(ours, theirs);
}

/* ---- Uids ---- */

static struct party *party_with_uid(struct side side, skink_str uid)
{
    for (size_t i = 0; i < side.count; i++)
        if (str_equal(side.parties[i].uid, uid))
            return &side.parties[i];
    return NULL;
}

static void pair_up(struct side job, struct side stored)
{
    for (struct party *ours = job.parties; ours < job.parties + job.count; ours++) {
        struct party *theirs = ours->is_pinned ? party_with_uid(stored, ours->uid) : NULL;

        if (theirs != NULL) {
            theirs->is_pinned = true;
            pair(ours, theirs);
        }
    }
    pair_by_marks(job, stored);
    for (size_t i = 0; i < job.count; i++)
        pair_if_last(&job.parties[i], job, stored);
}

/* A new operator must not have the uid of a stored one, whose state a worker would give it. */
static void settle_uids(struct side job, struct side stored, struct arena *arena)
{
    unsigned number = 0;
    skink_str stem = {0};

    for (struct party *ours = job.parties; ours < job.parties + job.count; ours++)
        if (ours->match != NULL)
            ours->uid = ours->match->uid;
    for (struct party *ours = job.parties; ours < job.parties + job.count; ours++) {
        skink_str uid = ours->uid;

        if (ours->match != NULL || party_with_uid(stored, uid) == NULL)
            continue;
        if (!str_equal(stem, ours->identity->stem))
            number = 0;
        stem = ours->identity->stem;
        while (party_with_uid(stored, uid) != NULL || party_with_uid(job, uid) != NULL)
            uid = default_uid(stem, ++number, arena);
        ours->uid = uid;
    }
}

static graph_operator *spec_of(const struct party *ours)
{
    return CONTAINER_OF(ours->identity, graph_operator, identity);
}

void match_uids(job_graph *graph, struct stored_operator *stored, size_t count, struct arena *arena)
{
    struct side job, theirs = {ARENA_NEW(arena, struct party, count), count};
    struct buffer ours = {0};

    for (size_t i = 0; i < count; i++)
        theirs.parties[i] =
            (struct party){&stored[i].snapshot->identity, .uid = stored[i].snapshot->uid};
    for (size_t v = 0; v < graph->vertices.len; v++) {
        const graph_operators specs = graph->vertices.items[v].operators;

        for (const graph_operator *spec = specs.items; spec < specs.items + specs.len; spec++)
            BUFFER_PUSH(&ours, struct party, &spec->identity, spec->uid,
                        .is_pinned = spec->identity.stem.len == 0);
    }
    job = (struct side){BUFFER_ITEMS(&ours, struct party), BUFFER_COUNT(&ours, struct party)};
    pair_up(job, theirs);
    settle_uids(job, theirs, arena);
    for (size_t i = 0; i < job.count; i++)
        spec_of(&job.parties[i])->uid = job.parties[i].uid;
    for (size_t i = 0; i < count; i++) {
        const struct party *match = theirs.parties[i].match;

        stored[i].heir = match != NULL ? spec_of(match) : NULL;
        stored[i].is_in_doubt = match == NULL && count_namesakes(&theirs.parties[i], job).spare > 0;
    }
    buffer_free(&ours);
}
