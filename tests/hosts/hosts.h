/*
 * Three bare hosts, "a", "b" and "c", that are reached by ssh alone. Each has namespaces of its
 * own, with its own conf folder and homes. They share one folder. When the scene ends, so does all
 * that runs on them.
 *
 * A host's files are also in the scene's folder, as NAME/conf, NAME/root, NAME/home and NAME/hosts.
 */
#ifndef SKINK_TESTS_HOSTS_HOSTS_H
#define SKINK_TESTS_HOSTS_HOSTS_H

#include "tests/support/scene.h"

/* As the hosts see them. */
#define HOSTS_PREFIX "/run/site/skink"
#define HOSTS_CONF   HOSTS_PREFIX "/etc/skink"
#define HOSTS_SHARED "/run/site/shared"

/* A group set-up and teardown for cmocka, whose state is a scene. They need root. */
int hosts_setup(void **state);
int hosts_teardown(void **state);

/* A shell command as root. */
struct command *hosts_start(struct scene *scene, const char *host, const char *line);

#define ON(scene, host, line) scene_finish(scene, hosts_start(scene, host, line))

/* The same, which has to succeed. Returns its output. */
#define MUST(scene, host, line) hosts_must(scene, host, line, __FILE__, __LINE__)

const char *hosts_must(struct scene *scene, const char *host, const char *line, const char *file,
                       int number);

#endif
