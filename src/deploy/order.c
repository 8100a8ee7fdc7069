#include "deploy/order.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/limits.h"
#include "jobmanager/jobmanager.h"
#include "record/envelope.h"
#include "worker/worker.h"

#define ORDER_BYTES_MAX (LIMIT_PROGRAM_BYTES + 16 * MIB)

enum { COUNTER_DIGITS = 8, STEM_DIGITS = JOB_ID_LENGTH - COUNTER_DIGITS, READ_BYTES = 1 << 16 };

static const struct envelope_format order_format = {"SKOD", 1, "order",
                                                    skink_type_of(process_order)};
static const struct envelope_format report_format = {"SKOR", 1, "report",
                                                     skink_type_of(order_report)};

const char *order_role(const process_order *order)
{
    if (order->kind < ORDER_TASKMANAGER)
        return "jobmanager";
    return order->kind == ORDER_TASKMANAGER ? "taskmanager" : "entry";
}

struct gathering {
    struct arena *arena;
    struct buffer settings;
};

static void gather_setting(void *arg, const char *key, const char *value)
{
    struct gathering *gathering = arg;

    BUFFER_PUSH(&gathering->settings, graph_setting, str_of(key),
                arena_str(gathering->arena, str_of(value)));
}

graph_settings order_settings_of(const struct config *config, struct arena *arena)
{
    struct gathering gathering = {.arena = arena};
    graph_settings settings;

    config_visit_options(config, gather_setting, &gathering);
    settings = (graph_settings){arena_copy(arena, gathering.settings.data, gathering.settings.size),
                                BUFFER_COUNT(&gathering.settings, graph_setting)};
    buffer_free(&gathering.settings);
    return settings;
}

struct config *order_config(const process_order *order, struct error *error)
{
    struct config *config = config_new();

    for (size_t i = 0; i < order->settings.len; i++) {
        const graph_setting *setting = &order->settings.items[i];

        if (config_set(config, setting->key.ptr, setting->value.ptr, error) != 0) {
            config_free(config);
            return NULL;
        }
    }
    return config;
}

void order_seal(const process_order *order, struct buffer *out)
{
    envelope_seal(&order_format, order, out);
}

process_order *order_read(int fd, struct error *error)
{
    struct buffer bytes = {0};
    process_order *order = NULL;
    ssize_t size;

    do {
        size = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(&bytes, READ_BYTES), READ_BYTES));
        bytes.size += size > 0 ? (size_t)size : 0;
    } while (size > 0 && bytes.size <= ORDER_BYTES_MAX);
    if (size < 0)
        error_system(error, errno, "cannot read the order");
    else if (size > 0)
        error_set(error, ERROR_LIMIT, "the order is larger than %zu MiB", ORDER_BYTES_MAX / MIB);
    else
        order = envelope_open(&order_format, buffer_bytes(&bytes), error);
    buffer_free(&bytes);
    return order;
}

void order_send_report(process_order *order, const order_report *report)
{
    struct buffer bytes = {0};
    FILE *pipe = order->reports ? fdopen(ORDER_REPORT_FD, "w") : NULL;

    order->reports = false;
    if (pipe == NULL)
        return;
    envelope_seal(&report_format, report, &bytes);
    fwrite(bytes.data, 1, bytes.size, pipe);
    fclose(pipe);
    buffer_free(&bytes);
}

void order_report_error(process_order *order, enum order_outcome outcome, const struct error *error)
{
    order_send_report(
        order, &(order_report){outcome, str_of(error->message), .hint = str_of(error->hint)});
}

order_report *order_open_report(skink_bytes bytes)
{
    return envelope_open(&report_format, bytes, &(struct error){0});
}

int order_error_of(const order_report *report, struct error *error)
{
    error_set(error, ERROR_INVALID, "%s", report->message.ptr);
    return error_hint(error, "%s", report->hint.ptr);
}

void order_job_id(const char *first, uint32_t index, char *id)
{
    uint32_t counter = (uint32_t)strtoul(first + STEM_DIGITS, NULL, 16);

    snprintf(id, JOB_ID_LENGTH + 1, "%.*s%08x", STEM_DIGITS, first, counter + index);
}

bool order_covers_job(const char *first, const char *id)
{
    return strncmp(first, id, STEM_DIGITS) == 0;
}
