/* Nexmark's events against their definition, and each installed query against a plain loop. */
#include <inttypes.h>

#include "examples/nexmark/events.h"
#include "tests/examples/example.h"

#define SEED "7"
#define I64  "%" PRId64

/* Two and a half windows, and a size at which every bid can be printed. */
enum { LONG_ROUNDS = 50000, SHORT_ROUNDS = 1000, WINDOW_MS = 10000, STEP_MS = 2000 };

struct house {
    world world;
    char letters[LETTERS], digits[DIGITS];
    struct draw draws[DRAWS];
};

static struct house *house_new(void)
{
    struct house *house = NEW(struct house);

    world_init(&house->world, strtoull(SEED, NULL, 10), house->letters, house->digits);
    draws_init(house->draws, &house->world);
    return house;
}

static bid nth_bid(const world *w, int64_t n)
{
    const struct house *house = CONTAINER_OF(w, struct house, world);

    return bid_of(bidding_of(w, house->draws, n / ROUND_BIDS), n % ROUND_BIDS);
}

static auction nth_auction(const world *w, int64_t n)
{
    return auction_of(w, n / ROUND_AUCTIONS, n % ROUND_AUCTIONS);
}

/* Room for something about each id that the rounds can name. */
static int64_t *by_id(int64_t rounds)
{
    return NEW_ARRAY(int64_t,
                     (size_t)(FIRST_ID + rounds * ROUND_AUCTIONS + ACTIVE_PEOPLE + IDS_AHEAD));
}

/* Bids come from a sample of some 8,000 draws, so a share of a half deviates by 1.1% of itself. */
static void assert_share(int64_t part, int64_t whole, int per_mille)
{
    assert_in_range(part * 1000 / whole, per_mille * 96 / 100, per_mille * 104 / 100);
}

static void the_events_have_their_sizes_and_skew(void **state)
{
    enum { BIDS = LONG_ROUNDS * ROUND_BIDS, AUCTIONS = LONG_ROUNDS * ROUND_AUCTIONS };
    struct house *house = house_new();
    const world *w = &house->world;
    int64_t bytes[3] = {0}, hot[4] = {0}, cheap = 0, lifetimes = 0;

    (void)state;
    for (int64_t n = 0; n < LONG_ROUNDS; n++) {
        person p = person_of(w, n);

        bytes[0] +=
            8 + p.name.len + p.email.len + p.card.len + p.city.len + p.state.len + p.extra.len;
    }
    for (int64_t n = 0; n < AUCTIONS; n++) {
        auction a = nth_auction(w, n);

        bytes[1] += 48 + a.item.len + a.description.len + a.extra.len;
        hot[0] += a.seller - FIRST_ID == n / ROUND_AUCTIONS / 100 * 100;
        lifetimes += a.expires - a.time;
        assert_in_range(a.category, 10, 14);
        assert_true(a.reserve > a.initial_bid);
    }
    for (int64_t n = 0; n < BIDS; n++) {
        int64_t round = n / ROUND_BIDS;
        bid b = nth_bid(w, n);

        bytes[2] += 32 + b.extra.len;
        hot[1] += b.auction - FIRST_ID == (round * 3 + 2) / 100 * 100;
        hot[2] += b.bidder - FIRST_ID == round / 100 * 100 + 1;
        hot[3] += b.channel.ptr < house->letters + HOT_CHANNELS;
        cheap += b.price < 10000;
        assert_in_range(b.price, 100, 100000000);
        assert_in_range(b.auction + 100, FIRST_ID + round * 3 + 3,
                        FIRST_ID + (round < 33 ? 209 : round * 3 + 112));
    }
    assert_share(bytes[0], LONG_ROUNDS, 200 * 1000);
    assert_share(bytes[1], AUCTIONS, 500 * 1000);
    assert_share(bytes[2], BIDS, 100 * 1000);
    assert_share(hot[0], AUCTIONS, 750);
    assert_share(hot[1], BIDS, 500);
    assert_share(hot[2], BIDS, 750);
    assert_share(hot[3], BIDS, 500);
    assert_share(cheap, BIDS, 333);
    assert_share(lifetimes, AUCTIONS, 17 * 1000);
    assert_int_equal(time_of(100000 / ROUND_EVENTS), START_MS + 1000);
    free(house);
}

/* ---- The plain loops ---- */

static void put_offer(struct buffer *out, bid b)
{
    buffer_printf(out, "(" I64 "," I64 "," I64 "," I64 "," STR_FORMAT ")\n", b.auction, b.bidder,
                  b.price, b.time, STR_ARG(b.extra));
}

static void put_four(struct buffer *out, int64_t a, int64_t b, int64_t c, int64_t d)
{
    buffer_printf(out, "(" I64 "," I64 "," I64 "," I64 ")\n", a, b, c, d);
}

static void plain_q0(const world *w, int64_t rounds, struct buffer *out)
{
    for (int64_t n = 0; n < rounds * ROUND_BIDS; n++)
        put_offer(out, nth_bid(w, n));
}

static void plain_q1(const world *w, int64_t rounds, struct buffer *out)
{
    for (int64_t n = 0; n < rounds * ROUND_BIDS; n++) {
        bid b = nth_bid(w, n);

        b.price = b.price * 908 / 1000;
        put_offer(out, b);
    }
}

static void plain_q2(const world *w, int64_t rounds, struct buffer *out)
{
    for (int64_t n = 0; n < rounds * ROUND_BIDS; n++) {
        bid b = nth_bid(w, n);

        if (b.auction % 123 == 0)
            buffer_printf(out, "(" I64 "," I64 ")\n", b.auction, b.price);
    }
}

static void plain_q3(const world *w, int64_t rounds, struct buffer *out)
{
    for (int64_t n = 0; n < rounds * ROUND_AUCTIONS; n++) {
        auction a = nth_auction(w, n);
        person p = person_of(w, a.seller - FIRST_ID);

        if (a.category == 10 && a.seller - FIRST_ID < rounds &&
            (str_is(p.state, "OR") || str_is(p.state, "ID") || str_is(p.state, "CA")))
            buffer_printf(out, "(%s,%s,%s," I64 ")\n", p.name.ptr, p.city.ptr, p.state.ptr, a.id);
    }
}

static void plain_q4(const world *w, int64_t rounds, struct buffer *out)
{
    enum { SECONDS = LONG_ROUNDS / ROUNDS_PER_MS / 1000 + 1 };
    int64_t *highest = by_id(rounds), sold[CATEGORIES][SECONDS] = {0};
    int64_t sum[CATEGORIES][SECONDS] = {0};

    for (int64_t n = 0; n < rounds * ROUND_BIDS; n++) {
        bid b = nth_bid(w, n);
        auction a = nth_auction(w, b.auction - FIRST_ID);

        if (b.time >= a.time && b.time <= a.expires && b.price > highest[a.id])
            highest[a.id] = b.price;
    }
    for (int64_t n = 0; n < rounds * ROUND_AUCTIONS; n++) {
        auction a = nth_auction(w, n);

        sold[a.category - FIRST_CATEGORY][(a.expires - START_MS) / 1000] += highest[a.id] > 0;
        sum[a.category - FIRST_CATEGORY][(a.expires - START_MS) / 1000] += highest[a.id];
    }
    for (int64_t category = 0; category < CATEGORIES; category++) {
        for (int64_t second = 0, count = 0, total = 0; second < SECONDS; second++) {
            count += sold[category][second];
            total += sum[category][second];
            if (sold[category][second] > 0)
                put_four(out, FIRST_CATEGORY + category, START_MS + (second + 1) * 1000, count,
                         total / count);
        }
    }
    free(highest);
}

/* The number of the first bid at that time or after it. */
static int64_t first_bid_at(int64_t ms, int64_t rounds)
{
    int64_t round = ms > START_MS ? (ms - START_MS) * ROUNDS_PER_MS : 0;

    return (round < rounds ? round : rounds) * ROUND_BIDS;
}

static void plain_q5(const world *w, int64_t rounds, struct buffer *out)
{
    for (int64_t start = START_MS - WINDOW_MS + STEP_MS; start < time_of(rounds);
         start += STEP_MS) {
        int64_t *counts = by_id(rounds), most = 0, until = first_bid_at(start + WINDOW_MS, rounds);

        for (int64_t n = first_bid_at(start, rounds); n < until; n++) {
            int64_t count = ++counts[nth_bid(w, n).auction];

            most = count > most ? count : most;
        }
        for (int64_t id = 0; id < FIRST_ID + rounds * ROUND_AUCTIONS + IDS_AHEAD; id++)
            if (counts[id] == most)
                put_four(out, id, most, start, start + WINDOW_MS);
        free(counts);
    }
}

static void plain_q7(const world *w, int64_t rounds, struct buffer *out)
{
    size_t windows = 0;

    for (int64_t start = START_MS; start < time_of(rounds); start += WINDOW_MS, windows++) {
        int64_t from = first_bid_at(start, rounds), until = first_bid_at(start + WINDOW_MS, rounds);
        int64_t most = 0;

        for (int64_t n = from; n < until; n++)
            most = nth_bid(w, n).price > most ? nth_bid(w, n).price : most;
        for (int64_t n = from; n < until; n++)
            if (nth_bid(w, n).price == most)
                put_offer(out, nth_bid(w, n));
    }
    assert_true(count_of(buffer_text(out), "\n") > windows); /* the seed has a tie */
}

static void plain_q8(const world *w, int64_t rounds, struct buffer *out)
{
    int64_t *seen = by_id(rounds);

    for (int64_t n = 0; n < rounds * ROUND_AUCTIONS; n++) {
        auction a = nth_auction(w, n);
        person p = person_of(w, a.seller - FIRST_ID);

        if (p.id - FIRST_ID < rounds && p.time / WINDOW_MS == a.time / WINDOW_MS &&
            seen[p.id]++ == 0)
            buffer_printf(out, "(" I64 ",%s," I64 ")\n", p.id, p.name.ptr,
                          p.time - p.time % WINDOW_MS);
    }
    free(seen);
}

/* A bidder is active for half a second, and so has one session. */
static void plain_q11(const world *w, int64_t rounds, struct buffer *out)
{
    int64_t *counts = by_id(rounds), *first = by_id(rounds), *last = by_id(rounds);

    for (int64_t n = 0; n < rounds * ROUND_BIDS; n++) {
        bid b = nth_bid(w, n);

        if (counts[b.bidder]++ == 0)
            first[b.bidder] = b.time;
        last[b.bidder] = b.time;
    }
    for (int64_t id = 0; id < FIRST_ID + rounds + IDS_AHEAD; id++) {
        assert_true(last[id] - first[id] < WINDOW_MS);
        if (counts[id] > 0)
            put_four(out, id, counts[id], first[id], last[id] + WINDOW_MS);
    }
    free(counts);
    free(first);
    free(last);
}

/* ---- The queries ---- */

static void run_query(struct scene *scene, const char *query, int64_t rounds)
{
    assert_status(EXAMPLE(scene, "-p", "3", "Nexmark.so", "--query", query, "--seed", SEED,
                          "--events", scene_printf(scene, I64, rounds * ROUND_EVENTS), "--output",
                          query),
                  0);
}

static void each_query_in_event_time_gives_what_its_loop_does(void **state)
{
    static const struct {
        const char *name;
        void (*plain)(const world *w, int64_t rounds, struct buffer *out);
        int64_t rounds;
    } queries[] = {
        {"q0", plain_q0, SHORT_ROUNDS},  {"q1", plain_q1, SHORT_ROUNDS},
        {"q2", plain_q2, SHORT_ROUNDS},  {"q3", plain_q3, LONG_ROUNDS},
        {"q4", plain_q4, LONG_ROUNDS},   {"q5", plain_q5, LONG_ROUNDS},
        {"q7", plain_q7, LONG_ROUNDS},   {"q8", plain_q8, LONG_ROUNDS},
        {"q11", plain_q11, LONG_ROUNDS},
    };
    struct house *house = house_new();

    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        struct buffer expected = {0};

        queries[i].plain(&house->world, queries[i].rounds, &expected);
        assert_true(expected.size > 0);
        run_query(*state, queries[i].name, queries[i].rounds);
        assert_output(*state, queries[i].name, &expected);
    }
    free(house);
}

/* A run may cross the end of a window, so only the totals are certain. */
static void q12_counts_each_bid_once(void **state)
{
    struct house *house = house_new();
    int64_t *expected = by_id(SHORT_ROUNDS), *found = by_id(SHORT_ROUNDS);

    for (int64_t n = 0; n < (int64_t)SHORT_ROUNDS * ROUND_BIDS; n++)
        expected[nth_bid(&house->world, n).bidder]++;
    run_query(*state, "q12", SHORT_ROUNDS);
    for (char *text = (char *)folder_text(*state, "q12"); *text != '\0'; text += strlen(")\n")) {
        int64_t bidder = strtoll(text + 1, &text, 10), start;

        assert_in_range(bidder, FIRST_ID, FIRST_ID + SHORT_ROUNDS + IDS_AHEAD - 1);
        found[bidder] += strtoll(text + 1, &text, 10);
        start = strtoll(text + 1, &text, 10);
        assert_int_equal(start % WINDOW_MS, 0);
        assert_int_equal(strtoll(text + 1, &text, 10), start + WINDOW_MS);
    }
    assert_memory_equal(found, expected, (FIRST_ID + SHORT_ROUNDS + IDS_AHEAD) * sizeof *found);
    free(expected);
    free(found);
    free(house);
}

static void a_digest_stands_for_all_results(void **state)
{
    struct house *house = house_new();
    int64_t count = 0, sum = 0;
    const struct command *run = EXAMPLE(
        *state, "-p", "2", "-Dexecution.checkpointing.interval=10ms", "Nexmark.so", "--query", "q2",
        "--seed", SEED, "--events", "50000", "--rate", "250000", "--results", "digest");

    for (int64_t n = 0; n < (int64_t)SHORT_ROUNDS * ROUND_BIDS; n++) {
        bid b = nth_bid(&house->world, n);

        if (b.auction % 123 == 0) {
            count++;
            sum += mix((uint64_t)(b.auction * 1000003 + b.price) * 1000003 * 1000003) >> 40;
        }
    }
    free(house);
    assert_status(run, 0);
    assert_contains(run->out, scene_printf(*state, "count (java.lang.Long): " I64 "\n", count));
    assert_contains(run->out, scene_printf(*state, "hashes (java.lang.Long): " I64 "\n", sum));
}

static void it_prints_by_default_and_names_bad_flags(void **state)
{
    static const char *const cases[][3] = {{"--query", "q6", "there is no query \"q6\""},
                                           {"--results", "some", "--results is \"all\" or"}};
    const struct command *run = EXAMPLE(*state, "Nexmark.so", "--query", "q0");

    assert_status(run, 0);
    assert_int_equal(count_of(printed(*state, run), "\n"), ROUND_BIDS);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        run = EXAMPLE(*state, "Nexmark.so", cases[i][0], cases[i][1]);
        assert_status(run, 1);
        assert_contains(run->err, cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_events_have_their_sizes_and_skew),
        SCENE_TEST(each_query_in_event_time_gives_what_its_loop_does),
        SCENE_TEST(q12_counts_each_bid_once),
        SCENE_TEST(a_digest_stands_for_all_results),
        SCENE_TEST(it_prints_by_default_and_names_bad_flags),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
