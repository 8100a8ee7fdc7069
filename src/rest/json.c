#include "rest/json.h"

#include <limits.h>
#include <openssl/evp.h>

/* The size of the well-formed UTF-8 sequence at the start, or 0. */
static size_t sequence_size(const uint8_t *at, size_t left)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t size = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
    uint32_t point = at[0] & (0x7fU >> size);

    if (at[0] < 0x80)
        return 1;
    if (at[0] < 0xc0 || at[0] > 0xf4 || size > left)
        return 0;
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (at[i] & 0x3f);
    }
    if (point < least[size] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
        return 0;
    return size;
}

json_t *json_text(skink_str text)
{
    struct buffer clean = {0};
    json_t *value;

    for (size_t at = 0; at < text.len;) {
        size_t size = sequence_size((const uint8_t *)text.ptr + at, text.len - at);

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
    unsigned char *text = xmalloc((bytes.len + 2) / 3 * 4 + 1);
    json_t *value;

    CHECK(bytes.len <= INT_MAX / 2);
    value = json_stringn_nocheck((char *)text,
                                 (size_t)EVP_EncodeBlock(text, bytes.ptr, (int)bytes.len));
    free(text);
    return value;
}

bool json_base64_decode(const json_t *value, struct buffer *out)
{
    const char *text = json_string_value(value);
    size_t length = json_string_length(value);
    int size;

    if (text == NULL || length % 4 != 0 || length > INT_MAX)
        return false;
    if (length == 0)
        return true;
    size = EVP_DecodeBlock(buffer_reserve(out, length), (const unsigned char *)text, (int)length);
    if (size < 3)
        return false;
    /* OpenSSL decodes the padding as zeroes. */
    out->size += (size_t)size - (text[length - 1] == '=') - (text[length - 2] == '=');
    return true;
}
