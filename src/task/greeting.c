#include "task/greeting.h"

#include "net/tcp.h"

struct caller {
    struct task_host *host;
    struct connection *connection;
};

static void on_lost(void *arg, const struct error *why)
{
    (void)why;
    connection_close(((struct caller *)arg)->connection);
    free(arg);
}

/* A caller that is early, or of another attempt, is hung up on. */
static void on_hello(void *arg, uint32_t kind, skink_bytes body)
{
    struct caller *caller = arg;
    struct execution *execution = NULL;
    struct arena arena = {0};
    struct error error;
    peer_hello hello;

    if (kind == PEER_HELLO &&
        record_decode(skink_type_of(peer_hello), body, &arena, &hello, &error) == 0)
        execution = caller->host->find_execution(caller->host, hello.deployment);
    if (execution != NULL)
        execution_accept(execution, &hello, caller->connection);
    else
        connection_close(caller->connection);
    arena_free(&arena);
    free(caller);
}

static void on_caller(void *host, struct connection *connection)
{
    static const struct connection_handlers handlers = {.received = on_hello, .lost = on_lost};

    connection->handlers = &handlers;
    connection->arg = xmemdup(&(struct caller){host, connection}, sizeof(struct caller));
}

void greet_worker(struct task_host *host, int fd)
{
    tcp_take_accepted(host->net, fd, on_caller, host);
}
