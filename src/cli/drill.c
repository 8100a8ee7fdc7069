/* `skink drill`: builds a sandbox or asks before touching a live cluster, and files the report. */
#include "drill/drill.h"

#include <errno.h>
#include <strings.h>

#include "cli/console.h"
#include "cli/daemon.h"
#include "cli/drill_options.h"
#include "config/places.h"
#include "fs/fs.h"

enum { EXIT_MISS = 1, EXIT_NO_DRILL = 2 };

struct setup {
    struct drill_options options;
    struct arena arena;
    FILE *json, *junit;
    char *folder; /* of the sandbox, or for the canary on a live cluster */
    struct sandbox *sandbox;
    struct config *config;
    struct cluster_keys keys;
    struct ha_zookeeper_settings zookeeper;
    struct report report;
    struct drill drill;
};

/* Before the drill, so that a bad path costs no time. */
static int open_report(struct setup *setup, const char *path, FILE **file, struct error *error)
{
    if (path == NULL)
        return 0;
    *file = strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
    if (*file == stdout)
        setup->report.stream = stderr;
    return *file != NULL ? 0 : error_system(error, errno, "cannot write report \"%s\"", path);
}

static int close_report(const char *path, FILE *file, struct error *error)
{
    if (file == NULL || file == stdout || fclose(file) == 0)
        return 0;
    return error_system(error, errno, "cannot write report \"%s\"", path);
}

/* Each -D, as `before` KEY `between` VALUE. The list ends with NULL. */
static const char *const *spell_definitions(struct setup *setup, const char *before,
                                            const char *between)
{
    size_t count = BUFFER_COUNT(&setup->options.definitions, const char *);
    const char **list = ARENA_NEW(&setup->arena, const char *, count + 1);

    for (size_t i = 0; i < count; i++) {
        const char *key = BUFFER_ITEMS(&setup->options.definitions, const char *)[i];
        const char *equals = strchr(key, '=');

        list[i] = arena_printf(&setup->arena, "%s%.*s%s%s", before, (int)(equals - key), key,
                               between, equals + 1)
                      .ptr;
    }
    return list;
}

static int make_sandbox_folder(struct setup *setup, struct error *error)
{
    struct config *defaults = config_new();
    char *folder = xprintf("%s/skink-drill-XXXXXX", defaults->io_tmp_dir);

    config_free(defaults);
    if (mkdtemp(folder) == NULL) {
        error_system(error, errno, "cannot make folder \"%s\"", folder);
        free(folder);
        return -1;
    }
    setup->folder = folder;
    return 0;
}

static int set_up_sandbox(struct setup *setup, struct error *error)
{
    struct drill_plan *plan = &setup->options.plan;
    char *program = places_executable(error);

    if (program != NULL && make_sandbox_folder(setup, error) == 0) {
        fprintf(setup->report.stream,
                "Starting %d ZooKeeper servers, %d JobManagers and %d TaskManagers in %s\n",
                SANDBOX_ZOOKEEPERS, SANDBOX_JOBMANAGERS, SANDBOX_TASKMANAGERS, setup->folder);
        fflush(setup->report.stream);
        setup->sandbox =
            sandbox_new(&(struct sandbox_settings){program, setup->folder, SANDBOX_ZOOKEEPERS,
                                                   spell_definitions(setup, "", ": ")},
                        error);
    }
    free(program);
    if (setup->sandbox == NULL)
        return -1;
    /* From here on, this process and its clients read no config but the sandbox's. */
    setenv("SKINK_CONF_DIR", arena_printf(&setup->arena, "%s/conf", setup->folder).ptr, true);
    plan->jobmanagers = SANDBOX_JOBMANAGERS;
    plan->taskmanagers = SANDBOX_TASKMANAGERS;
    plan->parent = setup->folder;
    plan->definitions = ARENA_NEW(&setup->arena, const char *, 1);
    setup->config = config_load(NULL, 0, error);
    setup->drill.site = setup->config != NULL ? site_new_sandbox(setup->sandbox, error) : NULL;
    return setup->drill.site != NULL ? 0 : -1;
}

static int set_up_live(struct setup *setup, struct error *error)
{
    struct drill_options *options = &setup->options;

    setup->config = config_load(BUFFER_ITEMS(&options->definitions, const char *),
                                BUFFER_COUNT(&options->definitions, const char *), error);
    if (setup->config == NULL)
        return -1;
    if (setup->config->ha_type != CONFIG_HA_ZOOKEEPER) {
        error_set(error, ERROR_INVALID, "the configured cluster is not highly available");
        return error_hint(error, "Set high-availability.type to zookeeper, or leave out --live.");
    }
    options->plan.definitions = spell_definitions(setup, "-D", "=");
    options->plan.parent = setup->folder = fs_path_of(
        options->folder != NULL ? options->folder : setup->config->ha_storage_dir, error);
    setup->drill.site = setup->folder != NULL
                            ? site_new_live(setup->config, options->via, options->start, error)
                            : NULL;
    return setup->drill.site != NULL ? 0 : -1;
}

static void show_targets(struct setup *setup, enum site_role role)
{
    struct buffer targets = {0};

    drill_list(&setup->drill, role, &targets);
    for (size_t i = 0; i < BUFFER_COUNT(&targets, struct target); i++)
        console_line(setup->report.stream, "  %-13s%s%s", site_role_name(role),
                     BUFFER_ITEMS(&targets, struct target)[i].address,
                     role == ROLE_JOBMANAGER && i == 0 ? " (leader)" : "");
    buffer_free(&targets);
}

static void show_plan(struct setup *setup)
{
    const struct drill_options *options = &setup->options;
    FILE *stream = setup->report.stream;
    const json_t *job;
    size_t i;

    fputs("The cluster:\n", stream);
    show_targets(setup, ROLE_JOBMANAGER);
    show_targets(setup, ROLE_TASKMANAGER);
    show_targets(setup, ROLE_ZOOKEEPER);
    json_array_foreach (json_object_get(setup->drill.observer->status, "jobs"), i, job)
        console_line(stream, "  %-13s%s %s", "job", json_text_at(job, "id"),
                     json_text_at(job, "name"));
    if (options->plan.random_ms > 0)
        fprintf(stream, "\nThe faults, drawn by chance for %.0f s:\n",
                (double)options->plan.random_ms / 1000);
    else
        fputs("\nThe faults, in order:\n", stream);
    for (i = 0; i < options->plan.fault_count; i++)
        fprintf(stream, "  %-31s%s\n", options->plan.faults[i]->name,
                options->plan.faults[i]->summary);
    fprintf(stream, "\nHosts are reached by: %s\nDaemons are started again by: %s\n",
            options->via != NULL ? options->via : "ssh",
            options->start != NULL ? options->start
            : options->via == NULL ? "the init scripts or their supervisor, or else not at all"
                                   : "their supervisor, or else not at all");
    fputs("Jobs that share a TaskManager with the canary restart when it is struck.\n\n", stream);
}

static int ask_consent(struct setup *setup, struct error *error)
{
    char answer[16] = "";

    show_plan(setup);
    if (setup->options.yes)
        return 0;
    fputs("Type \"yes\" to go on: ", setup->report.stream);
    fflush(setup->report.stream);
    if (fgets(answer, sizeof answer, stdin) != NULL && strcasecmp(answer, "yes\n") == 0)
        return 0;
    fputc('\n', setup->report.stream);
    error_set(error, ERROR_INVALID, "the drill was not confirmed, and nothing was done");
    return error_hint(error, "In a script, give --yes.");
}

static int perform(struct setup *setup, struct error *error)
{
    const struct drill_options *options = &setup->options;
    struct drill *drill = &setup->drill;

    setup->report = (struct report){.stream = stdout, .seed = options->plan.seed};
    if (open_report(setup, options->json, &setup->json, error) < 0 ||
        open_report(setup, options->junit, &setup->junit, error) < 0 ||
        (options->live ? set_up_live(setup, error) : set_up_sandbox(setup, error)) < 0 ||
        secret_load_keys(setup->config, &setup->keys, error) < 0)
        return -1;
    log_set_level(setup->config->log_level == LOG_LEVEL_DEBUG ? LOG_LEVEL_DEBUG : LOG_LEVEL_OFF);
    setup->zookeeper = daemon_zookeeper_settings(setup->config, &setup->keys);
    drill->plan = &options->plan;
    drill->config = setup->config;
    drill->report = &setup->report;
    drill->site->observer = drill->observer = observer_new(setup->config, &setup->zookeeper, error);
    if (drill->observer == NULL || drill_survey(drill, error) < 0 ||
        (options->live && ask_consent(setup, error) < 0) || drill_run(drill, error) < 0)
        return -1;
    if (setup->json != NULL)
        report_write_json(&setup->report, setup->json);
    if (setup->junit != NULL)
        report_write_junit(&setup->report, setup->junit);
    return 0;
}

static void tear_down(struct setup *setup, bool keeps_files)
{
    observer_free(setup->drill.observer);
    if (setup->drill.site != NULL)
        setup->drill.site->free(setup->drill.site);
    sandbox_free(setup->sandbox);
    if (!setup->options.live && setup->folder != NULL && keeps_files)
        fprintf(setup->report.stream, "The sandbox's logs are kept in %s\n", setup->folder);
    else if (!setup->options.live && setup->folder != NULL)
        fs_local()->ops->remove(fs_local(), setup->folder, &(struct error){0});
    free(setup->folder);
    config_free(setup->config);
    report_free(&setup->report);
    arena_free(&setup->drill.arena);
    arena_free(&setup->arena);
    drill_options_free(&setup->options);
}

int drill_main(int argc, char **argv)
{
    struct setup setup = {0};
    struct error error;
    int status = drill_options_parse(argc, argv, &setup.options, &error);

    log_set_level(LOG_LEVEL_WARN);
    if (status < 0)
        error_hint(&error, "See \"skink drill --help\".");
    else if (setup.options.help)
        drill_options_explain();
    else
        status = perform(&setup, &error);
    status |= close_report(setup.options.json, setup.json, &error);
    status |= close_report(setup.options.junit, setup.junit, &error);
    if (status < 0)
        console_error(&error);
    status = status < 0 ? EXIT_NO_DRILL : setup.report.misses > 0 ? EXIT_MISS : EXIT_SUCCESS;
    tear_down(&setup, status != EXIT_SUCCESS || setup.options.keep);
    return status;
}
