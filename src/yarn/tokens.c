#include "yarn/tokens.h"

#include <openssl/evp.h>
#include <stdio.h>

#include "base/base64.h"

#define FILE_MAGIC "HDTS" /* its NUL is the version that YARN writes */
#define REALM      "default"
#define DIGEST_URI "/default"

enum { MD5_BYTES = 16, VINT_LEAST = -112, VINT_BYTES_MOST = 4 };

/* ---- The file ---- */

/* Hadoop's own variable-length number, as far as it can be a length. */
static bool take_length(skink_bytes *rest, size_t *length)
{
    int first = rest->len > 0 ? (int8_t)rest->ptr[0] : -1;
    size_t more = first < VINT_LEAST ? (size_t)(VINT_LEAST - first) : 0;

    if ((first < 0 && more == 0) || more > VINT_BYTES_MOST || more >= rest->len)
        return false;
    *length = more == 0 ? (size_t)first : 0;
    for (size_t i = 1; i <= more; i++)
        *length = *length << 8 | rest->ptr[i];
    *rest = bytes_of(rest->ptr + 1 + more, rest->len - 1 - more);
    return true;
}

static bool take_field(skink_bytes *rest, ProtobufCBinaryData *field)
{
    if (!take_length(rest, &field->len) || field->len > rest->len)
        return false;
    field->data = (uint8_t *)rest->ptr;
    *rest = bytes_of(rest->ptr + field->len, rest->len - field->len);
    return true;
}

Token *token_find(skink_bytes file, const char *kind, struct error *error)
{
    ProtobufCBinaryData alias, identifier, password, its_kind, service;
    size_t count = 0;

    if (file.len > sizeof FILE_MAGIC && memcmp(file.ptr, FILE_MAGIC, sizeof FILE_MAGIC) == 0) {
        file = bytes_of(file.ptr + sizeof FILE_MAGIC, file.len - sizeof FILE_MAGIC);
        take_length(&file, &count);
    }
    while (count-- > 0 && take_field(&file, &alias) && take_field(&file, &identifier) &&
           take_field(&file, &password) && take_field(&file, &its_kind) &&
           take_field(&file, &service))
        if (str_is((skink_str){(const char *)its_kind.data, its_kind.len}, kind))
            return message_clone(MESSAGE(Token, token, identifier, password, (char *)kind, ""));
    error_set(error, ERROR_CORRUPT, "it has no token of the kind %s", kind);
    return NULL;
}

/* ---- DIGEST-MD5 ---- */

/* The value of NAME="VALUE" in a challenge; empty if there is none. */
static skink_str parameter_of(const char *challenge, const char *name, struct arena *arena)
{
    skink_str opening = arena_printf(arena, "%s=\"", name);
    const char *at = strstr(challenge, opening.ptr);

    return at != NULL ? (skink_str){at + opening.len, strcspn(at + opening.len, "\"")} : str_of("");
}

static bool allows_plain_traffic(skink_str protections)
{
    for (skink_str each; str_cut(&protections, ',', &each);)
        if (str_is(str_trim(each), "auth"))
            return true;
    return false;
}

static bool md5(skink_str text, uint8_t digest[MD5_BYTES])
{
    return EVP_Digest(text.ptr, text.len, digest, NULL, EVP_md5(), NULL) == 1;
}

static const char *md5_hex(skink_str text, struct arena *arena)
{
    char *hex = arena_zeroed(arena, 2 * MD5_BYTES + 1);
    uint8_t digest[MD5_BYTES];

    CHECK(md5(text, digest));
    for (size_t i = 0; i < MD5_BYTES; i++)
        snprintf(hex + 2 * i, sizeof "ff", "%02x", digest[i]);
    return hex;
}

static const char *encode(ProtobufCBinaryData bytes, struct arena *arena)
{
    struct buffer text = {0};
    const char *kept;

    base64_encode(bytes_of(bytes.data, bytes.len), &text);
    kept = arena_str(arena, str_of(buffer_text(&text))).ptr;
    buffer_free(&text);
    return kept;
}

/* `stem` is all that both sides sign alike. */
static const char *sign(const char *stem, const char *method, struct arena *arena)
{
    const char *subject = md5_hex(arena_printf(arena, "%s:" DIGEST_URI, method), arena);

    return md5_hex(arena_printf(arena, "%s:%s", stem, subject), arena);
}

static int respond(const Token *token, const char *challenge, const char *own_nonce,
                   struct buffer *response, char *proof, struct arena *arena, struct error *error)
{
    const char *user = encode(token->identifier, arena), *stem;
    const char *nonce = arena_str(arena, parameter_of(challenge, "nonce", arena)).ptr;
    skink_str key = arena_printf(arena, "%*s:%s:%s", MD5_BYTES, "", nonce, own_nonce);

    if (!allows_plain_traffic(parameter_of(challenge, "qop", arena)))
        return error_set(error, ERROR_DENIED,
                         "it demands a hadoop.rpc.protection that Skink does not speak");
    /* The digest takes the place of the spaces. */
    if (!md5(arena_printf(arena, "%s:" REALM ":%s", user, encode(token->password, arena)),
             (uint8_t *)key.ptr))
        return error_set(error, ERROR_DENIED, "its tokens need MD5, which OpenSSL does not offer");
    stem = arena_printf(arena, "%s:%s:00000001:%s:auth", md5_hex(key, arena), nonce, own_nonce).ptr;
    buffer_printf(response,
                  "charset=utf-8,username=\"%s\",realm=\"" REALM "\",nonce=\"%s\",nc=00000001,"
                  "cnonce=\"%s\",digest-uri=\"" DIGEST_URI "\",maxbuf=65536,response=%s,qop=auth",
                  user, nonce, own_nonce, sign(stem, "AUTHENTICATE", arena));
    snprintf(proof, TOKEN_PROOF_BYTES, "rspauth=%s", sign(stem, "", arena));
    return 0;
}

int token_respond(const Token *token, skink_str challenge, const char *nonce,
                  struct buffer *response, char proof[TOKEN_PROOF_BYTES], struct error *error)
{
    struct arena arena = {0};
    int status =
        respond(token, arena_str(&arena, challenge).ptr, nonce, response, proof, &arena, error);

    arena_free(&arena);
    return status;
}
