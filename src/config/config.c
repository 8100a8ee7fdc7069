#include "config/config.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/check.h"
#include "base/limits.h"
#include "base/redact.h"
#include "config/option.h"
#include "net/address.h"

/* How much of a bad value a message repeats. */
enum { VALUE_SHOWN_MAX = 200 };

/* The options of an external resource are kept in a config of its own. */
struct resource {
    char *name;
    struct config *config;
};

struct store {
    struct config config;
    char *texts[OPTION_COUNT]; /* the fields that hold text point here */
    bool is_set[OPTION_COUNT];
    char *keys[OPTION_COUNT]; /* in a resource's config, those with its name in them */
    struct resource resources[LIMIT_RESOURCES];
    size_t resource_count;
};

static struct store *store_of(const struct config *config)
{
    return CONTAINER_OF(config, struct store, config);
}

static const char *key_of(const struct store *store, size_t index)
{
    return store->keys[index] != NULL ? store->keys[index] : config_options[index].key;
}

static void keep_text(struct store *store, size_t index, char *text)
{
    free(store->texts[index]);
    store->texts[index] = text;
    if (option_holds_text(&config_options[index]))
        *(const char **)(void *)((char *)&store->config + config_options[index].offset) = text;
}

static void derive(struct store *store, size_t index, const char *text)
{
    if (!store->is_set[index])
        keep_text(store, index, xstrdup(text));
}

/* Binding a name would go wrong where the name means 127.0.1.1 at home, as on Debian. */
static const char *bind_host_for(const char *host)
{
    if (address_is_loopback(host))
        return host;
    return address_is_ipv6(host) ? "::" : "0.0.0.0";
}

static void derive_defaults(struct store *store)
{
    const struct config *config = &store->config;
    bool rest_is_public = config->rest_tls || config->rest_behind_tls_proxy;
    const char *temporary = getenv("TMPDIR");

    if (temporary == NULL || temporary[0] != '/')
        temporary = "/tmp";
    derive(store, OPTION_INDEX_jobmanager_bind_host, bind_host_for(config->jobmanager_rpc_address));
    derive(store, OPTION_INDEX_taskmanager_bind_host, bind_host_for(config->taskmanager_host));
    derive(store, OPTION_INDEX_rest_address,
           rest_is_public ? config->jobmanager_rpc_address : config->rest_bind_address);
    derive(store, OPTION_INDEX_prometheus_bind_address, config->rest_bind_address);
    derive(store, OPTION_INDEX_io_tmp_dir, temporary);
    derive(store, OPTION_INDEX_yarn_properties_dir, temporary);
    derive(store, OPTION_INDEX_rocksdb_dir, config->io_tmp_dir);
    if (config->ha_storage_dir[0] != '\0') {
        char *folder = xprintf("%s/checkpoints", config->ha_storage_dir);

        derive(store, OPTION_INDEX_checkpoint_dir, folder);
        free(folder);
    }
}

struct config *config_new(void)
{
    struct store *store = NEW(struct store);

    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const struct config_option *option = &config_options[i];
        struct error error;
        char *text = option->initial != NULL
                         ? option_parse(option, option->initial, NULL, &store->config, &error)
                         : xstrdup("");

        CHECK(text != NULL);
        keep_text(store, i, text);
    }
    derive_defaults(store);
    return &store->config;
}

struct config *config_clone(const struct config *config)
{
    const struct store *original = store_of(config);
    struct store *store = NEW(struct store);

    store->config = *config;
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        keep_text(store, i, xstrdup(original->texts[i]));
        store->is_set[i] = original->is_set[i];
        store->keys[i] = original->keys[i] != NULL ? xstrdup(original->keys[i]) : NULL;
    }
    store->resource_count = original->resource_count;
    for (size_t i = 0; i < store->resource_count; i++)
        store->resources[i] = (struct resource){xstrdup(original->resources[i].name),
                                                config_clone(original->resources[i].config)};
    return &store->config;
}

void config_free(struct config *config)
{
    if (config == NULL)
        return;
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        free(store_of(config)->texts[i]);
        free(store_of(config)->keys[i]);
    }
    for (size_t i = 0; i < store_of(config)->resource_count; i++) {
        free(store_of(config)->resources[i].name);
        config_free(store_of(config)->resources[i].config);
    }
    free(store_of(config));
}

int config_assign(struct config *config, const struct config_option *option, const char *value,
                  const char *folder, struct error *error)
{
    struct store *store = store_of(config);
    size_t index = (size_t)(option - config_options);
    char *text = option_parse(option, value, folder, config, error);

    if (redact_key_is_secret(str_of(option->key))) {
        redact_remember(value);
        value = REDACTED;
    }
    if (text == NULL)
        return error_prefix(error, "bad value \"%.*s\" for %s", VALUE_SHOWN_MAX, value,
                            key_of(store, index));
    keep_text(store, index, text);
    store->is_set[index] = true;
    derive_defaults(store);
    return 0;
}

static struct config *find_resource(const struct config *config, skink_str name)
{
    const struct store *store = store_of(config);

    for (size_t i = 0; i < store->resource_count; i++)
        if (str_is(name, store->resources[i].name))
            return store->resources[i].config;
    return NULL;
}

int config_assign_to_resource(struct config *config, skink_str resource,
                              const struct config_option *option, const char *value,
                              const char *folder, struct error *error)
{
    struct config *own = find_resource(config, resource);
    struct store *store = store_of(config);
    char **key;

    if (own == NULL) {
        if (store->resource_count == LIMIT_RESOURCES)
            return error_set(error, ERROR_INVALID,
                             "there are options for over %d external resources", LIMIT_RESOURCES);
        own = config_new();
        store->resources[store->resource_count++] = (struct resource){str_dup(resource), own};
    }
    key = &store_of(own)->keys[option - config_options];
    if (*key == NULL)
        *key = xprintf(RESOURCE_PREFIX STR_FORMAT "%s", STR_ARG(resource),
                       option->key + strlen(RESOURCE_PREFIX RESOURCE_NAME));
    return config_assign(own, option, value, folder, error);
}

bool config_next_resource(skink_str *rest, skink_str *name)
{
    /* A list in YAML arrives with commas. */
    while (rest->len > 0) {
        str_cut(rest, rest->ptr[strcspn(rest->ptr, ";,")], name);
        *name = str_trim(*name);
        if (name->len > 0 && !str_is(*name, "none"))
            return true;
    }
    return false;
}

const struct config *config_of_resource(const struct config *config, skink_str name)
{
    const struct config *own = find_resource(config, name);
    skink_str rest = str_of(config->external_resources), listed;

    while (config_next_resource(&rest, &listed))
        if (str_equal(listed, name))
            return own != NULL ? own : config; /* whose fields have the defaults */
    return NULL;
}

int config_set(struct config *config, const char *key, const char *value, struct error *error)
{
    skink_str resource;
    const struct config_option *option = option_find_of_resource(key, &resource);

    if (option != NULL)
        return config_assign_to_resource(config, resource, option, value, NULL, error);
    option = option_find(key);
    if (option == NULL)
        return error_set(error, ERROR_NOT_FOUND, "unknown option \"%s\"; the nearest is %s", key,
                         option_nearest(key));
    return config_assign(config, option, value, NULL, error);
}

void config_set_valid(struct config *config, const char *key, const char *format, ...)
{
    struct error error;
    va_list arguments;
    char *value;

    va_start(arguments, format);
    CHECK(vasprintf(&value, format, arguments) >= 0);
    va_end(arguments);
    CHECK(config_set(config, key, value, &error) == 0);
    free(value);
}

int config_set_job_option(struct config *config, const char *key, const char *value,
                          struct error *error)
{
    const struct config_option *option = option_find(key);

    if (option == NULL || !option->job)
        return error_set(error, ERROR_INVALID, "\"%s\" is not an option that a job can set", key);
    return config_assign(config, option, value, NULL, error);
}

void config_copy_option(struct config *config, const struct config *other, const char *key)
{
    struct error error;

    if (config_is_set(other, key))
        CHECK(config_set(config, key, store_of(other)->texts[option_find(key) - config_options],
                         &error) == 0);
}

bool config_is_set(const struct config *config, const char *key)
{
    const struct config_option *option = option_find(key);

    CHECK(option != NULL);
    return store_of(config)->is_set[option - config_options];
}

const char *config_text(const struct config *config, const char *key)
{
    const struct config_option *option = option_find(key);

    CHECK(option != NULL);
    return store_of(config)->texts[option - config_options];
}

bool config_next_port(struct config *config, const char *key)
{
    const struct config_option *option = option_find(key);
    uint16_t *field;
    int32_t next;

    CHECK(option != NULL && option->kind == OPTION_PORTS);
    field = (uint16_t *)(void *)((char *)config + option->offset);
    next = option_port_after(store_of(config)->texts[option - config_options], *field);
    if (next >= 0)
        *field = (uint16_t)next;
    return next >= 0;
}

void config_visit_job_options(const struct config *config, config_visit_fn *visit, void *arg)
{
    const struct store *store = store_of(config);

    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (config_options[i].job && store->is_set[i])
            visit(arg, config_options[i].key, store->texts[i]);
}

void config_visit_options(const struct config *config, config_visit_fn *visit, void *arg)
{
    const struct store *store = store_of(config);

    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (store->is_set[i])
            visit(arg, key_of(store, i), store->texts[i]);
    for (size_t i = 0; i < store->resource_count; i++)
        config_visit_options(store->resources[i].config, visit, arg);
}

static int check_resources(const struct config *config, struct error *error)
{
    skink_str rest = str_of(config->external_resources), name;

    while (config_next_resource(&rest, &name)) {
        const struct config *own = config_of_resource(config, name);
        skink_str later = rest, other;

        if (strcspn(name.ptr, ". ") < name.len)
            return error_set(
                error, ERROR_INVALID,
                "external-resources takes names with semicolons between, and \"" STR_FORMAT
                "\" is none",
                STR_ARG(name));
        while (config_next_resource(&later, &other))
            if (str_equal(name, other))
                return error_set(error, ERROR_INVALID,
                                 "external-resources lists \"" STR_FORMAT "\" twice",
                                 STR_ARG(name));
        if (own->resource_amount == 0 && (own->resource_script[0] || own->resource_yarn_key[0]))
            return error_set(error, ERROR_INVALID,
                             RESOURCE_PREFIX STR_FORMAT ".amount is not set, which its %s needs",
                             STR_ARG(name),
                             own->resource_script[0] ? "discovery script" : "yarn.config-key");
    }
    return 0;
}

int config_check(const struct config *config, struct error *error)
{
    if (config->heartbeat_timeout_ms <= config->heartbeat_interval_ms)
        return error_set(error, ERROR_INVALID,
                         "heartbeat.timeout (%" PRId64 " ms) must be longer than "
                         "heartbeat.interval (%" PRId64 " ms)",
                         config->heartbeat_timeout_ms, config->heartbeat_interval_ms);
    if (config->ha_type == CONFIG_HA_ZOOKEEPER && config->ha_zookeeper_quorum[0] == '\0')
        return error_set(error, ERROR_INVALID,
                         "high-availability.type is zookeeper, but "
                         "high-availability.zookeeper.quorum is not set");
    return check_resources(config, error);
}
