#include "web/exposition.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <uthash.h>

#define MS 1e3
#define NS 1e9

struct family {
    char *name;
    struct buffer text;
    UT_hash_handle hh;
};

/* Those that need more than snake case: Prometheus wants base units, and reserves some endings. */
static const struct convention {
    const char *flink, *name;
    double divisor;
} conventions[] = {
    {"HighAvailability.lastTakeoverDuration", "high_availability_last_takeover_seconds", MS},
    {"HighAvailability.lastTakeoverTimestamp", "high_availability_last_takeover_timestamp_seconds",
     MS},
    {"HighAvailability.zooKeeperConnected", "high_availability_zookeeper_connected", 1},
    {"Status.Flink.Memory.Managed.Total", "status_managed_memory_bytes", 1},
    {"Status.Flink.Memory.Managed.Used", "status_managed_memory_used_bytes", 1},
    {"Status.Machine.Memory.Available", "status_machine_memory_available_bytes", 1},
    {"Status.Machine.Memory.Total", "status_machine_memory_bytes", 1},
    {"Status.Process.CPU.Time", "status_process_cpu_seconds", MS},
    {"Status.Process.Memory.Resident", "status_process_memory_resident_bytes", 1},
    {"Status.Process.Threads.Count", "status_process_threads", 1},
    {"Status.Slots.Total", "status_slots", 1},
    {"Status.Workers.Count", "status_workers", 1},
    {"Status.Workers.Memory.Resident", "status_workers_memory_resident_bytes", 1},
    {"accumulateBackPressuredTimeMs", "back_pressured_seconds", MS},
    {"accumulateBusyTimeMs", "busy_seconds", MS},
    {"accumulateIdleTimeMs", "idle_seconds", MS},
    {"backPressuredTimeMsPerSecond", "back_pressured_ratio", MS},
    {"busyTimeMsPerSecond", "busy_ratio", MS},
    {"cancellingTime", "cancelling_seconds", MS},
    {"checkpointAlignmentTime", "checkpoint_alignment_seconds", NS},
    {"checkpointInterval", "checkpoint_interval_seconds", MS},
    {"checkpointStartDelayNanos", "checkpoint_start_delay_seconds", NS},
    {"createdTime", "created_seconds", MS},
    {"currentInput1Watermark", "current_input1_watermark_seconds", MS},
    {"currentInput2Watermark", "current_input2_watermark_seconds", MS},
    {"currentInputWatermark", "current_input_watermark_seconds", MS},
    {"currentOutputWatermark", "current_output_watermark_seconds", MS},
    {"downtime", "downtime_seconds", MS},
    {"failingTime", "failing_seconds", MS},
    {"idleTimeMsPerSecond", "idle_ratio", MS},
    {"lastCheckpointCompletedTimestamp", "last_checkpoint_completed_timestamp_seconds", MS},
    {"lastCheckpointDuration", "last_checkpoint_duration_seconds", MS},
    {"lastCheckpointFullSize", "last_checkpoint_full_size_bytes", 1},
    {"lastCheckpointProcessedData", "last_checkpoint_processed_bytes", 1},
    {"lastCheckpointRestoreTimestamp", "last_checkpoint_restore_timestamp_seconds", MS},
    {"lastCheckpointSize", "last_checkpoint_size_bytes", 1},
    {"restartingTime", "restarting_seconds", MS},
    {"runningTime", "running_seconds", MS},
    {"taskSlotsTotal", "task_slots", 1},
    {"totalNumberOfCheckpoints", "number_of_checkpoints", 1},
    {"uptime", "uptime_seconds", MS},
};

void exposition_label(struct buffer *labels, const char *name, skink_str value)
{
    json_t *valid = json_text(value);

    buffer_printf(labels, "%s=\"", name);
    for (const char *at = json_string_value(valid); *at != '\0'; at++) {
        if (*at == '\\' || *at == '"' || *at == '\n')
            buffer_append(labels, "\\", 1);
        buffer_append(labels, *at == '\n' ? "n" : at, 1);
    }
    buffer_append(labels, "\",", 2);
    json_decref(valid);
}

static void append_name(struct buffer *out, skink_str name, bool to_snake_case)
{
    for (size_t i = 0; i < name.len; i++) {
        unsigned char letter = (unsigned char)name.ptr[i];

        if (to_snake_case && isupper(letter) && i > 0 && name.ptr[i - 1] != '.')
            buffer_append(out, "_", 1);
        letter = letter > SCHAR_MAX || !isalnum(letter) ? '_' : letter;
        BUFFER_PUSH(out, char, (char)(to_snake_case ? tolower(letter) : letter));
    }
}

/* A job's own metric may have any name, which only a label can take. */
static bool is_named_by_label(const struct exposition *exposition, const struct reading *reading)
{
    return exposition->names == CONFIG_NAMES_PROMETHEUS && reading->help == NULL &&
           !str_is(reading->name, METRIC_LATE_RECORDS);
}

/* Writes the metric's name, and returns what its values are to be divided by. */
static double name_of(const struct exposition *exposition, const char *scope,
                      const struct reading *reading, struct buffer *name)
{
    const struct convention *convention = conventions;
    bool as_in_flink = exposition->names == CONFIG_NAMES_FLINK;
    double divisor = 1;

    buffer_printf(name, "%s_%s%s_", as_in_flink ? "flink" : "skink", scope,
                  reading->operator_name.len > 0 ? "_operator" : "");
    while (convention < conventions + COUNT_OF(conventions) &&
           !str_is(reading->name, convention->flink))
        convention++;
    if (is_named_by_label(exposition, reading)) {
        buffer_printf(name, reading->is_counter ? "user_events" : "user_value");
    } else if (as_in_flink || convention == conventions + COUNT_OF(conventions)) {
        append_name(name, reading->name, !as_in_flink);
    } else {
        buffer_printf(name, "%s", convention->name);
        divisor = convention->divisor;
    }
    if (reading->is_counter && !as_in_flink)
        buffer_printf(name, "_total");
    return divisor;
}

/* The readings' sentences begin with their unit, or name it. */
static const char *unit_note(double divisor)
{
    return divisor == MS ? " Divided by 1000." : divisor == NS ? " Divided by 1e9." : "";
}

static struct family *family_of(struct exposition *exposition, const char *name,
                                const struct reading *reading, double divisor)
{
    struct family *family;

    HASH_FIND_STR(exposition->families, name, family);
    if (family != NULL)
        return family;
    family = NEW(struct family);
    family->name = xstrdup(name);
    HASH_ADD_STR(exposition->families, name, family);
    buffer_printf(&family->text, "# HELP %s %s%s\n# TYPE %s %s\n", name,
                  reading->help != NULL ? reading->help : "What an operator reports.",
                  unit_note(divisor), name, reading->is_counter ? "counter" : "gauge");
    return family;
}

/* Operators of a chain may share a name, and two samples with the same labels spoil a scrape. */
static void tell_namesakes_apart(json_t *seen, const char *name, struct buffer *labels)
{
    char *series = xprintf("%s{%s", name, buffer_text(labels));
    int64_t earlier = json_integer_at(seen, series);

    json_object_set_new(seen, series, json_integer(earlier + 1));
    if (earlier > 0)
        buffer_printf(labels, "namesake=\"%" PRId64 "\",", earlier + 1);
    free(series);
}

static void append_value(struct buffer *text, const struct reading *reading, double divisor)
{
    if (reading->form != READING_REAL && divisor == 1)
        buffer_printf(text, "%" PRId64 "\n", reading->integer);
    else if (isnan(reading->real))
        buffer_printf(text, "NaN\n");
    else if (isinf(reading->real))
        buffer_printf(text, "%cInf\n", reading->real > 0 ? '+' : '-');
    else
        buffer_printf(text, "%.15g\n", reading->real / divisor);
}

static void add_reading(struct exposition *exposition, const char *scope, struct buffer *labels,
                        const struct reading *reading, json_t *seen)
{
    size_t shared = labels->size;
    struct buffer name = {0};
    double divisor = name_of(exposition, scope, reading, &name);

    /* Flink's word for "no watermark yet" would be a date. */
    if (reading->form != READING_TEXT && !(divisor != 1 && reading->integer == INT64_MIN)) {
        struct family *family = family_of(exposition, buffer_text(&name), reading, divisor);

        if (reading->operator_name.len > 0)
            exposition_label(labels, "operator_name", reading->operator_name);
        if (is_named_by_label(exposition, reading))
            exposition_label(labels, "name", reading->name);
        tell_namesakes_apart(seen, family->name, labels);
        buffer_printf(&family->text, "%s{%.*s} ", family->name, (int)labels->size - 1,
                      buffer_text(labels));
        append_value(&family->text, reading, divisor);
    }
    labels->size = shared;
    buffer_free(&name);
}

void exposition_add(struct exposition *exposition, const char *scope, struct buffer *labels,
                    struct buffer *readings)
{
    json_t *seen = json_object();

    for (size_t i = 0; i < BUFFER_COUNT(readings, struct reading); i++)
        add_reading(exposition, scope, labels, &BUFFER_ITEMS(readings, struct reading)[i], seen);
    readings->size = 0;
    json_decref(seen);
}

void exposition_finish(struct exposition *exposition, struct buffer *out)
{
    struct family *family = exposition->families, *next;

    HASH_CLEAR(hh, exposition->families);
    for (; family != NULL; family = next) {
        next = family->hh.next;
        buffer_append(out, family->text.data, family->text.size);
        buffer_free(&family->text);
        free(family->name);
        free(family);
    }
}
