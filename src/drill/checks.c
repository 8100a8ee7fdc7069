#include "drill/drill.h"

#include <inttypes.h>

#include "fs/fs.h"

enum { DEPTH_MAX = 3 }; /* a job's files have its id in a name this near the top */

struct search {
    const char *folder;
    const char *mark; /* what a leaked file's name holds */
    int depth;
    struct error *found;
};

/* What should go away soon after the canary's end. */
struct leak_check {
    struct drill *drill;
    struct error found; /* ERROR_NONE if nothing is left */
};

static void check_records(struct drill *drill)
{
    struct ledger_totals totals = ledger_close(drill->observer->ledger);
    bool exact = totals.lost == 0 && totals.repeated == 0 && totals.miscounted == 0 &&
                 totals.garbled == 0 && totals.altered == 0;

    drill->report->records =
        JSON_OBJECT_OF({"committed", json_count(totals.records)}, {"lost", json_count(totals.lost)},
                       {"repeated", json_count(totals.repeated)});
    if (exact)
        report_check(drill->report, "exactly once", totals.ended, "%" PRIu64 " records%s",
                     totals.records, totals.ended ? "" : ", but the last ones are missing");
    else
        report_check(drill->report, "exactly once", false,
                     "%" PRIu64 " records lost, %" PRIu64 " repeated, %" PRIu64
                     " miscounted, %" PRIu64 " garbled; %" PRIu64 " committed parts altered",
                     totals.lost, totals.repeated, totals.miscounted, totals.garbled,
                     totals.altered);
}

static bool has_no_znodes(void *arg)
{
    struct leak_check *check = arg;
    size_t count = check->drill->observer->audit->znodes;

    if (count > 0)
        error_set(&check->found, ERROR_EXISTS, "%zu znodes are left", count);
    return count == 0 && drill_is_whole(check->drill, &check->found);
}

static void search_folder(struct search *search);

static void visit(void *arg, const struct fs_entry *entry)
{
    const struct search *search = arg;
    char *path = xprintf("%s/%s", search->folder, entry->name);

    if (strstr(entry->name, search->mark) != NULL)
        error_set(search->found, ERROR_EXISTS, "\"%s\" is left", path);
    else if (entry->is_folder && search->depth > 1)
        search_folder(&(struct search){path, search->mark, search->depth - 1, search->found});
    free(path);
}

/* Other jobs' folders come and go meanwhile, so one that cannot be listed is passed over. */
static void search_folder(struct search *search)
{
    fs_local()->ops->list(fs_local(), search->folder, visit, search, &(struct error){0});
}

static bool has_no_files(void *arg)
{
    struct leak_check *check = arg;
    struct drill *drill = check->drill;
    char *output = xprintf("%s/" CANARY_OUTPUT, drill->folder);

    check->found.code = ERROR_NONE;
    search_folder(&(struct search){output, ".inprogress", 1, &check->found});
    search_folder(
        &(struct search){drill->config->ha_storage_dir, drill->job_id, DEPTH_MAX, &check->found});
    search_folder(
        &(struct search){drill->config->checkpoint_dir, drill->job_id, DEPTH_MAX, &check->found});
    free(output);
    return check->found.code == ERROR_NONE;
}

static bool has_no_processes(void *arg)
{
    struct leak_check *check = arg;
    struct site *site = check->drill->site;
    struct buffer workers = {0};
    bool none = site->inspect == NULL || site->inspect(site, &check->found) == 0;

    drill_list(check->drill, ROLE_WORKER, &workers);
    for (size_t i = 0; none && i < BUFFER_COUNT(&workers, struct target); i++) {
        struct target worker = BUFFER_ITEMS(&workers, struct target)[i];

        if (drill_act(check->drill, ACTION_FIND, worker, &check->found) == 0)
            error_set(&check->found, ERROR_EXISTS, "a worker of the canary is left at %s",
                      worker.address);
        none = check->found.code == ERROR_NOT_FOUND;
    }
    buffer_free(&workers);
    return none;
}

static void check_leak(struct drill *drill, const char *name, drill_condition_fn *is_clean)
{
    struct leak_check check = {.drill = drill};
    bool clean = drill_await(drill, is_clean, &check);

    report_check(drill->report, name, clean, "%s", clean ? "none" : check.found.message);
}

void checks_run(struct drill *drill)
{
    const struct audit *audit = drill->observer->audit;

    check_leak(drill, "leaked znodes", has_no_znodes);
    check_leak(drill, "leaked files", has_no_files);
    check_leak(drill, "leaked processes", has_no_processes);
    report_check(drill->report, "one leader at a time", audit->stale_writes == 0,
                 "%" PRIu64 " of %" PRIu64 " writes came from a deposed leader",
                 audit->stale_writes, audit->writes);
    check_records(drill);
}
