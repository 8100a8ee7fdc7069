/* The builder calls for files and dead letters, and the options of formats. */
#include "graph/build_formats.h"

#include "base/limits.h"
#include "formats/bucket.h"
#include "formats/compression.h"
#include "formats/numbers.h"
#include "fs/fs.h"

#define ROLL_BYTES (128 * MIB)

struct format_options {
    SKINKP_FORMAT;
};

/* What can stand in a number or a name cannot part them. */
static bool is_separator(int64_t c)
{
    return c > 0 && c < 0x7f && !is_digit((char)c) && ((c | 0x20) < 'a' || (c | 0x20) > 'z') &&
           strchr("\r\n \"'+-._", (int)c) == NULL;
}

format_spec draft_format(struct draft *draft, const char *name, const void *members)
{
    struct format_options given;
    format_spec spec;

    memcpy(&given, members, sizeof given);
    spec = (format_spec){.separator = (uint8_t)given.separator,
                         .no_header = given.no_header != 0,
                         .decimal_comma = given.decimal_comma != 0,
                         .verbatim = given.verbatim != 0,
                         .zone_ms.present = given.time_zone != NULL};
    draft_step(draft, format_find(name, &spec, &draft->error));
    draft_check_spare(draft, given.skinkp_format_spare, COUNT_OF(given.skinkp_format_spare));
    if (spec.kind != FORMAT_CSV &&
        (given.separator != 0 || spec.no_header || spec.decimal_comma || spec.verbatim))
        draft_refuse(draft,
                     ".separator, .no_header, .decimal_comma and .verbatim are for CSV only");
    if (given.separator != 0 && !is_separator(given.separator))
        draft_refuse(draft, ".separator must be one character such as ';' or '\\t', and none that "
                            "a number, a name or a quote has");
    if (spec.zone_ms.present && !zone_parse(str_of(given.time_zone), &spec.zone_ms.value))
        draft_refuse(draft,
                     ".time_zone is \"%s\", and must be \"UTC\" or an offset such as \"+01:00\"",
                     given.time_zone);
    return spec;
}

const skink_type *draft_read_type(struct draft *draft, const format_spec *format,
                                  const skink_type *theirs)
{
    const skink_type *type = draft_type(draft, theirs);

    if (type != NULL)
        draft_step(draft, format_check_readable(format, type, &draft->error));
    draft->op.has_dead_letters = true;
    return type;
}

skink_node *skink_raw_dead_letters(skink_node *source, const skink_opts *opts)
{
    struct draft draft;

    if (!draft_begin(&draft, source->env, source, opts))
        return &source->env->inert;
    if (source->input_count != 1 || source->inputs->from_output != 0 ||
        !env_operator(source->env, source->inputs->from)->has_dead_letters) {
        draft_refuse(&draft,
                     "skink_dead_letters takes the stream of one source that reads a format");
        return &source->env->inert;
    }
    return draft_side_output(&draft, source->inputs->from, DEAD_LETTERS_NAME,
                             skink_type_of(skink_dead_letter));
}

/* ---- Files ---- */

/* A relative path is settled here, since workers have another current folder. */
static skink_node *add_files(struct draft *draft, const char *format, const char *location)
{
    bool reads = draft->inputs[0] == NULL;
    char *path = fs_location_of(location != NULL ? location : "", &draft->error);

    if (path == NULL)
        draft_step(draft, error_prefix(&draft->error, "file %s", reads ? "source" : "sink"));
    draft->op.spec.subject = draft_text(draft, path);
    free(path);
    if (draft->env->failed)
        return &draft->env->inert;
    return draft_add(draft, reads ? "file-source" : "file-sink",
                     arena_printf(draft->arena, "%s %s", reads ? "read" : "write", format).ptr);
}

skink_node *skink_raw_read(skink_env *env, const char *format, const skink_type *type,
                           const char *path, const skink_read_opts *theirs)
{
    skink_read_opts opts;
    struct draft draft;
    read_spec spec;

    if (!draft_begin_with(&draft, env, NULL, theirs, &opts, sizeof opts))
        return &env->inert;
    draft_check_span(&draft, ".discovery_interval_ms", opts.discovery_interval_ms);
    spec = (read_spec){opts.discovery_interval_ms, DRAFT_FORMAT(&draft, format, &opts)};
    draft.output = draft_read_type(&draft, &spec.format, type);
    draft.op.unbounded = opts.discovery_interval_ms > 0;
    DRAFT_SETTINGS(&draft, read_spec, &spec);
    return add_files(&draft, format, path);
}

void skink_raw_write(skink_node *input, const char *format, const char *path,
                     const skink_write_opts *theirs)
{
    enum compression compression;
    struct bucket_namer namer;
    skink_write_opts opts;
    struct draft draft;
    write_spec spec;

    if (!draft_begin_with(&draft, input->env, input, theirs, &opts, sizeof opts))
        return;
    draft_step(&draft, compression_find(opts.compression, &compression, &draft.error));
    draft_check_span(&draft, ".roll_after_ms", opts.roll_after_ms);
    if (opts.roll_bytes < 0)
        draft_refuse(&draft, ".roll_bytes is negative");
    spec = (write_spec){.format = DRAFT_FORMAT(&draft, format, &opts),
                        .compression = (uint8_t)compression,
                        .bucket_time = str_of(opts.bucket_time),
                        .bucket_by = str_of(opts.bucket_by),
                        .roll_bytes = opts.roll_bytes > 0 ? (uint64_t)opts.roll_bytes : ROLL_BYTES,
                        .roll_after_ms = opts.roll_after_ms};
    draft_step(&draft, bucket_namer_init(&namer, input->type, spec.bucket_time, spec.bucket_by,
                                         &draft.error));
    bucket_namer_free(&namer);
    DRAFT_SETTINGS(&draft, write_spec, &spec);
    add_files(&draft, format, path);
}
