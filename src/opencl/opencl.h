/* What the module "opencl" offers. Using it loads the machine's drivers, so no daemon does. */
#ifndef SKINK_OPENCL_OPENCL_H
#define SKINK_OPENCL_OPENCL_H

#include "config/config.h"

#define OPENCL_OFFER "opencl/devices"

enum { OPENCL_DEVICES_MAX = 256, OPENCL_NAME_MAX = 256 };

struct opencl_device {
    void *id; /* a cl_device_id */
    enum config_device_type type;
    char name[OPENCL_NAME_MAX];
};

struct opencl {
    /*
     * Fills an array of OPENCL_DEVICES_MAX, and returns how many there are. A device's place in it
     * is its index: GPUs come first, so that the index of a GPU is also its number among them.
     */
    size_t (*list)(struct opencl_device *devices);
};

#endif
