#define CL_TARGET_OPENCL_VERSION 120

#include <CL/cl.h>
#include <stdio.h>
#include <sys/param.h>

#include "module/module.h"
#include "opencl/opencl.h"

enum { PLATFORMS_MAX = 32 };

/* A platform that fails, as with a driver but no hardware, has no devices. */
static size_t add_devices(cl_platform_id platform, cl_device_type wanted,
                          enum config_device_type type, struct opencl_device *devices, size_t count)
{
    cl_device_id ids[OPENCL_DEVICES_MAX];
    cl_uint found;

    if (clGetDeviceIDs(platform, wanted, OPENCL_DEVICES_MAX, ids, &found) != CL_SUCCESS)
        return count;
    for (cl_uint i = 0; i < found && count < OPENCL_DEVICES_MAX; i++) {
        struct opencl_device *device = &devices[count++];

        *device = (struct opencl_device){.id = ids[i], .type = type};
        if (clGetDeviceInfo(ids[i], CL_DEVICE_NAME, sizeof device->name, device->name, NULL) !=
            CL_SUCCESS)
            snprintf(device->name, sizeof device->name, "unnamed");
    }
    return count;
}

static size_t list(struct opencl_device *devices)
{
    static const cl_device_type types[] = {[CONFIG_DEVICE_GPU] = CL_DEVICE_TYPE_GPU,
                                           [CONFIG_DEVICE_ACCELERATOR] = CL_DEVICE_TYPE_ACCELERATOR,
                                           [CONFIG_DEVICE_CPU] = CL_DEVICE_TYPE_CPU};
    cl_platform_id platforms[PLATFORMS_MAX];
    cl_uint found;
    size_t count = 0;

    if (clGetPlatformIDs(PLATFORMS_MAX, platforms, &found) != CL_SUCCESS)
        return 0;
    for (size_t type = 0; type < COUNT_OF(types); type++)
        for (cl_uint i = 0; i < MIN(found, PLATFORMS_MAX); i++)
            count = add_devices(platforms[i], types[type], type, devices, count);
    return count;
}

static const struct opencl opencl = {list};

MODULE({"devices", &opencl});
