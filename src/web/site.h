/*
 * The dashboard's files. The dashboard is a page that asks the REST API for everything (app/), so
 * its files hold nothing of the cluster and anyone may have them. They are read once, and what a
 * request names is looked up among them: it never becomes a path.
 */
#ifndef SKINK_WEB_SITE_H
#define SKINK_WEB_SITE_H

#include "rest/gate.h"

struct config;
struct site;

/* Blocks. Where the files are not installed it logs that, and has none. */
struct site *site_new(const struct config *config);

/* Takes NULL. Free it after the server, whose answers borrow the files. */
void site_free(struct site *site);

/* Its argument is the site. */
gate_public_fn site_serve;

#endif
