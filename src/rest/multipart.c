#include "rest/multipart.h"

#include <stdio.h>
#include <strings.h>

#include "base/limits.h"

enum { BOUNDARY_MAX = 70 };

static bool starts_with(skink_str text, const char *start)
{
    return text.len >= strlen(start) && strncasecmp(text.ptr, start, strlen(start)) == 0;
}

static skink_str after(skink_str text, size_t count)
{
    return (skink_str){text.ptr + count, text.len - count};
}

/* Takes what comes before the mark, and the mark, off *rest. False if it is not there. */
static bool cut_at(skink_str *rest, const char *mark, skink_str *piece)
{
    const char *at = rest->len > 0 ? memmem(rest->ptr, rest->len, mark, strlen(mark)) : NULL;

    if (at == NULL)
        return false;
    *piece = (skink_str){rest->ptr, (size_t)(at - rest->ptr)};
    *rest = after(*rest, piece->len + strlen(mark));
    return true;
}

/* In `TYPE; a=b; c="d"`. Browsers and curl send a quote in a value as %22, and escape nothing. */
static bool find_parameter(skink_str header, const char *name, skink_str *value)
{
    skink_str key, skipped;

    str_cut(&header, ';', &skipped);
    while (cut_at(&header, "=", &key)) {
        key = str_trim(key);
        *value = (skink_str){0};
        if (starts_with(header, "\"")) {
            header = after(header, 1);
            str_cut(&header, '"', value);
            str_cut(&header, ';', &skipped);
        } else if (str_cut(&header, ';', value)) {
            *value = str_trim(*value);
        }
        if (key.len == strlen(name) && starts_with(key, name))
            return true;
    }
    return false;
}

/* A part begins with the rest of its delimiter's line. */
static bool read_file(skink_str part, struct multipart_file *file)
{
    skink_str line;
    bool is_file = false;

    cut_at(&part, "\r\n", &line);
    while (cut_at(&part, "\r\n", &line) && line.len > 0)
        if (starts_with(line, "Content-Disposition:"))
            is_file = find_parameter(line, "filename", &file->name);
    file->content = bytes_of(part.ptr, part.len);
    return is_file;
}

int multipart_find_files(const char *content_type, skink_bytes body, struct multipart_file *first,
                         struct error *error)
{
    skink_str rest = {(const char *)body.ptr, body.len}, boundary, part;
    char delimiter[sizeof "\r\n--" + BOUNDARY_MAX];
    int count = 0;

    if (!starts_with(str_of(content_type), "multipart/form-data"))
        return 0;
    if (!find_parameter(str_of(content_type), "boundary", &boundary) || boundary.len == 0 ||
        boundary.len > BOUNDARY_MAX)
        return error_set(error, ERROR_INVALID, "the Content-Type names no valid boundary");
    snprintf(delimiter, sizeof delimiter, "\r\n--" STR_FORMAT, STR_ARG(boundary));
    if (!cut_at(&rest, delimiter + strlen("\r\n"), &part))
        return error_set(error, ERROR_INVALID, "the body lacks the boundary that its type names");
    for (int parts = 0; !starts_with(rest, "--"); parts++) {
        struct multipart_file file;

        if (parts == LIMIT_FORM_PARTS)
            return error_set(error, ERROR_LIMIT, "the body has more than %d parts",
                             LIMIT_FORM_PARTS);
        if (!cut_at(&rest, delimiter, &part))
            return error_set(error, ERROR_INVALID, "the body ends before its last boundary");
        if (read_file(part, &file) && count++ == 0)
            *first = file;
    }
    return count;
}
