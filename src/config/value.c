/* The text of a value, in Flink's spellings. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "config/option.h"
#include "fs/fs.h"
#include "net/address.h"

/* A century: far from any overflow when it is added to a clock or doubled. */
#define DURATION_MAX_MS (INT64_C(36500) * 86400000)

struct unit {
    const char *names;
    int64_t times, per;
};

static const struct unit duration_units[] = {
    {"|ms|milli|millis|millisecond|milliseconds", 1, 1},
    {"s|sec|secs|second|seconds", 1000, 1},
    {"min|mins|m|minute|minutes", 60000, 1},
    {"h|hour|hours", 3600000, 1},
    {"d|day|days", 86400000, 1},
    {"µs|us|micro|micros|microsecond|microseconds", 1, 1000},
    {"ns|nano|nanos|nanosecond|nanoseconds", 1, 1000000},
    {0},
};

static const struct unit size_units[] = {
    {"|b|bytes", 1, 1},
    {"k|kb|kib|kibibytes", INT64_C(1) << 10, 1},
    {"m|mb|mib|mebibytes", INT64_C(1) << 20, 1},
    {"g|gb|gib|gibibytes", INT64_C(1) << 30, 1},
    {"t|tb|tib|tebibytes", INT64_C(1) << 40, 1},
    {0},
};

static const struct unit no_units[] = {{"|", 1, 1}, {0}};

static bool is_among(const char *text, skink_str synonyms)
{
    skink_str word;

    while (str_cut(&synonyms, '|', &word))
        if (strlen(text) == word.len && strncasecmp(text, word.ptr, word.len) == 0)
            return true;
    return false;
}

/* Rounds up, so that a short time does not turn into the 0 that means "never". Saturates. */
static int64_t scale(int64_t number, const struct unit *unit)
{
    int64_t product;

    if (__builtin_mul_overflow(number, unit->times, &product))
        return number < 0 ? INT64_MIN : INT64_MAX;
    return product / unit->per + (product % unit->per > 0);
}

static bool parse_quantity(const char *text, const struct unit *units, int64_t *value)
{
    char *end;
    int64_t number = strtoll(text, &end, 10);

    if (end == text)
        return false;
    end += strspn(end, " \t");
    for (; units->names != NULL; units++) {
        if (is_among(end, str_of(units->names))) {
            *value = scale(number, units);
            return true;
        }
    }
    return false;
}

/* ISO 8601, as in P1DT2H3M4.5S. */
static bool parse_iso_duration(const char *text, int64_t *value)
{
    static const struct {
        char letter;
        double ms;
    } parts[] = {{'D', 86400000}, {'H', 3600000}, {'M', 60000}, {'S', 1000}};
    double total = 0;
    bool any = false;

    if (toupper((unsigned char)*text++) != 'P')
        return false;
    for (size_t i = 0; i < COUNT_OF(parts) && *text != '\0'; i++) {
        char *end;
        double number;

        if (i == 1 && toupper((unsigned char)*text++) != 'T')
            return false;
        number = strtod(text, &end);
        if (isdigit((unsigned char)*text) && toupper((unsigned char)*end) == parts[i].letter) {
            total += number * parts[i].ms;
            text = end + 1;
            any = true;
        }
    }
    *value = total > (double)DURATION_MAX_MS ? INT64_MAX : llround(total);
    return any && *text == '\0';
}

static int parse_number(const struct config_option *option, const char *text, void *field,
                        struct error *error)
{
    static const struct number_kind {
        const struct unit *units;
        int64_t most;
        const char *suffix, *what;
    } kinds[] = {
        [OPTION_PORT] = {no_units, UINT16_MAX, "", "a port number"},
        [OPTION_INTEGER] = {no_units, INT32_MAX, "", "a whole number"},
        [OPTION_DURATION] = {duration_units, DURATION_MAX_MS, " ms",
                             "a duration, such as \"500 ms\", \"10 s\" or \"2 min\""},
        [OPTION_SIZE] = {size_units, INT64_C(1) << 60, " bytes",
                         "a size, such as \"64 kb\" or \"100 mb\""},
    };
    const struct number_kind *kind = &kinds[option->kind];
    int64_t most = option->most != 0 ? option->most : kind->most;
    int64_t value;

    CHECK(kind->units != NULL);
    if (!parse_quantity(text, kind->units, &value) &&
        !(option->kind == OPTION_DURATION && parse_iso_duration(text, &value)))
        return error_set(error, ERROR_INVALID, "it is not %s", kind->what);
    if (value < option->least || value > most)
        return error_set(error, ERROR_INVALID, "it must be at %s %" PRId64 "%s",
                         value > most ? "most" : "least", value > most ? most : option->least,
                         kind->suffix);
    if (option->kind == OPTION_PORT)
        *(uint16_t *)field = (uint16_t)value;
    else if (option->kind == OPTION_INTEGER)
        *(int32_t *)field = (int32_t)value;
    else
        *(int64_t *)field = value;
    return 0;
}

/* Takes a port and the blanks around it off *text; -1 if there is none. */
static long take_port(const char **text)
{
    const char *start = *text + strspn(*text, " ");
    char *end;
    long port = strtol(start, &end, 10);

    *text = end + strspn(end, " ");
    return isdigit((unsigned char)*start) && port <= UINT16_MAX ? port : -1;
}

int32_t option_port_after(const char *ranges, int32_t after)
{
    long lowest = -1;

    do {
        long first = take_port(&ranges), last = first;

        if (*ranges == '-') {
            ranges++;
            last = take_port(&ranges);
        }
        if (first < 0 || last < first || (*ranges != ',' && *ranges != '\0'))
            return -1;
        first = MAX(first, after + 1);
        if (first <= last && (lowest < 0 || first < lowest))
            lowest = first;
    } while (*ranges++ == ',');
    return (int32_t)lowest;
}

static int parse_ports(const char *text, uint16_t *field, struct error *error)
{
    int32_t lowest = option_port_after(text, -1);

    if (lowest < 0)
        return error_set(error, ERROR_INVALID,
                         "it is not a port number, or a list such as \"50000-50025,50100\"");
    *field = (uint16_t)lowest;
    return 0;
}

int option_parse_duration(const char *text, int64_t *ms, struct error *error)
{
    return parse_number(&(struct config_option){.kind = OPTION_DURATION}, text, ms, error);
}

static int parse_real(const struct config_option *option, const char *text, double *field,
                      struct error *error)
{
    char *end;
    double value = strtod(text, &end);

    if (end == text || *end != '\0' ||
        !(value >= (double)option->least && value <= (double)option->most))
        return error_set(error, ERROR_INVALID, "it is not a number from %" PRId64 " to %" PRId64,
                         option->least, option->most);
    *field = value;
    return 0;
}

/* Returns the index of the word. */
static int parse_choice(const char *words, const char *text, struct error *error)
{
    skink_str rest = str_of(words), synonyms, first;
    struct buffer expected = {0};

    for (int index = 0; str_cut(&rest, ' ', &synonyms); index++) {
        if (is_among(text, synonyms)) {
            buffer_free(&expected);
            return index;
        }
        if (str_cut(&synonyms, '|', &first))
            buffer_printf(&expected, "%s" STR_FORMAT,
                          index == 0 ? "" : (rest.len > 0 ? ", " : " or "), STR_ARG(first));
    }
    error_set(error, ERROR_INVALID, "it is not %s", buffer_text(&expected));
    buffer_free(&expected);
    return -1;
}

static int parse_scalar(const struct config_option *option, const char *text, void *field,
                        struct error *error)
{
    int index;

    if (option->kind == OPTION_PORTS)
        return parse_ports(text, field, error);
    if (option->kind == OPTION_REAL)
        return parse_real(option, text, field, error);
    if (option->kind != OPTION_BOOLEAN && option->kind != OPTION_CHOICE)
        return parse_number(option, text, field, error);
    index = parse_choice(option->kind == OPTION_CHOICE ? option->words : "false true", text, error);
    if (index < 0)
        return -1;
    if (option->kind == OPTION_BOOLEAN)
        *(bool *)field = index;
    else
        *(unsigned *)field = (unsigned)index;
    return 0;
}

static char *host_of(const char *text, struct error *error)
{
    size_t length = strlen(text);
    size_t bracket = length > 2 && text[0] == '[' && text[length - 1] == ']';
    char *host = xmemdup(text + bracket, length - 2 * bracket);
    const char *at = host;

    while (isalnum((unsigned char)*at) || *at == '.' || *at == '-' || *at == '_')
        at++;
    if ((at != host && *at == '\0') || address_is_ipv6(host))
        return host;
    free(host);
    error_set(error, ERROR_INVALID, "it is not a host name or an IP address, without a port");
    return NULL;
}

static char *path_of(const struct config_option *option, const char *text, const char *folder,
                     struct error *error)
{
    size_t scheme = strncmp(text, "file:", strlen("file:")) == 0 ? strlen("file:") : 0;
    size_t length = option->first_of_list ? scheme + strcspn(text + scheme, ",|:") : strlen(text);
    bool relative = text[0] != '/' && text[strcspn(text, ":/")] != ':';
    char *location, *path;

    if (length == 0) {
        error_set(error, ERROR_INVALID, "it is not a path");
        return NULL;
    }
    location = relative && folder != NULL ? xprintf("%s/%.*s", folder, (int)length, text)
                                          : xmemdup(text, length);
    path = option->may_be_remote ? fs_location_of(location, error) : fs_path_of(location, error);
    free(location);
    return path;
}

static char *trimmed(const char *text)
{
    size_t length;

    while (isspace((unsigned char)*text))
        text++;
    length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    return xmemdup(text, length);
}

char *option_parse(const struct config_option *option, const char *value, const char *folder,
                   struct config *config, struct error *error)
{
    void *field = (char *)config + option->offset;
    char *text = trimmed(value), *kept;

    switch (option->kind) {
    case OPTION_TEXT:
        kept = xstrdup(value);
        break;
    case OPTION_HOST:
        kept = host_of(text, error);
        break;
    case OPTION_PATH:
        kept = path_of(option, text, folder, error);
        break;
    default:
        kept = parse_scalar(option, text, field, error) == 0 ? xstrdup(text) : NULL;
    }
    free(text);
    if (kept != NULL && option_holds_text(option))
        *(const char **)field = kept;
    return kept;
}
