/*
 * The JobManager's files. All of this blocks, and is for errands.
 *
 *     STORAGE/jobs-INCARNATION/JOB-EPOCH/graph, program      only with ZooKeeper
 *     CHECKPOINTS/JOB/                                       see checkpoint_files.h
 *
 * A deletion cannot be fenced. So names carry the epoch that made them, a leader never deletes
 * what a later epoch has made, and of the rest only what it knows that nothing will ever point to.
 */
#ifndef SKINK_JOBMANAGER_STORAGE_H
#define SKINK_JOBMANAGER_STORAGE_H

#include "fs/fs.h"
#include "ha/records.h"
#include "jobmanager/job_spec.h"

/* The folder of all jobs; empty if the cluster stores none. */
skink_str storage_jobs_folder(const struct config *config, ha_epoch epoch, struct arena *arena);

/* Says in `record` where a new job's files will be. */
void storage_name_job(const struct job_spec *spec, const char *id, ha_epoch epoch,
                      struct arena *arena, ha_job_record *record);

/* Writes them, and makes the checkpoint folder. On failure it tries to leave nothing. */
int storage_write_job(struct fs *fs, const struct job_spec *spec, const ha_job_record *record,
                      struct error *error);

/* Fills an empty spec's program and sealed graph, and checks their hashes. */
int storage_read_job(struct fs *fs, const ha_job_record *record, struct job_spec *spec,
                     struct error *error);

/* Of a job whose result is stored. */
int storage_remove_job(struct fs *fs, const char *jobs_folder, const char *id, uint64_t epoch,
                       struct error *error);

/* Removes what earlier epochs wrote for jobs that they then failed to store. */
int storage_sweep_jobs(struct fs *fs, const char *jobs_folder, str_list stored_ids, uint64_t epoch,
                       struct error *error);

typedef bool is_garbage_fn(const void *arg, const char *name);

/* Removes some entries of a folder, which may be absent. Returns whether it keeps any, or -1. */
int storage_remove_garbage(struct fs *fs, const char *folder, is_garbage_fn *is_garbage,
                           const void *arg, struct error *error);

/* Reads a dash and the number after it. */
bool storage_take_number(const char **text, uint64_t *number);

#endif
