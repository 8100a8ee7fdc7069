/*
 * The events of an online auction house. They come in rounds of 1 person, 3 auctions and 46 bids,
 * and each is a function of the seed and its number alone. So any subtask can make any round, and
 * make it again after a restore.
 */
#ifndef NEXMARK_EVENTS_H
#define NEXMARK_EVENTS_H

#include <math.h>
#include <skink.h>

SKINK_RECORD(person, (int64_t, id), (skink_str, name), (skink_str, email), (skink_str, card),
             (skink_str, city), (skink_str, state), (int64_t, time), (skink_str, extra));
SKINK_RECORD(auction, (int64_t, id), (skink_str, item), (skink_str, description),
             (int64_t, initial_bid), (int64_t, reserve), (int64_t, time), (int64_t, expires),
             (int64_t, seller), (int64_t, category), (skink_str, extra));
SKINK_RECORD(bid, (int64_t, auction), (int64_t, bidder), (int64_t, price), (skink_str, channel),
             (skink_str, url), (int64_t, time), (skink_str, extra));

#define START_MS INT64_C(1700000000000)

enum {
    ROUND_AUCTIONS = 3,
    ROUND_BIDS = 46,
    ROUND_EVENTS = 1 + ROUND_AUCTIONS + ROUND_BIDS,
    ROUNDS_PER_MS = 2, /* 100,000 events a second */
    FIRST_ID = 1000,
    FIRST_CATEGORY = 10,
    CATEGORIES = 5,
    OPEN_AUCTIONS = 100,  /* the latest, which get the bids */
    ACTIVE_PEOPLE = 1000, /* the latest, who sell and bid */
    IDS_AHEAD = 10,       /* that are named before they exist */
    HOT_EVERY = 100,      /* ids */
    LIFETIME_MOST_MS = 33,
    HOT_CHANNELS = 4,
    CHANNELS = 10000,
    CHOICES = 1024, /* of each kind of text, and of each factor of a price */
    LETTERS = 10240,
    DIGITS = 5 * (CHOICES + 3),
    DRAW_STARTS = 8192,
    DRAWS = DRAW_STARTS + ROUND_BIDS - 1,
};

SKINK_ARRAY(factors, int64_t, CHOICES);

/* What follows from the seed. Free text is a stretch of the letters, and a card of the digits. */
SKINK_RECORD(world, (uint64_t, seed), (skink_str, letters), (skink_str, digits), (factors, coarse),
             (factors, fine));

/* The two halves of a wide product, which is signed since Java 17 has no other. */
static inline uint64_t mix(uint64_t x)
{
    uint64_t spread = x * 0x9e3779b97f4a7c15;
    __int128 product = (__int128)(int64_t)spread * (int64_t)(spread ^ 0xbf58476d1ce4e5b9);

    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

/* One of the four random words of an event. */
static inline uint64_t roll(const world *w, int64_t event, uint64_t word)
{
    return mix(w->seed + (uint64_t)event * 4 + word);
}

/* Each of these uses only the lowest bits: 20, or for a text 10. */
static inline int64_t below(uint64_t bits, int64_t count)
{
    return (int64_t)(bits & 0xfffff) * count >> 20;
}

static inline skink_str text_of(const world *w, uint64_t bits, size_t least, size_t most)
{
    size_t choice = bits % CHOICES;

    return (skink_str){w->letters.ptr + choice * 8, least + choice * (most - least + 1) / CHOICES};
}

static inline int64_t product_of(int64_t coarse, int64_t fine)
{
    return (coarse * fine + (1 << 29)) >> 30;
}

/* 100 x 10^(6u) for a random u from 0 to 1, as the product of two tables in fixed point. */
static inline int64_t price_of(const world *w, uint64_t bits)
{
    return product_of(w->coarse.items[bits / CHOICES % CHOICES], w->fine.items[bits % CHOICES]);
}

/* The hot id, or else one of the recent ones, or one that is still to come. */
struct pick {
    uint16_t is_hot, offset;
};

static inline struct pick pick_of(bool is_hot, int64_t recent, uint64_t bits)
{
    return (struct pick){is_hot, is_hot ? 0 : (uint16_t)below(bits, recent + IDS_AHEAD)};
}

static inline int64_t id_of(struct pick pick, int64_t hot, int64_t latest, int64_t recent)
{
    int64_t first = latest >= recent ? latest - recent + 1 : 0;

    return FIRST_ID + first + pick.is_hot * (hot - first) + pick.offset;
}

/* The world borrows the two arrays. */
static inline void world_init(world *w, uint64_t seed, char letters[static LETTERS],
                              char digits[static DIGITS])
{
    *w = (world){.seed = mix(seed), .letters = {letters, LETTERS}, .digits = {digits, DIGITS}};
    for (int i = 0; i < LETTERS; i++)
        letters[i] = (char)('a' + below(roll(w, -1 - i, 0), 26));
    for (int i = 0; i < DIGITS; i++)
        digits[i] = (char)(i % 5 == 4 ? ' ' : '0' + below(roll(w, -1 - i, 1), 10));
    for (int i = 0; i < CHOICES; i++) {
        w->coarse.items[i] = llround(100 * pow(10, 6.0 * i / CHOICES) * (1 << 10));
        w->fine.items[i] = llround(pow(10, 6.0 * i / CHOICES / CHOICES) * (1 << 20));
    }
}

static inline int64_t time_of(int64_t round)
{
    return START_MS + round / ROUNDS_PER_MS;
}

/* clang-format off */
#define TEXT(literal) {literal, sizeof(literal) - 1}
#define NAMES(first)                                                                  \
    TEXT(first " Abbott"), TEXT(first " Baker"), TEXT(first " Chen"),                 \
    TEXT(first " Duarte"), TEXT(first " Ellis"), TEXT(first " Fischer"),              \
    TEXT(first " Gupta"), TEXT(first " Hansen"), TEXT(first " Ito")
/* clang-format on */

/* The extra text brings a person to about 200 bytes, an auction to 500, and a bid to 100. */
static inline person person_of(const world *w, int64_t round)
{
    static const skink_str names[] = {NAMES("Alice"), NAMES("Bruno"), NAMES("Carla"), NAMES("Dev"),
                                      NAMES("Elena"), NAMES("Felix"), NAMES("Grace"), NAMES("Hugo"),
                                      NAMES("Irene"), NAMES("Jonas"), NAMES("Kira")};
    static const skink_str cities[] = {
        TEXT("Tucson"), TEXT("Flagstaff"), TEXT("Fresno"),  TEXT("Sacramento"), TEXT("Pocatello"),
        TEXT("Eugene"), TEXT("Salem"),     TEXT("Spokane"), TEXT("Tacoma"),     TEXT("Laramie")};
    static const skink_str states[] = {TEXT("AZ"), TEXT("CA"), TEXT("ID"),
                                       TEXT("OR"), TEXT("WA"), TEXT("WY")};
    uint64_t a = roll(w, round * ROUND_EVENTS, 0), b = roll(w, round * ROUND_EVENTS, 1);

    return (person){.id = FIRST_ID + round,
                    .name = names[below(a, 99)],
                    .email = text_of(w, b, 13, 21),
                    .card = {w->digits.ptr + (b >> 10) % CHOICES * 5, 19},
                    .city = cities[below(a >> 20, 10)],
                    .state = states[below(a >> 40, 6)],
                    .time = time_of(round),
                    .extra = text_of(w, b >> 20, 108, 162)};
}

/* Three in four come from the hot seller. One lasts, on average, until 100 more have opened. */
static inline auction auction_of(const world *w, int64_t round, int64_t index)
{
    int64_t event = round * ROUND_EVENTS + 1 + index, hot = round / HOT_EVERY * HOT_EVERY;
    uint64_t a = roll(w, event, 0), b = roll(w, event, 1), c = roll(w, event, 2);

    return (auction){.id = FIRST_ID + round * ROUND_AUCTIONS + index,
                     .item = text_of(w, c, 3, 19),
                     .description = text_of(w, c >> 10, 3, 99),
                     .initial_bid = price_of(w, a),
                     .reserve = price_of(w, a) + price_of(w, a >> 20),
                     .time = time_of(round),
                     .expires = time_of(round) + 1 + below(a >> 40, LIFETIME_MOST_MS),
                     .seller =
                         id_of(pick_of(b >> 62 != 0, ACTIVE_PEOPLE, b), hot, round, ACTIVE_PEOPLE),
                     .category = FIRST_CATEGORY + below(b >> 20, CATEGORIES),
                     .extra = text_of(w, c >> 20, 312, 468)};
}

/*
 * The random choices of a bid. To make them anew for each would take longer than most queries do,
 * so a round takes a random stretch of a table, and adds its own ids, time and factor of the price.
 */
struct draw {
    struct pick auction, bidder;
    int64_t coarse_price;
    uint16_t channel, extra_at, extra_len;
};

/* Half go to the hot auction, three in four come from the hot bidder, half by a hot channel. */
static inline void draws_init(struct draw draws[static DRAWS], const world *w)
{
    for (int i = 0; i < DRAWS; i++) {
        uint64_t a = roll(w, -1 - i, 2), b = roll(w, -1 - i, 3);
        int64_t channel = b >> 63 ? HOT_CHANNELS + below(b, CHANNELS) : below(b, HOT_CHANNELS);
        skink_str extra = text_of(w, b >> 20, 54, 82);

        draws[i] = (struct draw){.auction = pick_of(a >> 60 & 1, OPEN_AUCTIONS, a),
                                 .bidder = pick_of(a >> 62 != 0, ACTIVE_PEOPLE, a >> 20),
                                 .coarse_price = w->coarse.items[(a >> 40) % CHOICES],
                                 .channel = (uint16_t)channel,
                                 .extra_at = (uint16_t)(extra.ptr - w->letters.ptr),
                                 .extra_len = (uint16_t)extra.len};
    }
}

/* What the bids of a round have in common. */
struct bidding {
    const struct draw *draws;
    const char *letters;
    int64_t round, fine_price;
};

static inline struct bidding bidding_of(const world *w, const struct draw *draws, int64_t round)
{
    uint64_t a = roll(w, round * ROUND_EVENTS + 1 + ROUND_AUCTIONS, 0);

    return (struct bidding){draws + below(a, DRAW_STARTS), w->letters.ptr, round,
                            w->fine.items[(a >> 20) % CHOICES]};
}

static inline bid bid_of(struct bidding in, int64_t index)
{
    const struct draw *draw = &in.draws[index];
    int64_t latest = in.round * ROUND_AUCTIONS + ROUND_AUCTIONS - 1;
    int64_t hot_auction = latest / HOT_EVERY * HOT_EVERY;
    int64_t hot_bidder = in.round / HOT_EVERY * HOT_EVERY + 1;

    return (bid){.auction = id_of(draw->auction, hot_auction, latest, OPEN_AUCTIONS),
                 .bidder = id_of(draw->bidder, hot_bidder, in.round, ACTIVE_PEOPLE),
                 .price = product_of(draw->coarse_price, in.fine_price),
                 .channel = {in.letters + draw->channel, 10},
                 .url = {in.letters + draw->channel + 10, 60},
                 .time = time_of(in.round),
                 .extra = {in.letters + draw->extra_at, draw->extra_len}};
}

#endif
