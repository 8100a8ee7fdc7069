/* What a client wants of an upload. As in Flink, the body overrides the query. */
#include "base/limits.h"
#include "config/option.h"
#include "rest/jars.h"

struct reading {
    const struct exchange *exchange;
    json_t *body;
    struct arena *arena;
    struct error *error;
};

/* A string, number or boolean as text. Leaves `*text` if the value is absent or null. */
static int read_scalar(struct reading *reading, const json_t *value, const char *name,
                       const char **text)
{
    if (json_is_object(value) || json_is_array(value) || json_is_real(value))
        return error_set(reading->error, ERROR_INVALID, "\"%s\" has a value of the wrong type",
                         name);
    if (json_is_string(value))
        *text = arena_str(reading->arena, str_of(json_string_value(value))).ptr;
    else if (json_is_integer(value))
        *text = arena_printf(reading->arena, "%jd", (intmax_t)json_integer_value(value)).ptr;
    else if (json_is_boolean(value))
        *text = json_is_true(value) ? "true" : "false";
    return 0;
}

/* `*text` is empty if neither has it. */
static int read_field(struct reading *reading, const char *member, const char *parameter,
                      const char **text)
{
    *text = arena_str(reading->arena, str_of(exchange_query(reading->exchange, parameter))).ptr;
    return read_scalar(reading, json_object_get(reading->body, member), member, text);
}

/* Words lie between blanks, or in single or double quotes. */
static void split_words(const char *line, struct arena *arena, struct buffer *words)
{
    while (*(line += strspn(line, " \t\r\n")) != '\0') {
        const char *close = strchr("\"'", *line) != NULL ? strchr(line + 1, *line) : NULL;
        skink_str word = close != NULL ? (skink_str){line + 1, (size_t)(close - line) - 1}
                                       : (skink_str){line, strcspn(line, " \t\r\n")};

        line = word.ptr + word.len + (close != NULL);
        word = arena_str(arena, word);
        buffer_append(words, &word, sizeof word);
    }
}

static int gather_arguments(struct reading *reading, struct buffer *words)
{
    const json_t *list = json_object_get(reading->body, "programArgsList"), *item;
    skink_str rest = str_of(exchange_query(reading->exchange, "programArg")), word;
    const char *line;
    size_t i;

    if (list != NULL && !json_is_null(list) && !json_is_array(list))
        return error_set(reading->error, ERROR_INVALID, "\"programArgsList\" must be an array");
    json_array_foreach (list, i, item) {
        const char *text = "";

        if (read_scalar(reading, item, "programArgsList", &text) != 0)
            return -1;
        BUFFER_PUSH(words, skink_str, text, strlen(text));
    }
    while (json_array_size(list) == 0 && str_cut(&rest, ',', &word)) {
        word = arena_str(reading->arena, word);
        buffer_append(words, &word, sizeof word);
    }
    if (read_field(reading, "programArgs", "program-args", &line) != 0)
        return -1;
    if (words->size > 0 && line[0] != '\0')
        return error_set(reading->error, ERROR_INVALID,
                         "the arguments are given both as a list and as one string");
    split_words(line, reading->arena, words);
    return 0;
}

static int read_arguments(struct reading *reading, str_list *arguments)
{
    struct buffer words = {0};
    int status = gather_arguments(reading, &words);

    *arguments = (str_list){arena_copy(reading->arena, words.data, words.size),
                            BUFFER_COUNT(&words, skink_str)};
    buffer_free(&words);
    return status;
}

static int apply_settings(struct reading *reading, struct config *config)
{
    static const struct {
        const char *name, *key;
    } shorthands[] = {{"parallelism", "parallelism.default"},
                      {"savepointPath", "execution.state-recovery.path"},
                      {"allowNonRestoredState", "execution.state-recovery.ignore-unclaimed-state"},
                      {"restoreMode", "execution.state-recovery.claim-mode"},
                      {"claimMode", "execution.state-recovery.claim-mode"}};
    json_t *settings = json_object_get(reading->body, "flinkConfiguration"), *value;
    const char *key, *text;

    if (settings != NULL && !json_is_null(settings) && !json_is_object(settings))
        return error_set(reading->error, ERROR_INVALID, "\"flinkConfiguration\" must be an object");
    json_object_foreach (settings, key, value) {
        text = NULL;
        if (read_scalar(reading, value, key, &text) != 0)
            return -1;
        if (text != NULL && (option_find(key) != NULL || !option_is_ignored(key)) &&
            config_set_job_option(config, key, text, reading->error) != 0)
            return -1;
    }
    for (size_t i = 0; i < COUNT_OF(shorthands); i++)
        if (read_field(reading, shorthands[i].name, shorthands[i].name, &text) != 0 ||
            (text[0] != '\0' && config_set(config, shorthands[i].key, text, reading->error) != 0))
            return -1;
    return 0;
}

static int read_all(struct reading *reading, struct config *config, process_order *order)
{
    char id[REST_JOB_ID_LENGTH + 1];
    const char *entry, *job_id;

    if (read_field(reading, "entryClass", "entry-class", &entry) != 0 ||
        read_field(reading, "jobId", "jobId", &job_id) != 0 ||
        read_arguments(reading, &order->arguments) != 0 || apply_settings(reading, config) != 0)
        return -1;
    order->entry = str_trim(str_of(entry));
    order->settings = order_settings_of(config, reading->arena);
    if (job_id[0] == '\0')
        return 0;
    if (!rest_parse_hex(str_of(job_id), REST_JOB_ID_LENGTH, id))
        return error_set(reading->error, ERROR_INVALID, "\"jobId\" must be %d hex digits",
                         REST_JOB_ID_LENGTH);
    order->job_id = arena_str(reading->arena, str_of(id));
    return 0;
}

int jar_request_read(const struct exchange *exchange, const struct config *cluster,
                     struct arena *arena, process_order *order, struct error *error)
{
    json_error_t why = {.text = "it is no object of at most 1 MiB"};
    struct reading reading = {exchange, .arena = arena, .error = error};
    struct config *config;
    int status;

    if (exchange->body.len > 0 && exchange->body.len <= LIMIT_JSON_BODY_BYTES)
        reading.body = json_loadb((const char *)exchange->body.ptr, exchange->body.len, 0, &why);
    if (exchange->body.len > 0 && !json_is_object(reading.body)) {
        json_decref(reading.body);
        return error_set(error, ERROR_INVALID, "cannot read the request's JSON: %s",
                         why.text[0] != '\0' ? why.text : "it is no object");
    }
    config = config_clone(cluster);
    status = read_all(&reading, config, order);
    config_free(config);
    json_decref(reading.body);
    return status;
}
