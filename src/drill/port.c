#include "drill/port.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

#include "net/address.h"

enum { PORT_FIRST = 20000, PORT_COUNT = 12000, TRIES_MAX = 200 };
enum { CHUNK_BYTES = 4096, ANSWER_BYTES_MAX = 16 << 20 };

static int bound_socket(int family, const void *address, socklen_t size)
{
    int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd >= 0 && bind(fd, address, size) < 0) {
        close(fd);
        return -1;
    }
    return fd;
}

/* The claim is a name among the abstract sockets, which the kernel drops with its holder. */
static bool try_port(struct port *port, uint16_t number)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(number)};
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    int claim, probe;

    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "skink-port-%u", number);
    claim = bound_socket(AF_UNIX, &name, sizeof name);
    if (claim < 0)
        return false;
    probe = bound_socket(AF_INET, &address, sizeof address);
    close(probe < 0 ? claim : probe);
    if (probe >= 0)
        *port = (struct port){number, claim};
    return probe >= 0;
}

int port_reserve(struct port *port, struct error *error)
{
    for (int i = 0; i < TRIES_MAX; i++)
        if (try_port(port, (uint16_t)(PORT_FIRST + arc4random_uniform(PORT_COUNT))))
            return 0;
    return error_system(error, errno, "cannot find a free port between %d and %d", PORT_FIRST,
                        PORT_FIRST + PORT_COUNT);
}

void port_release(struct port *port)
{
    if (port->number != 0)
        close(port->claim);
    *port = (struct port){0};
}

static int connect_to(const struct addrinfo *peer)
{
    const struct timeval patience = {.tv_sec = 1};
    int fd = socket(peer->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (connect(fd, peer->ai_addr, peer->ai_addrlen) == 0)
        return fd;
    close(fd);
    return -1;
}

int port_connect(const char *host, uint16_t number)
{
    struct addrinfo *peers = address_resolve(host, number, &(struct error){0});
    int fd = -1;

    if (peers == NULL)
        return -1;
    for (const struct addrinfo *peer = peers; fd < 0 && peer != NULL; peer = peer->ai_next)
        fd = connect_to(peer);
    freeaddrinfo(peers);
    return fd;
}

void port_ask(const char *address, const char *question, struct buffer *answer)
{
    uint16_t number;
    char *host = address_split(address, &number, &(struct error){0});
    int fd = host != NULL ? port_connect(host, number) : -1;
    ssize_t size;

    free(host);
    if (fd < 0)
        return;
    if (send(fd, question, strlen(question), MSG_NOSIGNAL) > 0)
        while (answer->size < ANSWER_BYTES_MAX &&
               (size = read(fd, buffer_reserve(answer, CHUNK_BYTES), CHUNK_BYTES)) > 0)
            answer->size += (size_t)size;
    close(fd);
}
