#include "graph/env.h"

#include <skink.h>
#include <stdarg.h>
#include <unistd.h>

#include "config/config.h"
#include "fs/fs.h"
#include "module/module.h"

void env_init(skink_env *env, const struct program_call *call)
{
    *env = (skink_env){.call = call, .config = config_clone(call->config), .inert.env = env};
    flags_parse(env);
}

void env_free(skink_env *env)
{
    env_release_jobs(env);
    config_free(env->config);
    buffer_free(&env->flags);
    buffer_free(&env->modules);
    buffer_free(&env->flag_names);
    buffer_free(&env->operators);
    arena_free(&env->arena);
}

skink_node *env_refuse(skink_env *env, const skink_opts *site, const struct error *error)
{
    if (!env->failed) {
        env->failed = true;
        env->error = *error;
        if (site != NULL && site->file != NULL)
            error_prefix(&env->error, "%s:%lld", site->file, (long long)site->line);
    }
    return &env->inert;
}

int operator_refused(const struct stream_operator *op, struct error *error)
{
    return error_prefix(error, "%s:%lld", op->opts.file, (long long)op->opts.line);
}

void skink_env_fail(skink_env *env, const char *format, ...)
{
    struct error error;
    va_list arguments;

    va_start(arguments, format);
    error_set_list(&error, ERROR_INVALID, format, arguments);
    va_end(arguments);
    env_refuse(env, NULL, &error);
}

const char *skink_env_error(const skink_env *env)
{
    return env->failed ? env->error.message : NULL;
}

void skink_configure(skink_env *env, const char *key, const char *value)
{
    struct error error;

    if (config_set_job_option(env->config, key, value, &error) != 0)
        env_refuse(env, NULL, &error);
}

int64_t skink_env_parallelism(const skink_env *env)
{
    return env->config->parallelism_default;
}

static void describe_job(skink_env *env, const char *name, job_graph *graph)
{
    const char *renamed = env->config->pipeline_name;

    char *folder = get_current_dir_name();

    graph->name = str_of(renamed != NULL && renamed[0] != '\0' ? renamed
                         : name != NULL                        ? name
                                                               : "Skink Streaming Job");
    graph->working_directory = arena_str(&env->arena, str_of(folder));
    graph->savepoint = str_of(env->config->recovery_path);
    graph->may_drop_state = env->config->recovery_may_drop_state;
    graph->settings = graph_settings_of(env->config, &env->arena);
    free(folder);
}

static int choose_mode(const skink_env *env, job_graph *graph, struct error *error)
{
    enum config_runtime_mode mode = env->config->runtime_mode;

    graph->watermark_interval_ms = env->config->watermark_interval_ms;
    graph->poison = env->config->pipeline_poison;
    graph->batch_mode = mode != CONFIG_MODE_STREAMING;
    for (size_t i = 0; i < BUFFER_COUNT(&env->operators, struct stream_operator); i++) {
        const struct stream_operator *op = env_operator(env, i);

        if (!op->unbounded && op->loop_role != LOOP_HEAD)
            continue;
        graph->batch_mode = false;
        if (mode == CONFIG_MODE_BATCH) {
            error_set(error, ERROR_INVALID, "batch mode cannot run \"%s\", which is %s",
                      op->spec.name.ptr, op->unbounded ? "not bounded" : "an iteration");
            if (op->unbounded)
                error_hint(
                    error,
                    "A source of your own that ends says so with .bounded = true in its binding.");
            return operator_refused(op, error);
        }
    }
    return 0;
}

void env_need_module(skink_env *env, skink_str name)
{
    for (size_t i = 0; i < BUFFER_COUNT(&env->modules, skink_str); i++)
        if (str_equal(BUFFER_ITEMS(&env->modules, skink_str)[i], name))
            return;
    name = arena_str(&env->arena, name);
    buffer_append(&env->modules, &name, sizeof name);
}

static void list_modules(skink_env *env, job_graph *graph)
{
    for (size_t i = 0; i < BUFFER_COUNT(&env->operators, struct stream_operator); i++) {
        const graph_operator *spec = &env_operator(env, i)->spec;
        const char *store = spec->subject.len > 0 ? fs_module_of(spec->subject.ptr) : NULL;

        if (module_of(spec->kind).len > 0)
            env_need_module(env, module_of(spec->kind));
        if (store != NULL)
            env_need_module(env, str_of(store));
    }
    graph->modules = (str_list){arena_copy(&env->arena, env->modules.data, env->modules.size),
                                BUFFER_COUNT(&env->modules, skink_str)};
    env->modules.size = 0;
}

int env_make_graph(skink_env *env, const char *job_name, job_graph *graph, struct error *error)
{
    describe_job(env, job_name, graph);
    list_modules(env, graph);
    if (flags_check_all_known(env, error) != 0 || choose_mode(env, graph, error) != 0 ||
        loops_trace(env, error) != 0 || identify_operators(env, error) != 0)
        return -1;
    if (chain_operators(env, graph, error) != 0)
        return -1;
    if (graph->savepoint.len == 0 || env->call->declare_states == NULL)
        return 0;
    return env->call->declare_states(env->program, graph, &env->arena, error);
}
