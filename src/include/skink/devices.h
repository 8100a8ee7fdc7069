/*
 * External resources, such as GPUs. An operator asks for one with the option .resource = "gpu".
 * Each of its subtasks then runs in a slot that has a device of that resource.
 */
#ifndef SKINK_DEVICES_H
#define SKINK_DEVICES_H

#include <skink/build.h>

SKINKP_BEGIN_DECLS

/*
 * The subtask's device, as discovery has named it: "0" for the first GPU. It stays the same for the
 * attempt. In an operator without .resource the task fails, and the result is "".
 */
SKINK_API const char *skink_device_index(skink_ctx *ctx);

/* The same device as a cl_device_id. If OpenCL has none such, the task fails and this is NULL. */
SKINK_API void *skink_device_opencl(skink_ctx *ctx);

/*
 *     SKINK_BATCH_MAP(f, In, Out)   void f(skink_ctx *, const In *, Out *zeroed, size_t count)
 *
 * A function for skink_map that takes the records at hand together, since each call to a device
 * is costly. No record waits for others, so `count` is anything from 1 up. The context speaks of
 * the first record: do not use keyed state here.
 */
#define SKINK_BATCH_MAP(...) SKINKP_BATCH_MAP(__VA_ARGS__, )

/* ---- How it is done ---- */

#define SKINKP_BATCH_MAP(f, In, Out, ...)                                                       \
    SKINKP_SIGNATURE(f, void, skink_ctx *, const In *, Out *, size_t);                          \
    SKINKP_BATCH_HEAD(skinkp_call_##f)                                                          \
    {                                                                                           \
        static const Out skinkp_zero SKINKP_0;                                                  \
        Out *skinkp_to = (Out *)skinkp_out->records;                                            \
        const size_t skinkp_count = skinkp_batch->count;                                        \
        for (size_t skinkp_i = 0; skinkp_i < skinkp_count; skinkp_i++)                          \
            skinkp_to[skinkp_i] = skinkp_zero;                                                  \
        skinkp_ctx->at = 0;                                                                     \
        SKINKP_GUARD(f(skinkp_ctx, (const In *)skinkp_batch->records, skinkp_to, skinkp_count)) \
        for (size_t skinkp_i = 0; !SKINKP_FLAT(Out) && skinkp_i < skinkp_count; skinkp_i++)     \
            skinkp_keep(skinkp_out, &skinkp_to[skinkp_i], SKINKP_SLICES(Out));                  \
    }                                                                                           \
    SKINKP_BIND(f, SKINK_FN_MAP, In, Out, (.process = skinkp_call_##f), __VA_ARGS__)

SKINKP_END_DECLS

#endif
