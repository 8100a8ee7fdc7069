/* Makes a config from the conf folder and the command line. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "config/option.h"
#include "config/places.h"
#include "config/syntax.h"
#include "fs/fs.h"

struct origin {
    size_t line; /* 0 if the file has not set the option */
    bool by_old_key;
};

struct load {
    struct config *config;
    char *folder, *path;
    struct syntax_reader reader;
    struct origin origins[OPTION_COUNT];
    struct buffer ignored;
    struct buffer warnings; /* of char *; they wait until the log's format is known */
};

#define WARN(load, ...) BUFFER_PUSH(&(load)->warnings, char *, xprintf(__VA_ARGS__))

/* `where` is "FILE:LINE" or "-D". The value stays out of the log: it may be a password. */
static void note_stranger(struct load *load, const char *where, const char *key)
{
    if (option_is_ignored(key))
        buffer_printf(&load->ignored, "%s%s", load->ignored.size > 0 ? ", " : "", key);
    else
        WARN(load, "%s: unknown option \"%s\" is ignored; the nearest is %s", where, key,
             option_nearest(key));
}

/* The last line wins, except that an old name yields to the current one, as in Flink. */
static int take_entry(void *arg, const char *key, const char *value, struct error *error)
{
    struct load *load = arg;
    const struct config_option *option = option_find(key);
    struct origin now = {.line = load->reader.line}, *before;
    skink_str resource;
    const struct config_option *of_resource = option_find_of_resource(key, &resource);
    bool yields;

    if (of_resource != NULL)
        return config_assign_to_resource(load->config, resource, of_resource, value, load->folder,
                                         error);
    if (option == NULL) {
        char *where = xprintf("%s:%zu", load->path, now.line);

        note_stranger(load, where, key);
        free(where);
        return 0;
    }
    now.by_old_key = strcmp(key, option->key) != 0;
    before = &load->origins[option - config_options];
    yields = before->line > 0 && now.by_old_key && !before->by_old_key;
    if (before->line > 0)
        WARN(load, "%s:%zu: %s is also set on line %zu; line %zu counts", load->path, now.line,
             option->key, before->line, yields ? before->line : now.line);
    if (yields)
        return 0;
    *before = now;
    return config_assign(load->config, option, value, load->folder, error);
}

static bool is_absent(const char *path)
{
    struct stat status;

    return lstat(path, &status) != 0 && errno == ENOENT;
}

static int read_file(struct load *load, bool legacy, struct error *error)
{
    struct buffer text = {0};
    int status = fs_read_file(fs_local(), load->path, LIMIT_CONFIG_FILE_BYTES, &text, error);

    if (status == 0) {
        load->reader = (struct syntax_reader){.entry = take_entry, .arg = load};
        status = legacy ? syntax_read_legacy(&load->reader, buffer_bytes(&text), error)
                        : syntax_read_yaml(&load->reader, buffer_bytes(&text), error);
        if (status != 0)
            error_prefix(error, "%s:%zu", load->path, load->reader.line);
    }
    buffer_free(&text);
    return status;
}

static int read_folder(struct load *load, struct error *error)
{
    const char *named = getenv("SKINK_CONF_DIR");
    bool is_named = named != NULL && named[0] != '\0', is_legacy;

    load->folder = places_conf_folder_in_use(error);
    if (load->folder == NULL)
        return -1;
    if (is_named && access(load->folder, X_OK) != 0)
        return error_system(error, errno, "cannot open SKINK_CONF_DIR \"%s\"", load->folder);
    load->path = places_config_file(load->folder, &is_legacy);
    if (!is_absent(load->path))
        return read_file(load, is_legacy, error);
    if (is_named)
        WARN(load, "SKINK_CONF_DIR \"%s\" has neither config.yaml nor flink-conf.yaml",
             load->folder);
    return 0;
}

static int define(struct load *load, const char *definition, struct error *error)
{
    const char *equals = strchr(definition, '=');
    int status = 0;
    char *key;

    if (equals == NULL || equals == definition)
        return error_set(error, ERROR_INVALID, "-D%s is not of the form -Dkey=value", definition);
    key = xmemdup(definition, (size_t)(equals - definition));
    if (option_find(key) == NULL && option_find_of_resource(key, &(skink_str){0}) == NULL)
        note_stranger(load, "-D", key);
    else if (config_set(load->config, key, equals + 1, error) != 0)
        status = error_prefix(error, "-D");
    free(key);
    return status;
}

static void log_warnings(struct load *load)
{
    for (size_t i = 0; i < BUFFER_COUNT(&load->warnings, char *); i++) {
        log_warn("%s", BUFFER_ITEMS(&load->warnings, char *)[i]);
        free(BUFFER_ITEMS(&load->warnings, char *)[i]);
    }
    buffer_free(&load->warnings);
}

struct config *config_load(const char *const *definitions, size_t count, struct error *error)
{
    struct load load = {.config = config_new()};
    int status = read_folder(&load, error);

    for (size_t i = 0; status == 0 && i < count; i++)
        status = define(&load, definitions[i], error);
    if (status == 0)
        status = config_check(load.config, error);
    log_set_format(load.config->log_format);
    log_warnings(&load);
    if (status == 0 && load.ignored.size > 0)
        log_info(
            "ignoring options for parts of Flink that Skink does not have, such as the JVM: %s",
            buffer_text(&load.ignored));
    buffer_free(&load.ignored);
    free(load.folder);
    free(load.path);
    if (status == 0)
        return load.config;
    config_free(load.config);
    return NULL;
}
