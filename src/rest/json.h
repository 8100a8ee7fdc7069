/* Helpers around jansson. */
#ifndef SKINK_REST_JSON_H
#define SKINK_REST_JSON_H

#include <jansson.h>

#include "base/buffer.h"

/* A string of any bytes: what is not UTF-8 becomes U+FFFD, where jansson would give NULL. */
json_t *json_text(skink_str text);
json_t *json_printf(const char *format, ...) PRINTF_LIKE(1, 2);

static inline json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)count);
}

/* A path, which has a NUL after it, as a URI. */
json_t *json_location(skink_str path);

/* Flink writes -1 for a time that has not come. */
static inline json_t *json_time(int64_t ms)
{
    return json_integer(ms != 0 ? ms : -1);
}

/* The key is plain ASCII. A value of NULL leaves the member out. */
struct json_member {
    const char *key;
    json_t *value;
};

/* JSON_OBJECT_OF({"id", json_count(7)}, ...). Unlike json_pack's, its types are checked. */
#define JSON_OBJECT_OF(...) JSON_EXTEND(json_object(), __VA_ARGS__)

/* The same for an object that exists, which it returns. */
#define JSON_EXTEND(object, ...) \
    json_extend_taking(object, (struct json_member[]){__VA_ARGS__, {0}})
json_t *json_extend_taking(json_t *object, const struct json_member *members);

/* Flink's shape of an error: the message, and then the hint unless that is empty. */
json_t *json_errors(const char *message, const char *hint);

/* Appends the compact form, and takes the value. */
void json_take_dump(json_t *value, struct buffer *out);

/* A member of an object; "" or 0 if there is no such object, or no such member of that type. */
const char *json_text_at(const json_t *object, const char *key);
int64_t json_integer_at(const json_t *object, const char *key);

/* Bytes as a string in base64, and back. Decoding appends, and says whether the value was one. */
json_t *json_base64(skink_bytes bytes);
bool json_base64_decode(const json_t *value, struct buffer *out);

#endif
