/*
 * A collected stream on its way from the sink (connectors/collect.c) to the entry function
 * (graph/collector.h). It is a run of encoded records, and positions in it count bytes.
 *
 * Chunks travel as printed output does: in order, and across a takeover, but a failure may lose
 * those that the client has not confirmed. So the sink's state holds all that may be unconfirmed,
 * and a new attempt begins by sending that again. The client drops what it has from there on, and
 * hands out only what a completed checkpoint covers.
 */
#ifndef SKINK_GRAPH_COLLECTED_H
#define SKINK_GRAPH_COLLECTED_H

#include "record/record.h"

SKINK_RECORD(collected_chunk, (uint64_t, collector), /* its number in the env */
             (uint64_t, attempt), (uint64_t, offset), (skink_bytes, bytes),
             (uint64_t, committed), /* no attempt will go back before this */
             (bool, is_last)        /* the stream has ended, and all of it is committed */
);

#endif
