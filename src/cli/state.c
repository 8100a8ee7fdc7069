/* `skink state dump` and `skink state verify`, and what they share with `skink state list`. */
#include <errno.h>
#include <inttypes.h>

#include "cli/console.h"
#include "cli/stored.h"
#include "config/file_systems.h"
#include "record/json.h"
#include "rest/json.h"
#include "state/inspection.h"

int stored_run(const struct invocation *invocation, stored_fn *work)
{
    struct stored stored = {invocation, .fs = config_open_fs(invocation->config)};
    struct error error;
    char *path = fs_location_of(invocation->operands[0], &error);
    int status = -1;

    if (path != NULL) {
        stored.folder = metadata_folder_of(path, &stored.arena);
        stored.metadata = metadata_read(stored.fs, stored.folder, &error);
    }
    if (stored.metadata != NULL)
        status = work(&stored, &error);
    else if (error.code == ERROR_NOT_FOUND)
        error_hint(&error, "Name the folder of one savepoint or checkpoint, which holds "
                           "a " CHECKPOINT_METADATA_NAME ".");
    fs_router_free(stored.fs);
    free(stored.metadata);
    arena_free(&stored.arena);
    free(path);
    return status == 0 ? EXIT_SUCCESS : console_error(&error);
}

void stored_print_json(json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(value);
}

/* ---- dump ---- */

struct dump {
    const operator_snapshot *snapshot;
    struct buffer line;
};

static void put_member(struct buffer *line, const char *name, const skink_type *type,
                       const void *value)
{
    buffer_printf(line, "%s\"%s\":", line->size == 0 ? "{" : ",", name);
    record_format_json(type, value, line);
}

static int print_entry(void *arg, const struct inspected_entry *entry, struct error *error)
{
    struct dump *dump = arg;
    struct buffer *line = &dump->line;
    const skink_str state = str_of(entry->state);

    line->size = 0;
    put_member(line, "uid", skink_type_of(skink_str), &dump->snapshot->uid);
    put_member(line, "state", skink_type_of(skink_str), &state);
    put_member(line, "subtask", skink_type_of(uint32_t), &dump->snapshot->subtask);
    if (entry->key_type != NULL) {
        put_member(line, "key-group", skink_type_of(uint32_t), &entry->key_group);
        put_member(line, "key", entry->key_type, entry->key);
    }
    put_member(line, "value", entry->type, entry->value);
    buffer_append(line, "}\n", 2);
    if (fwrite(line->data, 1, line->size, stdout) != line->size)
        return error_system(error, errno, "cannot write to stdout");
    return 0;
}

static bool has_state(operator_snapshots snapshots, const char *name)
{
    for (size_t i = 0; i < snapshots.len; i++)
        for (size_t j = 0; j < snapshots.items[i].states.len; j++)
            if (str_is(snapshots.items[i].states.items[j].name, name))
                return true;
    return false;
}

static int refuse_filter(const struct stored *stored, const char *what, const char *name,
                         struct error *error)
{
    error_set(error, ERROR_NOT_FOUND, "\"%s\" has no such %s: \"%s\"", stored->folder, what, name);
    return error_hint(error, "\"skink state list\" shows what it has.");
}

static int dump_entries(struct stored *stored, struct error *error)
{
    const char *uid = stored->invocation->flags[FLAG_UID],
               *state = stored->invocation->flags[FLAG_STATE];
    operator_snapshots wanted = stored->metadata->operators;
    struct dump dump = {0};
    const struct inspection inspection = {stored->fs, stored->folder, stored->metadata->key_groups,
                                          state,      print_entry,    &dump};
    int status = 0;

    if (uid != NULL && (wanted = snapshots_of(wanted, str_of(uid))).len == 0)
        return refuse_filter(stored, "uid", uid, error);
    if (state != NULL && !has_state(wanted, state))
        return refuse_filter(stored, "state", state, error);
    for (size_t i = 0; status == 0 && i < wanted.len; i++) {
        dump.snapshot = &wanted.items[i];
        status = inspect_snapshot(&inspection, dump.snapshot, error);
    }
    buffer_free(&dump.line);
    return status;
}

int verb_state_dump(const struct invocation *invocation)
{
    return stored_run(invocation, dump_entries);
}

/* ---- verify ---- */

/* It goes on past a bad file, to name them all. */
static int verify_files(struct stored *stored, struct error *error)
{
    const operator_snapshots all = stored->metadata->operators;
    bool as_json = stored->invocation->flags[FLAG_JSON] != NULL;
    json_t *faults = json_array();
    size_t files = 1, bad;
    uint64_t bytes = 0;

    for (size_t i = 0; i < all.len; i++) {
        for (size_t j = 0; j < all.items[i].files.len; j++) {
            const snapshot_file *file = &all.items[i].files.items[j];

            files += file->path.len > 0;
            bytes += file->size;
            if (snapshot_file_read(stored->fs, stored->folder, file, &(struct block_visitor){0},
                                   error) == 0)
                continue;
            json_array_append_new(faults, json_text(str_of(error->message)));
            console_error(error);
        }
    }
    bad = json_array_size(faults);
    if (as_json)
        stored_print_json(JSON_OBJECT_OF({"path", json_text(str_of(stored->folder))},
                                         {"intact", json_boolean(bad == 0)},
                                         {"files", json_count(files)}, {"size", json_count(bytes)},
                                         {"errors", json_incref(faults)}));
    else if (bad == 0)
        console_line(stdout, "%s is intact: %zu file%s, %" PRIu64 " bytes of state.",
                     stored->folder, files, files == 1 ? "" : "s", bytes);
    json_decref(faults);
    return bad == 0
               ? 0
               : error_set(error, ERROR_CORRUPT, "%zu of the %zu files of \"%s\" cannot be read",
                           bad, files, stored->folder);
}

int verb_state_verify(const struct invocation *invocation)
{
    return stored_run(invocation, verify_files);
}
