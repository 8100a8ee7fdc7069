#include "base/redact.h"

#include <ctype.h>
#include <pthread.h>
#include <strings.h>

#include "base/buffer.h"

/* Shorter values would be found in ordinary words and numbers. */
enum { SECRET_LENGTH_MIN = 6 };

/* A process has one log, so this is global too. It grows only with the config. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer remembered; /* of char * */

static bool ends_with(skink_str text, const char *end)
{
    size_t size = strlen(end);

    return text.len >= size && strncasecmp(text.ptr + text.len - size, end, size) == 0;
}

bool redact_key_is_secret(skink_str key)
{
    static const char *const words[] = {
        "password",   "passwd",      "pwd",         "passphrase", "secret",      "token",
        "credential", "apikey",      "api-key",     "api_key",    "access-key",  "access.key",
        "access_key", "account.key", "jaas.config", "signature",  "auth-params", "http-headers"};

    if (ends_with(key, "file") || ends_with(key, "path"))
        return false;
    for (; key.len > 0; key.len--)
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (ends_with(key, words[i]))
                return true;
    return false;
}

/* The length of the longest remembered value at the start of the text. Needs the lock. */
static size_t remembered_at(const char *text)
{
    size_t longest = 0;

    for (size_t i = 0; i < BUFFER_COUNT(&remembered, char *); i++) {
        const char *secret = BUFFER_ITEMS(&remembered, char *)[i];

        if (secret[0] == text[0] && strlen(secret) > longest &&
            strncmp(text, secret, strlen(secret)) == 0)
            longest = strlen(secret);
    }
    return longest;
}

void redact_remember(const char *secret)
{
    if (strlen(secret) < SECRET_LENGTH_MIN)
        return;
    pthread_mutex_lock(&lock);
    if (remembered_at(secret) != strlen(secret))
        BUFFER_PUSH(&remembered, char *, xstrdup(secret));
    pthread_mutex_unlock(&lock);
}

/* The word that ends at `end`. */
static skink_str word_before(const char *text, const char *end, const char *punctuation)
{
    const char *start = end;

    while (start > text && (isalnum((unsigned char)start[-1]) || strchr(punctuation, start[-1])))
        start--;
    return (skink_str){start, (size_t)(end - start)};
}

/* The length of a value at `at` that what precedes it gives away as secret. */
static size_t betrayed_at(const char *text, const char *at)
{
    if (at > text && at[-1] == '=' && redact_key_is_secret(word_before(text, at - 1, "._-"))) {
        const char *closing = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;

        return closing != NULL ? (size_t)(closing + 1 - at) : strcspn(at, " &;\"\n");
    }
    if (at > text && at[-1] == ':') {
        skink_str user = word_before(text, at - 1, "._-%+~");
        const char *host;

        if (!ends_with((skink_str){text, (size_t)(user.ptr - text)}, "://"))
            return 0;
        host = memrchr(at, '@', strcspn(at, " /\"\n"));
        return host != NULL ? (size_t)(host - at) : 0;
    }
    return 0;
}

char *redact(const char *text)
{
    struct buffer out = {0};

    pthread_mutex_lock(&lock);
    for (const char *at = text; *at != '\0';) {
        size_t known = remembered_at(at), betrayed = betrayed_at(text, at);
        size_t hidden = known > betrayed ? known : betrayed;

        if (hidden > 0)
            buffer_append(&out, REDACTED, strlen(REDACTED));
        else
            buffer_append(&out, at, 1);
        at += hidden > 0 ? hidden : 1;
    }
    pthread_mutex_unlock(&lock);
    buffer_text(&out);
    return (char *)out.data;
}
