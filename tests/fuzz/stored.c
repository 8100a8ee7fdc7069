/* What is read from files and znodes. */
#include <endian.h>

#include "config/config.h"
#include "ha/layout.h"
#include "jobmanager/topology.h"
#include "record/schema.h"
#include "state/inspection.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sample.h"

enum { KEY_GROUPS = 2 };

static const struct envelope_format *const formats[] = {
    &layout_epoch,  &layout_leader,    &layout_candidate,       &layout_job,
    &layout_result, &layout_takeovers, &layout_parts[0].format, &checkpoint_metadata_format};

static void seal(const struct envelope_format *format, skink_bytes body, struct buffer *out)
{
    size_t start = envelope_begin(format, out);

    buffer_append(out, body.ptr, body.len);
    envelope_end(start, out);
}

/* The bytes are tried as a whole envelope, and as the body of one. */
static bool run_envelopes(skink_bytes input)
{
    const struct envelope_format *format = formats[take_choice(&input, COUNT_OF(formats))];
    struct buffer sealed = {0};
    struct error error;
    void *value;
    bool taken;

    free(envelope_open(format, input, &error));
    seal(format, input, &sealed);
    value = envelope_open(format, buffer_bytes(&sealed), &error);
    taken = value != NULL;
    sealed.size = 0;
    if (taken)
        record_format_json(format->type, value, &sealed);
    free(value);
    buffer_free(&sealed);
    return taken;
}

static void seed_envelopes(struct seeds *seeds)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const skink_type *type = formats[i]->type;

        seed_choice(
            seeds, i,
            record_encode_in(type, arena_zeroed(&seeds->arena, type->value_size), &seeds->arena));
    }
}

/* ---- JobGraphs, as far as a JobManager takes them apart ---- */

static bool run_graphs(skink_bytes input)
{
    struct config *config = config_new();
    struct buffer sealed = {0};
    struct topology topology;
    struct arena arena = {0};
    struct error error;
    job_graph *graph;
    bool taken;

    seal(&(struct envelope_format){.magic = "SKJG", .version = 1}, input, &sealed);
    graph = job_graph_open(buffer_bytes(&sealed), &error);
    taken = graph != NULL && topology_build(graph, &arena, &topology, &error) == 0 &&
            graph_settings_apply(graph->settings, config, &error) == 0;
    free(graph);
    arena_free(&arena);
    buffer_free(&sealed);
    config_free(config);
    return taken;
}

static void seed_graphs(struct seeds *seeds)
{
    const graph_operator chain[] = {{.uid = str_of("a"), .parent = GRAPH_NONE},
                                    {.uid = str_of("b")}};
    const graph_vertex vertices[] = {{.parallelism = 2, .operators = {chain, 2}},
                                     {.parallelism = 3, .operators = {chain, 1}},
                                     {.parallelism = 3, .operators = {chain, 1}}};
    const graph_edge edges[] = {{.from_operator = 1, .to_vertex = 1, .partitioner = SKINK_RESCALE},
                                {.from_vertex = 1, .to_vertex = 2, .partitioner = SKINK_FORWARD}};
    const graph_setting setting = {str_of("execution.checkpointing.interval"), str_of("1 s")};

    seed_value(seeds, skink_type_of(job_graph),
               &(job_graph){.vertices = {vertices, COUNT_OF(vertices)},
                            .edges = {edges, COUNT_OF(edges)},
                            .key_groups = 128,
                            .settings = {&setting, 1}});
}

/* ---- Snapshots, as a restore reads them ---- */

SKINK_LIST(snapshot_blocks, snapshot_block);

/* The blocks become the snapshot's one file. */
SKINK_RECORD(open_snapshot, (operator_snapshot, snapshot), (bool, keyed),
             (snapshot_blocks, blocks));

static int show_entry(void *text, const struct inspected_entry *entry, struct error *error)
{
    (void)error;
    if (entry->key_type != NULL)
        record_format_json(entry->key_type, entry->key, text);
    record_format_json(entry->type, entry->value, text);
    return 0;
}

static bool is_quick_schema(skink_bytes schema, struct arena *arena)
{
    const skink_type *type = schema_type(schema, arena, &(struct error){0});

    return type == NULL || is_quick_type(type);
}

static bool inspect(const open_snapshot *opened, struct arena *arena)
{
    struct snapshot_writer writer = {.held_most = SIZE_MAX};
    operator_snapshot snapshot = opened->snapshot;
    struct sealed_blocks blocks = {0};
    bool taken = is_quick_schema(snapshot.key_schema, arena);
    struct buffer text = {0};
    struct error error;
    snapshot_file file;

    for (size_t i = 0; i < snapshot.states.len; i++)
        taken &= is_quick_schema(snapshot.states.items[i].schema, arena);
    for (size_t i = 0; i < opened->blocks.len; i++)
        if (opened->blocks.items[i].values.len <= BACKEND_STATES_MAX)
            sealed_blocks_add(&blocks, &opened->blocks.items[i]);
    CHECK(snapshot_writer_add(&writer, &blocks, &error) == 0);
    CHECK(snapshot_writer_finish(&writer, 0, &file, &error) == 0);
    file.keyed = opened->keyed;

    /* Reading the metadata sees to the first two. */
    snapshot.subtask = 0;
    snapshot.parallelism = 1;
    snapshot.files = (snapshot_files){&file, 1};
    taken = taken &&
            inspect_snapshot(
                &(struct inspection){.key_groups = KEY_GROUPS, .visit = show_entry, .arg = &text},
                &snapshot, &error) == 0;
    taken &= text.size > 0;
    buffer_free(&text);
    sealed_blocks_free(&blocks);
    snapshot_writer_free(&writer);
    return taken;
}

static bool run_snapshots(skink_bytes input)
{
    struct arena arena = {0};
    struct error error;
    open_snapshot opened;
    bool taken = record_decode(skink_type_of(open_snapshot), input, &arena, &opened, &error) == 0;

    if (taken) {
        record_keep(skink_type_of(open_snapshot), &opened, &arena);
        taken = inspect(&opened, &arena);
    }
    arena_free(&arena);
    return taken;
}

static void seed_snapshot(struct seeds *seeds, enum state_scope scope, const skink_type *key,
                          const char *encoded_key)
{
    struct arena *arena = &seeds->arena;
    const stored_state state = {str_of("s"), scope, schema_of(skink_type_of(places), arena)};
    const skink_bytes column = record_encode_in(skink_type_of(places), &sample.visited, arena);
    const snapshot_block block = {1, 1, text_bytes(encoded_key), text_bytes("\1"), {&column, 1}};

    seed_value(seeds, skink_type_of(open_snapshot),
               &(open_snapshot){{.size = 1000,
                                 .key_schema = schema_of(key, arena),
                                 .key_count = 1,
                                 .states = {&state, 1}},
                                scope == SCOPE_KEY,
                                {&block, 1}});
}

static void seed_snapshots(struct seeds *seeds)
{
    seed_snapshot(seeds, SCOPE_KEY, skink_type_of(int64_t), "\7");
    seed_snapshot(seeds, SCOPE_KEY, skink_type_of(skink_str), "\xc4\1k");
    seed_snapshot(seeds, SCOPE_KEY, skink_type_of(place), "\xc4\4\x92\xa1k\1");
    seed_snapshot(seeds, SCOPE_SUBTASK, skink_type_of(int64_t), "");
    seed_snapshot(seeds, SCOPE_BROADCAST, skink_type_of(int64_t), "");
}

/* ---- The index of a snapshot file ---- */

static bool run_indexes(skink_bytes input)
{
    struct sealed_blocks blocks = {0};
    struct error error;
    snapshot_file file;
    bool taken;

    sealed_blocks_add(&blocks, &(snapshot_block){0});
    file = (snapshot_file){.index_at = blocks.bytes.size};
    seal(&(struct envelope_format){.magic = "SKSI", .version = 1}, input, &blocks.bytes);
    file.bytes = buffer_bytes(&blocks.bytes);
    file.size = file.bytes.len;
    memcpy(&file.checksum, file.bytes.ptr + file.size - sizeof file.checksum, sizeof file.checksum);
    file.checksum = le64toh(file.checksum);
    taken = snapshot_file_read(NULL, "", &file, &(struct block_visitor){0}, &error) == 0;
    sealed_blocks_free(&blocks);
    return taken;
}

static void seed_indexes(struct seeds *seeds)
{
    struct snapshot_writer writer = {.held_most = SIZE_MAX};
    struct sealed_blocks blocks = {0};
    struct error error;
    snapshot_file file;
    skink_bytes body;

    sealed_blocks_add(&blocks, &(snapshot_block){0});
    CHECK(snapshot_writer_add(&writer, &blocks, &error) == 0);
    CHECK(snapshot_writer_finish(&writer, 0, &file, &error) == 0);
    CHECK(envelope_body(&(struct envelope_format){.magic = "SKSI", .version = 1},
                        bytes_of(file.bytes.ptr + file.index_at, file.size - file.index_at), &body,
                        &error) == 0);
    seed_bytes(seeds, body);
    sealed_blocks_free(&blocks);
    snapshot_writer_free(&writer);
}

const struct fuzz_target stored_targets[] = {
    {"envelopes", run_envelopes, seed_envelopes},
    {"graphs", run_graphs, seed_graphs},
    {"snapshots", run_snapshots, seed_snapshots},
    {"indexes", run_indexes, seed_indexes},
    {0},
};
