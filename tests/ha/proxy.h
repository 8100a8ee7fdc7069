/* A loopback proxy in front of the rig's ZooKeeper server, on the rig's loop. */
#ifndef SKINK_TESTS_HA_PROXY_H
#define SKINK_TESTS_HA_PROXY_H

#include "tests/ha/rig.h"

enum proxy_loss {
    LOSE_NOTHING,
    LOSE_REQUESTS, /* cut the connection in place of passing a multi on */
    LOSE_REPLIES,  /* pass it on, and cut the connection when the server has answered */
};

struct proxy {
    const char *address;
    enum proxy_loss loss; /* strikes each multi once; its repetition gets through */
    int losses;
    bool deaf;    /* to the server: only the client's side gets through */
    bool severed; /* no connection gets through */

    struct rig *rig;
    struct evconnlistener *listener;
    struct link *links;
    struct buffer struck; /* the body of the multi that was struck last */
};

struct proxy *proxy_new(struct rig *rig);

/* Cuts its connections. */
void proxy_cut(struct proxy *proxy);

/* As rig_join, for a node that reaches ZooKeeper through the proxy. */
struct node *proxy_join(struct proxy *proxy, const char *name);

#endif
