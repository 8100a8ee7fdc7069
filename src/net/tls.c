#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/param.h>

#include "base/limits.h"

enum {
    /* AES-GCM is good for 2^24 records under one key, which a busy exchange sends in minutes. */
    RECORDS_PER_KEY = 1 << 16,
};

struct tls_context {
    SSL_CTX *ssl;
    BIO_METHOD *buffers;
    struct internal_key key;
};

struct tls {
    SSL *ssl;
    const struct tls_context *context;
    skink_bytes *input; /* during tls_advance */
    struct buffer *output;
    size_t handshake_bytes;
    size_t records; /* written under the current key */
    bool open;
    bool other_key; /* the client has named one */
};

static int read_input(BIO *bio, char *bytes, size_t size, size_t *taken)
{
    skink_bytes *input = ((struct tls *)BIO_get_data(bio))->input;

    BIO_clear_retry_flags(bio);
    if (input == NULL || input->len == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    *taken = MIN(size, input->len);
    memcpy(bytes, input->ptr, *taken);
    *input = bytes_of(input->ptr + *taken, input->len - *taken);
    return 1;
}

static int write_output(BIO *bio, const char *bytes, size_t size, size_t *written)
{
    buffer_append(((struct tls *)BIO_get_data(bio))->output, bytes, size);
    *written = size;
    return 1;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* OpenSSL wants the key in the form of a session to resume. */
static int make_session(SSL *ssl, const struct internal_key *key, SSL_SESSION **session)
{
    static const uint8_t aes_128_gcm_sha256[] = {0x13, 0x01};

    *session = SSL_SESSION_new();
    if (*session != NULL &&
        SSL_SESSION_set1_master_key(*session, key->secret, sizeof key->secret) &&
        SSL_SESSION_set_cipher(*session, SSL_CIPHER_find(ssl, aes_128_gcm_sha256)) &&
        SSL_SESSION_set_protocol_version(*session, TLS1_3_VERSION))
        return 1;
    SSL_SESSION_free(*session);
    *session = NULL;
    return 0;
}

static int offer_key(SSL *ssl, const EVP_MD *digest, const unsigned char **id, size_t *id_size,
                     SSL_SESSION **session)
{
    const struct tls *tls = SSL_get_app_data(ssl);

    (void)digest;
    *id = tls->context->key.id;
    *id_size = sizeof tls->context->key.id;
    return make_session(ssl, &tls->context->key, session);
}

static int find_key(SSL *ssl, const unsigned char *id, size_t id_size, SSL_SESSION **session)
{
    struct tls *tls = SSL_get_app_data(ssl);
    const struct internal_key *key = &tls->context->key;

    tls->other_key = id_size != sizeof key->id || memcmp(id, key->id, id_size) != 0;
    return !tls->other_key && make_session(ssl, key, session);
}

/* A server that ignores the key would go on with a certificate. */
static int refuse_certificate(X509_STORE_CTX *store, void *arg)
{
    (void)arg;
    X509_STORE_CTX_set_error(store, X509_V_ERR_APPLICATION_VERIFICATION);
    return 0;
}

static const char *reason_of(unsigned long code)
{
    const char *reason = ERR_reason_error_string(code);

    return reason != NULL ? reason : "the peer ended the session";
}

static bool configure(SSL_CTX *ssl)
{
    SSL_CTX_clear_options(ssl, SSL_OP_ENABLE_MIDDLEBOX_COMPAT | SSL_OP_ALLOW_NO_DHE_KEX);
    SSL_CTX_set_mode(ssl, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(ssl, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_psk_use_session_callback(ssl, offer_key);
    SSL_CTX_set_psk_find_session_callback(ssl, find_key);
    SSL_CTX_set_cert_verify_callback(ssl, refuse_certificate, NULL);
    return SSL_CTX_set_min_proto_version(ssl, TLS1_3_VERSION) &&
           SSL_CTX_set_ciphersuites(ssl, "TLS_AES_128_GCM_SHA256") &&
           SSL_CTX_set1_groups_list(ssl, "X25519") && SSL_CTX_set_num_tickets(ssl, 0);
}

struct tls_context *tls_context_new(const struct internal_key *key, struct error *error)
{
    struct tls_context *context = NEW(struct tls_context);

    context->key = *key;
    context->ssl = SSL_CTX_new(TLS_method());
    context->buffers = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "buffers");
    if (context->ssl != NULL && context->buffers != NULL && configure(context->ssl) &&
        BIO_meth_set_read_ex(context->buffers, read_input) &&
        BIO_meth_set_write_ex(context->buffers, write_output) &&
        BIO_meth_set_ctrl(context->buffers, control))
        return context;
    error_set(error, ERROR_INVALID, "OpenSSL does not offer TLS 1.3 with X25519 and AES-GCM: %s",
              reason_of(ERR_get_error()));
    tls_context_free(context);
    return NULL;
}

void tls_context_free(struct tls_context *context)
{
    if (context == NULL)
        return;
    SSL_CTX_free(context->ssl);
    BIO_meth_free(context->buffers);
    OPENSSL_cleanse(&context->key, sizeof context->key);
    free(context);
}

struct tls *tls_new(struct tls_context *context, enum tls_role role, struct buffer *output)
{
    struct tls *tls = NEW(struct tls);
    BIO *bio = BIO_new(context->buffers);

    *tls = (struct tls){.ssl = SSL_new(context->ssl), .context = context, .output = output};
    CHECK(tls->ssl != NULL && bio != NULL);
    BIO_set_data(bio, tls);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls->ssl, bio, bio);
    SSL_set_app_data(tls->ssl, tls);
    if (role == TLS_CLIENT) {
        SSL_set_verify(tls->ssl, SSL_VERIFY_PEER, NULL);
        SSL_set_connect_state(tls->ssl);
    } else {
        SSL_set_accept_state(tls->ssl);
    }
    return tls;
}

void tls_free(struct tls *tls)
{
    if (tls != NULL)
        SSL_free(tls->ssl);
    free(tls);
}

static enum tls_step deny(struct error *error)
{
    error_set(error, ERROR_DENIED, "the peer does not have this cluster's secret");
    error_hint(error, "Every process needs the same text in the file of security.secret-file.");
    return TLS_FAILED;
}

static enum tls_step fail(const struct tls *tls, struct error *error)
{
    unsigned long code = ERR_get_error();
    int reason = ERR_GET_REASON(code);
    bool alerted = reason >= SSL_AD_REASON_OFFSET;

    ERR_clear_error();
    if (!tls->open && (tls->other_key || alerted || reason == SSL_R_BINDER_DOES_NOT_VERIFY ||
                       reason == SSL_R_CERTIFICATE_VERIFY_FAILED))
        return deny(error);
    error_set(error, code != 0 ? ERROR_CORRUPT : ERROR_UNAVAILABLE, "TLS failed: %s",
              reason_of(code));
    return TLS_FAILED;
}

static enum tls_step shake_hands(struct tls *tls, struct error *error)
{
    size_t offered = tls->input->len;
    int result = SSL_do_handshake(tls->ssl);

    if (result == 1) {
        tls->open = SSL_session_reused(tls->ssl);
        return tls->open ? TLS_OPENED : deny(error);
    }
    if (SSL_get_error(tls->ssl, result) != SSL_ERROR_WANT_READ)
        return fail(tls, error);
    tls->handshake_bytes += offered;
    if (tls->handshake_bytes <= LIMIT_HANDSHAKE_BYTES)
        return TLS_STARVED;
    error_set(error, ERROR_LIMIT, "the TLS handshake is longer than %zu bytes",
              LIMIT_HANDSHAKE_BYTES);
    return TLS_FAILED;
}

static enum tls_step read_record(struct tls *tls, struct buffer *plaintext, struct error *error)
{
    int size = SSL_read(tls->ssl, buffer_reserve(plaintext, TLS_RECORD_BYTES), TLS_RECORD_BYTES);

    if (size <= 0)
        return SSL_get_error(tls->ssl, size) == SSL_ERROR_WANT_READ ? TLS_STARVED
                                                                    : fail(tls, error);
    plaintext->size += (size_t)size;
    return TLS_RECEIVED;
}

enum tls_step tls_advance(struct tls *tls, skink_bytes *input, struct buffer *plaintext,
                          struct error *error)
{
    enum tls_step step;

    /* OpenSSL holds no whole record back: it does not read ahead, and each is taken in one go. */
    if (tls->open && input->len == 0)
        return TLS_STARVED;
    ERR_clear_error();
    tls->input = input;
    step = tls->open ? read_record(tls, plaintext, error) : shake_hands(tls, error);
    tls->input = NULL;
    return step;
}

int tls_write(struct tls *tls, skink_bytes plaintext, struct error *error)
{
    size_t written;

    CHECK(tls->open);
    if (tls->records >= RECORDS_PER_KEY && SSL_key_update(tls->ssl, SSL_KEY_UPDATE_NOT_REQUESTED))
        tls->records = 0;
    tls->records += howmany(plaintext.len, TLS_RECORD_BYTES);
    if (SSL_write_ex(tls->ssl, plaintext.ptr, plaintext.len, &written) != 1)
        return fail(tls, error);
    return 0;
}
