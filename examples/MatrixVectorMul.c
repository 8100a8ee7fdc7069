/*
 * Multiplies random vectors by a random square matrix on a GPU, through OpenCL and CLBlast. The
 * vectors of a batch are the columns of a second matrix, so that they take one call together.
 *
 *     --dimension N          default: 10
 *     --data-size N          how many vectors. Default: 100
 *     --resource-name NAME   default: gpu
 *     --check-every N        holds each Nth product against a plain loop; 0 for none. Default: 1
 *     --seed N               by default a random one
 *     --output FOLDER
 */
#define CL_TARGET_OPENCL_VERSION 120

#include <clblast_c.h>
#include <math.h>
#include <pthread.h>
#include <skink.h>
#include <stdlib.h>
#include <string.h>

#include "flags.h"

enum { DIMENSION_MAX = 16384, BATCH_MAX = 512 };

SKINK_LIST(vector, float);
SKINK_RECORD(problem, (uint64_t, dimension), (uint64_t, seed), (uint64_t, check_every));

struct multiplier {
    cl_context context;
    cl_command_queue queue;
    cl_mem device_matrix, device_in, device_out;
    float *matrix; /* column by column */
    float *staged; /* a batch on its way in or out */
    double *sums;
    uint64_t products;
};

/* Series 0 is the matrix, and the vectors follow. */
static void fill_randomly(float *numbers, size_t count, uint64_t seed, uint64_t series)
{
    uint64_t mixed = (seed + series) * 0x9e3779b97f4a7c15;
    unsigned short state[] = {mixed >> 16, mixed >> 32, mixed >> 48};

    for (size_t i = 0; i < count; i++)
        numbers[i] = (float)(nrand48(state) >> 7) * 0x1p-24F;
}

static void random_vector(skink_ctx *ctx, int64_t index, vector *out)
{
    const problem *given = skink_params(ctx, problem);
    float *numbers = skink_alloc(ctx, given->dimension * sizeof(float));

    if (numbers == NULL)
        return;
    fill_randomly(numbers, given->dimension, given->seed, (uint64_t)index + 1);
    *out = (vector){numbers, given->dimension};
}
SKINK_GENERATOR(random_vector, vector, .params = skink_type_of(problem));

static bool succeeded(skink_ctx *ctx, const char *call, int status)
{
    if (status != CL_SUCCESS)
        skink_fail(ctx, "%s failed on device %s with status %d", call, skink_device_index(ctx),
                   status);
    return status == CL_SUCCESS;
}

static bool allocate(skink_ctx *ctx, const struct multiplier *self, size_t floats, cl_mem *memory)
{
    cl_int status;

    *memory =
        clCreateBuffer(self->context, CL_MEM_READ_WRITE, floats * sizeof(float), NULL, &status);
    return succeeded(ctx, "clCreateBuffer", status);
}

static bool upload(skink_ctx *ctx, const struct multiplier *self, const float *from, size_t count,
                   cl_mem to)
{
    return succeeded(ctx, "clEnqueueWriteBuffer",
                     clEnqueueWriteBuffer(self->queue, to, CL_TRUE, 0, count * sizeof(float), from,
                                          0, NULL, NULL));
}

static bool set_up_device(skink_ctx *ctx, struct multiplier *self, size_t n)
{
    cl_device_id device = skink_device_opencl(ctx);
    cl_int status;

    if (device == NULL)
        return false;
    self->context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    if (!succeeded(ctx, "clCreateContext", status))
        return false;
    self->queue = clCreateCommandQueue(self->context, device, 0, &status);
    return succeeded(ctx, "clCreateCommandQueue", status) &&
           allocate(ctx, self, n * n, &self->device_matrix) &&
           allocate(ctx, self, n * BATCH_MAX, &self->device_in) &&
           allocate(ctx, self, n * BATCH_MAX, &self->device_out) &&
           upload(ctx, self, self->matrix, n * n, self->device_matrix);
}

static void close_multiplier(void *local)
{
    struct multiplier *self = local;
    const cl_mem memories[] = {self->device_matrix, self->device_in, self->device_out};

    for (size_t i = 0; i < sizeof memories / sizeof(cl_mem); i++)
        if (memories[i] != NULL)
            clReleaseMemObject(memories[i]);
    if (self->queue != NULL)
        clReleaseCommandQueue(self->queue);
    if (self->context != NULL)
        clReleaseContext(self->context);
    free(self->matrix);
    free(self->staged);
    free(self->sums);
    free(self);
}

static void *open_multiplier(skink_ctx *ctx)
{
    const problem *given = skink_params(ctx, problem);
    struct multiplier *self = malloc(sizeof *self);
    size_t n = given->dimension;

    if (self == NULL) {
        skink_fail(ctx, "out of memory");
        return NULL;
    }
    *self = (struct multiplier){.matrix = malloc(n * n * sizeof(float)),
                                .staged = malloc(n * BATCH_MAX * sizeof(float)),
                                .sums = malloc(n * sizeof(double))};
    if (self->matrix == NULL || self->staged == NULL || self->sums == NULL) {
        skink_fail(ctx, "there is no memory for a matrix of dimension %zu", n);
    } else {
        fill_randomly(self->matrix, n * n, given->seed, 0);
        if (set_up_device(ctx, self, n))
            return self;
    }
    close_multiplier(self);
    return NULL;
}

/* No term is negative, so each of the n steps can be off by a float's precision of the sum. */
static void check(skink_ctx *ctx, const struct multiplier *self, vector in, const float *product)
{
    size_t n = in.len;

    memset(self->sums, 0, n * sizeof(double));
    for (size_t column = 0; column < n; column++)
        for (size_t row = 0; row < n; row++)
            self->sums[row] += (double)self->matrix[column * n + row] * in.items[column];
    for (size_t row = 0; row < n; row++)
        if (!(fabs(product[row] - self->sums[row]) <= self->sums[row] * (double)n * 0x1p-23))
            skink_fail(ctx, "device %s gives %.9g in row %zu, and a plain loop %.9g",
                       skink_device_index(ctx), product[row], row, self->sums[row]);
}

/* CLBlast 1.5 fills its tables on first use without a lock, and subtasks share a process. */
static int enqueue_product(struct multiplier *self, size_t n, size_t count)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int status;

    pthread_mutex_lock(&lock);
    status = CLBlastSgemm(CLBlastLayoutColMajor, CLBlastTransposeNo, CLBlastTransposeNo, n, count,
                          n, 1, self->device_matrix, 0, n, self->device_in, 0, n, 0,
                          self->device_out, 0, n, &self->queue, NULL);
    pthread_mutex_unlock(&lock);
    return status;
}

/* Leaves the products in `staged`. */
static bool run_on_device(skink_ctx *ctx, struct multiplier *self, const vector *in, size_t count)
{
    size_t n = skink_params(ctx, problem)->dimension;

    for (size_t i = 0; i < count; i++)
        memcpy(&self->staged[i * n], in[i].items, n * sizeof(float));
    return upload(ctx, self, self->staged, n * count, self->device_in) &&
           succeeded(ctx, "CLBlastSgemm", enqueue_product(self, n, count)) &&
           succeeded(ctx, "clEnqueueReadBuffer",
                     clEnqueueReadBuffer(self->queue, self->device_out, CL_TRUE, 0,
                                         n * count * sizeof(float), self->staged, 0, NULL, NULL));
}

static void multiply(skink_ctx *ctx, const vector *in, vector *out, size_t count)
{
    const problem *given = skink_params(ctx, problem);
    struct multiplier *self = skink_local(ctx);
    size_t n = given->dimension;
    float *products = skink_alloc(ctx, count * n * sizeof(float));

    for (size_t first = 0; first < count; first += BATCH_MAX) {
        size_t part = count - first < BATCH_MAX ? count - first : BATCH_MAX;

        if (products == NULL || !run_on_device(ctx, self, &in[first], part))
            return;
        memcpy(&products[first * n], self->staged, part * n * sizeof(float));
    }
    for (size_t i = 0; i < count; i++) {
        out[i] = (vector){&products[i * n], n};
        if (given->check_every > 0 && self->products++ % given->check_every == 0)
            check(ctx, self, in[i], out[i].items);
    }
}
SKINK_BATCH_MAP(multiply, vector, vector, .params = skink_type_of(problem), .open = open_multiplier,
                .close = close_multiplier);

int skink_main(skink_env *env)
{
    int64_t dimension = skink_arg_int(env, "dimension", 10);
    int64_t size = skink_arg_int(env, "data-size", 100);
    int64_t check_every = skink_arg_int(env, "check-every", 1);
    const skink_any *given =
        skink_value(problem, (uint64_t)dimension,
                    (uint64_t)skink_arg_int(env, "seed", arc4random()), (uint64_t)check_every);
    skink_stream(vector) products;

    if (dimension < 1 || dimension > DIMENSION_MAX)
        skink_env_fail(env, "--dimension must lie between 1 and %d", DIMENSION_MAX);
    if (size < 0 || check_every < 0)
        skink_env_fail(env, "--data-size and --check-every must not be negative");
    products = skink_map(skink_generate(env, random_vector, size, .params = given), multiply,
                         .params = given, .resource = skink_arg(env, "resource-name", "gpu"));
    WRITE_OR_PRINT(env, products, 0);
    return skink_execute(env, "Matrix-Vector Multiplication");
}
