/*
 * JSON's grammar (RFC 8259), for json_read.c. A function takes what starts at `at` and returns its
 * end, or NULL with the reader's flaw set.
 */
#ifndef SKINK_FORMATS_JSON_SYNTAX_H
#define SKINK_FORMATS_JSON_SYNTAX_H

#include "formats/values.h"

struct json_parser {
    struct format_reader *reader;
    const char *start, *end;
};

/* The byte there, or a NUL at the end. */
static ALWAYS_INLINE char syntax_peek(const struct json_parser *parser, const char *at)
{
    return at < parser->end ? *at : '\0';
}

static ALWAYS_INLINE const char *syntax_space(const struct json_parser *parser, const char *at)
{
    while (at < parser->end && *at <= ' ' &&
           (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n'))
        at++;
    return at;
}

const char *syntax_refuse(const struct json_parser *parser, const char *at, const char *expected);

/* Goes on from where scan_json_text stopped. `text` is NULL to skip the string. */
const char *syntax_odd_string(const struct json_parser *parser, const char *first, const char *at,
                              skink_str *text);

/* `at` is its opening quote. The text lies in the input, or else in the reader's arena. */
static ALWAYS_INLINE const char *syntax_string(const struct json_parser *parser, const char *at,
                                               skink_str *text)
{
    const char *stop = scan_json_text(at + 1, parser->end);

    if (UNLIKELY(syntax_peek(parser, stop) != '"'))
        return syntax_odd_string(parser, at + 1, stop, text);
    if (text != NULL)
        *text = str_between(at + 1, stop);
    return stop + 1;
}

/* A member's name and its colon, up to the value. */
const char *syntax_name(const struct json_parser *parser, const char *at, skink_str *name);

/* Sets *more to whether an object or array has a first member or item, and moves to that. */
static ALWAYS_INLINE const char *syntax_open(const struct json_parser *parser, const char *at,
                                             char closing, bool *more)
{
    at = syntax_space(parser, at + 1);
    *more = syntax_peek(parser, at) != closing;
    return at + !*more;
}

/* The same after each one. */
static ALWAYS_INLINE const char *syntax_next(const struct json_parser *parser, const char *at,
                                             char closing, bool *more)
{
    at = syntax_space(parser, at);
    *more = syntax_peek(parser, at) == ',';
    if (*more)
        return syntax_space(parser, at + 1);
    return syntax_peek(parser, at) == closing
               ? at + 1
               : syntax_refuse(parser, at, closing == '}' ? "a comma or }" : "a comma or ]");
}

const char *syntax_number(const struct json_parser *parser, const char *at, struct decimal *number);

/* Checks any value, and passes over it. */
const char *syntax_value(const struct json_parser *parser, const char *at, int depth);

#endif
