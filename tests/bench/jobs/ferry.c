/*
 * For connectors: takes --count texts of --bytes letters --from a source --to a sink. --place is
 * the path, port or brokers of the one that has any. It prints how long the job took, and fails if
 * a sink of its own has not got just those texts. With --kinds, that many different ones recur.
 */
#include <skink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TEXT_BYTES_MOST = 1 << 20, STARTS = 65521, EMITTED_AT_ONCE = 256 };

SKINK_RECORD(plan, (int64_t, count), (int64_t, bytes), (int64_t, kinds));
SKINK_RECORD(note, (skink_str, text));
SKINK_RECORD(tally, (int64_t, count), (int64_t, sum));
SKINK_ACCUMULATOR(texts, SKINK_SUM, int64_t);
SKINK_ACCUMULATOR(marks, SKINK_SUM, int64_t);

/* ---- Texts ---- */

static void *make_letters(skink_ctx *ctx)
{
    char *letters = malloc(STARTS + TEXT_BYTES_MOST);
    uint64_t bits = 1;

    (void)ctx;
    if (letters == NULL)
        abort();
    for (size_t i = 0; i < STARTS + TEXT_BYTES_MOST; i++) {
        bits = bits * UINT64_C(6364136223846793005) + 1;
        letters[i] = (char)('a' + (bits >> 60));
    }
    return letters;
}

static skink_str text_of(const plan *wanted, const char *letters, int64_t index)
{
    return (skink_str){letters + (uint32_t)index % (uint32_t)wanted->kinds, (size_t)wanted->bytes};
}

/* Of its length and its ends alone, so that the check costs little beside what is timed. */
static void add_text(tally *total, skink_str text)
{
    uint32_t first = 0, last = 0;

    if (text.len >= sizeof first) {
        memcpy(&first, text.ptr, sizeof first);
        memcpy(&last, text.ptr + text.len - sizeof last, sizeof last);
    }
    total->count++;
    total->sum += (uint32_t)(first * 31 + last + text.len);
}

/* ---- Sources ---- */

#define WITH_LETTERS .params = skink_type_of(plan), .open = make_letters, .close = free

static void generate(skink_ctx *ctx, int64_t index, note *out)
{
    out->text = text_of(skink_params(ctx, plan), skink_local(ctx), index);
}
SKINK_GENERATOR(generate, note, WITH_LETTERS);

static void spell(skink_ctx *ctx, const int64_t *index, note *out)
{
    generate(ctx, *index, out);
}
SKINK_MAP(spell, int64_t, note, WITH_LETTERS);

SKINK_OPERATOR_LIST_STATE(position, int64_t);

static skink_status own_source(skink_ctx *ctx, skink_out(note) out)
{
    const plan *wanted = skink_params(ctx, plan);
    const int64_t *stored = skink_state_at(ctx, position, 0);
    int64_t next = stored != NULL ? *stored : 0;

    for (int i = 0; i < EMITTED_AT_ONCE && next < wanted->count; i++)
        skink_emit(out, text_of(wanted, skink_local(ctx), next++));
    skink_state_clear(ctx, position);
    skink_state_add(ctx, position, &next);
    return next < wanted->count ? SKINK_MORE : SKINK_END;
}
SKINK_SOURCE(own_source, note, WITH_LETTERS, .state = {&position});

static void wrap(skink_ctx *ctx, const skink_str *text, note *out)
{
    (void)ctx;
    out->text = *text;
}
SKINK_MAP(wrap, skink_str, note);

/* ---- Sinks ---- */

static void unwrap(skink_ctx *ctx, const note *in, skink_str *out)
{
    (void)ctx;
    *out = in->text;
}
SKINK_MAP(unwrap, note, skink_str);

static void *open_tally(skink_ctx *ctx)
{
    (void)ctx;
    return calloc(1, sizeof(tally));
}

static void report(skink_ctx *ctx, const tally *total)
{
    skink_accumulate(ctx, texts, total->count);
    skink_accumulate(ctx, marks, total->sum);
}

/* For a source that never ends, it says when all have come. */
static void own_sink(skink_ctx *ctx, const note *in, skink_out(skink_str) out)
{
    tally *total = skink_local(ctx);

    add_text(total, in->text);
    if (total->count == skink_params(ctx, plan)->count) {
        report(ctx, total);
        *total = (tally){0};
        skink_emit(out, "whole", strlen("whole"));
    }
}

static void report_rest(skink_ctx *ctx)
{
    report(ctx, skink_local(ctx));
}
SKINK_FLAT_MAP(own_sink, note, skink_str, .params = skink_type_of(plan), .open = open_tally,
               .finish = report_rest, .close = free);

static void write_to(skink_ctx *ctx, tally *transaction, const note *in)
{
    (void)ctx;
    add_text(transaction, in->text);
}

static void begin(skink_ctx *ctx, tally *transaction)
{
    (void)ctx, (void)transaction;
}

static void commit(skink_ctx *ctx, const tally *transaction)
{
    (void)ctx, (void)transaction;
}

static void forget(skink_ctx *ctx, const tally *transaction)
{
    (void)ctx, (void)transaction;
}

/* Accumulators are part of checkpoints, so they count once what is pre-committed. */
static void pre_commit(skink_ctx *ctx, tally *transaction)
{
    report(ctx, transaction);
}
SKINK_TWO_PHASE_SINK(two_phase, note, tally, begin, write_to, pre_commit, commit, forget);

/* ---- The job ---- */

struct ferry {
    skink_env *env;
    plan wanted;
    const skink_any *params;
    const char *letters, *place, *format, *compression, *bucket_by;
    bool at_least_once;
};

#define LARGE_MESSAGES .properties = "message.max.bytes=1048000"

static bool is(const char *word, const char *name)
{
    return strcmp(word, name) == 0;
}

static skink_stream(note) listed(const struct ferry *self)
{
    note *notes = calloc((size_t)self->wanted.count, sizeof *notes);
    skink_stream(note) stream;

    for (int64_t i = 0; i < self->wanted.count; i++)
        notes[i].text = text_of(&self->wanted, self->letters, i);
    stream = skink_from_elements(self->env, note, notes, (size_t)self->wanted.count);
    free(notes);
    return stream;
}

static skink_stream(note) source(const struct ferry *self, const char *from)
{
    skink_env *env = self->env;
    int64_t count = self->wanted.count, interval_ms = skink_arg_int(env, "watch", 0);

    if (is(from, "generator"))
        return skink_generate(env, generate, count, .params = self->params);
    if (is(from, "sequence"))
        return skink_map(skink_from_sequence(env, 0, count - 1), spell, .params = self->params);
    if (is(from, "elements"))
        return listed(self);
    if (is(from, "custom"))
        return skink_add_source(env, own_source, .params = self->params, .parallelism = 1);
    if (is(from, "kafka"))
        return skink_map(skink_read_kafka(env, skink_str, "raw", self->place,
                                          skink_arg(env, "topic", NULL), .end = "latest"),
                         wrap);
    if (is(from, "socket") && is(self->format, "text"))
        return skink_map(skink_read_socket(env, "127.0.0.1", atoll(self->place)), wrap);
    if (is(from, "socket"))
        return skink_read_socket_as(env, note, self->format, "127.0.0.1", atoll(self->place));
    if (is(self->format, "text"))
        return skink_map(skink_read_text(env, self->place, .discovery_interval_ms = interval_ms),
                         wrap);
    return skink_read_as(env, note, self->format, self->place,
                         .discovery_interval_ms = interval_ms);
}

/* For those whose output another job has to read back. */
static void write_out(const struct ferry *self, skink_stream(note) notes, const char *to)
{
    if (is(to, "print"))
        skink_print(skink_map(notes, unwrap));
    else if (is(to, "kafka"))
        skink_write_kafka(skink_map(notes, unwrap), "raw", self->place,
                          skink_arg(self->env, "topic", NULL), LARGE_MESSAGES,
                          .at_least_once = self->at_least_once);
    else if (is(to, "socket") && is(self->format, "text"))
        skink_write_socket(skink_map(notes, unwrap), "127.0.0.1", atoll(self->place));
    else if (is(to, "socket"))
        skink_write_socket_as(notes, self->format, "127.0.0.1", atoll(self->place));
    else if (is(self->format, "text"))
        skink_write_text(skink_map(notes, unwrap), self->place, .compression = self->compression);
    else
        skink_write_as(notes, self->format, self->place, .compression = self->compression,
                       .bucket_by = self->bucket_by);
}

/* Returns whether the job itself has counted the texts. */
static bool carry(const struct ferry *self, const char *to, tally *found)
{
    skink_stream(note) notes = source(self, skink_arg(self->env, "from", "generator"));
    bool counts = is(to, "custom") || is(to, "two-phase");

    if (is(to, "collect")) {
        skink_iterator(note) all = skink_collect(notes);
        skink_job *job = skink_execute_async(self->env, "Ferry");

        for (const note *each; (each = skink_next(all)) != NULL;)
            add_text(found, each->text);
        if (skink_job_wait(job) != 0)
            skink_env_fail(self->env, "%s", skink_job_error(job));
        return true;
    }
    if (is(to, "custom"))
        skink_print(skink_flat_map(notes, own_sink, .params = self->params));
    else if (is(to, "two-phase"))
        skink_add_sink(notes, two_phase);
    else
        write_out(self, notes, to);
    if (skink_execute(self->env, "Ferry") == 0 && counts)
        *found = (tally){skink_job_accumulator(skink_last_job(self->env), texts),
                         skink_job_accumulator(skink_last_job(self->env), marks)};
    return counts;
}

int skink_main(skink_env *env)
{
    const plan wanted = {skink_arg_int(env, "count", 1), skink_arg_int(env, "bytes", 10),
                         skink_arg_int(env, "kinds", STARTS)};
    char *letters = make_letters(NULL);
    const struct ferry self = {env,
                               wanted,
                               skink_value(plan, wanted.count, wanted.bytes, wanted.kinds),
                               letters,
                               skink_arg(env, "place", ""),
                               skink_arg(env, "format", "text"),
                               skink_arg_optional(env, "compression"),
                               skink_arg_optional(env, "bucket-by"),
                               skink_arg_int(env, "at-least-once", 0) != 0};
    tally found = {0}, right = {0};
    int64_t began_ns = skink_now_ns();
    bool has_counted = carry(&self, skink_arg(env, "to", "custom"), &found);

    fprintf(stderr, "took %f s\n", (double)(skink_now_ns() - began_ns) / 1e9);
    for (int64_t i = 0; has_counted && i < wanted.count; i++)
        add_text(&right, text_of(&wanted, letters, i));
    free(letters);
    if (found.count != right.count || found.sum != right.sum)
        skink_env_fail(env, "%lld texts have come, and they are not the right %lld",
                       (long long)found.count, (long long)right.count);
    return 0;
}
