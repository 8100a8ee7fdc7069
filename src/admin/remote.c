#include "admin/remote.h"

#include "config/places.h"
#include "drill/process.h"
#include "net/address.h"

/* ssh hands one string to a shell. */
static void append_quoted(struct buffer *line, const char *word)
{
    buffer_printf(line, "'");
    for (; *word != '\0'; word++)
        if (*word == '\'')
            buffer_printf(line, "'\\''");
        else
            buffer_append(line, word, 1);
    buffer_printf(line, "' ");
}

static const char *shell_line(const char *const *words, struct arena *arena)
{
    char *folder = places_conf_folder_in_use(&(struct error){0});
    struct buffer line = {0};
    const char *text;

    if (folder != NULL && str_of(getenv("SKINK_CONF_DIR")).len > 0) {
        buffer_printf(&line, "SKINK_CONF_DIR=");
        append_quoted(&line, folder);
    }
    for (; *words != NULL; words++)
        append_quoted(&line, *words);
    text = arena_str(arena, str_of(buffer_text(&line))).ptr;
    buffer_free(&line);
    free(folder);
    return text;
}

const char *const *remote_command(const struct config *config, const char *host,
                                  const char *const *words, struct arena *arena)
{
    struct buffer list = {0};
    const char *const *result;

    if (address_is_own(host)) {
        process_append_words(&list, words);
    } else {
        BUFFER_PUSH(&list, const char *, "ssh");
        /* Of two values for an option, ssh takes the first. */
        for (skink_str rest = str_of(config->ssh_options), word; str_cut(&rest, ' ', &word);)
            if (word.len > 0)
                BUFFER_PUSH(&list, const char *, arena_str(arena, word).ptr);
        process_append_words(&list,
                             WORDS("-oBatchMode=yes", "-oConnectTimeout=10",
                                   "-oServerAliveInterval=15", host, shell_line(words, arena)));
    }
    BUFFER_PUSH(&list, const char *, NULL);
    result = arena_copy(arena, list.data, list.size);
    buffer_free(&list);
    return result;
}
