#include "cli/arguments.h"

#include <stdio.h>

struct flag_spelling {
    const char *brief, *full; /* either may be empty */
    const char *value;        /* what it is called in the help; NULL if it takes none */
    const char *help;
};

static const struct flag_spelling spellings[FLAG_COUNT] = {
    [FLAG_DETACHED] = {"-d", "--detached", NULL, "return once the job or application has started"},
    [FLAG_PARALLELISM] = {"-p", "--parallelism", "N", "the default parallelism"},
    [FLAG_TARGET] = {"-t", "--target", "TARGET", "remote, local, local-MODE or yarn-MODE"},
    [FLAG_ENTRY] = {"-c", "--class", "ENTRY", "the entry function, if not skink_main"},
    [FLAG_CANCEL_ON_EXIT] = {"-sae", "--shutdownOnAttachedExit", NULL,
                             "cancel the job if this command is interrupted"},
    [FLAG_FROM_SAVEPOINT] = {"-s", "--fromSavepoint", "PATH", "start from this savepoint"},
    [FLAG_DROP_STATE] = {"-n", "--allowNonRestoredState", NULL,
                         "drop state that the job lacks, and list it"},
    [FLAG_CLAIM_MODE] = {"-cm", "--claimMode", "MODE",
                         "no_claim, or claim to have it deleted later"},
    [FLAG_RESTORE_MODE] = {"-rm", "--restoreMode", "MODE", "the older name of -cm"},
    [FLAG_WITH_SAVEPOINT] = {"-s", "--withSavepoint", NULL,
                             "with a savepoint, whose folder may follow"},
    [FLAG_SAVEPOINT_PATH] = {"-p", "--savepointPath", "FOLDER", "where the savepoint goes"},
    [FLAG_DRAIN] = {"-d", "--drain", NULL, "end the input first, so that all windows fire"},
    [FLAG_DISPOSE] = {"-d", "--dispose", NULL, "delete the savepoint whose path follows instead"},
    [FLAG_NO_WAIT] = {"-detached", "--detached", NULL, "print the trigger's id, and do not wait"},
    [FLAG_FORMAT] = {"-type", "--type", "FORMAT", "canonical or native, which are the same"},
    [FLAG_FULL] = {"-full", "--full", NULL, "share no file with other checkpoints"},
    [FLAG_ALL] = {"-a", "--all", NULL, "show ended jobs too"},
    [FLAG_RUNNING] = {"-r", "--running", NULL, "show only running jobs"},
    [FLAG_SCHEDULED] = {"-s", "--scheduled", NULL, "show only jobs that have yet to run"},
    [FLAG_JSON] = {"", "--json", NULL, "print JSON"},
    [FLAG_DOT] = {"", "--dot", NULL, "print a graph for Graphviz"},
    [FLAG_MASTERS] = {"", "--masters", "HOST[:PORT],...", "the JobManagers, with their REST ports"},
    [FLAG_WORKERS] = {"", "--workers", "HOST,...", "the TaskManagers"},
    [FLAG_ZOOKEEPER] = {"", "--zookeeper", "HOST[:PORT],...", "the ZooKeeper quorum"},
    [FLAG_STORAGE] = {"", "--storage", "FOLDER", "a folder that all hosts share"},
    [FLAG_ZOO_CFG] = {"", "--zoo-cfg", NULL, "also write zoo.cfg on each ZooKeeper host"},
    [FLAG_ZOO_DATA] = {"", "--zoo-data", "FOLDER", "the same, with this dataDir"},
    [FLAG_USER] = {"", "--user", "NAME", "who runs the daemons; for root, skink if it exists"},
    [FLAG_REPLACE_CONFIG] = {"", "--replace-config", NULL, "replace the other hosts' config files"},
    [FLAG_YES] = {"", "--yes", NULL, "do not ask first"},
    [FLAG_UID] = {"", "--uid", "UID", "only the operator with this uid"},
    [FLAG_STATE] = {"", "--state", "NAME", "only the states of this name"},
    [FLAG_JOB_CLASS] = {"-j", "--job-classname", "ENTRY", "the same as -c"},
    [FLAG_JOB_ID] = {"-jid", "--job-id", "ID", "the id of the first job: 32 hex digits"},
    [FLAG_JOBMANAGER_MEMORY] = {"-jm", "--jobManagerMemory", "SIZE",
                                "of its container; MB if bare"},
    [FLAG_TASKMANAGER_MEMORY] = {"-tm", "--taskManagerMemory", "SIZE", "of each one's container"},
    [FLAG_SLOTS] = {"-s", "--slots", "N", "of each TaskManager"},
    [FLAG_NAME] = {"-nm", "--name", "NAME", "of the application"},
    [FLAG_QUEUE] = {"-qu", "--queue", "QUEUE", "of the application"},
    [FLAG_APPLICATION] = {"-id", "--applicationId", "ID", "attach to this session"},
    [FLAG_QUERY] = {"-q", "--query", NULL, "only show YARN's nodes and queues"},
    [FLAG_Y_JOBMANAGER_MEMORY] = {"-yjm", "--yarnjobManagerMemory", "SIZE",
                                  "of its container on YARN; MB if bare"},
    [FLAG_Y_TASKMANAGER_MEMORY] = {"-ytm", "--yarntaskManagerMemory", "SIZE",
                                   "of each one's container on YARN"},
    [FLAG_Y_SLOTS] = {"-ys", "--yarnslots", "N", "of each TaskManager on YARN"},
    [FLAG_Y_CONTAINERS] = {"-yn", "--yarncontainer", "N", "TaskManagers to start with on YARN"},
    [FLAG_Y_NAME] = {"-ynm", "--yarnname", "NAME", "of the application on YARN"},
    [FLAG_Y_QUEUE] = {"-yqu", "--yarnqueue", "QUEUE", "of the application on YARN"},
    [FLAG_Y_APPLICATION] = {"-yid", "--yarnapplicationId", "ID", "the cluster on YARN"},
    [FLAG_JOBMANAGER] = {"-m", "--jobmanager", "HOST:PORT",
                         "a JobManager's REST address, or yarn-cluster"},
    [FLAG_DEFINE] = {"-D", "", "KEY=VALUE", "override a setting; see skink-config(5)"},
    [FLAG_HELP] = {"-h", "--help", NULL, "show this help"},
};

/* The value that is joined to the word, as in -p3, -p=3 or --parallelism=3, or NULL. */
static const char *joined_value(const struct flag_spelling *spelling, const char *word)
{
    size_t brief = strlen(spelling->brief), full = strlen(spelling->full);

    if (spelling->value == NULL)
        return NULL;
    if (full > 0 && strncmp(word, spelling->full, full) == 0 && word[full] == '=')
        return word + full + 1;
    if (brief > 0 && strncmp(word, spelling->brief, brief) == 0 && word[brief] != '\0')
        return word + brief + (word[brief] == '=');
    return NULL;
}

static bool is_spelt(const struct flag_spelling *spelling, const char *word)
{
    return strcmp(word, spelling->brief) == 0 || strcmp(word, spelling->full) == 0;
}

/* The longest that fits, so that -cm is not -c with a value. FLAG_COUNT if none does. */
static enum flag find_flag(const char *word, uint64_t allowed)
{
    enum flag found = FLAG_COUNT;

    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        const struct flag_spelling *spelling = &spellings[flag];

        if ((allowed & FLAG_BIT(flag)) != 0 &&
            (is_spelt(spelling, word) || joined_value(spelling, word) != NULL) &&
            (found == FLAG_COUNT || strlen(spelling->brief) > strlen(spellings[found].brief)))
            found = flag;
    }
    return found;
}

/* Takes the flag at `*words`, and its value. */
static int take_flag(char ***words, uint64_t allowed, struct arguments *arguments,
                     struct error *error)
{
    const char *word = *(*words)++, *value;
    enum flag flag = find_flag(word, allowed);
    const struct flag_spelling *spelling;

    if (flag == FLAG_COUNT)
        return error_set(error, ERROR_INVALID, "unknown option \"%s\"", word);
    spelling = &spellings[flag];
    if (!is_spelt(spelling, word))
        value = joined_value(spelling, word);
    else if (spelling->value == NULL)
        value = "";
    else if (**words != NULL)
        value = *(*words)++;
    else
        return error_set(error, ERROR_INVALID, "option \"%s\" needs a value: %s", word,
                         spelling->value);
    arguments->flags[flag] = value;
    if (flag == FLAG_DEFINE)
        BUFFER_PUSH(&arguments->definitions, const char *, value);
    return 0;
}

int arguments_parse(char **words, uint64_t allowed, bool stops_at_operand,
                    struct arguments *arguments, struct error *error)
{
    bool has_stopped = false;

    *arguments = (struct arguments){0};
    while (*words != NULL) {
        if (has_stopped || (*words)[0] != '-') {
            BUFFER_PUSH(&arguments->operands, const char *, *words++);
            has_stopped |= stops_at_operand;
        } else if (strcmp(*words, "--") == 0) {
            has_stopped = true;
            words++;
        } else if (take_flag(&words, allowed, arguments, error) != 0) {
            return -1;
        }
    }
    return 0;
}

void arguments_free(struct arguments *arguments)
{
    buffer_free(&arguments->definitions);
    buffer_free(&arguments->operands);
}

const char *arguments_name(enum flag flag)
{
    return spellings[flag].brief;
}

void arguments_explain(uint64_t allowed)
{
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        const struct flag_spelling *spelling = &spellings[flag];
        bool has_both = spelling->brief[0] != '\0' && spelling->full[0] != '\0';
        char names[64];

        if ((allowed & FLAG_BIT(flag)) == 0)
            continue;
        snprintf(names, sizeof names, "%s%s%s %s", spelling->brief, has_both ? ", " : "",
                 spelling->full, spelling->value != NULL ? spelling->value : "");
        printf("  %-31s %s\n", names, spelling->help);
    }
}

void arguments_offer(uint64_t allowed, const char *typed)
{
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        const char *names[] = {spellings[flag].brief, spellings[flag].full};

        for (size_t i = 0; (allowed & FLAG_BIT(flag)) != 0 && i < COUNT_OF(names); i++)
            if (strncmp(names[i], typed, strlen(typed)) == 0)
                puts(names[i]);
    }
}
