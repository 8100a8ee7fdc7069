#include "rest/statistics.h"

static int compare(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

    return (a > b) - (a < b);
}

/* Flink's estimate: the value at position share * (count + 1), between its two neighbours. */
static double percentile(const int64_t *sorted, size_t count, double share)
{
    double position = share * (double)(count + 1);
    size_t below = (size_t)position;

    if (below == 0 || below >= count)
        return (double)sorted[below == 0 ? 0 : count - 1];
    return (double)sorted[below - 1] +
           (position - (double)below) * (double)(sorted[below] - sorted[below - 1]);
}

static json_t *bounds_of(int64_t *values, size_t count, int64_t *sum)
{
    *sum = 0;
    if (count == 0)
        return json_pack("{sisisi}", "min", 0, "max", 0, "avg", 0);
    qsort(values, count, sizeof *values, compare);
    for (size_t i = 0; i < count; i++)
        *sum += values[i];
    return JSON_OBJECT_OF({"min", json_integer(values[0])},
                          {"max", json_integer(values[count - 1])},
                          {"avg", json_integer(*sum / (int64_t)count)});
}

struct cut {
    const char *name;
    double share;
};

json_t *statistics_with_tail(int64_t *values, size_t count)
{
    static const struct cut cuts[] = {
        {"p50", .5}, {"p90", .9}, {"p95", .95}, {"p99", .99}, {"p999", .999}};
    json_t *object = bounds_of(values, count, &(int64_t){0});

    for (size_t i = 0; i < COUNT_OF(cuts); i++)
        json_object_set_new(object, cuts[i].name,
                            count > 0 ? json_real(percentile(values, count, cuts[i].share))
                                      : json_string("NaN"));
    return object;
}

json_t *statistics_with_quartiles(int64_t *values, size_t count)
{
    static const struct cut cuts[] = {{"median", .5}, {"p25", .25}, {"p75", .75}, {"p95", .95}};
    int64_t sum;
    json_t *object = bounds_of(values, count, &sum);

    json_object_set_new(object, "sum", json_integer(sum));
    for (size_t i = 0; i < COUNT_OF(cuts); i++)
        json_object_set_new(
            object, cuts[i].name,
            json_integer(count > 0 ? (json_int_t)percentile(values, count, cuts[i].share) : 0));
    return object;
}
