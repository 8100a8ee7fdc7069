/* A job's own flags: --name VALUE, -name VALUE or --name=VALUE. */
#include <ctype.h>
#include <errno.h>
#include <skink.h>

#include "config/option.h"
#include "graph/env.h"

/* As in Flink, a negative number is a value. */
static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] != '\0' && word[1] != '.' && !isdigit((unsigned char)word[1]);
}

void flags_parse(skink_env *env)
{
    const char *const *words = env->call->arguments;
    size_t count = env->call->argument_count;

    for (size_t i = 0; i < count; i++) {
        const char *name, *value;

        if (!is_flag(words[i])) {
            skink_env_fail(env, "the job's argument \"%s\" follows no flag", words[i]);
            return;
        }
        name = words[i] + (words[i][1] == '-' ? 2 : 1);
        value = strchr(name, '=');
        if (value != NULL)
            name = arena_str(&env->arena, (skink_str){name, (size_t)(value++ - name)}).ptr;
        else if (i + 1 < count && !is_flag(words[i + 1]))
            value = words[++i];
        BUFFER_PUSH(&env->flags, struct job_flag, name, value, false);
    }
}

static void declare(skink_env *env, const char *name)
{
    for (size_t i = 0; i < BUFFER_COUNT(&env->flag_names, const char *); i++)
        if (strcmp(BUFFER_ITEMS(&env->flag_names, const char *)[i], name) == 0)
            return;
    BUFFER_PUSH(&env->flag_names, const char *, arena_str(&env->arena, str_of(name)).ptr);
}

/* The value of the flag's occurrence `index`, or of its last one for SIZE_MAX. */
static const char *find(skink_env *env, const char *name, size_t index)
{
    struct job_flag *flags = BUFFER_ITEMS(&env->flags, struct job_flag);
    const char *found = NULL;
    size_t seen = 0;

    declare(env, name);
    for (size_t i = 0; i < BUFFER_COUNT(&env->flags, struct job_flag); i++) {
        if (strcmp(flags[i].name, name) != 0)
            continue;
        flags[i].asked_for = true;
        if (flags[i].value == NULL)
            skink_env_fail(env, "the job's flag --%s needs a value", name);
        if (seen++ == index || index == SIZE_MAX)
            found = flags[i].value;
    }
    return found;
}

const char *skink_arg_at(skink_env *env, const char *name, size_t index)
{
    return find(env, name, index);
}

const char *skink_arg_optional(skink_env *env, const char *name)
{
    return find(env, name, SIZE_MAX);
}

const char *skink_arg(skink_env *env, const char *name, const char *fallback)
{
    const char *value = find(env, name, SIZE_MAX);

    if (value == NULL && fallback == NULL) {
        skink_env_fail(env, "the job needs the flag --%s", name);
        return "";
    }
    return value != NULL ? value : fallback;
}

/* Whether strtoll or strtod took the whole of a flag's value. */
static bool was_number(skink_env *env, const char *name, const char *text, const char *end,
                       const char *what)
{
    if (end != text && *end == '\0' && errno == 0)
        return true;
    skink_env_fail(env, "the job's flag --%s takes %s, not \"%s\"", name, what, text);
    return false;
}

int64_t skink_arg_int(skink_env *env, const char *name, int64_t fallback)
{
    const char *text = find(env, name, SIZE_MAX);
    long long number;
    char *end;

    if (text == NULL)
        return fallback;
    errno = 0;
    number = strtoll(text, &end, 10);
    return was_number(env, name, text, end, "a whole number") ? number : fallback;
}

double skink_arg_real(skink_env *env, const char *name, double fallback)
{
    const char *text = find(env, name, SIZE_MAX);
    double number;
    char *end;

    if (text == NULL)
        return fallback;
    errno = 0;
    number = strtod(text, &end);
    return was_number(env, name, text, end, "a number") ? number : fallback;
}

int64_t skink_arg_duration(skink_env *env, const char *name, int64_t fallback_ms)
{

    const char *text = find(env, name, SIZE_MAX);
    int64_t ms = fallback_ms;
    struct error error;

    if (text != NULL && option_parse_duration(text, &ms, &error) != 0)
        skink_env_fail(env, "the job's flag --%s cannot be \"%s\": %s", name, text, error.message);
    return ms;
}

int flags_check_all_known(const skink_env *env, struct error *error)
{
    const struct job_flag *flags = BUFFER_ITEMS(&env->flags, struct job_flag);
    size_t count = BUFFER_COUNT(&env->flags, struct job_flag), i = 0;
    struct buffer known = {0};

    while (i < count && flags[i].asked_for)
        i++;
    if (i == count)
        return 0;
    error_set(error, ERROR_INVALID, "the job has no flag --%s", flags[i].name);
    for (i = 0; i < BUFFER_COUNT(&env->flag_names, const char *); i++)
        buffer_printf(&known, "%s--%s", i > 0 ? ", " : "",
                      BUFFER_ITEMS(&env->flag_names, const char *)[i]);
    error_hint(error, "It takes %s. Skink's own options go before the job's file.",
               known.size > 0 ? buffer_text(&known) : "none");
    buffer_free(&known);
    return -1;
}
