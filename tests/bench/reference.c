/* The right answer of each workload in docs/performance.md, computed by one plain loop with no
 * engine. Its time is the floor: dense arrays, one thread, no shuffle and no fault tolerance.
 *
 *   reference WORKLOAD EVENTS KEYS SEED [TEXT-DIR]    prints "count sum-of-hashes"
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uint64_t u64;
struct event {
    u64 key, value, time;
};

enum { START = 100000, JITTER = 100, PER_MS = 1000, TEXT_FILES = 8 };
static u64 events, keys, seed, results, digest;

static inline u64 mix(u64 x)
{
    x *= 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

static inline void emit(u64 a, u64 b, u64 c)
{
    results++;
    digest += mix(a * 1000003 + b * 10007 + c);
}

static inline struct event event(u64 stream, u64 i)
{
    u64 r = mix((stream << 40) + i);
    return (struct event){(r & 0xffffffff) * keys >> 32, (r >> 32 & 0xffff) % 1000,
                          START + i / PER_MS - (r >> 48) % JITTER};
}

static inline void fold(struct event *into, struct event e)
{
    into->value += e.value;
    if (e.time > into->time)
        into->time = e.time;
}

static void chain(void)
{
    for (u64 i = 0; i < events; i++) {
        struct event e = event(seed, i);
        if (e.value * 908 / 1000 % 3)
            emit(e.key, e.value * 908 / 1000, e.time);
    }
}

/* Windows of `span` panes, one starting at each pane. */
static inline void windows(u64 pane_ms, u64 span)
{
    u64 first = (START - JITTER) / pane_ms, count = (START + events / PER_MS) / pane_ms - first + 1;
    struct event *panes = calloc(count * keys, sizeof *panes);
    for (u64 i = 0; i < events; i++) {
        struct event e = event(seed, i);
        fold(&panes[(e.time / pane_ms - first) * keys + e.key], e);
    }
    for (u64 last = 0; last < count + span - 1; last++)
        for (u64 key = 0; key < keys; key++) {
            struct event total = {0};
            for (u64 back = 0; back < span && back <= last; back++)
                if (last - back < count)
                    fold(&total, panes[(last - back) * keys + key]);
            if (total.time)
                emit(key, total.value, total.time);
        }
    free(panes);
}

/* An event may arrive after a later one and bridge two sessions, so each key keeps two open. */
static void session(void)
{
    enum { GAP = 1000 };
    struct open {
        uint32_t first, last, sum;
    }(*open)[2] = calloc(keys, sizeof *open);
    for (u64 i = 0; i < events; i++) {
        struct event e = event(seed, i);
        struct open *old = &open[e.key][0], *now = &open[e.key][1];
        if (!now->last || e.time > now->last + GAP) {
            if (old->last)
                emit(e.key, old->sum, old->last);
            *old = *now;
            *now = (struct open){e.time, e.time, 0};
        }
        now->sum += e.value;
        if (e.time < now->first)
            now->first = e.time;
        if (e.time > now->last)
            now->last = e.time;
        if (old->last && now->first <= old->last + GAP) {
            now->sum += old->sum;
            now->first = old->first;
            old->last = 0;
        }
    }
    for (u64 key = 0; key < keys; key++)
        for (int n = 0; n < 2; n++)
            if (open[key][n].last)
                emit(key, open[key][n].sum, open[key][n].last);
    free(open);
}

static void join(void)
{
    uint32_t *head = malloc(keys * sizeof *head);
    struct link {
        uint32_t next, value;
    } *links = calloc((1000 + JITTER + 1) * PER_MS, sizeof *links);
    for (u64 second = START / 1000 - 1; second * 1000 <= START + events / PER_MS; second++) {
        u64 from = second * 1000 < START ? 0 : (second * 1000 - START) * PER_MS;
        u64 to = (second * 1000 + 1000 + JITTER - START) * PER_MS;
        uint32_t used = 0;
        if (to > events)
            to = events;
        memset(head, 0, keys * sizeof *head);
        for (u64 i = from; i < to; i++) {
            struct event e = event(seed, i);
            if (e.time / 1000 != second)
                continue;
            links[++used] = (struct link){head[e.key], e.value};
            head[e.key] = used;
        }
        for (u64 i = from; i < to; i++) {
            struct event e = event(seed + 1, i);
            if (e.time / 1000 != second)
                continue;
            for (uint32_t at = head[e.key]; at; at = links[at].next)
                emit(e.key, links[at].value, e.value);
        }
    }
    free(links);
    free(head);
}

static void state(void)
{
    struct {
        u64 count, sum;
    } *totals = calloc(keys, sizeof *totals);
    for (u64 i = 0; i < events; i++) {
        struct event e = event(seed, i);
        totals[e.key].sum += e.value;
        emit(e.key, ++totals[e.key].count, 0);
    }
    free(totals);
}

static void shuffle(void)
{
    for (u64 i = 0; i < events; i++) {
        struct event e = event(seed, i);
        u64 length = 50 + e.value % 101;
        emit(e.key, length, 'a' + (e.value % 26 + length - 1) % 26);
    }
}

/* Writes the text as well: distinct words whose frequencies fall off as 1/rank, twelve a line. */
static void wordcount(const char *dir)
{
    u64 *counts = calloc(keys + 1, sizeof *counts);
    for (u64 file = 0, i = 0; file < TEXT_FILES; file++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/text-%" PRIu64 ".txt", dir, file);
        FILE *out = fopen(path, "w");
        if (!out)
            perror(path), exit(1);
        for (u64 end = events * (file + 1) / TEXT_FILES; i < end; i++) {
            u64 rank = (u64)pow((double)keys, (double)(mix((seed << 40) + i) >> 11) * 0x1p-53),
                length = 0;
            char word[32] = "";
            for (u64 pad = mix(rank + seed); length < mix(rank) % 6; pad /= 13)
                word[length++] = 'n' + pad % 13;
            for (u64 digits = rank; digits; digits /= 13)
                word[length++] = 'a' + digits % 13;
            emit(word[0], length, ++counts[rank]);
            word[length++] = i % 12 == 11 || i + 1 == end ? '\n' : ' ';
            fwrite_unlocked(word, 1, length, out);
        }
        if (fclose(out))
            perror(path), exit(1);
    }
    free(counts);
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return fputs("usage: reference WORKLOAD EVENTS KEYS SEED [TEXT-DIR]\n", stderr), 2;
    const char *name = argv[1];
    events = strtoull(argv[2], NULL, 10), keys = strtoull(argv[3], NULL, 10),
    seed = strtoull(argv[4], NULL, 10);
    if (!strcmp(name, "chain"))
        chain();
    else if (!strcmp(name, "tumbling"))
        windows(10000, 1);
    else if (!strcmp(name, "sliding"))
        windows(2000, 5);
    else if (!strcmp(name, "session"))
        session();
    else if (!strcmp(name, "join"))
        join();
    else if (!strcmp(name, "state"))
        state();
    else if (!strcmp(name, "shuffle"))
        shuffle();
    else if (!strcmp(name, "wordcount") && argc > 5)
        wordcount(argv[5]);
    else
        return fprintf(stderr, "reference: unknown workload %s\n", name), 2;
    printf("%" PRIu64 " %" PRIu64 "\n", results, digest);
}
