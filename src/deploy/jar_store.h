/*
 * Uploaded programs, which Flink calls jars. The folder is the only record of them, so every
 * JobManager that shares it has them all. Paths are made of keys alone. These calls block.
 *
 *     FOLDER/KEY/program, FOLDER/KEY/about
 */
#ifndef SKINK_DEPLOY_JAR_STORE_H
#define SKINK_DEPLOY_JAR_STORE_H

#include "fs/fs.h"
#include "record/record.h"

/* It is stored: it may grow at its end, and must not change otherwise. */
SKINK_RECORD(jar_info, (skink_str, key), /* 32 hex digits */
             (skink_str, name),          /* as the client sent it, without folders */
             (int64_t, uploaded_ms), (bool, has_main));
SKINK_LIST(jar_infos, jar_info);

struct jar_store {
    struct fs *fs;
    const char *folder;
};

/* Refuses what is no shared object. A key that is there already is success. Sets `has_main`. */
int jar_store_add(struct jar_store store, jar_info *info, skink_bytes program, struct error *error);

/* The newest first. */
int jar_store_list(struct jar_store store, struct arena *arena, jar_infos *jars,
                   struct error *error);

/* An unknown key is ERROR_NOT_FOUND. */
int jar_store_find(struct jar_store store, const char *key, struct arena *arena, jar_info *info,
                   struct error *error);

skink_str jar_store_program_path(struct jar_store store, const char *key, struct arena *arena);

int jar_store_remove(struct jar_store store, const char *key, struct error *error);

#endif
