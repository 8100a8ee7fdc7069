/* What the routes of one REST server share beside their JobManager. */
#ifndef SKINK_REST_OFFICE_H
#define SKINK_REST_OFFICE_H

#include <stdbool.h>

/* The server's owner fills in the first two, and may read the others. */
struct rest_office {
    struct jars *jars;        /* NULL if the cluster takes no uploads */
    const char *first_job_id; /* if the cluster is for that job or application alone */

    bool was_steered; /* somebody has cancelled a job or begun an operation, and may ask again */
    bool client_has_left; /* one that followed a job has said so */
};

#endif
