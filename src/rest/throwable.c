/* The stream follows chapter 6 of the Java Object Serialization Specification. */
#include "rest/throwable.h"

#define CLASS_SHOWN "Skink"

enum {
    STREAM_MAGIC = 0xaced,
    STREAM_VERSION = 5,
    TC_NULL = 0x70,
    TC_CLASSDESC = 0x72,
    TC_OBJECT = 0x73,
    TC_STRING = 0x74,
    TC_ENDBLOCKDATA = 0x78,
    SC_WRITE_METHOD = 1,
    SC_SERIALIZABLE = 2,
    UTF_BYTES_MAX = 0xffff,
};

/* The class and its superclasses, with the fields that are given. Java leaves the others null. */
static const struct {
    const char *name;
    uint64_t serial_version;
    uint8_t flags;
    size_t field_count;
    const char *fields[2];
} classes[] = {
    {"org.apache.flink.util.SerializedThrowable",
     0x65169df51fa713f3,
     SC_SERIALIZABLE,
     2,
     {"fullStringifiedStackTrace", "originalErrorClassName"}},
    {"java.lang.Exception", 0xd0fd1f3e1a3b1cc4, SC_SERIALIZABLE, 0, {NULL}},
    {"java.lang.Throwable",
     0xd5c635273977b8cb,
     SC_SERIALIZABLE | SC_WRITE_METHOD,
     1,
     {"detailMessage"}},
};

static void put_number(struct buffer *out, uint64_t number, size_t bytes)
{
    while (bytes-- > 0)
        BUFFER_PUSH(out, uint8_t, (uint8_t)(number >> 8 * bytes));
}

/* Takes UTF-8. Java's variant lacks the sequences of four bytes, which become question marks. */
static void put_utf(struct buffer *out, const char *text)
{
    struct buffer bytes = {0};

    for (const uint8_t *at = (const uint8_t *)text; *at != 0 && bytes.size + 3 <= UTF_BYTES_MAX;) {
        size_t size = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 1;

        buffer_append(&bytes, size < 4 ? (const void *)at : "?", size < 4 ? size : 1);
        at += size;
    }
    put_number(out, bytes.size, 2);
    buffer_append(out, bytes.data, bytes.size);
    buffer_free(&bytes);
}

static void put_string(struct buffer *out, const char *text)
{
    put_number(out, TC_STRING, 1);
    put_utf(out, text);
}

static void put_classes(struct buffer *out)
{
    for (size_t c = 0; c < COUNT_OF(classes); c++) {
        put_number(out, TC_CLASSDESC, 1);
        put_utf(out, classes[c].name);
        put_number(out, classes[c].serial_version, 8);
        put_number(out, classes[c].flags, 1);
        put_number(out, classes[c].field_count, 2);
        for (size_t i = 0; i < classes[c].field_count; i++) {
            put_number(out, 'L', 1);
            put_utf(out, classes[c].fields[i]);
            put_string(out, "Ljava/lang/String;");
        }
        put_number(out, TC_ENDBLOCKDATA, 1);
    }
    put_number(out, TC_NULL, 1);
}

json_t *failure_cause_of(const char *text)
{
    json_t *trace = json_text(str_of(text)), *cause;
    struct buffer stream = {0};

    put_number(&stream, STREAM_MAGIC, 2);
    put_number(&stream, STREAM_VERSION, 2);
    put_number(&stream, TC_OBJECT, 1);
    put_classes(&stream);

    /* The values come from the topmost class down. */
    put_string(&stream, json_string_value(trace));
    put_number(&stream, TC_ENDBLOCKDATA, 1);
    put_string(&stream, json_string_value(trace));
    put_string(&stream, CLASS_SHOWN);
    cause = JSON_OBJECT_OF({"class", json_string(CLASS_SHOWN)}, {"stack-trace", trace},
                           {"serialized-throwable", json_base64(buffer_bytes(&stream))});
    buffer_free(&stream);
    return cause;
}
