/*
 * Settings. options.def is the one table: it gives struct config its fields, and each its key,
 * type, default and bounds. value.c parses a value's text, syntax.h the two file formats, load.c
 * puts them together, and secret.h loads the credentials that the settings point to.
 *
 * Read the fields directly, and change them through the functions here, which keep the defaults
 * that follow other options up to date. A config has no lock; any thread may read one that no
 * thread changes.
 */
#ifndef SKINK_CONFIG_CONFIG_H
#define SKINK_CONFIG_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/log.h"
#include "base/str.h"

/* Each is in the order of its option's words. */
enum config_ha_type { CONFIG_HA_NONE, CONFIG_HA_ZOOKEEPER };
enum config_worker { CONFIG_WORKER_AUTO, CONFIG_WORKER_PROCESS, CONFIG_WORKER_THREAD };
enum config_target {
    CONFIG_TARGET_REMOTE,
    CONFIG_TARGET_LOCAL,
    CONFIG_TARGET_LOCAL_PER_JOB,
    CONFIG_TARGET_LOCAL_APPLICATION,
    CONFIG_TARGET_YARN_SESSION,
    CONFIG_TARGET_YARN_PER_JOB,
    CONFIG_TARGET_YARN_APPLICATION,
};
enum config_driver { CONFIG_DRIVER_STANDALONE, CONFIG_DRIVER_LOCAL, CONFIG_DRIVER_YARN };
enum config_device_type {
    CONFIG_DEVICE_GPU,
    CONFIG_DEVICE_ACCELERATOR,
    CONFIG_DEVICE_CPU,
    CONFIG_DEVICE_ANY,
};
enum config_runtime_mode { CONFIG_MODE_STREAMING, CONFIG_MODE_BATCH, CONFIG_MODE_AUTOMATIC };
enum config_backend { CONFIG_BACKEND_HASHMAP, CONFIG_BACKEND_ROCKSDB };
enum config_metric_names { CONFIG_NAMES_PROMETHEUS, CONFIG_NAMES_FLINK };
enum config_checkpoint_mode { CONFIG_EXACTLY_ONCE, CONFIG_AT_LEAST_ONCE };
enum config_retention { CONFIG_RETAIN_FAILED, CONFIG_RETAIN_CANCELLED_TOO, CONFIG_RETAIN_NONE };
enum config_s3_addressing { CONFIG_S3_BY_ENDPOINT, CONFIG_S3_BY_HOST, CONFIG_S3_BY_PATH };
enum config_claim_mode { CONFIG_NO_CLAIM, CONFIG_CLAIM };
enum config_restart_strategy {
    CONFIG_RESTART_NONE,
    CONFIG_RESTART_FIXED_DELAY,
    CONFIG_RESTART_FAILURE_RATE,
    CONFIG_RESTART_EXPONENTIAL_DELAY,
};

#define CONFIG_TYPE_TEXT     const char *
#define CONFIG_TYPE_HOST     const char *
#define CONFIG_TYPE_PATH     const char *
#define CONFIG_TYPE_PORT     uint16_t
#define CONFIG_TYPE_PORTS    uint16_t
#define CONFIG_TYPE_INTEGER  int32_t
#define CONFIG_TYPE_DURATION int64_t
#define CONFIG_TYPE_SIZE     int64_t
#define CONFIG_TYPE_REAL     double
#define CONFIG_TYPE_BOOLEAN  bool

struct config {
#define SECTION(title)
#define OPTION(kind, field, ...) CONFIG_TYPE_##kind field;
#define CHOICE(type, field, ...) type field;
#include "config/options.def"
#undef SECTION
#undef OPTION
#undef CHOICE
};

/* The defaults. Only this, config_load and config_clone make a config that the rest accept. */
struct config *config_new(void);

/*
 * Reads config.yaml or flink-conf.yaml in $SKINK_CONF_DIR, or else in the installed conf folder,
 * applies `definitions`, each "key=value" as it follows -D, and checks the whole. Unknown keys are
 * logged as warnings, and those that only a JVM needs in one line of information. It sets the
 * format of the log first.
 */
struct config *config_load(const char *const *definitions, size_t count, struct error *error);

struct config *config_clone(const struct config *config);

/* Takes NULL. */
void config_free(struct config *config);

/* An unknown key is ERROR_NOT_FOUND, and a bad value ERROR_INVALID. Neither changes anything. */
int config_set(struct config *config, const char *key, const char *value, struct error *error);

/* Gives it the other's value, if that was set. The key must exist. */
void config_copy_option(struct config *config, const struct config *other, const char *key);

/* For a value that the table is known to accept. */
void config_set_valid(struct config *config, const char *key, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Whether the option was given a value, as opposed to having its default. The key must exist. */
bool config_is_set(const struct config *config, const char *key);

/* The option's value as text, until the config changes. The key must exist. */
const char *config_text(const struct config *config, const char *key);

/* Moves a PORTS option's field, which starts at the lowest, to the next port. False if none is. */
bool config_next_port(struct config *config, const char *key);

/* Checks the rules that span several options. */
int config_check(const struct config *config, struct error *error);

typedef void config_visit_fn(void *arg, const char *key, const char *value);

/*
 * Visits the job options that were set. They travel in the JobGraph, and the JobManager applies
 * them to a clone of its own config. The texts last until the config changes.
 */
void config_visit_job_options(const struct config *config, config_visit_fn *visit, void *arg);

/* The same for all options. */
void config_visit_options(const struct config *config, config_visit_fn *visit, void *arg);

/* As config_set, but any key other than a job option's is ERROR_INVALID. */
int config_set_job_option(struct config *config, const char *key, const char *value,
                          struct error *error);

/* Takes the next name off a C string such as that of external-resources. False when none is left.
 */
bool config_next_resource(skink_str *rest, skink_str *name);

/*
 * A config whose fields resource_... are those of that external resource, until this one changes.
 * NULL unless external-resources lists it.
 */
const struct config *config_of_resource(const struct config *config, skink_str name);

#endif
