/*
 * The REST certificate that `cluster init` makes. It signs itself and can sign nothing else, so
 * trusting it, in a browser too, gives its holder no power over other names.
 */
#ifndef SKINK_ADMIN_CERTIFICATE_H
#define SKINK_ADMIN_CERTIFICATE_H

#include "base/buffer.h"
#include "config/roster.h"

/* Appends a new private key in PEM. */
void certificate_make_key(struct buffer *key);

/* Appends one in PEM for the hosts, the addresses that they have now, and loopback. */
int certificate_make(skink_bytes key, struct roster hosts, struct buffer *certificate,
                     struct error *error);

/* For a cluster whose hosts are not known yet: one that signs, and one that it has signed. */
int certificate_make_authority(skink_bytes key, struct buffer *certificate, struct error *error);
int certificate_issue(skink_bytes key, skink_bytes authority, struct roster hosts,
                      struct buffer *certificate, struct error *error);

/* Whether certificate_make made it. */
bool certificate_is_own(skink_bytes certificate);

/* Fails if it does not name each host, or ends within a month. */
int certificate_check(skink_bytes certificate, struct roster hosts, struct error *error);

#endif
