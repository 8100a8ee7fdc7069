#include <ctype.h>

#include "config/syntax.h"

static bool is_blank(char c)
{
    return isspace((unsigned char)c);
}

static char *skip_blanks(char *text)
{
    while (is_blank(*text))
        text++;
    return text;
}

static void cut_blanks_before(const char *start, char *end)
{
    while (end > start && is_blank(end[-1]))
        end--;
    *end = '\0';
}

/*
 * As in YAML, a comment starts only after a blank and outside quotes. Flink cuts at any '#', and so
 * through paths and passwords.
 */
static char *value_of(char *text)
{
    char *start = skip_blanks(text);
    char *end = *start == '"' || *start == '\'' ? strchr(start + 1, *start) : NULL;

    if (end != NULL && (end[1] == '\0' || is_blank(end[1])) &&
        strchr("#", *skip_blanks(end + 1)) != NULL) {
        *end = '\0';
        return start + 1;
    }
    for (end = start; *end != '\0' && !(*end == '#' && is_blank(end[-1]));)
        end++;
    cut_blanks_before(start, end);
    return start;
}

static int read_line(struct syntax_reader *reader, char *line, struct error *error)
{
    char *key = skip_blanks(line);
    char *colon = strchr(key, ':');
    const char *value;

    if (*key == '\0' || *key == '#' || strncmp(key, "---", strlen("---")) == 0)
        return 0;
    if (colon == NULL || colon == key || !(colon[1] == '\0' || is_blank(colon[1])) ||
        memchr(key, '=', (size_t)(colon - key)) != NULL)
        return error_set(
            error, ERROR_INVALID,
            "the line is not of the form \"key: value\", with a space after the colon");
    value = value_of(colon + 1);
    cut_blanks_before(key, colon);
    return *value != '\0' ? reader->entry(reader->arg, key, value, error) : 0;
}

/* As in YAML, a line ends at LF, CRLF or CR. */
static skink_str cut_line(skink_str *rest)
{
    skink_str line = {rest->ptr, 0};
    size_t taken;

    while (line.len < rest->len && line.ptr[line.len] != '\n' && line.ptr[line.len] != '\r')
        line.len++;
    taken = line.len + (line.len < rest->len);
    taken += taken < rest->len && line.ptr[line.len] == '\r' && line.ptr[taken] == '\n';
    *rest = (skink_str){rest->ptr + taken, rest->len - taken};
    return line;
}

int syntax_read_legacy(struct syntax_reader *reader, skink_bytes text, struct error *error)
{
    static const char bom[] = {'\xef', '\xbb', '\xbf'};
    skink_str rest = {(const char *)text.ptr, text.len};
    int status = 0;

    if (rest.len >= sizeof bom && memcmp(rest.ptr, bom, sizeof bom) == 0)
        rest = (skink_str){rest.ptr + sizeof bom, rest.len - sizeof bom};
    reader->line = 0;
    while (status == 0 && rest.len > 0) {
        skink_str line = cut_line(&rest);
        char *copy = str_dup(line);

        reader->line++;
        status = strlen(copy) == line.len
                     ? read_line(reader, copy, error)
                     : error_set(error, ERROR_INVALID, "the file is not text in UTF-8");
        free(copy);
    }
    return status;
}
