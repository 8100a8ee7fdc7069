/* The settings of the MariaDB connector. These records are stored, as part of a JobGraph. */
#ifndef SKINK_GRAPH_MARIADB_SPECS_H
#define SKINK_GRAPH_MARIADB_SPECS_H

#include "record/record.h"

/* With the defaults filled in, and absolute paths. It holds no secret. */
SKINK_RECORD(mariadb_server_spec, (skink_str, host), (uint32_t, port), (skink_str, user),
             (skink_str, database), (skink_str, password_file), (bool, tls), (skink_str, ca_file),
             (skink_str, certificate_file), (skink_str, key_file), (int64_t, timeout_ms),
             (int64_t, retry_for_ms));

/* The path of a field, which is empty for the whole record, and what it stands for. */
SKINK_RECORD(mariadb_pair, (skink_str, field), (skink_str, name));
SKINK_LIST(mariadb_pairs, mariadb_pair);

enum { MISSING_FAIL, MISSING_SKIP, MISSING_KEEP };

/* The params of the async function "mariadb/lookup". It has either a table or a select. */
SKINK_RECORD(mariadb_lookup_spec, (mariadb_server_spec, server), (skink_str, table),
             (skink_str, select), (mariadb_pairs, key), /* the input's fields, with columns */
             (mariadb_pairs, columns),                  /* the output's fields, with columns */
             (mariadb_pairs, copies),                   /* its others, with the input's */
             (uint8_t, if_missing), (int64_t, connections), (int64_t, cache_rows),
             (int64_t, cache_ttl_ms), (bool, cache_found_only));

/* "mariadb/sink" */
SKINK_RECORD(mariadb_sink_spec, (mariadb_server_spec, server), (skink_str, table),
             (mariadb_pairs, columns), (int64_t, batch_rows), (int64_t, flush_interval_ms),
             (bool, allow_duplicates));

#endif
