/* What a function can ask about its device. */
#include <pthread.h>
#include <skink.h>

#include "module/module.h"
#include "opencl/opencl.h"
#include "operators/udf.h"

const char *skink_device_index(skink_ctx *ctx)
{
    struct udf *udf = udf_of(ctx);

    if (udf->op->spec->resource.len == 0)
        return udf_misused(udf, 1, "it asks for its device, and has no .resource");
    return udf->op->task->device.ptr;
}

/* Drivers start up in their first call, and not all of them bear a second one meanwhile. */
static size_t list_devices(const struct opencl *opencl, struct opencl_device *devices)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    size_t count;

    pthread_mutex_lock(&lock);
    count = opencl->list(devices);
    pthread_mutex_unlock(&lock);
    return count;
}

void *skink_device_opencl(skink_ctx *ctx)
{
    const char *index = skink_device_index(ctx);
    const struct opencl *opencl;
    struct opencl_device *devices;
    struct error error;
    size_t count, number;
    void *id;
    char *end;

    if (skink_failed(ctx))
        return NULL;
    opencl = module_find(str_of(OPENCL_OFFER), &error);
    if (opencl == NULL) {
        operator_fail(udf_of(ctx)->op, &error);
        return NULL;
    }
    devices = NEW_ARRAY(struct opencl_device, OPENCL_DEVICES_MAX);
    count = list_devices(opencl, devices);
    number = strtoul(index, &end, 10);
    id = *end == '\0' && number < count ? devices[number].id : NULL;
    free(devices);
    if (id == NULL)
        skink_fail(ctx, "its device has the index \"%s\", and OpenCL numbers its %zu from 0", index,
                   count);
    return id;
}
