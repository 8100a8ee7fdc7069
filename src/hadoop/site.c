#include "hadoop/site.h"

#include <ctype.h>
#include <pwd.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "fs/fs.h"
#include "remote/xml.h"

enum { FILE_BYTES_MAX = 16 << 20, REPLACEMENTS_MOST = 20 /* as in Hadoop */ };

#define USER_KEY "user.name" /* a property of the JVM, which values often refer to */

const char *const site_files[] = {"core-site.xml", "hdfs-site.xml", "yarn-site.xml"};

struct setting {
    const char *key, *value;
};

struct reader {
    struct site *site;
    struct setting next;
};

static const char *keep_trimmed(struct site *site, const char *text)
{
    skink_str rest = str_of(text + strspn(text, " \t\r\n"));

    while (rest.len > 0 && isspace((unsigned char)rest.ptr[rest.len - 1]))
        rest.len--;
    return arena_str(&site->texts, rest).ptr;
}

static void on_element(void *arg, size_t depth, const char *name, const char *text)
{
    struct reader *reader = arg;

    (void)depth;
    if (strcmp(name, "name") == 0) {
        reader->next.key = keep_trimmed(reader->site, text);
    } else if (strcmp(name, "value") == 0) {
        reader->next.value = keep_trimmed(reader->site, text);
    } else if (strcmp(name, "property") == 0) {
        if (reader->next.key != NULL && reader->next.value != NULL)
            buffer_append(&reader->site->settings, &reader->next, sizeof reader->next);
        reader->next = (struct setting){0};
    }
}

static int read_file(struct site *site, const char *name, size_t *found, struct error *error)
{
    const char *path = arena_printf(&site->texts, "%s/%s", site->folder, name).ptr;
    struct buffer text = {0};
    int status = fs_read_file(fs_local(), path, FILE_BYTES_MAX, &text, error);

    *found += status == 0;
    if (status == 0 &&
        xml_walk(buffer_bytes(&text), on_element, &(struct reader){.site = site}, error) != 0)
        status = error_prefix(error, "\"%s\"", path);
    buffer_free(&text);
    return status == 0 || error->code == ERROR_NOT_FOUND ? 0 : -1;
}

static const char *find(const struct site *site, skink_str key)
{
    const struct setting *settings = BUFFER_ITEMS(&site->settings, struct setting);

    for (size_t i = BUFFER_COUNT(&site->settings, struct setting); i-- > 0;)
        if (str_is(key, settings[i].key))
            return settings[i].value;
    return NULL;
}

/* What is not known stays as it is written. */
static const char *replace_variables(struct site *site, const char *value)
{
    for (int i = 0; i < REPLACEMENTS_MOST && strlen(value) < FILE_BYTES_MAX; i++) {
        const char *start = strstr(value, "${"), *end = start != NULL ? strchr(start, '}') : NULL;
        const char *name, *meaning;

        if (end == NULL)
            break;
        name = arena_str(&site->texts, (skink_str){start + 2, (size_t)(end - start - 2)}).ptr;
        meaning = strncmp(name, "env.", strlen("env.")) == 0 ? getenv(name + strlen("env."))
                                                             : find(site, str_of(name));
        if (meaning == NULL)
            break;
        value =
            arena_printf(&site->texts, "%.*s%s%s", (int)(start - value), value, meaning, end + 1)
                .ptr;
    }
    return value;
}

static const char *find_folder(struct site *site, const char *given)
{
    static const char *const places[][2] = {{"YARN_CONF_DIR", ""},
                                            {"HADOOP_CONF_DIR", ""},
                                            {"HADOOP_CONF_PATH", ""},
                                            {"HADOOP_HOME", "/etc/hadoop"}};

    if (given[0] != '\0')
        return arena_str(&site->texts, str_of(given)).ptr;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (str_of(getenv(places[i][0])).len > 0)
            return arena_printf(&site->texts, "%s%s", getenv(places[i][0]), places[i][1]).ptr;
    return NULL;
}

static int note_user(struct site *site, struct error *error)
{
    const char *name = getenv("HADOOP_USER_NAME");
    struct passwd entry, *found = NULL;
    char space[4096];

    if (str_of(name).len == 0) {
        getpwuid_r(geteuid(), &entry, space, sizeof space, &found);
        if (found == NULL)
            return error_set(error, ERROR_INVALID,
                             "this process's user has no name; set HADOOP_USER_NAME");
        name = found->pw_name;
    }
    BUFFER_PUSH(&site->settings, struct setting, USER_KEY, keep_trimmed(site, name));
    return 0;
}

int site_load(struct site *site, const char *folder, struct error *error)
{
    const char *authentication;
    size_t found = 0;

    *site = (struct site){0};
    site->folder = find_folder(site, folder);
    for (size_t i = 0; site->folder != NULL && i < COUNT_OF(site_files); i++)
        if (read_file(site, site_files[i], &found, error) != 0)
            return -1;
    if (site->folder != NULL && found == 0)
        return error_set(error, ERROR_INVALID,
                         "\"%s\" has none of Hadoop's configuration files, such as %s",
                         site->folder, site_files[0]);
    if (note_user(site, error) != 0)
        return -1;
    for (size_t i = 0; i < BUFFER_COUNT(&site->settings, struct setting); i++) {
        struct setting *setting = &BUFFER_ITEMS(&site->settings, struct setting)[i];

        setting->value = replace_variables(site, setting->value);
    }
    authentication = site_get(site, "hadoop.security.authentication");
    if (authentication != NULL && strcasecmp(authentication, "simple") != 0)
        return error_set(
            error, ERROR_INVALID,
            "the Hadoop cluster of \"%s\" demands Kerberos, which Skink does not speak",
            site->folder);
    return 0;
}

void site_free(struct site *site)
{
    buffer_free(&site->settings);
    arena_free(&site->texts);
}

const char *site_get(const struct site *site, const char *key_format, ...)
{
    const char *value;
    va_list arguments;
    char *key;

    va_start(arguments, key_format);
    if (vasprintf(&key, key_format, arguments) < 0)
        memory_exhausted();
    va_end(arguments);
    value = find(site, str_of(key));
    free(key);
    return str_of(value).len > 0 ? value : NULL;
}

const char *site_user(const struct site *site)
{
    return find(site, str_of(USER_KEY));
}
