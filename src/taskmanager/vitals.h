/* What a daemon's machine has, and what its processes use of that. */
#ifndef SKINK_TASKMANAGER_VITALS_H
#define SKINK_TASKMANAGER_VITALS_H

#include <sys/types.h>

#include "record/record.h"

SKINK_RECORD(process_vitals, (skink_str, job_id), /* a worker's */
             (uint64_t, pid), (uint64_t, resident_bytes), (uint64_t, cpu_ms), (uint32_t, threads));
SKINK_LIST(process_vitals_list, process_vitals);

SKINK_RECORD(transcript_vitals, (uint64_t, bytes), (int64_t, time));

/* All zeroes if nothing is known. */
SKINK_RECORD(machine_vitals, (uint32_t, cores), (uint64_t, physical_bytes),
             (uint64_t, available_bytes), (process_vitals, daemon), (process_vitals_list, workers),
             (transcript_vitals, log), (transcript_vitals, out), (uint64_t, managed_bytes),
             (uint64_t, managed_used_bytes));

/* Both read /proc, which waits for no disk. This one has the calling process, and no workers. */
machine_vitals vitals_of_machine(void);
process_vitals vitals_of_process(pid_t pid);

#endif
