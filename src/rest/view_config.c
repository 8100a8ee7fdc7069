/* The routes that tell settings. */
#include <time.h>

#include "base/redact.h"
#include "config/config.h"
#include "rest/routes.h"

enum { REFRESH_INTERVAL_MS = 3000 };

json_t *view_config(struct request *request, struct error *error)
{
    struct tm local;

    (void)error;
    localtime_r(&(time_t){request->now / 1000}, &local);
    return JSON_OBJECT_OF(
        {"refresh-interval", json_integer(REFRESH_INTERVAL_MS)},
        {"timezone-name", json_text(str_of(local.tm_zone))},
        {"timezone-offset", json_integer(local.tm_gmtoff * 1000)},
        {"flink-version", json_string(PACKAGE_STRING)},
        {"features", JSON_OBJECT_OF({"web-submit", json_boolean(request->office->jars != NULL)},
                                    {"web-cancel", json_true()}, {"web-rescale", json_true()},
                                    {"web-history", json_false()})});
}

static json_t *shown_value(const char *key, const char *value)
{
    char *clean = redact(redact_key_is_secret(str_of(key)) ? REDACTED : value);
    json_t *text = json_text(str_of(clean));

    free(clean);
    return text;
}

static void list_option(void *list, const char *key, const char *value)
{
    json_array_append_new(
        list, JSON_OBJECT_OF({"key", json_text(str_of(key))}, {"value", shown_value(key, value)}));
}

static void map_option(void *object, const char *key, const char *value)
{
    json_object_set_new(object, key, shown_value(key, value));
}

json_t *view_jobmanager_config(struct request *request, struct error *error)
{
    json_t *list = json_array();

    (void)error;
    config_visit_options(jobmanager_config(request->jobmanager), list_option, list);
    return list;
}

/* An option that an ended job had, and this version lacks, is left out. */
static struct config *config_of(const job_details *job)
{
    struct config *config = config_new();

    for (size_t i = 0; i < job->settings.len; i++)
        config_set_job_option(config, job->settings.items[i].key.ptr,
                              job->settings.items[i].value.ptr, &(struct error){0});
    return config;
}

json_t *view_job_config(const job_details *job, int64_t now)
{
    static const char *const strategies[] = {"none", "fixed-delay", "failure-rate",
                                             "exponential-delay"};
    struct config *config = config_of(job);
    json_t *options = json_object(), *execution;
    uint32_t parallelism = 0;

    (void)now;
    for (size_t v = 0; v < job->vertices.len; v++)
        if (job->vertices.items[v].parallelism > parallelism)
            parallelism = job->vertices.items[v].parallelism;
    config_visit_job_options(config, map_option, options);
    execution =
        JSON_OBJECT_OF({"restart-strategy", json_string(strategies[config->restart_strategy])},
                       {"job-parallelism", json_count(parallelism)},
                       {"object-reuse-mode", json_true()}, {"user-config", options});
    config_free(config);
    return JSON_OBJECT_OF({"jid", json_text(job->summary.id)},
                          {"name", json_text(job->summary.name)}, {"execution-config", execution});
}

json_t *view_checkpoint_config(const job_details *job, int64_t now)
{
    struct config *config = config_of(job);
    bool is_rocksdb = config->state_backend == CONFIG_BACKEND_ROCKSDB;
    json_t *retention = JSON_OBJECT_OF(
        {"enabled", json_boolean(config->checkpoint_retention != CONFIG_RETAIN_NONE)},
        {"delete_on_cancellation",
         json_boolean(config->checkpoint_retention != CONFIG_RETAIN_CANCELLED_TOO)});
    json_t *object = JSON_OBJECT_OF(
        {"mode", json_string(config->checkpoint_mode == CONFIG_EXACTLY_ONCE ? "exactly_once"
                                                                            : "at_least_once")},
        /* As in Flink, the longest interval stands for none. */
        {"interval", json_integer(job->summary.checkpoints.interval_ms > 0
                                      ? job->summary.checkpoints.interval_ms
                                      : INT64_MAX)},
        {"timeout", json_integer(config->checkpoint_timeout_ms)},
        {"min_pause", json_integer(config->checkpoint_min_pause_ms)},
        {"max_concurrent", json_integer(1)}, {"externalization", retention},
        {"state_backend",
         json_string(is_rocksdb ? "EmbeddedRocksDBStateBackend" : "HashMapStateBackend")},
        {"checkpoint_storage", json_string("FileSystemCheckpointStorage")},
        {"unaligned_checkpoints", json_false()},
        {"tolerable_failed_checkpoints", json_integer(config->checkpoint_tolerable_failures)},
        {"aligned_checkpoint_timeout", json_integer(0)},
        {"checkpoints_after_tasks_finish", json_true()}, {"state_changelog_enabled", json_false()});

    (void)now;
    config_free(config);
    return object;
}
