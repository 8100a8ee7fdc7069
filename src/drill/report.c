#include "drill/report.h"

#include <inttypes.h>
#include <stdarg.h>

static double seconds(int64_t ms)
{
    return (double)ms / 1000;
}

/* Messages quote what the cluster says, which must neither steer a terminal nor break XML. */
static json_t *line_of(const char *format, va_list arguments)
{
    char *text;
    json_t *line;

    CHECK(vasprintf(&text, format, arguments) >= 0);
    for (char *at = text; *at != '\0'; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = ' ';
    line = json_text(str_of(text));
    free(text);
    return line;
}

static PRINTF_LIKE(1, 2) json_t *line_printf(const char *format, ...)
{
    va_list arguments;
    json_t *line;

    va_start(arguments, format);
    line = line_of(format, arguments);
    va_end(arguments);
    return line;
}

static void append(json_t **list, json_t *item)
{
    if (*list == NULL)
        *list = json_array();
    json_array_append_new(*list, item);
}

static json_t *last_fault(const struct report *report)
{
    return json_array_get(report->faults, json_array_size(report->faults) - 1);
}

void report_free(struct report *report)
{
    json_decref(report->faults);
    json_decref(report->checks);
    json_decref(report->records);
}

void report_begin_fault(struct report *report, const char *name, int64_t at_ms)
{
    append(&report->faults,
           JSON_OBJECT_OF({"name", json_string(name)}, {"at-ms", json_integer(at_ms)},
                          {"timeline", json_array()}));
    fprintf(report->stream, "\n%s, at %.1f s\n", name, seconds(at_ms));
}

void report_event(struct report *report, int64_t at_ms, const char *name, const char *format, ...)
{
    json_t *fault = last_fault(report), *detail;
    int64_t after_ms = at_ms - json_integer_at(fault, "at-ms");
    va_list arguments;

    va_start(arguments, format);
    detail = line_of(format, arguments);
    va_end(arguments);
    fprintf(report->stream, "  %+8.2f s  %-13s %s\n", seconds(after_ms), name,
            json_string_value(detail));
    fflush(report->stream);
    json_array_append_new(json_object_get(fault, "timeline"),
                          JSON_OBJECT_OF({"event", json_string(name)},
                                         {"after-ms", json_integer(after_ms)}, {"detail", detail}));
}

void report_end_fault(struct report *report, int64_t at_ms, int64_t recovery_ms, uint64_t restarts,
                      const char *miss)
{
    json_t *fault = last_fault(report);
    json_t *detail = miss != NULL
                         ? line_printf("%s", miss)
                         : line_printf("recovery time %.2f s, %" PRIu64 " restart%s",
                                       seconds(recovery_ms), restarts, restarts == 1 ? "" : "s");

    fprintf(report->stream, "  %-12s%s\n", miss == NULL ? "ok" : "MISS", json_string_value(detail));
    fflush(report->stream);
    report->misses += miss != NULL;
    json_object_update_new(
        fault, JSON_OBJECT_OF(
                   {"duration-ms", json_integer(at_ms - json_integer_at(fault, "at-ms"))},
                   {"recovery-ms", json_integer(recovery_ms)}, {"restarts", json_count(restarts)},
                   {"passed", json_boolean(miss == NULL)}, {"detail", detail}));
}

void report_check(struct report *report, const char *name, bool passed, const char *format, ...)
{
    va_list arguments;
    json_t *detail;

    va_start(arguments, format);
    detail = line_of(format, arguments);
    va_end(arguments);
    fprintf(report->stream, "%s  %-6s%-21s%s\n", report->checks == NULL ? "\nChecks\n" : "",
            passed ? "ok" : "MISS", name, json_string_value(detail));
    fflush(report->stream);
    report->misses += !passed;
    append(&report->checks, JSON_OBJECT_OF({"name", json_string(name)},
                                           {"passed", json_boolean(passed)}, {"detail", detail}));
}

static bool has_passed(const json_t *item)
{
    return json_is_true(json_object_get(item, "passed"));
}

void report_verdict(const struct report *report)
{
    const json_t *fault;
    size_t i, survived = 0;

    json_array_foreach (report->faults, i, fault)
        survived += has_passed(fault);
    fprintf(report->stream,
            "\n%s: %zu of %zu faults survived, %" PRId64 " of %" PRId64
            " records lost, seed %" PRIu64 "\n",
            report->misses == 0 ? "PASSED" : "FAILED", survived, json_array_size(report->faults),
            json_integer_at(report->records, "lost"),
            json_integer_at(report->records, "committed") +
                json_integer_at(report->records, "lost"),
            report->seed);
}

void report_write_json(const struct report *report, FILE *file)
{
    json_t *all = JSON_OBJECT_OF(
        {"verdict", json_string(report->misses == 0 ? "passed" : "failed")},
        {"seed", json_count(report->seed)}, {"records", json_incref(report->records)},
        {"faults", report->faults != NULL ? json_incref(report->faults) : json_array()},
        {"checks", json_incref(report->checks)});

    json_dumpf(all, file, JSON_INDENT(2));
    fputc('\n', file);
    json_decref(all);
}

static void write_escaped(const char *text, FILE *file)
{
    for (; *text != '\0'; text++)
        if (strchr("<>&\"", *text) != NULL)
            fprintf(file, "&#%d;", *text);
        else
            fputc(*text, file);
}

static void write_cases(const json_t *items, const char *class, FILE *file)
{
    const json_t *item;
    size_t i;

    json_array_foreach (items, i, item) {
        fprintf(file, "  <testcase classname=\"drill.%s\" name=\"%s\" time=\"%.3f\">\n    %s",
                class, json_text_at(item, "name"), seconds(json_integer_at(item, "duration-ms")),
                has_passed(item) ? "<system-out>" : "<failure message=\"");
        write_escaped(json_text_at(item, "detail"), file);
        fprintf(file, "%s\n  </testcase>\n", has_passed(item) ? "</system-out>" : "\"/>");
    }
}

void report_write_junit(const struct report *report, FILE *file)
{
    fprintf(file,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<testsuite name=\"skink drill\" tests=\"%zu\" failures=\"%zu\" errors=\"0\">\n"
            "  <properties><property name=\"seed\" value=\"%" PRIu64 "\"/></properties>\n",
            json_array_size(report->faults) + json_array_size(report->checks), report->misses,
            report->seed);
    write_cases(report->faults, "faults", file);
    write_cases(report->checks, "checks", file);
    fputs("</testsuite>\n", file);
}
