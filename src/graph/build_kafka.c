/* The builder calls for Kafka. The module checks the client's properties, as it needs its library.
 */
#include <ctype.h>
#include <regex.h>
#include <skink/kafka.h>

#include "formats/numbers.h"
#include "formats/values.h"
#include "fs/fs.h"
#include "graph/build_formats.h"
#include "graph/kafka_specs.h"

enum { DISCOVERY_INTERVAL_MS = 30000, KAFKA_NAME_LENGTH_MOST = 249 };

/* How the options of both calls begin. */
struct kafka_options {
    SKINKP_OPERATOR;
    SKINKP_FORMAT;
    SKINKP_KAFKA;
};

static void check_name(struct draft *draft, const char *what, skink_str name)
{
    bool fits = name.len > 0 && name.len <= KAFKA_NAME_LENGTH_MOST;

    for (size_t i = 0; i < name.len; i++)
        fits &= isalnum((unsigned char)name.ptr[i]) || strchr("._-", name.ptr[i]) != NULL;
    if (!fits)
        draft_refuse(draft,
                     "%s is \"" STR_FORMAT "\", and must be 1 to %d letters, digits, dots, dashes "
                     "and underscores",
                     what, STR_ARG(name), KAFKA_NAME_LENGTH_MOST);
}

static kafka_client_spec draft_client(struct draft *draft, const char *brokers,
                                      const struct kafka_options *opts)
{
    kafka_client_spec spec = {str_trim(str_of(brokers)), str_of(opts->properties), {0}};
    char *path;

    if (spec.brokers.len == 0)
        draft_refuse(draft, "Kafka needs brokers, as in \"host:9092\"");
    if (opts->properties_file == NULL)
        return spec;
    path = fs_path_of(opts->properties_file, &draft->error);
    if (path == NULL)
        draft_step(draft, error_prefix(&draft->error, ".properties_file"));
    spec.properties_file = draft_text(draft, path);
    free(path);
    return spec;
}

/* ---- The parts of a message ---- */

/* That of the record itself if there is no name, or no such field. */
static const skink_type *field_type(struct draft *draft, const skink_type *record, const char *name)
{
    skink_field field;

    if (name == NULL ||
        !draft_step(draft, type_find_field(record, str_of(name), &field, &draft->error)))
        return record;
    return field.type;
}

static const skink_type *part_type(struct draft *draft, const skink_type *record, const char *name)
{
    const skink_type *type = field_type(draft, record, name);

    return type->kind == SKINK_TYPE_OPTIONAL ? type->item : type;
}

static skink_str plain_field(struct draft *draft, const skink_type *record, const char *option,
                             const char *name, const skink_type *wanted)
{
    if (name != NULL && !type_matches(field_type(draft, record, name), wanted, TYPE_SAME_LAYOUT))
        draft_refuse(draft, "%s names \"%s\", which is no %s", option, name, wanted->name);
    return str_of(name);
}

static kafka_part_spec draft_part(struct draft *draft, const skink_type *record, const char *field,
                                  const char *format, const struct kafka_options *opts)
{
    const skink_type *type = part_type(draft, record, field);
    kafka_part_spec spec = {str_of(field), str_is(str_of(format), "raw"), {0}};

    if (spec.raw && type->kind != SKINK_TYPE_BYTES && type->kind != SKINK_TYPE_STR)
        draft_refuse(draft, "\"raw\" is for skink_bytes and skink_str, and %s is neither",
                     type->name);
    spec.format = DRAFT_FORMAT(draft, spec.raw ? "text" : format, opts);
    if (!spec.raw && draft->inputs[0] == NULL)
        draft_step(draft, format_check_readable(&spec.format, type, &draft->error));
    return spec;
}

static kafka_part_spec draft_key(struct draft *draft, const skink_type *record,
                                 const char *value_format, const struct kafka_options *opts)
{
    const skink_type *type = part_type(draft, record, opts->key_field);
    const char *format = opts->key_format != NULL         ? opts->key_format
                         : type->kind == SKINK_TYPE_BYTES ? "raw"
                         : type_is_scalar(type)           ? "text"
                                                          : value_format;

    /* The options of the value's format hold for a key in the same one. */
    return draft_part(draft, record, opts->key_field, format,
                      str_is(str_of(format), value_format)
                          ? opts
                          : &(struct kafka_options){.time_zone = opts->time_zone});
}

static kafka_layout_spec draft_layout(struct draft *draft, const skink_type *record,
                                      const char *format, const struct kafka_options *opts)
{
    kafka_layout_spec spec = {.value = draft_part(draft, record, opts->value_field, format, opts)};

    if (opts->key_field != NULL)
        spec.key = draft_key(draft, record, format, opts);
    else if (opts->key_format != NULL)
        draft_refuse(draft, ".key_format has no effect without .key_field");
    spec.headers = plain_field(draft, record, ".headers_field", opts->headers_field,
                               skink_type_of(skink_kafka_headers));
    spec.timestamp = plain_field(draft, record, ".timestamp_field", opts->timestamp_field,
                                 skink_type_of(int64_t));
    return spec;
}

static kafka_layout_spec draft_read_layout(struct draft *draft, const char *format,
                                           const struct kafka_options *common,
                                           const skink_kafka_read_opts *opts)
{
    const skink_type *record = draft->output, *number = skink_type_of(int64_t);
    kafka_layout_spec spec = draft_layout(draft, record, format, common);

    spec.topic =
        plain_field(draft, record, ".topic_field", opts->topic_field, skink_type_of(skink_str));
    spec.partition = plain_field(draft, record, ".partition_field", opts->partition_field, number);
    spec.offset = plain_field(draft, record, ".offset_field", opts->offset_field, number);
    if (opts->value_field == NULL &&
        (spec.key.field.len > 0 || spec.headers.len > 0 || spec.timestamp.len > 0 ||
         spec.topic.len > 0 || spec.partition.len > 0 || spec.offset.len > 0))
        draft_refuse(draft, "a source that reads more than a message's value needs .value_field, "
                            "to say which field is the value");
    return spec;
}

/* ---- Positions ---- */

static bool parse_count(skink_str text, int64_t *number)
{
    return text.len > 0 &&
           integer_scan(text.ptr, text.ptr + text.len, number) == text.ptr + text.len &&
           *number >= 0;
}

static bool parse_offsets(skink_str rest, struct arena *arena, kafka_offsets *offsets)
{
    kafka_offset *items = ARENA_NEW(arena, kafka_offset, rest.len / strlen("t:0=0") + 1);
    skink_str entry, digits;
    int64_t partition;

    *offsets = (kafka_offsets){items, 0};
    while (str_cut(&rest, ',', &entry)) {
        kafka_offset *item = &items[offsets->len++];

        entry = str_trim(entry);
        if (!str_cut(&entry, ':', &item->topic) || item->topic.len == 0 ||
            !str_cut(&entry, '=', &digits) || !parse_count(digits, &partition) ||
            partition > INT32_MAX || !parse_count(entry, &item->offset))
            return false;
        item->partition = (int32_t)partition;
    }
    return offsets->len > 0;
}

static kafka_position draft_position(struct draft *draft, const char *option, const char *text)
{
    static const char *const words[] = {
        [KAFKA_EARLIEST] = "earliest", [KAFKA_LATEST] = "latest", [KAFKA_GROUP] = "group"};
    kafka_position position = {.kind = KAFKA_TIME};
    struct instant instant;

    for (size_t kind = KAFKA_EARLIEST; kind < COUNT_OF(words); kind++)
        if (strcmp(text, words[kind]) == 0)
            return (kafka_position){.kind = (uint8_t)kind};
    if (parse_count(str_of(text), &position.time_ms))
        return position;
    if (instant_parse(str_of(text), &instant) && instant.has_zone && instant.ms >= 0)
        return (kafka_position){.kind = KAFKA_TIME, .time_ms = instant.ms};
    position = (kafka_position){.kind = KAFKA_OFFSETS};
    if (!parse_offsets(str_of(text), draft->arena, &position.offsets))
        draft_refuse(draft,
                     "%s is \"%s\", and must be \"earliest\", \"latest\", \"group\", a time with "
                     "its zone such as \"2027-01-31T08:00Z\", or offsets such as \"orders:0=17\"",
                     option, text);
    return position;
}

static void draft_range(struct draft *draft, const skink_kafka_read_opts *opts,
                        kafka_source_spec *spec)
{
    spec->start = draft_position(draft, ".start", opts->start != NULL ? opts->start : "earliest");
    if (opts->end != NULL)
        spec->end = draft_position(draft, ".end", opts->end);
    if (spec->end.kind == KAFKA_EARLIEST)
        draft_refuse(draft, ".end is \"earliest\", so there would be nothing to read");
    if (spec->group.len == 0 && (spec->start.kind == KAFKA_GROUP || spec->end.kind == KAFKA_GROUP))
        draft_refuse(draft, "the position \"group\" needs a .group");
}

/* ---- The calls ---- */

static skink_str draft_pattern(struct draft *draft, const char *pattern)
{
    skink_str anchored = arena_printf(draft->arena, "^(%s)$", pattern);
    char why[128];
    regex_t compiled;
    int failure = regcomp(&compiled, anchored.ptr, REG_EXTENDED | REG_NOSUB);

    if (failure == 0) {
        regfree(&compiled);
    } else {
        regerror(failure, &compiled, why, sizeof why);
        draft_refuse(draft, "\"%s\" is no pattern of topics: %s", pattern, why);
    }
    return anchored;
}

static str_list draft_topics(struct draft *draft, skink_str rest)
{
    skink_str *names = ARENA_NEW(draft->arena, skink_str, rest.len + 1), name;
    size_t count = 0;

    while (str_cut(&rest, ',', &name)) {
        names[count] = str_trim(name);
        check_name(draft, "a topic's name", names[count++]);
    }
    return (str_list){names, count};
}

skink_node *skink_raw_read_kafka(skink_env *env, const skink_type *type, const char *format,
                                 const char *brokers, const char *topics,
                                 const skink_kafka_read_opts *theirs)
{
    struct kafka_options common;
    skink_kafka_read_opts opts;
    kafka_source_spec spec;
    struct draft draft;

    if (!draft_begin_with(&draft, env, NULL, theirs, &opts, sizeof opts) ||
        (draft.output = draft_type(&draft, type)) == NULL)
        return &env->inert;
    memcpy(&common, &opts, sizeof common);
    draft_check_span(&draft, ".discovery_interval_ms", opts.discovery_interval_ms);
    spec = (kafka_source_spec){.client = draft_client(&draft, brokers, &common),
                               .layout = draft_read_layout(&draft, format, &common, &opts),
                               .group = str_of(opts.group),
                               .discovery_interval_ms = opts.discovery_interval_ms > 0
                                                            ? opts.discovery_interval_ms
                                                            : DISCOVERY_INTERVAL_MS,
                               .skip_expired = opts.skip_expired != 0};
    if (str_of(topics).len == 0)
        draft_refuse(&draft, "a Kafka source needs topics");
    else if (opts.pattern)
        spec.pattern = draft_pattern(&draft, topics);
    else
        spec.topics = draft_topics(&draft, str_of(topics));
    draft_range(&draft, &opts, &spec);
    draft.op.spec.subject = draft_text(&draft, topics);
    draft.op.unbounded = opts.end == NULL;
    draft.op.has_dead_letters = true;
    DRAFT_SETTINGS(&draft, kafka_source_spec, &spec);
    return draft_add(&draft, "kafka/source", "read kafka");
}

static uint8_t draft_unconfirmed(struct draft *draft, const char *word)
{
    if (str_is(str_of(word), "write"))
        return UNCONFIRMED_WRITE;
    if (str_is(str_of(word), "skip"))
        return UNCONFIRMED_SKIP;
    if (word != NULL)
        draft_refuse(draft, ".unconfirmed is \"%s\", and must be \"write\" or \"skip\"", word);
    return UNCONFIRMED_FAIL;
}

void skink_raw_write_kafka(skink_node *input, const char *format, const char *brokers,
                           const char *topic, const skink_kafka_write_opts *theirs)
{
    struct kafka_options common;
    skink_kafka_write_opts opts;
    kafka_sink_spec spec;
    struct draft draft;

    if (!draft_begin_with(&draft, input->env, input, theirs, &opts, sizeof opts))
        return;
    memcpy(&common, &opts, sizeof common);
    spec =
        (kafka_sink_spec){.client = draft_client(&draft, brokers, &common),
                          .layout = draft_layout(&draft, input->type, format, &common),
                          .topic = str_of(topic),
                          .at_least_once = opts.at_least_once != 0,
                          .transaction_prefix = str_of(
                              opts.transaction_prefix != NULL ? opts.transaction_prefix : "skink"),
                          .unconfirmed = draft_unconfirmed(&draft, opts.unconfirmed)};
    check_name(&draft, "a topic's name", spec.topic);
    check_name(&draft, ".transaction_prefix", spec.transaction_prefix);
    draft.op.spec.subject = draft_text(&draft, topic);
    DRAFT_SETTINGS(&draft, kafka_sink_spec, &spec);
    draft_add(&draft, "kafka/sink", "write kafka");
}
