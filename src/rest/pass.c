#include "rest/pass.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "base/check.h"
#include "rest/protocol.h"

enum { PASS_LENGTH_MAX = 128 };

struct pass_key pass_key_of(skink_str token)
{
    struct pass_key key;

    SHA256((const uint8_t *)token.ptr, token.len, key.bytes);
    return key;
}

/* Appends a dot and the signature of "PURPOSE.SUBJECT" to `shown`. */
static char *sign(const struct pass_key *key, const char *purpose, skink_str subject,
                  const char *shown)
{
    char *claim = xprintf("%s." STR_FORMAT, purpose, STR_ARG(subject));
    uint8_t signature[SHA256_DIGEST_LENGTH];
    char digits[REST_SHA256_LENGTH + 1];

    CHECK(HMAC(EVP_sha256(), key->bytes, sizeof key->bytes, (const uint8_t *)claim, strlen(claim),
               signature, NULL) != NULL);
    free(claim);
    rest_format_hex(bytes_of(signature, sizeof signature), digits);
    return xprintf("%s.%s", shown, digits);
}

char *pass_issue(const struct pass_key *key, enum access access, int64_t expiry)
{
    char claim[32];

    snprintf(claim, sizeof claim, "%s.%" PRId64, access == ACCESS_ACT ? "act" : "watch", expiry);
    return sign(key, "pass", str_of(claim), claim);
}

static bool is_same_taking(skink_str given, char *right)
{
    bool is_same = given.len == strlen(right) && CRYPTO_memcmp(given.ptr, right, given.len) == 0;

    free(right);
    return is_same;
}

enum access pass_access(const struct pass_key *key, skink_str credential, int64_t now)
{
    struct pass_key given = pass_key_of(credential);
    skink_str rest = credential, kind, digits;
    enum access access;
    int64_t expiry;
    char *number;

    /* Digests have one length, whatever the tokens' are. */
    if (credential.len > 0 && CRYPTO_memcmp(&given, key, sizeof given) == 0)
        return ACCESS_TOKEN;
    if (credential.len > PASS_LENGTH_MAX || !str_cut(&rest, '.', &kind) ||
        !str_cut(&rest, '.', &digits))
        return ACCESS_NONE;
    access = str_is(kind, "act") ? ACCESS_ACT : ACCESS_WATCH;
    number = str_dup(digits);
    expiry = strtoll(number, NULL, 10);
    free(number);
    return is_same_taking(credential, pass_issue(key, access, expiry)) && now < expiry
               ? access
               : ACCESS_NONE;
}

char *pass_origin_proof(const struct pass_key *key, skink_str origin)
{
    return sign(key, "origin", origin, "1");
}

bool pass_proves_origin(const struct pass_key *key, skink_str origin, skink_str target)
{
    static const char name[] = PASS_ORIGIN_PARAMETER "=";
    const char *found = origin.len > 0 && target.len > 0
                            ? memmem(target.ptr, target.len, name, strlen(name))
                            : NULL;

    if (found == NULL)
        return false;
    found += strlen(name);
    return is_same_taking((skink_str){found, (size_t)(target.ptr + target.len - found)},
                          pass_origin_proof(key, origin));
}
