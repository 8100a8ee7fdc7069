#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "admin/admin.h"
#include "cli/console.h"
#include "cli/daemon.h"
#include "cli/discovery.h"
#include "cli/on_yarn.h"
#include "cli/target.h"
#include "cli/verbs.h"
#include "config/option.h"
#include "drill/drill.h"
#include "worker/worker.h"

#define COMMON_FLAGS (FLAG_BIT(FLAG_DEFINE) | FLAG_BIT(FLAG_HELP))
#define CLIENT_FLAGS                                                    \
    (COMMON_FLAGS | FLAG_BIT(FLAG_JOBMANAGER) | FLAG_BIT(FLAG_TARGET) | \
     FLAG_BIT(FLAG_Y_APPLICATION))
#define YARN_FLAGS FLAG_BITS(FLAG_Y_JOBMANAGER_MEMORY, FLAG_Y_QUEUE)
#define JOB_FLAGS                                                                        \
    (FLAG_BIT(FLAG_PARALLELISM) | FLAG_BIT(FLAG_ENTRY) | FLAG_BIT(FLAG_FROM_SAVEPOINT) | \
     FLAG_BIT(FLAG_DROP_STATE) | FLAG_BIT(FLAG_CLAIM_MODE) | FLAG_BIT(FLAG_RESTORE_MODE))
#define EXAMPLE_ID "5e20cb6b0f357591171dfcca2eea09de"

static int run_jobmanager(const struct invocation *invocation)
{
    return daemon_run(invocation->config, &(process_order){.kind = ORDER_SESSION});
}

static int run_taskmanager(const struct invocation *invocation)
{
    return daemon_run(invocation->config, &(process_order){.kind = ORDER_TASKMANAGER});
}

static int complete(int argc, char **argv);

static int run_worker(int argc, char **argv)
{
    (void)argc, (void)argv;
    return worker_main();
}

static const struct verb verbs[] = {
    {"run", "Run a job",
     CLIENT_FLAGS | JOB_FLAGS | YARN_FLAGS | FLAG_BIT(FLAG_DETACHED) |
         FLAG_BIT(FLAG_CANCEL_ON_EXIT),
     "JOB.so", .passes_on = true,
     .example =
         "-t local -p 2 WordCount.so --input texts\n-d -Dpipeline.name=orders ./orders.so\n"
         "-t local-per-job -c nightly ./orders.so\n-m yarn-cluster -ytm 4g -ys 2 ./orders.so",
     .run = verb_run},
    {"run-application", "Start a cluster that runs an entry function, and ends with it",
     COMMON_FLAGS | JOB_FLAGS | YARN_FLAGS | FLAG_BIT(FLAG_DETACHED) | FLAG_BIT(FLAG_TARGET),
     "JOB.so", .passes_on = true,
     .example = "-t local-application -p 2 WordCount.so --input texts\n"
                "-t yarn-application -d ./orders.so",
     .run = verb_run_application},
    {"yarn-session", "Start a session cluster on YARN, or attach to one",
     COMMON_FLAGS | FLAG_BIT(FLAG_DETACHED) | FLAG_BITS(FLAG_JOBMANAGER_MEMORY, FLAG_QUERY),
     .example = "-d -tm 4g -s 2 -qu streaming\n-id application_1700000000000_0001\n-q",
     .run = verb_yarn_session},
    {"info", "Show a job's plan, and run nothing",
     COMMON_FLAGS | FLAG_BIT(FLAG_PARALLELISM) | FLAG_BIT(FLAG_ENTRY) | FLAG_BIT(FLAG_JSON) |
         FLAG_BIT(FLAG_DOT),
     "JOB.so", .passes_on = true, .example = "--dot -p 2 WordCount.so", .run = verb_info},
    {"list", "List jobs",
     CLIENT_FLAGS | FLAG_BIT(FLAG_ALL) | FLAG_BIT(FLAG_RUNNING) | FLAG_BIT(FLAG_SCHEDULED) |
         FLAG_BIT(FLAG_JSON),
     .example = "-a\n-r --json", .run = verb_list},
    {"cancel", "Cancel a job, and wait until it has stopped",
     CLIENT_FLAGS | FLAG_BIT(FLAG_WITH_SAVEPOINT), "JOB_ID", .optional = "",
     .example = EXAMPLE_ID "\n-s /data/savepoints " EXAMPLE_ID, .run = verb_cancel},
    {"stop", "Stop a job with a savepoint, from which it can go on exactly",
     CLIENT_FLAGS | FLAG_BIT(FLAG_SAVEPOINT_PATH) | FLAG_BIT(FLAG_DRAIN) | FLAG_BIT(FLAG_FORMAT),
     "JOB_ID", .example = "-p /data/savepoints " EXAMPLE_ID, .run = verb_stop},
    {"savepoint", "Take a savepoint of a job, or delete one",
     CLIENT_FLAGS | FLAG_BIT(FLAG_DISPOSE) | FLAG_BIT(FLAG_NO_WAIT) | FLAG_BIT(FLAG_FORMAT),
     "JOB_ID", .optional = " [FOLDER]",
     .example = EXAMPLE_ID " /data/savepoints\n-d /data/savepoints/savepoint-5e20cb-8d1f0a6c37b2",
     .run = verb_savepoint},
    {"checkpoint", "Take a checkpoint of a job now", CLIENT_FLAGS | FLAG_BIT(FLAG_FULL), "JOB_ID",
     .example = EXAMPLE_ID, .run = verb_checkpoint},
    {"rescale", "Change the parallelism of a running job",
     CLIENT_FLAGS | FLAG_BIT(FLAG_PARALLELISM), "JOB_ID", .example = EXAMPLE_ID " -p 8",
     .run = verb_rescale},
    {"cluster init", "Set up a highly available cluster on several hosts, or check one",
     COMMON_FLAGS | FLAG_BIT(FLAG_MASTERS) | FLAG_BIT(FLAG_WORKERS) | FLAG_BIT(FLAG_ZOOKEEPER) |
         FLAG_BIT(FLAG_STORAGE) | FLAG_BIT(FLAG_ZOO_CFG) | FLAG_BIT(FLAG_ZOO_DATA) |
         FLAG_BIT(FLAG_USER) | FLAG_BIT(FLAG_REPLACE_CONFIG),
     .example =
         "--masters a,b,c --workers a,b,c --zookeeper a,b,c --zoo-cfg --storage /shared/skink\n"
         "--workers a,b,c,d",
     .run = verb_cluster_init, .writes_config = true},
    {"cluster status", "Show the cluster; exit with 0 if healthy, 1 if degraded, 2 if down",
     CLIENT_FLAGS | FLAG_BIT(FLAG_JSON), .example = "--json", .run = verb_cluster_status},
    {"cluster step-down", "Hand leadership to the next standby", CLIENT_FLAGS,
     .example = "-m localhost:8081", .run = verb_cluster_step_down},
    {"cluster rotate-secret", "Give a stopped cluster a new secret, and keep its jobs",
     COMMON_FLAGS, .example = "\n", .run = verb_cluster_rotate_secret},
    {"cluster rotate-token", "Give every host a new REST token", COMMON_FLAGS, .example = "\n",
     .run = verb_cluster_rotate_token},
    {"cluster wipe", "Remove a stopped cluster's HA data, so that no job resumes",
     COMMON_FLAGS | FLAG_BIT(FLAG_YES), .example = "--yes", .run = verb_cluster_wipe},
    {"state list", "List the operators, states, schemas and sizes of a savepoint or checkpoint",
     COMMON_FLAGS | FLAG_BIT(FLAG_JSON), "PATH",
     .example = "/data/savepoints/savepoint-5e20cb-8d1f0a6c37b2", .run = verb_state_list},
    {"state dump", "Print the entries of a savepoint or checkpoint as JSON Lines",
     COMMON_FLAGS | FLAG_BIT(FLAG_JSON) | FLAG_BIT(FLAG_UID) | FLAG_BIT(FLAG_STATE), "PATH",
     .example = "--uid totals --state sum savepoint-5e20cb-8d1f0a6c37b2", .run = verb_state_dump},
    {"state verify", "Check every checksum of a savepoint or checkpoint",
     COMMON_FLAGS | FLAG_BIT(FLAG_JSON), "PATH", .example = "savepoint-5e20cb-8d1f0a6c37b2",
     .run = verb_state_verify},
    {"drill", "Inject faults into a sandbox or a live cluster, and check the outcome",
     .program = drill_main},
    {"new", "Write a new job, with a Makefile and a test, into the folder NAME",
     FLAG_BIT(FLAG_HELP), "NAME", .example = "orders", .run = verb_new},
    {"jobmanager", "Run a JobManager in the foreground", COMMON_FLAGS,
     .example = "-Drest.port=8082", .run = run_jobmanager},
    {"standalone-job", "Run a JobManager for one entry function in the foreground",
     COMMON_FLAGS | JOB_FLAGS | FLAG_BIT(FLAG_JOB_ID) | FLAG_BIT(FLAG_JOB_CLASS), "JOB.so",
     .passes_on = true,
     .example = "-p 4 ./orders.so --input /data/orders\n"
                "-Dresourcemanager.driver=local WordCount.so",
     .run = verb_standalone_job},
    {"taskmanager", "Run a TaskManager in the foreground", COMMON_FLAGS,
     .example = "-Dtaskmanager.numberOfTaskSlots=4", .run = run_taskmanager},
    {"complete", .program = complete},
    {"deployed", .program = deployed_main},
    {"devices", .program = discovery_main},
    {"worker", .program = run_worker},
    {"host", .program = admin_host_main},
};

/* ---- Help ---- */

static int complete(int argc, char **argv)
{
    completion_offer(verbs, COUNT_OF(verbs), argc - 1, argv + 1);
    return EXIT_SUCCESS;
}

static void explain_program(FILE *stream)
{
    fputs("Usage: skink VERB [OPTIONS] [ARGUMENTS]\n\nVerbs:\n", stream);
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (verbs[i].summary != NULL)
            fprintf(stream, "  %-23s%s\n", verbs[i].name, verbs[i].summary);
    fputs("\n\"skink VERB --help\" shows a verb's options, and \"skink --version\" the version.\n",
          stream);
}

static int explain_verb(const struct verb *verb)
{
    printf("Usage: skink %s [OPTIONS]%s%s%s\n\n%s.\n\nOptions:\n", verb->name,
           verb->operand != NULL ? " " : "", verb->operand != NULL ? verb->operand : "",
           verb->passes_on          ? " [ARGUMENTS]"
           : verb->optional != NULL ? verb->optional
                                    : "",
           verb->summary);
    arguments_explain(verb->flags);
    puts("\nExamples:");
    for (skink_str rest = str_of(verb->example), line; str_cut(&rest, '\n', &line);)
        printf("  skink %s%s" STR_FORMAT "\n", verb->name, line.len > 0 ? " " : "", STR_ARG(line));
    return EXIT_SUCCESS;
}

static int refuse_usage(const struct verb *verb, struct error *error)
{
    error_hint(error, "See \"skink %s%s--help\".", verb != NULL ? verb->name : "",
               verb != NULL ? " " : "");
    console_error(error);
    return EXIT_USAGE;
}

/* ---- Running a verb ---- */

/* Of the flags that stand for a setting. */
static const char *const keys_of_flags[FLAG_COUNT] = {
    [FLAG_PARALLELISM] = "parallelism.default",
    [FLAG_TARGET] = "execution.target",
    [FLAG_FROM_SAVEPOINT] = "execution.state-recovery.path",
    [FLAG_DROP_STATE] = "execution.state-recovery.ignore-unclaimed-state",
    [FLAG_CLAIM_MODE] = "execution.state-recovery.claim-mode",
    [FLAG_RESTORE_MODE] = "execution.state-recovery.claim-mode",
    [FLAG_JOBMANAGER_MEMORY] = "jobmanager.memory.process.size",
    [FLAG_TASKMANAGER_MEMORY] = "taskmanager.memory.process.size",
    [FLAG_SLOTS] = "taskmanager.numberOfTaskSlots",
    [FLAG_NAME] = "yarn.application.name",
    [FLAG_QUEUE] = "yarn.application.queue",
    [FLAG_APPLICATION] = "yarn.application.id",
    [FLAG_Y_JOBMANAGER_MEMORY] = "jobmanager.memory.process.size",
    [FLAG_Y_TASKMANAGER_MEMORY] = "taskmanager.memory.process.size",
    [FLAG_Y_SLOTS] = "taskmanager.numberOfTaskSlots",
    [FLAG_Y_CONTAINERS] = "yarn.containers.initial",
    [FLAG_Y_NAME] = "yarn.application.name",
    [FLAG_Y_QUEUE] = "yarn.application.queue",
    [FLAG_Y_APPLICATION] = "yarn.application.id",
};

static int apply_flag(enum flag flag, const char *given, struct config *config, struct error *error)
{
    const char *key = keys_of_flags[flag], *value = flag == FLAG_DROP_STATE ? "true" : given;
    bool is_in_mb =
        option_find(key)->kind == OPTION_SIZE && value[strspn(value, "0123456789")] == '\0';
    char *text;
    int status;

    if (value[0] == '\0')
        return error_set(error, ERROR_INVALID, "option \"%s\" has an empty value",
                         arguments_name(flag));
    text = xprintf("%s%s", value, is_in_mb ? "m" : "");
    status = config_set(config, key, text, error);
    free(text);
    return status != 0 ? error_prefix(error, "option \"%s\"", arguments_name(flag)) : 0;
}

/* The verbs about a cluster's hosts, and that of an application, never mean the user's session. */
static bool may_mean_session(const struct verb *verb)
{
    return (verb->flags & FLAG_BIT(FLAG_JOBMANAGER)) != 0 && strchr(verb->name, ' ') == NULL;
}

static struct config *load_config(const struct verb *verb, struct arguments *arguments,
                                  struct error *error)
{
    struct config *config = config_load(BUFFER_ITEMS(&arguments->definitions, const char *),
                                        BUFFER_COUNT(&arguments->definitions, const char *), error);
    int status = config != NULL ? 0 : -1;

    /* Backwards, so that -cm outweighs its older name. */
    for (enum flag flag = FLAG_COUNT; status == 0 && flag-- > 0;)
        if (keys_of_flags[flag] != NULL && arguments->flags[flag] != NULL)
            status = apply_flag(flag, arguments->flags[flag], config, error);
    if (status == 0 && (verb->flags & FLAG_BIT(FLAG_TARGET)) != 0)
        status = on_yarn_choose_target(arguments->flags, may_mean_session(verb), config, error);
    if (status == 0)
        return config;
    config_free(config);
    return NULL;
}

/* Points the config at the cluster that a client means, unless it names one or will start one. */
static int find_cluster(const struct verb *verb, const struct arguments *arguments,
                        struct config *config, struct error *error)
{
    const struct execution_target *target = target_of(config, error);

    if (target == NULL)
        return -1;
    if (target->find == NULL || arguments->flags[FLAG_JOBMANAGER] != NULL ||
        (verb->passes_on && target->mode != TARGET_SESSION))
        return 0;
    return target->find(config, error);
}

static int run_configured(const struct verb *verb, struct arguments *arguments)
{
    bool has_target = (verb->flags & FLAG_BIT(FLAG_TARGET)) != 0;
    bool is_client = has_target || verb->run == verb_yarn_session;
    struct config *config;
    struct error error;
    int status;

    /* A client passes on warnings about the config, and after that has its own words. */
    if (is_client)
        log_set_level(LOG_LEVEL_WARN);
    config = load_config(verb, arguments, &error);
    if (config == NULL) {
        console_error(&error);
        return EXIT_USAGE;
    }
    if (is_client)
        log_set_level(config->log_level == LOG_LEVEL_DEBUG ? LOG_LEVEL_DEBUG : LOG_LEVEL_ERROR);
    if (has_target && find_cluster(verb, arguments, config, &error) != 0)
        status = console_error(&error);
    else
        status = verb->run(&(struct invocation){
            config, arguments->flags, BUFFER_ITEMS(&arguments->operands, const char *),
            BUFFER_COUNT(&arguments->operands, const char *), &arguments->definitions});
    config_free(config);
    return status;
}

static int check_operands(const struct verb *verb, const struct buffer *operands,
                          struct error *error)
{
    size_t count = BUFFER_COUNT(operands, const char *), wanted = verb->operand != NULL;

    if (count < wanted)
        return error_set(error, ERROR_INVALID, "\"%s\" needs a %s", verb->name, verb->operand);
    wanted += verb->optional != NULL;
    if (count > wanted && !verb->passes_on)
        return error_set(error, ERROR_INVALID, "unexpected argument \"%s\"",
                         BUFFER_ITEMS(operands, const char *)[wanted]);
    return 0;
}

static int run_verb(const struct verb *verb, char **words)
{
    struct arguments arguments;
    struct error error;
    int status = arguments_parse(words, verb->flags, verb->passes_on, &arguments, &error);

    if (arguments.flags[FLAG_HELP] != NULL)
        status = explain_verb(verb);
    else if (status != 0 || check_operands(verb, &arguments.operands, &error) != 0)
        status = refuse_usage(verb, &error);
    else if (!(verb->flags & FLAG_BIT(FLAG_DEFINE)) || verb->writes_config)
        status = verb->run(
            &(struct invocation){.flags = arguments.flags,
                                 .definitions = &arguments.definitions,
                                 .operands = BUFFER_ITEMS(&arguments.operands, const char *),
                                 .operand_count = BUFFER_COUNT(&arguments.operands, const char *)});
    else
        status = run_configured(verb, &arguments);
    arguments_free(&arguments);
    return status;
}

static bool is_either(const char *word, const char *one, const char *other)
{
    return str_is(str_of(word), one) || str_is(str_of(word), other);
}

static int dispatch(int count, char **words)
{
    bool is_group = false; /* the first word of several verbs */
    struct error error;

    for (const struct verb *verb = verbs; verb < verbs + COUNT_OF(verbs); verb++) {
        skink_str first = {verb->name, strcspn(verb->name, " ")};

        if (!str_is(first, words[0]))
            continue;
        if (verb->program != NULL)
            return verb->program(count, words);
        if (verb->name[first.len] == '\0')
            return run_verb(verb, words + 1);
        if (count > 1 && strcmp(verb->name + first.len + 1, words[1]) == 0)
            return run_verb(verb, words + 2);
        is_group = true;
    }
    if (is_either(words[is_group], "-h", "--help")) {
        explain_program(stdout);
        return EXIT_SUCCESS;
    }
    if (is_either(words[0], "-v", "--version")) {
        puts(PACKAGE_STRING);
        return EXIT_SUCCESS;
    }
    if (is_group && count == 1)
        error_set(&error, ERROR_INVALID, "\"%s\" needs a second word", words[0]);
    else
        error_set(&error, ERROR_INVALID, "unknown verb \"%s%s%s\"", words[0], is_group ? " " : "",
                  is_group ? words[1] : "");
    return refuse_usage(NULL, &error);
}

/* If one of them were closed, a socket would take its number and be sent what is printed. */
static void fill_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            CHECK(open("/dev/null", O_RDWR) == fd);
}

int skinkp_cli_main(int argc, char **argv)
{
    struct error error;
    int status;

    fill_standard_descriptors();
    if (argc < 2) {
        explain_program(stderr);
        return EXIT_USAGE;
    }
    status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 && errno != EPIPE && status == EXIT_SUCCESS) {
        error_system(&error, errno, "cannot write to stdout");
        return console_error(&error);
    }
    return status;
}
