#include "tests/rest/wire.h"

#include <errno.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rest/http.h"

enum { READ_BYTES = 65536, CERTIFICATE_SECONDS = 3600 };

void wire_close(struct wire *wire)
{
    if (wire->fd >= 0)
        close(wire->fd);
    wire->fd = -1;
}

static void close_wire(void *wire)
{
    wire_close(wire);
}

struct wire *wire_open(struct scene *scene, uint16_t port)
{
    struct wire *wire = ARENA_NEW(&scene->arena, struct wire, 1);
    struct timeval patience = HTTP_TIMEVAL(PATIENCE_MS);

    *wire = (struct wire){scene, port_connect("127.0.0.1", port)};
    assert_true(wire->fd >= 0);
    scene_defer(scene, close_wire, wire);
    setsockopt(wire->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(wire->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    return wire;
}

bool wire_send(struct wire *wire, const char *text)
{
    return send(wire->fd, text, strlen(text), MSG_NOSIGNAL) == (ssize_t)strlen(text);
}

static void free_json(void *json)
{
    json_decref(json);
}

static struct reply reply_taking(struct scene *scene, struct buffer *all)
{
    struct reply reply = {.text = scene_printf(scene, "%s", buffer_text(all))};
    const char *gap = strstr(reply.text, "\r\n\r\n");

    buffer_free(all);
    if (gap != NULL) {
        reply.status = (int)strtol(reply.text + strlen("HTTP/1.1"), NULL, 10);
        reply.body = gap + strlen("\r\n\r\n");
        reply.json = json_loads(reply.body, 0, NULL);
        scene_defer(scene, free_json, reply.json);
    }
    return reply;
}

struct reply wire_reply(struct wire *wire)
{
    struct buffer all = {0};
    ssize_t size;

    while ((size = read(wire->fd, buffer_reserve(&all, READ_BYTES), READ_BYTES)) > 0)
        all.size += (size_t)size;
    assert_true(size == 0 || errno == ECONNRESET);
    wire_close(wire);
    return reply_taking(wire->scene, &all);
}

struct reply wire_next_reply(struct wire *wire)
{
    struct buffer all = {0};
    const char *length;
    size_t size;

    for (; strstr(buffer_text(&all), "\r\n\r\n") == NULL; all.size++)
        assert_int_equal(read(wire->fd, buffer_reserve(&all, 1), 1), 1);
    length = strstr(buffer_text(&all), "Content-Length:");
    assert_non_null(length);
    size = strtoul(length + strlen("Content-Length:"), NULL, 10);
    assert_int_equal(recv(wire->fd, buffer_reserve(&all, size), size, MSG_WAITALL), size);
    all.size += size;
    return reply_taking(wire->scene, &all);
}

bool wire_has_news(struct wire *wire)
{
    return poll(&(struct pollfd){wire->fd, POLLIN, 0}, 1, 0) == 1;
}

struct wire *wire_request(struct scene *scene, uint16_t port, const char *token, const char *line,
                          const char *body)
{
    struct wire *wire = wire_open(scene, port);
    const char *authorization =
        token != NULL ? scene_printf(scene, "Authorization: Bearer %s\r\n", token) : "";

    assert_true(wire_send(
        wire,
        scene_printf(scene, "%s HTTP/1.1\r\nConnection: close\r\n%sContent-Length: %zu\r\n\r\n%s",
                     line, authorization, strlen(body), body)));
    return wire;
}

const char *reply_error(struct reply reply)
{
    const char *message =
        json_string_value(json_array_get(json_object_get(reply.json, "errors"), 0));

    if (message == NULL)
        scene_fail(reply.text, __FILE__, __LINE__);
    return message;
}

const char *json_at(struct scene *scene, const json_t *value, const char *path)
{
    const char *text;
    char *dump;

    for (size_t length; *path != '\0'; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        value = json_is_array(value) ? json_array_get(value, strtoul(path, NULL, 10))
                                     : json_object_getn(value, path, length);
    }
    dump = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    text = scene_printf(scene, "%s", dump != NULL ? dump : "nothing");
    free(dump);
    return text;
}

const char *filler(struct scene *scene, size_t size)
{
    return memset(arena_zeroed(&scene->arena, size + 1), 'a', size);
}

static BIO *create(struct scene *scene, const char *name, const char *suffix)
{
    BIO *file = BIO_new_file(scene_path(scene, scene_printf(scene, "%s.%s", name, suffix)), "w");

    assert_non_null(file);
    return file;
}

void make_certificate(struct scene *scene, const char *name)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_EXTENSION *host = X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, "IP:127.0.0.1");
    X509_NAME *subject = X509_get_subject_name(certificate);
    BIO *certificate_file = create(scene, name, "pem"), *key_file = create(scene, name, "key");

    X509_set_version(certificate, X509_VERSION_3);
    X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, (const uint8_t *)name, -1, -1, 0);
    X509_set_issuer_name(certificate, subject);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -CERTIFICATE_SECONDS);
    X509_gmtime_adj(X509_getm_notAfter(certificate), CERTIFICATE_SECONDS);
    X509_set_pubkey(certificate, key);
    X509_add_ext(certificate, host, -1);
    assert_true(X509_sign(certificate, key, EVP_sha256()) > 0);
    assert_true(PEM_write_bio_X509(certificate_file, certificate));
    assert_true(PEM_write_bio_PrivateKey(key_file, key, NULL, NULL, 0, NULL, NULL));
    BIO_free(certificate_file);
    BIO_free(key_file);
    assert_int_equal(
        chmod(scene_path(scene, scene_printf(scene, "%s.key", name)), S_IRUSR | S_IWUSR), 0);
    X509_EXTENSION_free(host);
    X509_free(certificate);
    EVP_PKEY_free(key);
}
