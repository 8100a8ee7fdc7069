/* What a job looks like when it was built against another version of skink.h. */
#include <skink/abi.h>

SKINK_API extern const int64_t skinkp_job_abi;
const int64_t skinkp_job_abi = SKINK_ABI + 1;

SKINK_API int skink_main(void *env);

int skink_main(void *env)
{
    return env == NULL;
}
