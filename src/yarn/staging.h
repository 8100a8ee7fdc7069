/*
 * An application's folder in HDFS, which only its user can enter. All calls block.
 *
 *     ROOT/APPLICATION_ID/bundle.tar                           for the containers
 *                        /token, secret, certificate.pem, settings     for clients
 */
#ifndef SKINK_YARN_STAGING_H
#define SKINK_YARN_STAGING_H

#include "deploy/order.h"
#include "yarn/launch.h"

enum staged { STAGED_TOKEN, STAGED_SECRET, STAGED_CERTIFICATE, STAGED_SETTINGS, STAGED_COUNT };

struct staging {
    struct yarn_access *access;
    char *folder, *bundle_uri;
    struct buffer files[STAGED_COUNT];
    struct buffer descriptors; /* of int: the copies in memory that a config points to */
};

/* Touches nothing. The access must outlast it. */
void staging_init(struct staging *staging, struct yarn_access *access, const char *application_id);

/* Takes all zeroes. The configs that it has joined lose their credentials. */
void staging_release(struct staging *staging);

/*
 * Makes fresh credentials, and uploads all. `config` is the cluster's, and `order` is for its
 * JobManager, but for the settings.
 */
int staging_upload(struct staging *staging, const struct config *config, const process_order *order,
                   struct staged_bundle *bundle, struct error *error);

int staging_download(struct staging *staging, struct error *error);

/* After one of those two, makes the config one of a client of that cluster, but for its address. */
int staging_join(struct staging *staging, struct config *config, struct error *error);

/*
 * For an application that has ended: removes its HA data and then the folder, and logs what it
 * cannot. `joined` is its config or a client's; with NULL only the folder goes.
 */
void staging_clear(struct staging *staging, const struct config *joined);

#endif
