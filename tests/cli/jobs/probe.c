/*
 * A job that a test steers through files. Each subtask counts from 0 and prints the numbers, or
 * writes them to --output.
 *
 *     --count N       how many each subtask emits at full speed
 *     --until FILE    after those it goes on, slowly, until this file exists
 *     --opens FILE    gets a byte whenever a subtask is opened
 *     --fault WHAT    crash, spin or fail, in the operator "Fragile" ...
 *     --when FILE     ... once this file exists; the first to see it removes it
 */
#include <fcntl.h>
#include <skink.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BATCH = 100, SLOW_NS = 2000000 };

SKINK_RECORD(tick, (int64_t, subtask), (int64_t, number), (int64_t, is_last));
SKINK_RECORD(plan, (int64_t, count), (skink_str, until), (skink_str, opens), (skink_str, fault),
             (skink_str, when));
SKINK_OPERATOR_LIST_STATE(latest, tick);

static const char *c_string(skink_ctx *ctx, skink_str text)
{
    return text.len > 0 ? skink_str_format(ctx, "%.*s", (int)text.len, text.ptr).ptr : "";
}

static void *note_opening(skink_ctx *ctx)
{
    const char *path = c_string(ctx, skink_params(ctx, plan)->opens);
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

    if (path[0] != '\0' && write(fd, "+", 1) != 1)
        skink_fail(ctx, "cannot write to %s", path);
    if (fd >= 0)
        close(fd);
    return NULL;
}

static skink_status count(skink_ctx *ctx, skink_out(tick) out)
{
    const plan *given = skink_params(ctx, plan);
    const tick *before = skink_state_at(ctx, latest, 0);
    tick now = before != NULL ? *before : (tick){skink_subtask(ctx), -1, false};
    bool may_end = given->until.len == 0 || access(c_string(ctx, given->until), F_OK) == 0;

    for (int i = 0; i < BATCH && !now.is_last; i++) {
        now.number++;
        now.is_last = may_end && now.number + 1 >= given->count;
        skink_forward(out, &now);
        if (now.number + 1 >= given->count)
            break;
    }
    skink_state_clear(ctx, latest);
    skink_state_add(ctx, latest, &now);
    if (now.is_last)
        return SKINK_END;
    if (now.number + 1 >= given->count)
        skink_sleep_until(ctx, skink_now_ns() + SLOW_NS);
    return SKINK_MORE;
}
SKINK_SOURCE(count, tick, .params = skink_type_of(plan), .state = {&latest}, .open = note_opening);

static bool misbehave(skink_ctx *ctx, const tick *in)
{
    const plan *given = skink_params(ctx, plan);
    const char *fault;

    (void)in;
    if (given->fault.len == 0 || (given->when.len > 0 && unlink(c_string(ctx, given->when)) != 0))
        return true;
    fault = c_string(ctx, given->fault);
    if (strcmp(fault, "crash") == 0)
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    for (volatile bool spins = strcmp(fault, "spin") == 0; spins;) {
    }
    skink_fail(ctx, "out of luck");
    return false;
}
SKINK_FILTER(misbehave, tick, .params = skink_type_of(plan));

int skink_main(skink_env *env)
{
    const char *output = skink_arg(env, "output", "");
    plan given = {
        skink_arg_int(env, "count", 1),
        skink_str_of(skink_arg(env, "until", "")),
        skink_str_of(skink_arg(env, "opens", "")),
        skink_str_of(skink_arg(env, "fault", "")),
        skink_str_of(skink_arg(env, "when", "")),
    };
    skink_any params = {skink_type_of(plan), &given};
    skink_stream(tick) ticks = skink_add_source(env, count, .params = &params);

    ticks = skink_filter(ticks, misbehave, .name = "Fragile", .params = &params);
    if (output[0] != '\0')
        skink_write_text(ticks, output);
    else
        skink_print(ticks);
    return skink_execute(env, "Probe");
}

SKINK_API int two_jobs(skink_env *env);

/* Another entry function. */
int two_jobs(skink_env *env)
{
    skink_print(skink_from_elements(env, int64_t, (int64_t[]){41}, 1));
    if (skink_execute(env, "First") != 0)
        return 1;
    skink_print(skink_from_elements(env, int64_t, (int64_t[]){42}, 1));
    return skink_execute(env, "Second");
}
