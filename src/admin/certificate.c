#include "admin/certificate.h"

#include <netdb.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "net/address.h"

#define ISSUER "skink cluster init"

enum { DAY_S = 86400, LIFETIME_DAYS = 3650, RENEWAL_DAYS = 30, SERIAL_BITS = 127 };

static BIO *reader_of(skink_bytes pem)
{
    return BIO_new_mem_buf(pem.len > 0 ? (const void *)pem.ptr : "", (int)pem.len);
}

static void append_taking(struct buffer *out, BIO *written)
{
    char *bytes;
    long size = BIO_get_mem_data(written, &bytes);

    buffer_append(out, bytes, (size_t)size);
    BIO_free(written);
}

void certificate_make_key(struct buffer *key)
{
    EVP_PKEY *made = EVP_EC_gen("P-256");
    BIO *pem = BIO_new(BIO_s_mem());

    CHECK(made != NULL && PEM_write_bio_PrivateKey(pem, made, NULL, NULL, 0, NULL, NULL) == 1);
    append_taking(key, pem);
    EVP_PKEY_free(made);
}

static bool is_ip_address(const char *host)
{
    ASN1_OCTET_STRING *address = a2i_IPADDRESS(host);
    bool is_one = address != NULL;

    ASN1_OCTET_STRING_free(address);
    return is_one;
}

static void append_name(struct buffer *names, const char *host)
{
    char *name = xprintf("%s:%s,", is_ip_address(host) ? "IP" : "DNS", host);

    if (strstr(buffer_text(names), name) == NULL)
        buffer_printf(names, "%s", name);
    free(name);
}

static void append_host(struct buffer *names, const char *host)
{
    struct addrinfo *found = address_resolve(host, 1, &(struct error){0});
    char text[NI_MAXHOST];

    append_name(names, host);
    for (const struct addrinfo *each = found; each != NULL; each = each->ai_next)
        if (getnameinfo(each->ai_addr, each->ai_addrlen, text, sizeof text, NULL, 0,
                        NI_NUMERICHOST) == 0 &&
            is_ip_address(text))
            append_name(names, text);
    if (found != NULL)
        freeaddrinfo(found);
}

static bool extend(X509 *certificate, int kind, const char *value)
{
    X509_EXTENSION *extension;
    X509V3_CTX context = {0};
    bool added;

    X509V3_set_ctx(&context, certificate, certificate, NULL, NULL, 0);
    extension = X509V3_EXT_conf_nid(NULL, &context, kind, value);
    added = extension != NULL && X509_add_ext(certificate, extension, -1) == 1;
    X509_EXTENSION_free(extension);
    return added;
}

/* Each has a subject of its own, or OpenSSL would take one for another in a file of several. */
static bool identify(X509 *certificate)
{
    X509_NAME *subject = X509_get_subject_name(certificate);
    char *name = xprintf("Skink %08x%08x", arc4random(), arc4random());
    BIGNUM *serial = BN_new();
    bool done = BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
                BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) != NULL &&
                X509_NAME_add_entry_by_txt(subject, "O", MBSTRING_ASC, (const uint8_t *)ISSUER, -1,
                                           -1, 0) == 1 &&
                X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, (const uint8_t *)name, -1,
                                           -1, 0) == 1;

    BN_free(serial);
    free(name);
    return done;
}

/* It is valid from yesterday, for hosts whose clocks are behind. An authority has no names. */
static bool fill(X509 *certificate, EVP_PKEY *key, const X509 *issuer, const char *names)
{
    return X509_set_version(certificate, X509_VERSION_3) == 1 && identify(certificate) &&
           X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
           X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, NULL) != NULL &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), LIFETIME_DAYS, 0, NULL) != NULL &&
           X509_set_pubkey(certificate, key) == 1 &&
           extend(certificate, NID_basic_constraints,
                  names != NULL ? "critical,CA:FALSE" : "critical,CA:TRUE,pathlen:0") &&
           extend(certificate, NID_ext_key_usage, "serverAuth") &&
           (names == NULL || extend(certificate, NID_subject_alt_name, names)) &&
           X509_sign(certificate, key, EVP_sha256()) > 0;
}

static X509 *parse(skink_bytes pem)
{
    BIO *reader = reader_of(pem);
    X509 *certificate = PEM_read_bio_X509(reader, NULL, NULL, "");

    BIO_free(reader);
    return certificate;
}

/* With an empty authority it signs itself. */
static int make(skink_bytes key, skink_bytes authority, const char *names,
                struct buffer *certificate, struct error *error)
{
    BIO *reader = reader_of(key), *pem = BIO_new(BIO_s_mem());
    EVP_PKEY *parsed = PEM_read_bio_PrivateKey(reader, NULL, NULL, "");
    X509 *made = X509_new(), *issuer = authority.len > 0 ? parse(authority) : NULL;
    int status = 0;

    if (parsed == NULL || (authority.len > 0 && issuer == NULL) ||
        !fill(made, parsed, issuer != NULL ? issuer : made, names) ||
        PEM_write_bio_X509(pem, made) != 1)
        status = error_set(error, ERROR_INVALID, "cannot sign a certificate with that key");
    append_taking(certificate, pem);
    X509_free(issuer);
    X509_free(made);
    EVP_PKEY_free(parsed);
    BIO_free(reader);
    return status;
}

int certificate_make_authority(skink_bytes key, struct buffer *certificate, struct error *error)
{
    return make(key, (skink_bytes){0}, NULL, certificate, error);
}

int certificate_issue(skink_bytes key, skink_bytes authority, struct roster hosts,
                      struct buffer *certificate, struct error *error)
{
    struct buffer names = {0};
    int status;

    for (size_t i = 0; i < hosts.count; i++)
        append_host(&names, hosts.entries[i].host);
    append_host(&names, "localhost");
    names.size--; /* the last comma */
    status = make(key, authority, buffer_text(&names), certificate, error);
    buffer_free(&names);
    return status;
}

int certificate_make(skink_bytes key, struct roster hosts, struct buffer *certificate,
                     struct error *error)
{
    return certificate_issue(key, (skink_bytes){0}, hosts, certificate, error);
}

bool certificate_is_own(skink_bytes certificate)
{
    X509 *parsed = parse(certificate);
    char issuer[64] = "";

    if (parsed != NULL)
        X509_NAME_get_text_by_NID(X509_get_issuer_name(parsed), NID_organizationName, issuer,
                                  sizeof issuer);
    X509_free(parsed);
    return strcmp(issuer, ISSUER) == 0;
}

int certificate_check(skink_bytes certificate, struct roster hosts, struct error *error)
{
    X509 *parsed = parse(certificate);
    time_t soon = time(NULL) + (time_t)RENEWAL_DAYS * DAY_S;
    int status = 0;

    if (parsed == NULL)
        return error_set(error, ERROR_INVALID, "it is not in PEM form");
    if (X509_cmp_time(X509_get0_notAfter(parsed), &soon) <= 0)
        status = error_set(error, ERROR_INVALID, "it has less than %d days left", RENEWAL_DAYS);
    for (size_t i = 0; status == 0 && i < hosts.count; i++) {
        const char *host = hosts.entries[i].host;

        if ((is_ip_address(host) ? X509_check_ip_asc(parsed, host, 0)
                                 : X509_check_host(parsed, host, 0, 0, NULL)) != 1)
            status = error_set(error, ERROR_INVALID, "it does not name \"%s\"", host);
    }
    X509_free(parsed);
    return status;
}
