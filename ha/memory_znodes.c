#include "ha/memory_tree.h"

struct client {
    struct znodes znodes;
    struct loop *loop;
    struct memory_tree *own_tree;
    struct memory_session *session; /* NULL once it is closed */
};

struct delivery {
    struct client *client;
    znode_reply *reply;
    znode_reply_fn *done;
    void *arg;
};

static void deliver_connected(void *arg)
{
    struct client *client = arg;

    if (client->session != NULL)
        client->znodes.handlers->connected(client->znodes.arg, true);
}

static void deliver_changed(void *arg)
{
    struct client *client = arg;

    if (client->session != NULL)
        client->znodes.handlers->changed(client->znodes.arg);
}

static void deliver_reply(void *arg)
{
    struct delivery *delivery = arg;

    if (delivery->client->session != NULL)
        delivery->done(delivery->arg, delivery->reply);
    free(delivery->reply);
    free(delivery);
}

static void on_watch(void *arg)
{
    struct client *client = arg;

    loop_post(client->loop, deliver_changed, client);
}

static void submit(struct znodes *znodes, const znode_request *request, znode_reply_fn *done,
                   void *arg)
{
    struct client *client = CONTAINER_OF(znodes, struct client, znodes);
    struct delivery *delivery = NEW(struct delivery);

    *delivery =
        (struct delivery){client, memory_session_apply(client->session, request), done, arg};
    loop_post(client->loop, deliver_reply, delivery);
}

static void close_client(struct znodes *znodes)
{
    struct client *client = CONTAINER_OF(znodes, struct client, znodes);

    memory_session_end(client->session);
    client->session = NULL;
    memory_tree_free(client->own_tree);
    loop_post(client->loop, free, client); /* after the posts that still refer to it */
}

struct znodes *memory_znodes_new(struct loop *loop, struct memory_tree *tree)
{
    static const struct znodes_ops ops = {submit, close_client};
    struct client *client = NEW(struct client);

    client->znodes.ops = &ops;
    client->loop = loop;
    if (tree == NULL)
        tree = client->own_tree = memory_tree_new();
    client->session = memory_session_open(tree, on_watch, client);
    loop_post(loop, deliver_connected, client);
    return &client->znodes;
}
