/*
 * The files of checkpoints and savepoints. All of this blocks, and is for errands.
 *
 *     CHECKPOINTS/JOB/chk-ID-EPOCH/_metadata     and what the workers write for that one alone
 *     CHECKPOINTS/JOB/shared/ID-...              what any number of them may list
 *
 * Nobody counts references. The metadata of the retained checkpoints says which shared files are in
 * use, so a new leader knows all that the last one did. If any cannot be read, nothing is deleted.
 */
#ifndef SKINK_JOBMANAGER_CHECKPOINT_FILES_H
#define SKINK_JOBMANAGER_CHECKPOINT_FILES_H

#include "fs/fs.h"
#include "ha/records.h"
#include "state/checkpoint.h"

/* For free(). */
char *checkpoint_folder_name(skink_str job_folder, uint64_t id, uint64_t epoch);

/*
 * Refuses a new job whose folder has a checkpoint later than the one that it starts from. An
 * earlier job with the same id has left that, and this one would ignore it and then sweep it away.
 */
int checkpoint_check_folder(struct fs *fs, const ha_job_record *record, struct error *error);

/* Checks that the files which it lists can be seen from here, and then writes it durably. */
int checkpoint_write_metadata(struct fs *fs, const char *folder,
                              const checkpoint_metadata *metadata, struct error *error);

struct checkpoint_sweep {
    const char *job_folder;
    uint64_t epoch;
    ha_checkpoints kept; /* as they are stored */
    uint64_t above;      /* ids up to here belong to the job that this one was started from */
    uint64_t below;      /* ids from here on may yet complete; UINT64_MAX once the job has ended */
};

/* After a job's end, its folder goes too if that leaves it empty. */
int checkpoint_sweep(struct fs *fs, const struct checkpoint_sweep *sweep, struct error *error);

/*
 * Removes a savepoint or a retained checkpoint: the files that it lists and no checkpoint beside it
 * does, and its folder if that leaves it empty. Unless `id` is 0, another one is ERROR_NOT_FOUND.
 */
int checkpoint_dispose(struct fs *fs, const char *folder, uint64_t id, struct error *error);

#endif
