/* Entry functions for application mode. Each appends its parent's id to the file "calls". */
#include <signal.h>
#include <skink.h>
#include <stdio.h>
#include <unistd.h>

/* Emits one number once the file of that name exists; a negative one fails the job. */
static skink_status gated(skink_ctx *ctx, skink_out(int64_t) out)
{
    int64_t number = *skink_params(ctx, int64_t);

    if (number < 0) {
        skink_fail(ctx, "out of luck");
    } else if (access(skink_str_format(ctx, "go-%d", (int)number).ptr, F_OK) == 0) {
        skink_forward(out, &number);
        return SKINK_END;
    }
    skink_sleep_until(ctx, skink_now_ns() + 5000000);
    return SKINK_MORE;
}
SKINK_SOURCE(gated, int64_t, .params = skink_type_of(int64_t));

static void note_call(void)
{
    FILE *calls = fopen("calls", "a");

    if (calls != NULL) {
        fprintf(calls, "%d\n", (int)getppid());
        fclose(calls);
    }
}

static void build(skink_env *env, int64_t number)
{
    skink_any params = {skink_type_of(int64_t), &number};

    skink_write_text(skink_add_source(env, gated, .params = &params), "out");
}

int skink_main(skink_env *env)
{
    static const char *const names[] = {"One", "Two", "Three"};
    int64_t first = skink_arg_int(env, "first", 1);

    note_call();
    for (int i = 0; i < 3; i++) {
        build(env, first + i);
        if (skink_execute(env, names[i]) != 0)
            return 1;
    }
    return 0;
}

SKINK_API int dies(skink_env *env);

int dies(skink_env *env)
{
    note_call();
    build(env, 1);
    skink_execute_async(env, "Orphan");
    return raise(SIGUSR1);
}

/* Crawls from the middle of the input on, until the file "end" exists. */
static bool dawdle(skink_ctx *ctx, const int64_t *number)
{
    (void)ctx;
    if (*number > 5020000 && *number < 5100000 && access("end", F_OK) != 0)
        usleep(500);
    return false;
}
SKINK_FILTER(dawdle, int64_t);

SKINK_API int halfway(skink_env *env);

int halfway(skink_env *env)
{
    skink_print(skink_filter(skink_from_sequence(env, 1, 10000000), dawdle));
    return skink_execute(env, "Halfway");
}
