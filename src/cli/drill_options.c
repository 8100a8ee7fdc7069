#include "cli/drill_options.h"

#include <getopt.h>

#include "config/option.h"

enum { PATIENCE_MS = 60000 };

void drill_options_explain(void)
{
    puts("Usage: skink drill [OPTIONS]\n\n"
         "Run a canary job, inject faults, and check that nothing is lost. Exit with 0 if the\n"
         "cluster passed, 1 on a miss, and 2 if there was no drill.\n\n"
         "Options:\n"
         "  --faults NAME,...     These faults, in this order; by default all\n"
         "  --random DURATION     Draw faults by chance for this long\n"
         "  --seed NUMBER         Repeat the choices of an earlier drill\n"
         "  --max-recovery TIME   Count a longer pause in commits as a miss\n"
         "  --patience TIME       Wait this long for each step; by default 60s\n"
         "  --json FILE           Write the report as JSON; - is stdout\n"
         "  --junit FILE          Write it as JUnit XML\n"
         "  --keep                Keep the sandbox's logs even if it passed\n"
         "  --live                Drill the configured cluster, and not a sandbox\n"
         "  --via COMMAND         Reach a host by COMMAND HOST WORDS; by default ssh\n"
         "  --start COMMAND       Start a daemon again by COMMAND HOST ROLE PORT\n"
         "  --folder FOLDER       Shared storage for the canary's output\n"
         "  --yes                 Do not ask before a live drill\n"
         "  -Dkey=value           Set an option of the config\n\n"
         "Faults (with --live, the last three only if they are named):");
    for (size_t i = 0; i < FAULT_COUNT; i++)
        printf("  %-31s%s\n", faults[i].name, faults[i].summary);
    puts("\nExample:\n  skink drill --faults kill-leader,kill-taskmanager --max-recovery 2s");
}

/* As the config spells one. */
static int parse_duration(const char *flag, const char *text, int64_t *ms, struct error *error)
{
    const struct config_option option = {.key = flag,
                                         .kind = OPTION_DURATION,
                                         .least = 1,
                                         .offset = offsetof(struct config, client_timeout_ms)};
    struct config holder = {0};
    char *kept = option_parse(&option, text, NULL, &holder, error);
    int status = kept != NULL ? 0 : error_prefix(error, "bad value \"%s\" of %s", text, flag);

    free(kept);
    *ms = holder.client_timeout_ms;
    return status;
}

static int parse_seed(const char *text, uint32_t *seed, struct error *error)
{
    char *end;
    unsigned long long number = strtoull(text, &end, 10);

    if (end == text || *end != '\0' || number > UINT32_MAX)
        return error_set(error, ERROR_INVALID, "the seed \"%s\" is not a number from 0 to %u", text,
                         UINT32_MAX);
    *seed = (uint32_t)number;
    return 0;
}

static int parse_faults(const char *text, struct buffer *chosen, struct error *error)
{
    do {
        skink_str name = {text, strcspn(text, ",")};
        const struct fault *fault = fault_find(name);

        if (fault == NULL)
            return error_set(error, ERROR_INVALID, "unknown fault \"" STR_FORMAT "\"",
                             STR_ARG(name));
        BUFFER_PUSH(chosen, const struct fault *, fault);
        text += name.len;
    } while (*text++ == ',');
    return 0;
}

static int take(int letter, const char *value, struct drill_options *options, struct error *error)
{
    switch (letter) {
    case 'f':
        return parse_faults(value, &options->faults, error);
    case 'r':
        return parse_duration("--random", value, &options->plan.random_ms, error);
    case 'm':
        return parse_duration("--max-recovery", value, &options->plan.recovery_max_ms, error);
    case 'p':
        return parse_duration("--patience", value, &options->plan.patience_ms, error);
    case 's':
        return parse_seed(value, &options->plan.seed, error);
    case 'D':
        if (strchr(value, '=') == NULL)
            return error_set(error, ERROR_INVALID, "\"-D%s\" is not of the form -Dkey=value",
                             value);
        BUFFER_PUSH(&options->definitions, const char *, value);
        return 0;
    default:
        options->help |= letter == 'h';
        options->live |= letter == 'l';
        options->yes |= letter == 'y';
        options->keep |= letter == 'k';
        options->via = letter == 'v' ? value : options->via;
        options->start = letter == 't' ? value : options->start;
        options->folder = letter == 'o' ? value : options->folder;
        options->json = letter == 'j' ? value : options->json;
        options->junit = letter == 'u' ? value : options->junit;
        return 0;
    }
}

static int complete(struct drill_options *options, struct error *error)
{
    bool were_named = options->faults.size > 0;

    if (!options->live &&
        (options->via != NULL || options->start != NULL || options->folder != NULL))
        return error_set(error, ERROR_INVALID, "--via, --start and --folder need --live");
    for (size_t i = 0; !were_named && i < FAULT_COUNT; i++)
        if (!options->live || (faults[i].hits & HITS_ZOOKEEPER) == 0)
            BUFFER_PUSH(&options->faults, const struct fault *, &faults[i]);
    options->plan.faults = BUFFER_ITEMS(&options->faults, const struct fault *);
    options->plan.fault_count = BUFFER_COUNT(&options->faults, const struct fault *);
    return 0;
}

int drill_options_parse(int argc, char **argv, struct drill_options *options, struct error *error)
{
    static const struct option known[] = {{"faults", required_argument, NULL, 'f'},
                                          {"random", required_argument, NULL, 'r'},
                                          {"seed", required_argument, NULL, 's'},
                                          {"max-recovery", required_argument, NULL, 'm'},
                                          {"patience", required_argument, NULL, 'p'},
                                          {"json", required_argument, NULL, 'j'},
                                          {"junit", required_argument, NULL, 'u'},
                                          {"keep", no_argument, NULL, 'k'},
                                          {"live", no_argument, NULL, 'l'},
                                          {"via", required_argument, NULL, 'v'},
                                          {"start", required_argument, NULL, 't'},
                                          {"folder", required_argument, NULL, 'o'},
                                          {"yes", no_argument, NULL, 'y'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};

    *options = (struct drill_options){.plan = {.patience_ms = PATIENCE_MS, .seed = arc4random()}};
    for (int at = optind, letter; (letter = getopt_long(argc, argv, "+:hD:", known, NULL)) != -1;
         at = optind) {
        if (letter == '?')
            return error_set(error, ERROR_INVALID, "unknown option \"%s\"", argv[at]);
        if (letter == ':')
            return error_set(error, ERROR_INVALID, "option \"%s\" needs a value", argv[at]);
        if (take(letter, optarg, options, error) < 0)
            return -1;
    }
    if (optind < argc)
        return error_set(error, ERROR_INVALID, "unexpected argument \"%s\"", argv[optind]);
    return complete(options, error);
}

void drill_options_free(struct drill_options *options)
{
    buffer_free(&options->faults);
    buffer_free(&options->definitions);
}
