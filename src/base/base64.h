/* Bytes as text, in the base64 of RFC 4648 with padding. */
#ifndef SKINK_BASE_BASE64_H
#define SKINK_BASE_BASE64_H

#include "base/arena.h"
#include "base/buffer.h"

/* Both append. Decoding says whether the text was base64. */
void base64_encode(skink_bytes bytes, struct buffer *out);
bool base64_decode(skink_str text, struct buffer *out);

bool base64_decode_in(skink_str text, struct arena *arena, skink_bytes *bytes);

#endif
