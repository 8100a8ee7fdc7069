/* TLS with certificates, for the REST port. Files are PEM. Release with SSL_CTX_free. */
#ifndef SKINK_REST_TLS_H
#define SKINK_REST_TLS_H

#include <openssl/ssl.h>

#include "config/config.h"

SSL_CTX *rest_tls_server_new(const struct config *config, struct error *error);

/* Trusts the configured certificates, or else the system's authorities. */
SSL_CTX *rest_tls_client_new(const struct config *config, struct error *error);

#endif
