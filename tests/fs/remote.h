/* What every remote file system has to do. `root` is a folder in it that does not exist yet. */
#ifndef SKINK_TESTS_FS_REMOTE_H
#define SKINK_TESTS_FS_REMOTE_H

#include "fs/router.h"
#include "tests/support/cluster.h"

/* With the installed modules. The scene frees it. The program is linked with -export-dynamic. */
struct fs *remote_fs_new(struct scene *scene, fs_settings settings);

void remote_put(struct fs *fs, const char *path, const char *text);
const char *remote_get(struct scene *scene, struct fs *fs, const char *path);

/* A line for each, with a slash after a folder's; empty if the folder is not there. */
const char *remote_names_in(struct scene *scene, struct fs *fs, const char *folder);

/* The port of a relay on loopback that loses every third answer of an HTTP server. */
uint16_t remote_lossy_relay(struct scene *scene, uint16_t port);

void assert_acts_as_a_file_system(struct scene *scene, struct fs *fs, const char *root);
void assert_lists_many_files(struct scene *scene, struct fs *fs, const char *root, size_t count);
void assert_keeps_a_large_file(struct scene *scene, struct fs *fs, const char *root);

/*
 * A highly available cluster with `lines` of configuration has all its files there. Its job reads
 * and writes there too, exactly, through the loss of daemons, `trouble` if that is not NULL, and a
 * stop with a savepoint.
 */
void assert_serves_a_cluster(struct scene *scene, struct fs *fs, const char *root,
                             const char *const *lines, loop_fn *trouble);

#endif
