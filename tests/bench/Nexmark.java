import java.time.Duration;
import java.util.Arrays;
import java.util.function.IntFunction;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.CoGroupFunction;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.api.java.tuple.Tuple5;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.streaming.api.TimeDomain;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.streaming.api.functions.co.KeyedCoProcessFunction;
import org.apache.flink.streaming.api.functions.sink.legacy.RichSinkFunction;
import org.apache.flink.streaming.api.functions.source.legacy.RichParallelSourceFunction;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.WindowAssigner;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;
import org.apache.flink.util.ParameterTool;

/**
 * The Flink side of examples/nexmark, operator for operator. Records inside a chain are POJOs that are used again, so
 * making one allocates nothing. Those that cross to another task are tuples, which Flink serializes fastest.
 */
@SuppressWarnings("deprecation")
public class Nexmark {
    static final long START_MS = 1_700_000_000_000L, WINDOW_MS = 10_000;
    static final TypeInformation<Long> LONG = Types.LONG;
    static final TypeInformation<String> STRING = Types.STRING;
    static final TypeInformation<Tuple2<Long, Long>> PAIR = Types.TUPLE(LONG, LONG);
    static final TypeInformation<Tuple3<Long, Long, Long>> TRIPLE = Types.TUPLE(LONG, LONG, LONG);
    static final TypeInformation<Tuple4<Long, Long, Long, Long>> QUAD = Types.TUPLE(LONG, LONG, LONG, LONG);

    // ---- The events of examples/nexmark/events.h ----

    public static class Person {
        public long id, time;
        public String name, email, card, city, state, extra;
    }

    public static class Auction {
        public long id, initialBid, reserve, time, expires, seller, category;
        public String item, description, extra;
    }

    public static class Bid {
        public long auction, bidder, price, time;
        public String channel, url, extra;
    }

    record Draw(byte hotAuction, short auction, byte hotBidder, short bidder, long coarsePrice, String channel,
        String url, String extra) {}

    static long mix(long x) {
        long spread = x * 0x9e3779b97f4a7c15L, other = spread ^ 0xbf58476d1ce4e5b9L;
        return Math.multiplyHigh(spread, other) ^ spread * other;
    }

    static long timeOf(long round) {
        return START_MS + round / 2;
    }

    /** Every string is made once. An event only refers to one, as in C it only points into the letters. */
    static final class World {
        static final String[] FIRST = "Alice Bruno Carla Dev Elena Felix Grace Hugo Irene Jonas Kira".split(" "),
                              LAST = "Abbott Baker Chen Duarte Ellis Fischer Gupta Hansen Ito".split(" "),
                              STATES = "AZ CA ID OR WA WY".split(" "),
                              CITIES =
                                  "Tucson Flagstaff Fresno Sacramento Pocatello Eugene Salem Spokane Tacoma Laramie"
                                      .split(" ");
        final long seed;
        final long[] coarse = new long[1024], fine = new long[1024];
        final Draw[] draws = new Draw[8192 + 45];
        final String letters;
        final String[] names, emails, cards, personExtras, items, descriptions, auctionExtras, channels, urls,
            bidExtras;

        World(long given) {
            seed = mix(given);
            StringBuilder text = new StringBuilder(), digits = new StringBuilder();
            for (int i = 0; i < 10240; i++) {
                text.append((char) ('a' + below(roll(-1 - i, 0), 26)));
                digits.append((char) (i % 5 == 4 ? ' ' : '0' + below(roll(-1 - i, 1), 10)));
            }
            letters = text.toString();
            Arrays.setAll(coarse, i -> Math.round(100 * Math.pow(10, 6.0 * i / 1024) * (1 << 10)));
            Arrays.setAll(fine, i -> Math.round(Math.pow(10, 6.0 * i / 1024 / 1024) * (1 << 20)));
            names = table(99, i -> FIRST[i / 9] + " " + LAST[i % 9]);
            emails = texts(13, 21);
            cards = table(1024, i -> digits.substring(i * 5, i * 5 + 19));
            personExtras = texts(108, 162);
            items = texts(3, 19);
            descriptions = texts(3, 99);
            auctionExtras = texts(312, 468);
            channels = table(10004, i -> letters.substring(i, i + 10));
            urls = table(10004, i -> letters.substring(i + 10, i + 70));
            bidExtras = texts(54, 82);
            Arrays.setAll(draws, this::draw);
        }

        static String[] table(int count, IntFunction<String> item) {
            String[] all = new String[count];
            Arrays.setAll(all, item);
            return all;
        }

        String[] texts(int least, int most) {
            return table(1024, i -> letters.substring(i * 8, i * 8 + least + i * (most - least + 1) / 1024));
        }

        long roll(long event, long word) {
            return mix(seed + event * 4 + word);
        }

        static int below(long bits, long count) {
            return (int) ((bits & 0xfffff) * count >> 20);
        }

        static int choice(long bits) {
            return (int) bits & 1023;
        }

        static long product(long coarse, long fine) {
            return (coarse * fine + (1 << 29)) >> 30;
        }

        long price(long bits) {
            return product(coarse[choice(bits >>> 10)], fine[choice(bits)]);
        }

        /** isHot is 0 or 1, since a branch on it would often be mispredicted. */
        static int offset(long isHot, long recent, long bits) {
            return (int) (1 - isHot) * below(bits, recent + 10);
        }

        static long firstOf(long latest, long recent) {
            return Math.max(latest - recent + 1, 0);
        }

        static long id(long isHot, int offset, long hot, long first) {
            return 1000 + first + isHot * (hot - first) + offset;
        }

        static long threeInFour(long bits) {
            return (bits | bits << 1) >>> 63;
        }

        Person fill(Person p, long round) {
            long a = roll(round * 50, 0), b = roll(round * 50, 1);
            p.id = 1000 + round;
            p.name = names[below(a, 99)];
            p.email = emails[choice(b)];
            p.card = cards[choice(b >>> 10)];
            p.city = CITIES[below(a >>> 20, 10)];
            p.state = STATES[below(a >>> 40, 6)];
            p.time = timeOf(round);
            p.extra = personExtras[choice(b >>> 20)];
            return p;
        }

        Auction fill(Auction it, long round, int index) {
            long event = round * 50 + 1 + index, a = roll(event, 0), b = roll(event, 1), c = roll(event, 2);
            it.id = 1000 + round * 3 + index;
            it.item = items[choice(c)];
            it.description = descriptions[choice(c >>> 10)];
            it.initialBid = price(a);
            it.reserve = it.initialBid + price(a >>> 20);
            it.time = timeOf(round);
            it.expires = it.time + 1 + below(a >>> 40, 33);
            it.seller = id(threeInFour(b), offset(threeInFour(b), 1000, b), round / 100 * 100, firstOf(round, 1000));
            it.category = 10 + below(b >>> 20, 5);
            it.extra = auctionExtras[choice(c >>> 20)];
            return it;
        }

        Draw draw(int index) {
            long a = roll(-1 - index, 2), b = roll(-1 - index, 3), hotAuction = a >>> 60 & 1,
                 hotBidder = threeInFour(a);
            int channel = b < 0 ? 4 + below(b, 10000) : below(b, 4);
            return new Draw((byte) hotAuction, (short) offset(hotAuction, 100, a), (byte) hotBidder,
                (short) offset(hotBidder, 1000, a >>> 20), coarse[choice(a >>> 40)], channels[channel], urls[channel],
                bidExtras[choice(b >>> 20)]);
        }

        void emitBids(Bid bid, long round, Collector<Bid> out) {
            long a = roll(round * 50 + 4, 0), finePrice = fine[choice(a >>> 20)], latest = round * 3 + 2;
            long hotAuction = latest / 100 * 100, firstAuction = firstOf(latest, 100);
            long hotBidder = round / 100 * 100 + 1, firstBidder = firstOf(round, 1000), time = timeOf(round);
            for (int i = below(a, 8192), end = i + 46; i < end; i++) {
                Draw draw = draws[i];
                bid.auction = id(draw.hotAuction, draw.auction, hotAuction, firstAuction);
                bid.bidder = id(draw.hotBidder, draw.bidder, hotBidder, firstBidder);
                bid.price = product(draw.coarsePrice, finePrice);
                bid.channel = draw.channel;
                bid.url = draw.url;
                bid.time = time;
                bid.extra = draw.extra;
                out.collect(bid);
            }
        }
    }

    /** The subtasks take the rounds in turn. A watermark comes for each 200 ms of event time, and lags by 4 s. */
    static class Rounds extends RichParallelSourceFunction<Long> {
        final long count;
        volatile boolean running = true;

        Rounds(long count) {
            this.count = count;
        }

        public void run(SourceContext<Long> out) {
            int step = getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
            long round = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
            while (running && round < count) {
                long start = timeOf(round) / 200 * 200;
                synchronized (out.getCheckpointLock()) {
                    out.emitWatermark(new Watermark(start - 4000));
                    for (; round < count && timeOf(round) < start + 200; round += step)
                        out.collectWithTimestamp(round, timeOf(round));
                }
            }
        }

        public void cancel() {
            running = false;
        }
    }

    abstract static class Maker<T> extends RichFlatMapFunction<Long, T> {
        final long seed;
        transient World world;
        transient T made;

        Maker(long seed) {
            this.seed = seed;
        }

        abstract T blank();

        public void open(OpenContext context) {
            world = new World(seed);
            made = blank();
        }
    }

    static DataStream<Person> people(DataStream<Long> rounds, long seed) {
        return rounds.flatMap(new Maker<Person>(seed) {
            Person blank() {
                return new Person();
            }

            public void flatMap(Long round, Collector<Person> out) {
                out.collect(world.fill(made, round));
            }
        }, Types.POJO(Person.class));
    }

    static DataStream<Auction> auctions(DataStream<Long> rounds, long seed) {
        return rounds.flatMap(new Maker<Auction>(seed) {
            Auction blank() {
                return new Auction();
            }

            public void flatMap(Long round, Collector<Auction> out) {
                for (int i = 0; i < 3; i++) out.collect(world.fill(made, round, i));
            }
        }, Types.POJO(Auction.class));
    }

    static DataStream<Bid> bids(DataStream<Long> rounds, long seed) {
        return rounds.flatMap(new Maker<Bid>(seed) {
            Bid blank() {
                return new Bid();
            }

            public void flatMap(Long round, Collector<Bid> out) {
                world.emitBids(made, round, out);
            }
        }, Types.POJO(Bid.class));
    }

    // ---- The digest of examples/nexmark/output.c ----

    interface Adder<T> extends java.io.Serializable {
        void add(Digest<T> digest, T result);
    }

    static class Digest<T> extends RichSinkFunction<T> {
        final Adder<T> adder;
        long count, sum;

        Digest(Adder<T> adder) {
            this.adder = adder;
        }

        void add(long times, long a, long b, long c, long d) {
            count += times;
            sum += times * (mix(((a * 1000003 + b) * 1000003 + c) * 1000003 + d) >>> 40);
        }

        public void invoke(T result, Context context) {
            adder.add(this, result);
        }

        public void finish() {
            getRuntimeContext().addAccumulator("count", new LongCounter(count));
            getRuntimeContext().addAccumulator("hashes", new LongCounter(sum));
        }
    }

    static <T> void digest(DataStream<T> results, Adder<T> adder) {
        results.addSink(new Digest<>(adder));
    }

    static void digestQuads(DataStream<Tuple4<Long, Long, Long, Long>> results) {
        digest(results, (d, r) -> d.add(1, r.f0, r.f1, r.f2, r.f3));
    }

    static long outline(String text) {
        return (long) text.length() << 16 | text.charAt(0) << 8 | text.charAt(text.length() - 1);
    }

    // ---- q0, q1 and q2 ----

    public static class Offer implements java.io.Serializable {
        public long auction, bidder, price, time;
        public String extra;

        Offer of(Bid bid, long newPrice) {
            auction = bid.auction;
            bidder = bid.bidder;
            price = newPrice;
            time = bid.time;
            extra = bid.extra;
            return this;
        }
    }

    static void digestOffers(DataStream<Offer> results) {
        digest(results, (d, r) -> d.add(1, r.auction, r.bidder, r.price, r.time + (outline(r.extra) << 32)));
    }

    static void q0(DataStream<Bid> bids) {
        Offer offer = new Offer();
        digestOffers(bids.map(b -> offer.of(b, b.price), Types.POJO(Offer.class)));
    }

    static void q1(DataStream<Bid> bids) {
        Offer offer = new Offer();
        digestOffers(bids.map(b -> offer.of(b, b.price * 908 / 1000), Types.POJO(Offer.class)));
    }

    static void q2(DataStream<Bid> bids) {
        FlatMapFunction<Bid, Tuple2<Long, Long>> watched = (b, out) -> {
            if (b.auction % 123 == 0)
                out.collect(Tuple2.of(b.auction, b.price));
        };
        digest(bids.flatMap(watched, PAIR), (d, r) -> d.add(1, r.f0, r.f1, 0, 0));
    }

    // ---- q3: residents and listings are (id, name, city, state), openings (seller, auction) ----

    static final TypeInformation<Tuple4<Long, String, String, String>> PLACED =
        Types.TUPLE(LONG, STRING, STRING, STRING);

    static class MatchSellers extends KeyedCoProcessFunction<Long, Tuple4<Long, String, String, String>,
        Tuple2<Long, Long>, Tuple4<Long, String, String, String>> {
        transient ValueState<Tuple4<Long, String, String, String>> seller;
        transient ListState<Long> unmatched;

        public void open(OpenContext context) {
            seller = getRuntimeContext().getState(new ValueStateDescriptor<>("seller", PLACED));
            unmatched = getRuntimeContext().getListState(new ListStateDescriptor<>("unmatched", LONG));
        }

        public void processElement1(Tuple4<Long, String, String, String> in, Context context,
            Collector<Tuple4<Long, String, String, String>> out) throws Exception {
            seller.update(in);
            for (Long id : unmatched.get()) out.collect(Tuple4.of(id, in.f1, in.f2, in.f3));
            unmatched.clear();
        }

        public void processElement2(Tuple2<Long, Long> in, Context context,
            Collector<Tuple4<Long, String, String, String>> out) throws Exception {
            Tuple4<Long, String, String, String> known = seller.value();
            if (known != null)
                out.collect(Tuple4.of(in.f1, known.f1, known.f2, known.f3));
            else
                unmatched.add(in.f1);
        }
    }

    static void q3(DataStream<Person> people, DataStream<Auction> auctions) {
        FlatMapFunction<Person, Tuple4<Long, String, String, String>> local = (p, out) -> {
            if (p.state.equals("OR") || p.state.equals("ID") || p.state.equals("CA"))
                out.collect(Tuple4.of(p.id, p.name, p.city, p.state));
        };
        FlatMapFunction<Auction, Tuple2<Long, Long>> inCategory = (a, out) -> {
            if (a.category == 10)
                out.collect(Tuple2.of(a.seller, a.id));
        };
        digest(people.flatMap(local, PLACED)
                   .connect(auctions.flatMap(inCategory, PAIR))
                   .keyBy(p -> p.f0, a -> a.f0, LONG)
                   .process(new MatchSellers(), PLACED),
            (d, r) -> d.add(1, outline(r.f1), outline(r.f2), outline(r.f3), r.f0));
    }

    // ---- q4: lots are (id, category, opens, expires), quotes (auction, price), takings (category, sold, sum) ----

    public static class Contest {
        public long category, opens, expires, highest;

        boolean offer(long time, long price) {
            boolean takesLead = price > highest && time >= opens && time <= expires;
            if (takesLead)
                highest = price;
            return takesLead;
        }
    }

    static class FindWinners extends KeyedCoProcessFunction<Long, Tuple4<Long, Long, Long, Long>, Tuple2<Long, Long>,
        Tuple3<Long, Long, Long>> {
        transient ValueState<Contest> running;
        transient ListState<Tuple2<Long, Long>> early;

        public void open(OpenContext context) {
            running = getRuntimeContext().getState(new ValueStateDescriptor<>("running", Types.POJO(Contest.class)));
            early = getRuntimeContext().getListState(new ListStateDescriptor<>("early", PAIR));
        }

        public void processElement1(Tuple4<Long, Long, Long, Long> lot, Context context,
            Collector<Tuple3<Long, Long, Long>> out) throws Exception {
            Contest now = new Contest();
            now.category = lot.f1;
            now.opens = lot.f2;
            now.expires = lot.f3;
            for (Tuple2<Long, Long> made : early.get()) now.offer(made.f0, made.f1);
            early.clear();
            running.update(now);
            context.timerService().registerEventTimeTimer(now.expires);
        }

        public void processElement2(Tuple2<Long, Long> quote, Context context, Collector<Tuple3<Long, Long, Long>> out)
            throws Exception {
            Contest now = running.value();
            if (now == null) {
                if (!early.get().iterator().hasNext())
                    context.timerService().registerEventTimeTimer(context.timestamp() + 1000);
                early.add(Tuple2.of(context.timestamp(), quote.f1));
            } else if (now.offer(context.timestamp(), quote.f1)) {
                running.update(now);
            }
        }

        public void onTimer(long time, OnTimerContext context, Collector<Tuple3<Long, Long, Long>> out)
            throws Exception {
            Contest now = running.value();
            if (now == null) {
                early.clear();
            } else if (time == now.expires) {
                if (now.highest > 0)
                    out.collect(Tuple3.of(now.category, 1L, now.highest));
                running.clear();
            }
        }
    }

    static class ToMean extends ProcessFunction<Tuple3<Long, Long, Long>, Tuple4<Long, Long, Long, Long>> {
        public void processElement(
            Tuple3<Long, Long, Long> in, Context context, Collector<Tuple4<Long, Long, Long, Long>> out) {
            out.collect(Tuple4.of(in.f0, context.timestamp() + 1, in.f1, in.f2 / in.f1));
        }
    }

    static Tuple3<Long, Long, Long> addTakings(Tuple3<Long, Long, Long> a, Tuple3<Long, Long, Long> b) {
        return Tuple3.of(a.f0, a.f1 + b.f1, a.f2 + b.f2);
    }

    static void q4(DataStream<Auction> auctions, DataStream<Bid> bids) {
        digestQuads(auctions.map(a -> Tuple4.of(a.id, a.category, a.time, a.expires), QUAD)
                        .connect(bids.map(b -> Tuple2.of(b.auction, b.price), PAIR))
                        .keyBy(lot -> lot.f0, quote -> quote.f0, LONG)
                        .process(new FindWinners(), TRIPLE)
                        .keyBy(t -> t.f0, LONG)
                        .window(TumblingEventTimeWindows.of(Duration.ofSeconds(1)))
                        .reduce(Nexmark::addTakings)
                        .keyBy(t -> t.f0, LONG)
                        .reduce(Nexmark::addTakings)
                        .process(new ToMean(), QUAD));
    }

    // ---- q5, q7, q11 and q12: tallies are (id, bids, start, end) ----

    static class Count implements AggregateFunction<Long, long[], Long> {
        public long[] createAccumulator() {
            return new long[1];
        }

        public long[] add(Long id, long[] count) {
            count[0]++;
            return count;
        }

        public long[] merge(long[] count, long[] more) {
            count[0] += more[0];
            return count;
        }

        public Long getResult(long[] count) {
            return count[0];
        }
    }

    static class ToTally implements WindowFunction<Long, Tuple4<Long, Long, Long, Long>, Long, TimeWindow> {
        public void apply(
            Long id, TimeWindow window, Iterable<Long> count, Collector<Tuple4<Long, Long, Long, Long>> out) {
            out.collect(Tuple4.of(id, count.iterator().next(), window.getStart(), window.getEnd()));
        }
    }

    static DataStream<Tuple4<Long, Long, Long, Long>> tallies(
        KeyedStream<Long, Long> votes, WindowAssigner<Object, TimeWindow> windows) {
        return votes.window(windows).aggregate(new Count(), new ToTally());
    }

    interface Measure<T> extends java.io.Serializable {
        long of(T record);
    }

    /** A key stands for one window. Keeps all its records that have the best score, until it ends. */
    static class KeepBest<T> extends KeyedProcessFunction<Long, T, T> {
        final TypeInformation<T> type;
        final Measure<T> score, end;
        transient ValueState<Long> best;
        transient ListState<T> leaders;

        KeepBest(TypeInformation<T> type, Measure<T> score, Measure<T> end) {
            this.type = type;
            this.score = score;
            this.end = end;
        }

        public void open(OpenContext context) {
            best = getRuntimeContext().getState(new ValueStateDescriptor<>("best", LONG));
            leaders = getRuntimeContext().getListState(new ListStateDescriptor<>("leaders", type));
        }

        public void processElement(T in, Context context, Collector<T> out) throws Exception {
            Long soFar = best.value();
            long mine = score.of(in);
            if (soFar == null)
                context.timerService().registerEventTimeTimer(end.of(in) - 1);
            else if (mine < soFar)
                return;
            if (soFar == null || mine > soFar) {
                best.update(mine);
                leaders.clear();
            }
            leaders.add(in);
        }

        public void onTimer(long time, OnTimerContext context, Collector<T> out) throws Exception {
            for (T leader : leaders.get()) out.collect(leader);
            leaders.clear();
            best.clear();
        }
    }

    static void q5(DataStream<Bid> bids) {
        KeyedStream<Long, Long> votes = bids.map(b -> b.auction, LONG).keyBy(id -> id, LONG);
        digestQuads(tallies(votes, SlidingEventTimeWindows.of(Duration.ofMillis(WINDOW_MS), Duration.ofSeconds(2)))
                        .keyBy(t -> t.f3, LONG)
                        .process(new KeepBest<>(QUAD, t -> t.f1, t -> t.f3), QUAD));
    }

    static long endOf(long time) {
        return time - time % WINDOW_MS + WINDOW_MS;
    }

    /** Offers are (auction, bidder, price, time, extra). */
    static void q7(DataStream<Bid> bids) {
        TypeInformation<Tuple5<Long, Long, Long, Long, String>> type = Types.TUPLE(LONG, LONG, LONG, LONG, STRING);
        digest(bids.map(b -> Tuple5.of(b.auction, b.bidder, b.price, b.time, b.extra), type)
                   .keyBy(o -> endOf(o.f3) + o.f0 % 127, LONG)
                   .process(new KeepBest<>(type, o -> o.f2, o -> endOf(o.f3)), type)
                   .keyBy(o -> endOf(o.f3), LONG)
                   .process(new KeepBest<>(type, o -> o.f2, o -> endOf(o.f3)), type),
            (d, r) -> d.add(1, r.f0, r.f1, r.f2, r.f3 + (outline(r.f4) << 32)));
    }

    static KeyedStream<Long, Long> byBidder(DataStream<Bid> bids) {
        return bids.map(b -> b.bidder, LONG).keyBy(id -> id, LONG);
    }

    static void q11(DataStream<Bid> bids) {
        digestQuads(tallies(byBidder(bids), EventTimeSessionWindows.withGap(Duration.ofMillis(WINDOW_MS))));
    }

    /** The state is the bids so far, and the window's start. */
    static class CountByClock extends KeyedProcessFunction<Long, Long, Tuple4<Long, Long, Long, Long>> {
        transient ValueState<long[]> current;

        public void open(OpenContext context) {
            current = getRuntimeContext().getState(new ValueStateDescriptor<>("current", long[].class));
        }

        public void processElement(Long id, Context context, Collector<Tuple4<Long, Long, Long, Long>> out)
            throws Exception {
            long[] open = current.value();
            if (open == null) {
                open = new long[] {0, context.timerService().currentProcessingTime() / WINDOW_MS * WINDOW_MS};
                context.timerService().registerProcessingTimeTimer(open[1] + WINDOW_MS - 1);
                context.timerService().registerEventTimeTimer(Long.MAX_VALUE);
            }
            open[0]++;
            current.update(open);
        }

        public void onTimer(long time, OnTimerContext context, Collector<Tuple4<Long, Long, Long, Long>> out)
            throws Exception {
            long[] done = current.value();
            out.collect(Tuple4.of(context.getCurrentKey(), done[0], done[1], done[1] + WINDOW_MS));
            if (context.timeDomain() == TimeDomain.EVENT_TIME)
                context.timerService().deleteProcessingTimeTimer(done[1] + WINDOW_MS - 1);
            else
                context.timerService().deleteEventTimeTimer(Long.MAX_VALUE);
            current.clear();
        }
    }

    static void q12(DataStream<Bid> bids) {
        digest(byBidder(bids).process(new CountByClock(), QUAD),
            (d, r) -> d.add(r.f1, r.f0, r.f2 % WINDOW_MS, r.f3 - r.f2, 0));
    }

    // ---- q8: members and newcomers are (id, name, time). A co-group is not told its window, so the time stands in.
    // ----

    static void q8(DataStream<Person> people, DataStream<Auction> auctions) {
        TypeInformation<Tuple3<Long, String, Long>> type = Types.TUPLE(LONG, STRING, LONG);
        CoGroupFunction<Tuple3<Long, String, Long>, Long, Tuple3<Long, String, Long>> ifBoth =
            (members, vendors, out) -> {
            if (vendors.iterator().hasNext())
                for (Tuple3<Long, String, Long> m : members)
                    out.collect(Tuple3.of(m.f0, m.f1, endOf(m.f2) - WINDOW_MS));
        };
        digest(people.map(p -> Tuple3.of(p.id, p.name, p.time), type)
                   .coGroup(auctions.map(a -> a.seller, LONG))
                   .where(m -> m.f0, LONG)
                   .equalTo(id -> id, LONG)
                   .window(TumblingEventTimeWindows.of(Duration.ofMillis(WINDOW_MS)))
                   .apply(ifBoth, type),
            (d, r) -> d.add(1, r.f0, outline(r.f1), r.f2, 0));
    }

    public static void main(String[] args) throws Exception {
        ParameterTool flags = ParameterTool.fromArgs(args);
        String query = flags.getRequired("query");
        long seed = flags.getLong("seed");
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment(
            new Configuration().set(PipelineOptions.GENERIC_TYPES, false)); // so that nothing falls back to Kryo
        DataStream<Long> rounds = env.addSource(new Rounds((flags.getLong("events") + 49) / 50), LONG);

        switch (query) {
            case "q0" -> q0(bids(rounds, seed));
            case "q1" -> q1(bids(rounds, seed));
            case "q2" -> q2(bids(rounds, seed));
            case "q3" -> q3(people(rounds, seed), auctions(rounds, seed));
            case "q4" -> q4(auctions(rounds, seed), bids(rounds, seed));
            case "q5" -> q5(bids(rounds, seed));
            case "q7" -> q7(bids(rounds, seed));
            case "q8" -> q8(people(rounds, seed), auctions(rounds, seed));
            case "q11" -> q11(bids(rounds, seed));
            case "q12" -> q12(bids(rounds, seed));
            default -> throw new IllegalArgumentException("unknown query " + query);
        }
        env.execute(query);
    }
}
