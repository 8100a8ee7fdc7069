#include "rest/head.h"

#include <ctype.h>
#include <event2/util.h>

static skink_str trimmed(skink_str text)
{
    while (text.len > 0 && isspace((unsigned char)text.ptr[0]))
        text = (skink_str){text.ptr + 1, text.len - 1};
    while (text.len > 0 && isspace((unsigned char)text.ptr[text.len - 1]))
        text.len--;
    return text;
}

/* What follows the prefix, in either case. Its pointer is NULL if the text starts otherwise. */
static skink_str after(skink_str text, const char *prefix)
{
    size_t size = strlen(prefix);

    if (text.len < size || evutil_ascii_strncasecmp(text.ptr, prefix, size) != 0)
        return (skink_str){0};
    return trimmed((skink_str){text.ptr + size, text.len - size});
}

/* A number past the range gives the largest. */
static bool parse_length(skink_str text, uint64_t *length)
{
    for (size_t i = 0; i < text.len; i++) {
        if (!isdigit((unsigned char)text.ptr[i]))
            return false;
        *length =
            *length >= UINT64_MAX / 10 ? UINT64_MAX : *length * 10 + (uint64_t)(text.ptr[i] - '0');
    }
    return text.len > 0;
}

bool head_scan(skink_str text, struct head *head)
{
    skink_str length = {0};

    *head = (struct head){0};
    while (text.len > 0) {
        const char *end = memchr(text.ptr, '\n', text.len);
        skink_str line;

        if (end == NULL)
            break;
        line = (skink_str){text.ptr, (size_t)(end - text.ptr)};
        if (line.len == 0 || str_is(line, "\r")) {
            head->is_length_malformed =
                length.ptr != NULL && !parse_length(length, &head->body_bytes);
            return true;
        }
        if (head->method.ptr == NULL) {
            skink_str words = line;

            str_cut(&words, ' ', &head->method);
            str_cut(&words, ' ', &head->target);
        }
        if (head->origin.ptr == NULL)
            head->origin = after(line, "Origin:");
        if (head->authorization.ptr == NULL)
            head->authorization = after(line, "Authorization:");
        if (length.ptr == NULL)
            length = after(line, "Content-Length:");
        head->is_chunked |= after(line, "Transfer-Encoding:").ptr != NULL;
        text = (skink_str){end + 1, text.len - line.len - 1};
    }
    return false;
}

skink_str head_bearer_token(skink_str authorization)
{
    return after(authorization, "Bearer ");
}
