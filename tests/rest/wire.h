/* HTTP by hand, to a port of loopback that the test has set up. The scene owns all results. */
#ifndef SKINK_TESTS_REST_WIRE_H
#define SKINK_TESTS_REST_WIRE_H

#include "rest/json.h"
#include "tests/support/scene.h"

struct wire {
    struct scene *scene;
    int fd;
};

struct reply {
    int status;       /* 0 if the connection ended without one */
    const char *text; /* all of it */
    const char *body;
    json_t *json; /* NULL if the body is something else */
};

struct wire *wire_open(struct scene *scene, uint16_t port);
void wire_close(struct wire *wire);

/* Returns whether the peer took it all. */
bool wire_send(struct wire *wire, const char *text);

/* Reads until the peer closes. */
struct reply wire_reply(struct wire *wire);

/* Reads one answer, and leaves the connection open. */
struct reply wire_next_reply(struct wire *wire);

/* Whether there is something to read, or the peer has closed. */
bool wire_has_news(struct wire *wire);

/* A whole request, the last of its connection. `line` is as in "GET /jobs", and the token may be
 * NULL. */
struct wire *wire_request(struct scene *scene, uint16_t port, const char *token, const char *line,
                          const char *body);

/* The first message of an answer in the shape of an error. */
const char *reply_error(struct reply reply);

/* The value at a path such as "jobs/0/name", as JSON; "nothing" if there is none. */
const char *json_at(struct scene *scene, const json_t *value, const char *path);

#define assert_at(value, path, expected) assert_string_equal(json_at(*state, value, path), expected)

/* `size` bytes of text. */
const char *filler(struct scene *scene, size_t size);

/* Makes NAME.pem and NAME.key in the scene: a certificate of 127.0.0.1 that signs itself. */
void make_certificate(struct scene *scene, const char *name);

#endif
