#include "rest/json.h"

#include "base/base64.h"
#include "base/scan.h"
#include "fs/fs.h"

json_t *json_text(skink_str text)
{
    struct buffer clean = {0};
    json_t *value;

    for (size_t at = 0; at < text.len;) {
        size_t size = utf8_size(text.ptr + at, text.ptr + text.len);

        /* Many parsers, jansson's among them, refuse a NUL in a string. */
        if (size == 0 || text.ptr[at] == '\0') {
            buffer_printf(&clean, "\xef\xbf\xbd");
            at++;
        } else {
            buffer_append(&clean, text.ptr + at, size);
            at += size;
        }
    }
    value = json_string_nocheck(buffer_text(&clean));
    buffer_free(&clean);
    return value;
}

json_t *json_printf(const char *format, ...)
{
    va_list arguments;
    json_t *value;
    char *text;

    va_start(arguments, format);
    CHECK(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    value = json_text(str_of(text));
    free(text);
    return value;
}

json_t *json_location(skink_str path)
{
    return json_printf("%s%s", fs_scheme_shown(path.ptr), path.ptr);
}

json_t *json_extend_taking(json_t *object, const struct json_member *members)
{
    for (; members->key != NULL; members++)
        if (members->value != NULL)
            CHECK(json_object_set_new_nocheck(object, members->key, members->value) == 0);
    return object;
}

json_t *json_errors(const char *message, const char *hint)
{
    return json_pack("{s[oo*]}", "errors", json_text(str_of(message)),
                     hint[0] != '\0' ? json_text(str_of(hint)) : NULL);
}

static int append_piece(const char *piece, size_t size, void *out)
{
    buffer_append(out, piece, size);
    return 0;
}

void json_take_dump(json_t *value, struct buffer *out)
{
    CHECK(json_dump_callback(value, append_piece, out, JSON_COMPACT) == 0);
    json_decref(value);
}

const char *json_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text != NULL ? text : "";
}

int64_t json_integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

json_t *json_base64(skink_bytes bytes)
{
    struct buffer text = {0};
    json_t *value;

    base64_encode(bytes, &text);
    value = json_stringn_nocheck((char *)text.data, text.size);
    buffer_free(&text);
    return value;
}

bool json_base64_decode(const json_t *value, struct buffer *out)
{
    return json_is_string(value) &&
           base64_decode((skink_str){json_string_value(value), json_string_length(value)}, out);
}
