#include "config/secret.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <openssl/core_names.h>
#include <openssl/kdf.h>
#include <openssl/params.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/redact.h"
#include "config/places.h"
#include "fs/fs.h"

enum { RANDOM_BYTES = 32 };

struct credential {
    const char *name; /* in messages, and of its file in the state folder */
    const char *key;
    size_t least_length;
    bool goes_in_header;
};

static const struct credential the_secret = {"secret", "security.secret-file", 32, false};
static const struct credential the_token = {"token", "rest.token-file", 16, true};
static const struct credential the_metrics_token = {"token", "metrics.reporter.prom.token-file", 16,
                                                    true};

/* `text` has room for twice the size, and a NUL. */
static void write_hex(char *text, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, sizeof "ff", "%02x", bytes[i]);
}

/* The file gets its name when it is complete, and only the first of several makers succeeds. */
int secret_make_file(const char *path, struct error *error)
{
    uint8_t bytes[RANDOM_BYTES];
    char text[2 * RANDOM_BYTES + 1];
    char *draft;
    int fd, status = 0;

    if (access(path, F_OK) == 0)
        return 0;
    arc4random_buf(bytes, sizeof bytes);
    write_hex(text, bytes, sizeof bytes);
    draft = xprintf("%s.XXXXXX", path);
    fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0 || dprintf(fd, "%s\n", text) < 0 || fsync(fd) != 0 ||
        (link(draft, path) != 0 && errno != EEXIST))
        status = error_system(error, errno, "cannot make \"%s\"", path);
    if (fd >= 0) {
        unlink(draft);
        close(fd);
    }
    /* If a power cut took the name away, the next secret would not open the znodes. */
    if (status == 0)
        status = fs_local()->ops->sync_folder(fs_local(), dirname(draft), error);
    free(draft);
    return status;
}

/* Without what editors add around it: a byte order mark, blanks and line ends. */
static skink_str line_of(const struct buffer *file)
{
    static const uint8_t bom[] = {0xef, 0xbb, 0xbf};
    size_t start = 0, end = file->size;

    if (end >= sizeof bom && memcmp(file->data, bom, sizeof bom) == 0)
        start = sizeof bom;
    while (start < end && isspace(file->data[start]))
        start++;
    while (start < end && isspace(file->data[end - 1]))
        end--;
    return start < end ? (skink_str){(const char *)file->data + start, end - start} : str_of("");
}

static int check_line(const struct credential *kind, skink_str line, struct error *error)
{
    if (line.len < kind->least_length)
        return error_set(error, ERROR_INVALID, "it has %zu characters, and needs at least %zu",
                         line.len, kind->least_length);
    for (size_t i = 0; i < line.len; i++) {
        if (iscntrl((unsigned char)line.ptr[i]))
            return error_set(error, ERROR_INVALID, "it is not one line of text");
        if (kind->goes_in_header && !isgraph((unsigned char)line.ptr[i]))
            return error_set(error, ERROR_INVALID, "it has a space or a character outside ASCII");
    }
    return 0;
}

/* A group is taken to be meant only if root has chosen it, as for Debian's ssl-cert. */
int secret_check_private(const char *path, struct error *error)
{
    struct stat status;
    mode_t forbidden = S_IROTH | S_IWOTH | S_IWGRP;

    if (stat(path, &status) != 0)
        return 0;
    if (status.st_uid != 0)
        forbidden |= S_IRGRP;
    if ((status.st_mode & forbidden) == 0)
        return 0;
    error_set(error, ERROR_DENIED, "other users can %s \"%s\", whose mode is %03o",
              (status.st_mode & forbidden & (S_IROTH | S_IRGRP)) != 0 ? "read" : "change", path,
              status.st_mode & ACCESSPERMS);
    return error_hint(error, "Run chmod 600 on it, and replace it if anyone may have done so.");
}

static char *read_line(const struct credential *kind, const char *path, struct error *error)
{
    struct buffer file = {0};
    char *line = NULL;

    if (secret_check_private(path, error) != 0) {
        error_prefix(error, "%s", kind->key);
        return NULL;
    }
    if (fs_read_file(fs_local(), path, LIMIT_SECRET_FILE_BYTES, &file, error) != 0) {
        error_prefix(error, "%s", kind->key);
    } else if (check_line(kind, line_of(&file), error) != 0) {
        error_prefix(error, "cannot use the %s in \"%s\"", kind->name, path);
    } else {
        line = str_dup(line_of(&file));
        redact_remember(line);
    }
    if (line == NULL)
        error_hint(error, "Make a %s with: (umask 077; openssl rand -hex 32 > FILE)", kind->name);
    if (file.size > 0)
        explicit_bzero(file.data, file.size);
    buffer_free(&file);
    return line;
}

void secret_fingerprint(const struct buffer *file, char text[SECRET_FINGERPRINT_BYTES])
{
    skink_str line = line_of(file);
    uint8_t hash[SHA256_DIGEST_LENGTH];

    write_hex(text, SHA256((const uint8_t *)line.ptr, line.len, hash), sizeof hash);
}

static char *path_of(const struct credential *kind, const char *configured, struct error *error)
{
    return configured[0] != '\0' ? xstrdup(configured) : places_state(kind->name, error);
}

char *secret_path(const struct config *config, struct error *error)
{
    return path_of(&the_secret, config->secret_file, error);
}

char *secret_token_path(const struct config *config, struct error *error)
{
    return path_of(&the_token, config->token_file, error);
}

static char *load(const struct credential *kind, const char *configured, struct error *error)
{
    char *path = path_of(kind, configured, error), *line = NULL;

    if (path != NULL && (configured[0] != '\0' || secret_make_file(path, error) == 0))
        line = read_line(kind, path, error);
    free(path);
    return line;
}

/* The salt and the purposes must never change: znodes are locked with what they yield. */
static bool derive(const char *secret, const char *purpose, uint8_t *out, size_t size)
{
    EVP_KDF *hkdf = EVP_KDF_fetch(NULL, OSSL_KDF_NAME_HKDF, NULL);
    EVP_KDF_CTX *context = EVP_KDF_CTX_new(hkdf);
    const OSSL_PARAM params[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, "SHA256", 0),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_SALT, "skink", strlen("skink")),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_KEY, (char *)secret, strlen(secret)),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_INFO, (char *)purpose, strlen(purpose)),
        OSSL_PARAM_END,
    };
    bool derived = context != NULL && EVP_KDF_derive(context, out, size, params) == 1;

    EVP_KDF_CTX_free(context);
    EVP_KDF_free(hkdf);
    return derived;
}

int secret_load_keys(const struct config *config, struct cluster_keys *keys, struct error *error)
{
    char *secret = load(&the_secret, config->secret_file, error);
    uint8_t password[(sizeof keys->zookeeper - sizeof "skink:") / 2];
    bool derived;

    if (secret == NULL)
        return -1;
    derived = derive(secret, "internal key", keys->internal.secret, sizeof keys->internal.secret) &&
              derive(secret, "internal key id", keys->internal.id, sizeof keys->internal.id) &&
              derive(secret, "zookeeper password", password, sizeof password);
    explicit_bzero(secret, strlen(secret));
    free(secret);
    if (!derived)
        return error_set(error, ERROR_INVALID, "OpenSSL does not offer HKDF with SHA-256");
    write_hex(stpcpy(keys->zookeeper, "skink:"), password, sizeof password);
    return 0;
}

char *secret_load_token(const struct config *config, struct error *error)
{
    return load(&the_token, config->token_file, error);
}

char *secret_load_metrics_token(const struct config *config, struct error *error)
{
    return read_line(&the_metrics_token, config->prometheus_token_file, error);
}
