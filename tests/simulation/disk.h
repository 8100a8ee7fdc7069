/* fs/fs.h in memory. It knows what has been synced, and can fill up, fail and lose power. */
#ifndef SKINK_TESTS_SIMULATION_DISK_H
#define SKINK_TESTS_SIMULATION_DISK_H

#include "fs/fs.h"
#include "tests/simulation/world.h"

struct sim_file {
    const char *name;
    bool is_folder;
    bool name_is_synced;
    uint8_t *bytes;
    size_t size;
    size_t synced_size;
    int64_t made_ms;
    struct sim_file *parent;
    struct sim_file *children;
    struct sim_file *prev, *next;
};

struct sim_disk {
    struct fs fs;
    struct sim_world *world;
    struct sim_file root;
    int64_t full_until_ms;
    int64_t broken_until_ms;

    /* While `is_fading`, only this many more calls work: a process dies in mid-errand. */
    bool is_fading;
    int64_t calls_left;

    loop_fn *removed; /* may be NULL */
    void *arg;
};

void sim_disk_init(struct sim_disk *disk, struct sim_world *world);

/* NULL if there is none. Faults do not apply. */
struct sim_file *sim_disk_find(struct sim_disk *disk, const char *path);

/* Whether it is there and would survive a power cut. */
bool sim_disk_is_durable(struct sim_disk *disk, const char *path);

/* Loses all that is not synced. */
void sim_disk_cut_power(struct sim_disk *disk);

#endif
