#include "config/roster.h"

#include <ctype.h>

#include "base/limits.h"
#include "config/places.h"
#include "fs/fs.h"
#include "net/address.h"

#define SEPARATORS ", \t\r\n"

bool roster_is_plain_host(const char *host)
{
    for (const char *at = host; *at != '\0'; at++)
        if (!isalnum((unsigned char)*at) && strchr(".:_-", *at) == NULL)
            return false;
    return host[0] != '\0' && host[0] != '-';
}

static int parse_entry(const char *word, struct arena *arena, struct roster_entry *entry,
                       struct error *error)
{
    const char *rack_end = strrchr(word, '/'), *text = rack_end != NULL ? rack_end + 1 : word;
    bool has_port = strchr(text, ':') != NULL && !address_is_ipv6(text);
    char *host = has_port ? address_split(text, &entry->port, error) : xstrdup(text);

    entry->host = arena_str(arena, str_of(host)).ptr;
    free(host);
    if (!roster_is_plain_host(entry->host) || (has_port && entry->port == 0))
        return error_set(error, ERROR_INVALID, "\"%s\" is neither HOST nor HOST:PORT", word);
    return 0;
}

int roster_parse(skink_str text, struct arena *arena, struct roster *roster, struct error *error)
{
    struct buffer entries = {0};
    int status = 0;

    for (skink_str line; status == 0 && str_cut(&text, '\n', &line);) {
        char *copy = str_dup(line), *rest = copy, *word;

        *strchrnul(copy, '#') = '\0';
        while (status == 0 && (word = strtok_r(rest, SEPARATORS, &rest)) != NULL) {
            struct roster_entry entry = {0};

            status = parse_entry(word, arena, &entry, error);
            buffer_append(&entries, &entry, sizeof entry);
        }
        free(copy);
    }
    *roster = (struct roster){arena_copy(arena, entries.data, entries.size),
                              BUFFER_COUNT(&entries, struct roster_entry)};
    buffer_free(&entries);
    return status;
}

int roster_read(const char *name, struct arena *arena, struct roster *roster, struct error *error)
{
    char *folder = places_conf_folder_in_use(error);
    struct buffer text = {0};
    const char *path;
    int status;

    *roster = (struct roster){0};
    if (folder == NULL)
        return -1;
    path = arena_printf(arena, "%s/%s", folder, name).ptr;
    free(folder);
    status = fs_read_file(fs_local(), path, LIMIT_CONFIG_FILE_BYTES, &text, error);
    if (status != 0 && error->code == ERROR_NOT_FOUND)
        status = 0;
    else if (status == 0 && roster_parse(str_of(buffer_text(&text)), arena, roster, error) != 0)
        status = error_prefix(error, "%s", path);
    buffer_free(&text);
    return status;
}

const char *roster_text(struct roster roster, char separator, struct arena *arena)
{
    struct buffer text = {0};
    const char *result;

    for (size_t i = 0; i < roster.count; i++) {
        struct roster_entry entry = roster.entries[i];
        char *address =
            entry.port != 0 ? address_join(entry.host, entry.port) : xstrdup(entry.host);

        if (i > 0)
            buffer_append(&text, &separator, 1);
        buffer_printf(&text, "%s", address);
        free(address);
    }
    result = arena_str(arena, str_of(buffer_text(&text))).ptr;
    buffer_free(&text);
    return result;
}
