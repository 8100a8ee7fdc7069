#include "rest/tls.h"

#include <openssl/err.h>

#include "base/check.h"
#include "config/secret.h"

/* Without this, OpenSSL would ask at the terminal for the password of an encrypted key. */
static int no_password(char *space, int size, int writing, void *arg)
{
    (void)size, (void)writing, (void)arg;
    space[0] = '\0';
    return -1;
}

static SSL_CTX *context_new(const SSL_METHOD *method)
{
    SSL_CTX *context = SSL_CTX_new(method);

    CHECK(context != NULL);
    CHECK(SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1);
    /* Every message states its length, so a cut is noticed without TLS's own farewell. */
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_default_passwd_cb(context, no_password);
    ERR_clear_error();
    return context;
}

static SSL_CTX *fail(SSL_CTX *context, const char *what, const char *path, struct error *error)
{
    unsigned long first = ERR_peek_error();
    const char *reason = ERR_reason_error_string(first);

    if (ERR_SYSTEM_ERROR(first))
        error_system(error, ERR_GET_REASON(first), "cannot read the %s \"%s\"", what, path);
    else
        error_set(error, ERROR_INVALID, "cannot use the %s \"%s\": %s", what, path,
                  reason != NULL ? reason : "it is not in PEM form");
    ERR_clear_error();
    SSL_CTX_free(context);
    return NULL;
}

SSL_CTX *rest_tls_server_new(const struct config *config, struct error *error)
{
    const char *certificate_file = config->rest_tls_cert_file;
    const char *key_file = config->rest_tls_key_file;
    SSL_CTX *context = context_new(TLS_server_method());

    /* Strangers could fill a cache; tickets resume sessions without one. */
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    if (SSL_CTX_use_certificate_chain_file(context, certificate_file) != 1)
        return fail(context, "REST certificate", certificate_file, error);
    if (secret_check_private(key_file, error) != 0) {
        error_prefix(error, "cannot use the REST key");
        SSL_CTX_free(context);
        return NULL;
    }
    if (SSL_CTX_use_PrivateKey_file(context, key_file, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1)
        return fail(context, "REST key", key_file, error);
    return context;
}

SSL_CTX *rest_tls_client_new(const struct config *config, struct error *error)
{
    const char *authorities_file = config->rest_tls_ca_file;
    SSL_CTX *context = context_new(TLS_client_method());

    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (authorities_file[0] == '\0')
        SSL_CTX_set_default_verify_paths(context);
    else if (SSL_CTX_load_verify_file(context, authorities_file) != 1)
        return fail(context, "file of trusted certificates", authorities_file, error);
    return context;
}
