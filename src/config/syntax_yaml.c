/* This reads libyaml's events and builds no tree, so that depth and aliases stay bounded. */
#include <yaml.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/limits.h"
#include "config/syntax.h"

struct anchor {
    const char *name, *text;
};

struct walk {
    struct syntax_reader *reader;
    skink_bytes text;
    yaml_parser_t parser;
    yaml_event_t event;
    struct buffer key, value;
    struct arena arena;
    struct anchor anchors[LIMIT_CONFIG_ANCHORS]; /* of scalars */
    size_t anchor_count;
    struct error *error;
};

static int refuse(struct walk *walk, const char *problem)
{
    walk->reader->line = walk->event.start_mark.line + 1;
    return error_set(walk->error, ERROR_INVALID, "%s", problem);
}

static int refuse_past(struct walk *walk, const char *problem, size_t limit)
{
    walk->reader->line = walk->event.start_mark.line + 1;
    return error_set(walk->error, ERROR_LIMIT, "%s; the limit is %zu", problem, limit);
}

/* libyaml often does not say so. The column counts bytes too where only blanks precede it. */
static bool has_tab_at(skink_bytes text, yaml_mark_t mark)
{
    skink_str rest = {(const char *)text.ptr, text.len}, line;

    for (size_t number = 0; str_cut(&rest, '\n', &line); number++)
        if (number == mark.line)
            return mark.column < line.len && line.ptr[mark.column] == '\t';
    return false;
}

static int parser_failed(struct walk *walk)
{
    const yaml_parser_t *parser = &walk->parser;
    bool scanning = parser->error == YAML_SCANNER_ERROR && parser->context != NULL;

    /* A line without a colon or an open quote is noticed only later than where it began. */
    walk->reader->line = (scanning ? parser->context_mark : parser->problem_mark).line + 1;
    if (parser->error == YAML_READER_ERROR)
        for (size_t i = 0; i < parser->problem_offset && i < walk->text.len; i++)
            walk->reader->line += walk->text.ptr[i] == '\n';
    if (scanning && has_tab_at(walk->text, parser->problem_mark)) {
        walk->reader->line = parser->problem_mark.line + 1;
        return error_set(walk->error, ERROR_INVALID, "bad YAML: a tab stands where spaces must");
    }
    return error_set(walk->error, ERROR_INVALID, "bad YAML: %s",
                     parser->problem != NULL ? parser->problem : "out of memory");
}

static int advance(struct walk *walk)
{
    const yaml_event_t *event = &walk->event;

    yaml_event_delete(&walk->event);
    if (!yaml_parser_parse(&walk->parser, &walk->event))
        return parser_failed(walk);
    if (event->type != YAML_SCALAR_EVENT)
        return 0;
    if (strlen((const char *)event->data.scalar.value) != event->data.scalar.length)
        return refuse(walk, "the text has a NUL character");
    if (event->data.scalar.anchor != NULL) {
        if (walk->anchor_count == LIMIT_CONFIG_ANCHORS)
            return refuse_past(walk, "the file has too many anchors", LIMIT_CONFIG_ANCHORS);
        walk->anchors[walk->anchor_count++] = (struct anchor){
            arena_str(&walk->arena, str_of((const char *)event->data.scalar.anchor)).ptr,
            arena_str(&walk->arena, str_of((const char *)event->data.scalar.value)).ptr};
    }
    return 0;
}

static bool at_null(const struct walk *walk)
{
    const char *text;

    if (walk->event.type != YAML_SCALAR_EVENT ||
        walk->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return false;
    text = (const char *)walk->event.data.scalar.value;
    return *text == '\0' || strcmp(text, "~") == 0 || strcmp(text, "null") == 0;
}

/* Appends the current scalar, or the one that the current alias stands for. */
static int append_scalar(struct walk *walk, struct buffer *out, const char *separator)
{
    const char *text = NULL;

    if (walk->event.type == YAML_SCALAR_EVENT)
        text = (const char *)walk->event.data.scalar.value;
    else if (walk->event.type != YAML_ALIAS_EVENT)
        return refuse(walk, "a key must be plain text");
    for (size_t i = walk->anchor_count; text == NULL && i-- > 0;)
        if (strcmp(walk->anchors[i].name, (const char *)walk->event.data.alias.anchor) == 0)
            text = walk->anchors[i].text;
    if (text == NULL)
        return refuse(walk, "an alias must stand for a single value");
    buffer_printf(out, "%s%s", out->size > 0 ? separator : "", text);
    return out->size <= LIMIT_CONFIG_ENTRY_BYTES
               ? 0
               : refuse_past(walk, "the entry has too many bytes", LIMIT_CONFIG_ENTRY_BYTES);
}

/* Reads a scalar, or a list with all that it holds. */
static int read_value(struct walk *walk)
{
    size_t depth = 0;

    walk->value.size = 0;
    for (;;) {
        yaml_event_type_t type = walk->event.type;

        if (type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT)
            depth++;
        else if (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT)
            depth--;
        else if (append_scalar(walk, &walk->value, ",") != 0)
            return -1;
        if (depth == 0)
            return walk->reader->entry(walk->reader->arg, buffer_text(&walk->key),
                                       buffer_text(&walk->value), walk->error);
        if (depth > LIMIT_CONFIG_DEPTH)
            return refuse_past(walk, "the lists are nested too deeply", LIMIT_CONFIG_DEPTH);
        if (advance(walk) != 0)
            return -1;
    }
}

static int read_mapping(struct walk *walk)
{
    size_t prefixes[LIMIT_CONFIG_DEPTH] = {0}; /* the key's length at each open level */
    size_t depth = 1;

    while (depth > 0) {
        if (advance(walk) != 0)
            return -1;
        if (walk->event.type == YAML_MAPPING_END_EVENT) {
            depth--;
            continue;
        }
        walk->key.size = prefixes[depth - 1];
        walk->reader->line = walk->event.start_mark.line + 1;
        if (append_scalar(walk, &walk->key, ".") != 0 || advance(walk) != 0)
            return -1;
        if (walk->event.type == YAML_MAPPING_START_EVENT) {
            if (depth == LIMIT_CONFIG_DEPTH)
                return refuse_past(walk, "the keys are nested too deeply", LIMIT_CONFIG_DEPTH);
            prefixes[depth++] = walk->key.size;
        } else if (!at_null(walk) && read_value(walk) != 0) {
            return -1;
        }
    }
    return 0;
}

static int read_documents(struct walk *walk)
{
    while (advance(walk) == 0) {
        if (walk->event.type == YAML_STREAM_END_EVENT)
            return 0;
        if (walk->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (advance(walk) != 0)
            return -1;
        if (at_null(walk))
            continue;
        if (walk->event.type != YAML_MAPPING_START_EVENT)
            return refuse(walk, "expected \"key: value\", with a space after the colon");
        if (read_mapping(walk) != 0)
            return -1;
    }
    return -1;
}

int syntax_read_yaml(struct syntax_reader *reader, skink_bytes text, struct error *error)
{
    struct walk walk = {.reader = reader, .text = text, .error = error};
    int status;

    if (text.len == 0)
        return 0;
    CHECK(yaml_parser_initialize(&walk.parser));
    yaml_parser_set_input_string(&walk.parser, text.ptr, text.len);
    status = read_documents(&walk);
    yaml_event_delete(&walk.event);
    yaml_parser_delete(&walk.parser);
    buffer_free(&walk.key);
    buffer_free(&walk.value);
    arena_free(&walk.arena);
    return status;
}
