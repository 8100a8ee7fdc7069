/*
 * What the drill and its job agree on. Subtask s of the source makes the numbers s, s + 2, s + 4
 * and so on, and a keyed operator counts them by their remainder. Each gives one line of output:
 *
 *     NUMBER COUNT LIFE LAST
 *
 * COUNT is the key's count so far, LIFE how often that subtask has been restored, and LAST is 1 on
 * the subtask's last number. So the output alone proves that nothing was lost or repeated.
 */
#ifndef SKINK_DRILL_CANARY_H
#define SKINK_DRILL_CANARY_H

#define CANARY_PATH         "lib/skink/drill/Canary.so" /* under the prefix */
#define CANARY_PROCESS_NAME "skink-canary"              /* of its workers; inject.sh knows it too */

/* In the folder that --folder names. The job finishes once the second exists. */
#define CANARY_OUTPUT "output"
#define CANARY_STOP   "stop"

enum { CANARY_PARALLELISM = 2, CANARY_KEYS = 101, CANARY_RECORDS_PER_SECOND = 1000 };

#endif
