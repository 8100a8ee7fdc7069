#include "net/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

char *address_join(const char *host, uint16_t port)
{
    return xprintf(strchr(host, ':') != NULL ? "[%s]:%u" : "%s:%u", host, port);
}

char *address_split(const char *address, uint16_t *port, struct error *error)
{
    const char *colon = strrchr(address, ':');
    size_t length = colon != NULL ? (size_t)(colon - address) : 0;
    size_t bracket = length > 2 && address[0] == '[' && colon[-1] == ']';
    unsigned long number = 0;
    char *end = NULL;

    if (length > 0 && isdigit((unsigned char)colon[1]))
        number = strtoul(colon + 1, &end, 10);
    if (end == NULL || *end != '\0' || number > UINT16_MAX ||
        (!bracket && memchr(address, ':', length) != NULL)) {
        error_set(error, ERROR_INVALID, "address \"%s\" is not of the form HOST:PORT", address);
        return NULL;
    }
    *port = (uint16_t)number;
    return xmemdup(address + bracket, length - 2 * bracket);
}

bool address_is_loopback(const char *host)
{
    struct in_addr v4;
    struct in6_addr v6;

    if (inet_pton(AF_INET, host, &v4) == 1)
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &v6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&v6);
    return strcasecmp(host, "localhost") == 0;
}

bool address_is_ipv6(const char *host)
{
    struct in6_addr v6;

    return inet_pton(AF_INET6, host, &v6) == 1;
}

static int look_up(const char *host, uint16_t port, int flags, struct addrinfo **found)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = flags | AI_NUMERICSERV};
    char service[sizeof "65535"];

    /* One meaning everywhere: /etc/hosts may also offer ::1, on which nobody would listen. */
    if (strcasecmp(host, "localhost") == 0)
        host = "127.0.0.1";
    snprintf(service, sizeof service, "%u", port);
    return getaddrinfo(host, service, &hints, found);
}

struct addrinfo *address_resolve(const char *host, uint16_t port, struct error *error)
{
    struct addrinfo *found = NULL;
    int status = look_up(host, port, 0, &found);

    if (status == 0)
        return found;
    error_set(error, ERROR_UNAVAILABLE, "cannot resolve host \"%s\": %s", host,
              gai_strerror(status));
    return NULL;
}

struct addrinfo *address_resolve_at_once(const char *host, uint16_t port)
{
    struct addrinfo *found = NULL;

    return look_up(host, port, AI_NUMERICHOST, &found) == 0 ? found : NULL;
}

static bool write_numeric(const struct sockaddr *address, char text[NI_MAXHOST])
{
    bool is_v4 = address != NULL && address->sa_family == AF_INET;

    return (is_v4 || (address != NULL && address->sa_family == AF_INET6)) &&
           getnameinfo(address, is_v4 ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6),
                       text, NI_MAXHOST, NULL, 0, NI_NUMERICHOST) == 0;
}

bool address_is_own(const char *host)
{
    struct addrinfo *found = address_resolve(host, 1, &(struct error){0});
    struct ifaddrs *interfaces = NULL;
    char text[NI_MAXHOST], own[NI_MAXHOST];
    bool is_own = false;

    if (found == NULL)
        return false;
    getifaddrs(&interfaces);
    for (const struct addrinfo *each = found; each != NULL && !is_own; each = each->ai_next) {
        if (!write_numeric(each->ai_addr, text))
            continue;
        is_own = address_is_loopback(text);
        for (const struct ifaddrs *at = interfaces; at != NULL && !is_own; at = at->ifa_next)
            is_own = write_numeric(at->ifa_addr, own) && strcmp(own, text) == 0;
    }
    freeifaddrs(interfaces);
    freeaddrinfo(found);
    return is_own;
}

/* Connecting a datagram socket only picks the route. */
static int source_of(const struct addrinfo *target, char text[NI_MAXHOST])
{
    int fd = socket(target->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_storage source = {0};
    socklen_t size = sizeof source;
    int number = 0;

    if (fd < 0)
        return errno;
    if (connect(fd, target->ai_addr, target->ai_addrlen) != 0 ||
        getsockname(fd, (struct sockaddr *)&source, &size) != 0)
        number = errno;
    else if (!write_numeric((struct sockaddr *)&source, text))
        number = EAFNOSUPPORT;
    close(fd);
    return number;
}

char *address_towards(const char *host, struct error *error)
{
    struct addrinfo *found = address_resolve(host, 1, error);
    char text[NI_MAXHOST];
    int number = EHOSTUNREACH;

    if (found == NULL)
        return NULL;
    for (const struct addrinfo *each = found; each != NULL && number != 0; each = each->ai_next)
        number = source_of(each, text);
    freeaddrinfo(found);
    if (number == 0)
        return xstrdup(text);
    error_system(error, number, "cannot find a route to host \"%s\"", host);
    return NULL;
}
