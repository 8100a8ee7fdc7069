/* Running jobs/tally.c on a cluster of two TaskManagers with two slots each, and judging it. */
#ifndef SKINK_TESTS_SAVEPOINTS_TALLYING_H
#define SKINK_TESTS_SAVEPOINTS_TALLYING_H

#include "tests/client/pilot.h"

/* Options for a cache that holds a small part of the job's state. */
#define ON_ROCKSDB \
    "-Dstate.backend.type=rocksdb", "-Dstate.backend.rocksdb.write-back-cache.size=64k"

const char *tally_job(struct scene *scene);

/* Waits for all slots, runs `skink run -d -p N OPTIONS`, and waits until each subtask has a record.
 */
#define START_TALLY(cluster, parallelism, ...) \
    start_tally(cluster, parallelism, WORDS("-d", __VA_ARGS__))
const char *start_tally(struct cluster *cluster, size_t parallelism, const char *const *options);

/* The path that a command that must have succeeded has printed. */
const char *savepoint_of(struct scene *scene, const struct command *command);

/* The folder of the job's latest checkpoint. */
const char *checkpoint_of(struct cluster *cluster, const char *job_id);

/* Lets the job's input end, and waits until it has finished. */
void finish_tally(struct cluster *cluster, const char *job_id);

/* The numbers from 0 on stand there once each, with each key's tallies. Returns how many. */
size_t assert_tallies_exact(struct scene *scene);

/* That, and the window has counted them all. */
void assert_finished_exactly(struct scene *scene);

/* What a shell command prints, in the scene's folder. */
const char *shell(struct scene *scene, const char *command);

/* Sends a request with a JSON body to the first JobManager. Returns its whole reply. */
const char *request(struct cluster *cluster, const char *method, const char *path,
                    const char *body);

#endif
