/* The sinks that stand for all of a workload's results by two numbers. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "yardstick.h"

SKINK_RECORD(digest, (uint64_t, count), (uint64_t, sum));
SKINK_OPERATOR_LIST_STATE(so_far, digest);

/* Makes each folder on the way to a file. Opening the file says what has gone wrong. */
static FILE *open_to_append(skink_ctx *ctx, skink_str path)
{
    for (size_t i = 1; i < path.len; i++)
        if (path.ptr[i] == '/')
            mkdir(skink_str_format(ctx, "%.*s", (int)i, path.ptr).ptr, 0777);
    return fopen(path.ptr, "a");
}

void append_to_file(skink_ctx *ctx, skink_str folder, const char *stem, skink_str text)
{
    skink_str path = skink_str_format(ctx, "%s/%s-%" PRId64, folder.ptr, stem, skink_subtask(ctx));
    FILE *file = open_to_append(ctx, path);
    bool written = file != NULL && fwrite(text.ptr, 1, text.len, file) == text.len;

    if (file == NULL || fclose(file) != 0 || !written)
        skink_fail(ctx, "cannot write \"%s\": %s", path.ptr, strerror(errno));
}

static void *open_digest(skink_ctx *ctx)
{
    const digest *restored = skink_state_at(ctx, so_far, 0);
    digest *total = calloc(1, sizeof *total);

    if (total == NULL)
        skink_fail(ctx, "out of memory");
    else if (restored != NULL)
        *total = *restored;
    return total;
}

static void save_digest(skink_ctx *ctx, uint64_t checkpoint)
{
    (void)checkpoint;
    skink_state_clear(ctx, so_far);
    skink_state_add(ctx, so_far, (const digest *)skink_local(ctx));
}

static void write_digest(skink_ctx *ctx)
{
    const digest *total = skink_local(ctx);

    append_to_file(ctx, *skink_params(ctx, skink_str), "digest",
                   skink_str_format(ctx, "%" PRIu64 " %" PRIu64 "\n", total->count, total->sum));
}

#define DIGEST                                                                   \
    .params = skink_type_of(skink_str), .state = {&so_far}, .open = open_digest, \
    .snapshot = save_digest, .finish = write_digest, .close = free

static inline void add(skink_ctx *ctx, uint64_t a, uint64_t b, uint64_t c)
{
    digest *total = skink_local(ctx);

    total->count++;
    total->sum += mix(a * 1000003 + b * 10007 + c);
}

static void add_event(skink_ctx *ctx, const event *e)
{
    add(ctx, e->key, e->value, e->time);
}
SKINK_SINK(add_event, event, DIGEST);

static void add_payload(skink_ctx *ctx, const payload *p)
{
    add(ctx, p->key, p->text.len, p->text.ptr[p->text.len - 1]);
}
SKINK_SINK(add_payload, payload, DIGEST);

static void add_word(skink_ctx *ctx, const word_count *w)
{
    add(ctx, w->word.ptr[0], w->word.len, w->count);
}
SKINK_SINK(add_word, word_count, DIGEST);

#define TO(folder) .name = "digest", .params = skink_value(skink_str, folder, strlen(folder))

void digest_events(skink_stream(event) results, const struct flags *flags)
{
    skink_add_sink(results, add_event, TO(flags->output));
}

void digest_payloads(skink_keyed(payload) results, const struct flags *flags)
{
    skink_add_sink(results, add_payload, TO(flags->output));
}

void digest_words(skink_stream(word_count) results, const struct flags *flags)
{
    skink_add_sink(results, add_word, TO(flags->output));
}
