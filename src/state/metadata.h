/* Reading a checkpoint's or a savepoint's metadata. It blocks. */
#ifndef SKINK_STATE_METADATA_H
#define SKINK_STATE_METADATA_H

#include "fs/fs.h"
#include "state/checkpoint.h"

/* As in Flink, the metadata file may be named in place of its folder. Returns the folder. */
const char *metadata_folder_of(const char *path, struct arena *arena);

/* One block for free(), with the snapshots in the order of uid and subtask. Errors name the file.
 */
checkpoint_metadata *metadata_read(struct fs *fs, const char *folder, struct error *error);

/* These two take snapshots in that order. The first removes one operator's from the front. */
bool snapshots_next_operator(operator_snapshots *rest, operator_snapshots *subtasks);
operator_snapshots snapshots_of(operator_snapshots all, skink_str uid);

#endif
