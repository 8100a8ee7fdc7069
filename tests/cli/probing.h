/* Running jobs/probe.c and the examples through the command line, and judging what they made. */
#ifndef SKINK_TESTS_CLI_PROBING_H
#define SKINK_TESTS_CLI_PROBING_H

#include "rest/json.h"
#include "tests/support/cluster.h"

#define START(cluster, ...) cluster_client(cluster, WORDS(__VA_ARGS__))

/* `skink WORDS` with no config, and with the scene's folder tmp for temporary files. */
struct command *start_alone(struct scene *scene, const char *const *words);

#define ALONE(scene, ...) scene_finish(scene, start_alone(scene, WORDS(__VA_ARGS__)))

/* Paths of shared objects. */
const char *test_job(struct scene *scene, const char *name);
const char *word_count(struct scene *scene);

/* Waits until `run` has printed it. */
const char *job_id_of(struct scene *scene, struct command *run);

/* GET /jobs/ID and what follows; NULL if nobody answers. */
json_t *job_get(struct cluster *cluster, const char *job_id, const char *rest);
bool job_is(struct cluster *cluster, const char *job_id, const char *state);
int64_t latest_checkpoint(struct cluster *cluster, const char *job_id);

/* Waits for a checkpoint that began after this call. */
void await_checkpoint(struct cluster *cluster, const char *job_id);

/* The size of a file of the scene; 0 if there is none. */
size_t size_of(struct scene *scene, const char *name);

/* Every committed file below a folder of the scene, joined. */
const char *committed(struct scene *scene, const char *folder);

/* Each subtask's numbers, from 0 to its last, stand once. Returns how many there are in all. */
size_t assert_ticks_exact(const char *text, size_t subtasks);

int64_t elapsed_ms(int64_t since_ns);

#endif
