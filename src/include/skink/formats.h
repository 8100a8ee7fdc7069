/*
 * Records in files, and the formats that files, sockets and messages share.
 *
 * A format is "text", "csv", "json" (JSON Lines) or "msgpack". Columns and members are matched to
 * the record's fields by name. An int64_t also takes an ISO 8601 time, as milliseconds since 1970.
 * Options of every connector that has a format:
 *
 *     .separator       of CSV. By default the header shows which, and a comma is written
 *     .no_header       CSV has none, and its columns are in the order of the fields
 *     .decimal_comma   CSV's numbers are as in 12,5
 *     .verbatim        CSV's text is neither trimmed, checked for UTF-8 nor guarded for
 * spreadsheets .time_zone       of the times that name none: "UTC", or an offset such as "+01:00"
 */
#ifndef SKINK_FORMATS_H
#define SKINK_FORMATS_H

#include <skink/build.h>
#include <skink/types.h>

SKINKP_BEGIN_DECLS

/*
 * A file, or all below a folder. Those whose names end in .gz or .zst are unpacked. With
 * .discovery_interval_ms the source never ends, and looks for new files that often.
 */
#define skink_read_text(/* env, path */...)          SKINKP_READ_TEXT(__VA_ARGS__, )
#define skink_read_csv(/* env, T, path */...)        SKINKP_READ("csv", __VA_ARGS__, )
#define skink_read_json(/* env, T, path */...)       SKINKP_READ("json", __VA_ARGS__, )
#define skink_read_msgpack(/* env, T, path */...)    SKINKP_READ("msgpack", __VA_ARGS__, )
#define skink_read_as(/* env, T, format, path */...) SKINKP_READ_AS(__VA_ARGS__, )

/*
 * Exactly once, in parts that each checkpoint closes. Text is a line for each record, as in
 * (word,3). Further options (skink_write_opts):
 *
 *     .compression     "gzip" or "zstd"
 *     .bucket_time     a folder for each time, in UTC: "%Y-%m-%d/%H". Event time, if there is any
 *     .bucket_by       a folder field=value for each value of these fields: "country,kind"
 *     .roll_bytes      a part is also closed at this size, before compression; by default 128 MiB
 *     .roll_after_ms   and at this age
 */
#define skink_write_text(/* stream, folder */...)       SKINKP_WRITE("text", __VA_ARGS__, )
#define skink_write_csv(/* stream, folder */...)        SKINKP_WRITE("csv", __VA_ARGS__, )
#define skink_write_json(/* stream, folder */...)       SKINKP_WRITE("json", __VA_ARGS__, )
#define skink_write_msgpack(/* stream, folder */...)    SKINKP_WRITE("msgpack", __VA_ARGS__, )
#define skink_write_as(/* stream, format, folder */...) SKINKP_WRITE_AS(__VA_ARGS__, )

/* What a source could not read. */
SKINK_RECORD(skink_dead_letter, (skink_str, origin), /* a path, an address or a topic */
             (int64_t, partition),                   /* of a topic; otherwise -1 */
             (int64_t, position), /* the line, or msgpack's record, from 1; or a message's offset */
             (skink_str, field),  /* empty if no single one is at fault */
             (skink_str, reason), (skink_bytes, bytes));

/* A source's dead letters. Unless the job takes this stream, the first of them fails it. */
#define skink_dead_letters(source)                                                               \
    ((skink_stream(skink_dead_letter))skink_raw_dead_letters(SKINKP_NODE(SKINKP_STREAM, source), \
                                                             SKINKP_OPTS()))

/* ---- How it is done ---- */

#define SKINKP_FORMAT               \
    int64_t separator SKINKP_0;     \
    int64_t no_header SKINKP_0;     \
    int64_t decimal_comma SKINKP_0; \
    int64_t verbatim SKINKP_0;      \
    const char *time_zone SKINKP_0; \
    int64_t skinkp_format_spare[4] SKINKP_0

typedef struct skink_read_opts {
    SKINKP_OPERATOR;
    int64_t discovery_interval_ms SKINKP_0;
    SKINKP_FORMAT;
} skink_read_opts;

typedef struct skink_write_opts {
    SKINKP_OPERATOR;
    SKINKP_FORMAT;
    const char *compression SKINKP_0;
    const char *bucket_time SKINKP_0;
    const char *bucket_by SKINKP_0;
    int64_t roll_bytes SKINKP_0;
    int64_t roll_after_ms SKINKP_0;
} skink_write_opts;

SKINK_API skink_node *skink_raw_read(skink_env *, const char *format, const skink_type *,
                                     const char *path, const skink_read_opts *);
SKINK_API void skink_raw_write(skink_node *, const char *format, const char *path,
                               const skink_write_opts *);
SKINK_API skink_node *skink_raw_dead_letters(skink_node *, const skink_opts *);

#define SKINKP_READ(format, env, T, path, ...)                            \
    ((skink_stream(T))skink_raw_read(env, format, skink_type_of(T), path, \
                                     SKINKP_OPTS_OF(skink_read_opts, __VA_ARGS__)))
#define SKINKP_READ_TEXT(env, ...)          SKINKP_READ("text", env, skink_str, __VA_ARGS__)
#define SKINKP_READ_AS(env, T, format, ...) SKINKP_READ(format, env, T, __VA_ARGS__)

#define SKINKP_WRITE(format, s, path, ...)                           \
    skink_raw_write(SKINKP_NODE(SKINKP_UNWINDOWED, s), format, path, \
                    SKINKP_OPTS_OF(skink_write_opts, __VA_ARGS__))
#define SKINKP_WRITE_AS(s, format, ...) SKINKP_WRITE(format, s, __VA_ARGS__)

SKINKP_END_DECLS

#endif
