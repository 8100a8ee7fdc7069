/* The installed program as a client of Hadoop's YARN. */
#ifndef SKINK_TESTS_YARN_YARN_H
#define SKINK_TESTS_YARN_YARN_H

#include "drill/canary.h"
#include "tests/yarn/hadoop.h"

/*
 * A sanitizer's shadow takes terabytes of address space, and a multiple of the memory. There the
 * checks stay on, with limits to match; the plain build is held to YARN's default ones.
 */
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
#define CONTAINER_MB  "2048"
#define VIRTUAL_RATIO "1000000"
#else
#define CONTAINER_MB  "256"
#define VIRTUAL_RATIO "2.1"
#endif

/* With the scene's conf/config.yaml, which has small containers. `variable` is one more, or NULL.
 */
struct command *yarn_client(struct scene *scene, const char *variable, const char *const *words);

#define ON_YARN(scene, ...) scene_finish(scene, yarn_client(scene, NULL, WORDS(__VA_ARGS__)))

/* Waits until the command has printed the word that follows `before`. */
const char *word_after(struct scene *scene, const struct command *command, const char *before);

#define application_of(scene, command) word_after(scene, command, "Submitted application ")
#define job_of(scene, command)         word_after(scene, command, "JobID ")

#define word_count(scene) scene_installed(scene, "lib/skink/examples/WordCount.so")
#define canary(scene)     scene_installed(scene, CANARY_PATH)

/* Waits until Hadoop's answer to the order begins with that. */
#define AWAIT_ANSWER(expected, ...) \
    WAIT_UNTIL(strncmp(hadoop_order(__VA_ARGS__), expected, strlen(expected)) == 0)

/* Whether a JobManager of the application has logged this. */
bool jobmanager_has_logged(const char *application, const char *text);

/* Of the processes in containers with this in their command line. Waits for one, and its end. */
void kill_youngest(const char *role, int signal);

struct fs *hdfs_of(struct scene *scene);
const char *user_name(void);
const char *staging_root(struct scene *scene);

/* No application, no process and no staging folder, as soon as YARN is done. */
void assert_nothing_is_left(struct scene *scene);

/* The tests of the other files. */
void a_session_serves_plain_commands(void **state);
void a_session_ends_with_its_command(void **state);
void a_properties_file_that_is_of_no_use_is_explained(void **state);
void a_job_gets_a_cluster_of_its_own(void **state);
void an_application_runs_in_its_master(void **state);
void what_cannot_start_leaves_nothing_behind(void **state);
void a_container_that_dies_at_its_start_is_explained(void **state);
void a_configuration_that_cannot_work_is_refused(void **state);
void a_job_outlives_masters_containers_and_resource_managers(void **state);
void containers_never_outnumber_the_need(void **state);
void a_full_container_stays_within_its_limits(void **state);

#endif
