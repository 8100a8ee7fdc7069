#include "base/base64.h"

#include <limits.h>
#include <openssl/evp.h>

void base64_encode(skink_bytes bytes, struct buffer *out)
{
    uint8_t *text = buffer_reserve(out, (bytes.len + 2) / 3 * 4 + 1);

    CHECK(bytes.len <= INT_MAX / 2);
    out->size += (size_t)EVP_EncodeBlock(text, bytes.ptr, (int)bytes.len);
}

bool base64_decode(skink_str text, struct buffer *out)
{
    size_t padding, size = text.len / 4 * 3;

    if (text.len % 4 != 0 || text.len > INT_MAX)
        return false;
    if (text.len == 0)
        return true;

    /* OpenSSL decodes padding as zeroes wherever it stands, and drops spaces at the ends. */
    padding = text.ptr[text.len - 1] != '=' ? 0 : text.ptr[text.len - 2] != '=' ? 1 : 2;
    if (memchr(text.ptr, '=', text.len - padding) != NULL ||
        EVP_DecodeBlock(buffer_reserve(out, size), (const uint8_t *)text.ptr, (int)text.len) !=
            (int)size)
        return false;
    out->size += size - padding;
    return true;
}

bool base64_decode_in(skink_str text, struct arena *arena, skink_bytes *bytes)
{
    struct buffer decoded = {0};
    bool valid = base64_decode(text, &decoded);

    *bytes = bytes_of(arena_copy(arena, decoded.data, decoded.size), decoded.size);
    buffer_free(&decoded);
    return valid;
}
