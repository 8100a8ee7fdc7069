#include "connectors/socket_client.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <skink/connectors.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "connectors/connectors.h"
#include "net/address.h"
#include "task/task_loop.h"

/* For each of the host's addresses. */
enum { CONNECT_TIMEOUT_MS = 10000 };

void socket_client_prepare(struct socket_client *client, struct op *op)
{
    char *address;

    client->op = op;
    if (!OPERATOR_SETTINGS(op, socket_spec, &client->spec))
        return;
    address = address_join(client->spec.host.ptr, (uint16_t)client->spec.port);
    client->address = arena_str(&op->task->arena, str_of(address)).ptr;
    free(address);
}

/* Returns an errno value. */
static int await_connection(struct task *task, int fd, const struct addrinfo *to)
{
    int number = 0;
    socklen_t size = sizeof number;

    if (connect(fd, to->ai_addr, to->ai_addrlen) != 0 && errno != EINPROGRESS)
        return errno;
    if (!task_loop_await_writable(task, fd, clock_monotonic_ns() + CONNECT_TIMEOUT_MS * NS_PER_MS))
        return ETIMEDOUT;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &number, &size) == 0 ? number : errno;
}

static int connect_to(struct socket_client *client, const struct addrinfo *to)
{
    int fd = socket(to->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), on = 1, number;

    if (fd < 0)
        return errno;
    number = await_connection(client->op->task, fd, to);
    if (number != 0) {
        close(fd);
        return number;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    client->fd = fd;
    client->connected = client->has_connected = true;
    return 0;
}

bool socket_client_connect(struct socket_client *client)
{
    struct error error;
    struct addrinfo *found =
        address_resolve(client->spec.host.ptr, (uint16_t)client->spec.port, &error);

    for (const struct addrinfo *to = found; to != NULL && !client->connected; to = to->ai_next) {
        int number = connect_to(client, to);

        if (number != 0)
            error_system(&error, number, "cannot connect to \"%s\"", client->address);
        if (number == ECONNREFUSED)
            error_hint(&error, "Start a server there first, such as: nc -lk %u", client->spec.port);
    }
    if (found != NULL)
        freeaddrinfo(found);
    if (!client->connected && !task_is_over(client->op->task))
        socket_client_lose(client, &error);
    return client->connected;
}

bool socket_client_lose(struct socket_client *client, struct error *why)
{
    socket_client_close(client);
    if (client->spec.retries == SKINK_ENDLESS || client->retried < client->spec.retries) {
        /* Ever more rarely, since there may be no end of them. */
        if (why != NULL && (client->retried & (client->retried - 1)) == 0)
            log_warn("%s: %s; trying again", client->op->label, why->message);
        client->retried++;
        client->retry_ns = clock_monotonic_ns() + client->spec.retry_delay_ms * NS_PER_MS;
        return true;
    }
    if (why != NULL && client->retried > 0)
        error_prefix(why, "after %lld attempts", (long long)client->retried + 1);
    if (why != NULL && client->has_connected)
        operator_fail(client->op, why);
    else if (why != NULL)
        connector_fail_to_open(client->op, why);
    return false;
}

void socket_client_close(struct socket_client *client)
{
    if (client->connected)
        close(client->fd);
    client->connected = false;
}
