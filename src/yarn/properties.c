#include "yarn/properties.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"

#define ID_KEY       "applicationID"
#define SETTINGS_KEY "dynamicPropertiesString"
#define SEPARATOR    "@@"

enum { FILE_BYTES_MAX = 64 << 10 };

static const char *const kept_keys[] = {"env.hadoop.conf.dir", "yarn.staging-directory"};

static void append_escaped(struct buffer *out, const char *text)
{
    for (; *text != '\0'; text++)
        buffer_printf(out, "%s%c", strchr("\\:=#!", *text) != NULL ? "\\" : "", *text);
}

int properties_write(const char *path, const struct config *config, const char *application_id,
                     struct error *error)
{
    char *draft = xprintf("%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC), status = 0;
    struct buffer settings = {0};

    for (size_t i = 0; i < COUNT_OF(kept_keys); i++)
        if (config_is_set(config, kept_keys[i])) {
            buffer_printf(&settings, "%s%s\\=", settings.size > 0 ? SEPARATOR : "", kept_keys[i]);
            append_escaped(&settings, config_text(config, kept_keys[i]));
        }
    if (fd < 0 ||
        dprintf(fd, "#The session that skink yarn-session has started\n%s=%s\n%s=%s\n",
                SETTINGS_KEY, buffer_text(&settings), ID_KEY, application_id) < 0 ||
        rename(draft, path) != 0)
        status = error_system(error, errno, "cannot write \"%s\"", path);
    if (fd >= 0 && status != 0)
        unlink(draft);
    if (fd >= 0)
        close(fd);
    buffer_free(&settings);
    free(draft);
    return status;
}

/* Anybody can write to the folder, and could send this user's jobs to a cluster of their own. */
static int read_own_file(const char *path, struct buffer *text, struct error *error)
{
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), status = 0;
    struct stat file;
    ssize_t size;

    if (fd < 0 || fstat(fd, &file) != 0)
        status = error_system(error, errno, "it cannot be opened");
    else if (file.st_uid != geteuid())
        status = error_set(error, ERROR_DENIED, "it belongs to another user");
    else if ((size = read(fd, buffer_reserve(text, FILE_BYTES_MAX), FILE_BYTES_MAX)) < 0)
        status = error_system(error, errno, "it cannot be read");
    else
        text->size = (size_t)size;
    if (fd >= 0)
        close(fd);
    return status;
}

/* Appends the value of the first line KEY=VALUE, without its escapes. */
static void find_value(const char *text, const char *key, struct buffer *value)
{
    for (skink_str rest = str_of(text), line, name = {0}; str_cut(&rest, '\n', &line);) {
        if (!str_cut(&line, '=', &name) || !str_is(str_trim(name), key))
            continue;
        line = str_trim(line);
        for (size_t i = 0; i < line.len && line.ptr[i] != '\r'; i++) {
            i += line.ptr[i] == '\\' && i + 1 < line.len;
            BUFFER_PUSH(value, char, line.ptr[i]);
        }
        return;
    }
}

static int apply_settings(char *settings, struct config *config, struct error *error)
{
    while (settings != NULL) {
        char *next = strstr(settings, SEPARATOR), *value = settings;
        const char *key;

        if (next != NULL)
            *next = '\0';
        key = strsep(&value, "=");
        for (size_t i = 0; value != NULL && i < COUNT_OF(kept_keys); i++)
            if (strcmp(key, kept_keys[i]) == 0 && !config_is_set(config, key) &&
                config_set(config, key, value, error) != 0)
                return -1;
        settings = next != NULL ? next + strlen(SEPARATOR) : NULL;
    }
    return 0;
}

int properties_read(const char *path, struct config *config, struct error *error)
{
    struct buffer text = {0}, id = {0}, settings = {0};
    int status = read_own_file(path, &text, error);

    find_value(buffer_text(&text), ID_KEY, &id);
    find_value(buffer_text(&text), SETTINGS_KEY, &settings);
    if (status == 0 && id.size == 0)
        status = error_set(error, ERROR_INVALID, "it has no " ID_KEY);
    if (status == 0)
        status = config_set(config, "yarn.application.id", buffer_text(&id), error);
    if (status == 0)
        status = apply_settings((char *)buffer_text(&settings), config, error);
    buffer_free(&settings);
    buffer_free(&id);
    buffer_free(&text);
    return status;
}

void properties_remove(const char *path, const char *application_id)
{
    struct config *config = config_new();

    if (properties_read(path, config, &(struct error){0}) == 0 &&
        strcmp(config->yarn_application_id, application_id) == 0)
        unlink(path);
    config_free(config);
}
