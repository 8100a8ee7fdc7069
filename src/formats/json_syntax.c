#include "formats/json_syntax.h"

#include "base/limits.h"

const char *syntax_refuse(const struct json_parser *parser, const char *at, const char *expected)
{
    if (at == parser->end)
        flaw_set(parser->reader, "the JSON ends where %s should be", expected);
    else
        flaw_set(parser->reader, "the JSON has %s at byte %td, where %s should be",
                 SHOWN(str_between(at, parser->end)), at - parser->start + 1, expected);
    return NULL;
}

/* ---- Strings ---- */

static int hex_digit(char c)
{
    if (is_digit(c))
        return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

/* The UTF-16 unit that the escape stands for, or -1 if it is none. */
static int32_t take_escape(const char **at, const char *end)
{
    static const char escaped[] = "\"\\/bfnrt", plain[] = "\"\\/\b\f\n\r\t";
    const char *escape = *at, *known;
    int32_t unit = 0;

    if (end - escape < 2 || escape[0] != '\\')
        return -1;
    known = memchr(escaped, escape[1], sizeof escaped - 1);
    if (known != NULL) {
        *at += 2;
        return plain[known - escaped];
    }
    if (escape[1] != 'u' || end - escape < 6)
        return -1;
    for (int i = 2; i < 6; i++) {
        if (hex_digit(escape[i]) < 0)
            return -1;
        unit = unit * 16 + hex_digit(escape[i]);
    }
    *at += 6;
    return unit;
}

static char *put_utf8(char *to, uint32_t point)
{
    int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

    *to++ = (char)((following > 0 ? 0xff80U >> following : 0) | point >> 6 * following);
    while (following-- > 0)
        *to++ = (char)(0x80 | (point >> 6 * following & 0x3f));
    return to;
}

/* No escape is shorter than what it stands for. */
static bool unescape(struct format_reader *reader, skink_str *text)
{
    const char *at = text->ptr, *end = at + text->len;
    char *first = arena_take(&reader->arena, text->len, 1), *to = first;

    while (at < end) {
        const char *escape = scan_for(at, end, '\\');
        int32_t point, low;

        to = mempcpy(to, at, (size_t)(escape - at));
        at = escape;
        if (at == end)
            break;
        point = take_escape(&at, end);
        if (point >= 0xd800 && point < 0xe000) {
            low = take_escape(&at, end);
            if (point >= 0xdc00 || low < 0xdc00 || low >= 0xe000)
                return flaw_set(reader, "%s has half a character, %.6s", SHOWN(*text), escape);
            point = 0x10000 + ((point - 0xd800) << 10) + (low - 0xdc00);
        }
        to = put_utf8(to, (uint32_t)point);
    }
    *text = str_between(first, to);
    return true;
}

const char *syntax_odd_string(const struct json_parser *parser, const char *first, const char *at,
                              skink_str *text)
{
    const char *end = parser->end;
    bool has_escapes = false;

    for (; syntax_peek(parser, at) != '"'; at = scan_json_text(at, end)) {
        size_t size = at < end ? utf8_size(at, end) : 0;

        if (at == end)
            return syntax_refuse(parser, at, "a closing quote");
        if (*at != '\\' && size < 2)
            return syntax_refuse(parser, at, size == 0 ? "UTF-8" : "an escape");
        if (*at != '\\')
            at += size;
        else if (take_escape(&at, end) < 0)
            return syntax_refuse(parser, at, "a known escape");
        else
            has_escapes = true;
    }
    if (text == NULL)
        return at + 1;
    *text = str_between(first, at);
    return !has_escapes || unescape(parser->reader, text) ? at + 1 : NULL;
}

const char *syntax_name(const struct json_parser *parser, const char *at, skink_str *name)
{
    if (syntax_peek(parser, at) != '"')
        return syntax_refuse(parser, at, "a name in quotes");
    at = syntax_string(parser, at, name);
    if (at == NULL)
        return NULL;
    at = syntax_space(parser, at);
    return syntax_peek(parser, at) == ':' ? syntax_space(parser, at + 1)
                                          : syntax_refuse(parser, at, "a colon");
}

/* ---- Other values ---- */

/* JSON is stricter than decimal_scan: no plus, no leading zero, and digits around a point. */
const char *syntax_number(const struct json_parser *parser, const char *at, struct decimal *number)
{
    const char *next = *at != '+' ? decimal_scan(at, parser->end, '.', number) : NULL;
    skink_str mantissa = next != NULL ? number->mantissa : str_of("?");

    if (!is_digit(mantissa.ptr[0]) || !is_digit(mantissa.ptr[mantissa.len - 1]) ||
        (mantissa.ptr[0] == '0' && mantissa.len > 1 && mantissa.ptr[1] != '.'))
        return syntax_refuse(parser, at, "a value");
    return next;
}

static const char *pass_word(const struct json_parser *parser, const char *at, const char *word)
{
    size_t size = strlen(word);

    return (size_t)(parser->end - at) >= size && memcmp(at, word, size) == 0
               ? at + size
               : syntax_refuse(parser, at, "a value");
}

static const char *pass_container(const struct json_parser *parser, const char *at, int depth)
{
    char closing = *at == '{' ? '}' : ']';
    bool more;

    if (depth == LIMIT_JSON_DEPTH) {
        flaw_set(parser->reader, "the JSON nests deeper than the limit of %d", LIMIT_JSON_DEPTH);
        return NULL;
    }
    for (at = syntax_open(parser, at, closing, &more); at != NULL && more;) {
        if (closing == '}')
            at = syntax_name(parser, at, NULL);
        if (at != NULL)
            at = syntax_value(parser, at, depth + 1);
        if (at != NULL)
            at = syntax_next(parser, at, closing, &more);
    }
    return at;
}

const char *syntax_value(const struct json_parser *parser, const char *at, int depth)
{
    struct decimal number;

    switch (syntax_peek(parser, at)) {
    case '"':
        return syntax_string(parser, at, NULL);
    case '{':
    case '[':
        return pass_container(parser, at, depth);
    case 't':
        return pass_word(parser, at, "true");
    case 'f':
        return pass_word(parser, at, "false");
    case 'n':
        return pass_word(parser, at, "null");
    case '\0':
        return syntax_refuse(parser, at, "a value");
    default:
        return syntax_number(parser, at, &number);
    }
}
