/*
 * A task's counts and clocks. They are plain adds, once for a batch, a parcel or a sleep. The task
 * samples them when its execution asks (sampler.h), which works out the rates.
 */
#ifndef SKINK_TASK_METER_H
#define SKINK_TASK_METER_H

#include <stdatomic.h>

#include "task/figures.h"

struct task;

struct task_meter {
    uint64_t records_in, bytes_in, remote_bytes_in, bytes_out, parcels_out;
    int64_t idle_ns, back_pressured_ns;
    int64_t start_ns, start_time; /* of its first sample */
    uint64_t bytes_before_barrier;

    /* Of its latest checkpoint. The execution reads them when the snapshot is durable. */
    _Atomic int64_t barrier_ns, aligned_ns, resumed_ns;
    _Atomic uint64_t aligned_bytes;
};

/* The first barrier has come; the last has, or a source is triggered; the task goes on. */
void meter_note_barrier(struct task_meter *meter);
void meter_note_aligned(struct task_meter *meter);
void meter_note_resumed(struct task_meter *meter);

/* As task_wait, for credit. That may last, so a request for a sample is answered meanwhile. */
void task_wait_for_credit(struct task *task);

/* Tells the execution the figures and metrics of the task and its operators. */
void task_tell_metrics(struct task *task);

#endif
