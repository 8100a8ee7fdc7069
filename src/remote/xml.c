#include "remote/xml.h"

#include <expat.h>

struct walk {
    xml_visit_fn *visit;
    void *arg;
    size_t depth;
    struct buffer text;
};

static void on_start(void *arg, const char *name, const char **attributes)
{
    struct walk *walk = arg;

    (void)name, (void)attributes;
    walk->depth++;
    walk->text.size = 0;
}

static void on_text(void *arg, const char *text, int length)
{
    buffer_append(&((struct walk *)arg)->text, text, (size_t)length);
}

static void on_end(void *arg, const char *name)
{
    struct walk *walk = arg;

    walk->visit(walk->arg, --walk->depth, name, buffer_text(&walk->text));
    walk->text.size = 0;
}

int xml_walk(skink_bytes document, xml_visit_fn *visit, void *arg, struct error *error)
{
    struct walk walk = {visit, arg, .depth = 0};
    XML_Parser parser = XML_ParserCreate(NULL);
    int status = 0;

    if (parser == NULL)
        memory_exhausted();

    /* S3 sends blanks to keep a slow request alive, which may not stand before a declaration. */
    while (document.len > 0 && strchr(" \r\n", document.ptr[0]) != NULL)
        document = (skink_bytes){document.ptr + 1, document.len - 1};
    XML_SetUserData(parser, &walk);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    if (XML_Parse(parser, (const char *)document.ptr, (int)document.len, true) != XML_STATUS_OK)
        status =
            error_set(error, ERROR_CORRUPT, "line %lu of its XML: %s",
                      XML_GetCurrentLineNumber(parser), XML_ErrorString(XML_GetErrorCode(parser)));
    XML_ParserFree(parser);
    buffer_free(&walk.text);
    return status;
}

struct search {
    const char *name;
    char *text;
};

static void note_match(void *arg, size_t depth, const char *name, const char *text)
{
    struct search *search = arg;

    (void)depth;
    if (strcmp(name, search->name) == 0) {
        free(search->text);
        search->text = xstrdup(text);
    }
}

char *xml_text_of(skink_bytes document, const char *name)
{
    struct search search = {name, xstrdup("")};

    xml_walk(document, note_match, &search, &(struct error){0});
    return search.text;
}
