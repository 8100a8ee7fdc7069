/* Handles of ZooKeeper's C client: in the clear, or with TLS where the library has it. */
#ifndef SKINK_HA_ZOOKEEPER_HANDLE_H
#define SKINK_HA_ZOOKEEPER_HANDLE_H

#include "ha/ha.h"
#include "ha/zookeeper_call.h"

/*
 * The TLS files as the library wants them, for the caller to free; empty for none. It fails if the
 * library has no TLS, so that nothing falls back to plain text.
 */
char *zookeeper_tls_files(const struct ha_zookeeper_settings *settings, struct error *error);

/* NULL if no server's name resolves. It may block for DNS, and connects in the background. */
zhandle_t *zookeeper_handle_open(const char *servers, const char *tls_files, int timeout_ms,
                                 watcher_fn watcher, void *context);

#endif
