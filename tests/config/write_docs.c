/* Prints the sample config.yaml or skink-config(5), from the option table. */
#include <stdio.h>

#include "config/option.h"

enum { WIDTH = 100 };

/* Titles, with a NULL for each option under them. */
static const char *const outline[] = {
#define SECTION(title) title,
#define OPTION(...)    NULL,
#define CHOICE(...)    NULL,
#include "config/options.def"
};

static const char sample_head[] =
    "# Skink's settings. Each option is shown with its default: to change one, remove the \"#\"\n"
    "# before its key. Keys may also be nested. skink-config(5) has the details.\n";

static const char manual_head[] =
    ".\\\" Written from src/config/options.def by \"make update-config-docs\".\n"
    ".TH SKINK\\-CONFIG 5 \"\" Skink \"Skink Manual\"\n"
    ".SH NAME\n"
    "skink\\-config \\- the settings of a Skink cluster and its jobs\n"
    ".SH DESCRIPTION\n"
    "Every \\fBskink\\fR process reads \\fIflink\\-conf.yaml\\fR, or else \\fIconfig.yaml\\fR,\n"
    "in \\fB$SKINK_CONF_DIR\\fR or else in \\fIetc/skink\\fR under its prefix.\n"
    "The first has one \\fIkey\\fB: \\fIvalue\\fR a line; the second is YAML with nested or "
    "dotted\n"
    "keys. \\fB\\-D\\fIkey\\fB=\\fIvalue\\fR overrides the file.\n"
    ".PP\n"
    "A bad value stops the start. An unknown key is reported and ignored, and so are Flink's keys\n"
    "for the JVM. A job option that the client sets travels with the job; where the client sets\n"
    "none, the JobManager's own restart and checkpoint options apply.\n"
    ".SH VALUES\n"
    "A duration is a whole number with \\fBms\\fR (the default), \\fBs\\fR, \\fBmin\\fR, "
    "\\fBh\\fR\n"
    "or \\fBd\\fR, or is written as in ISO 8601.\n"
    "A size is a whole number with \\fBb\\fR (the default), \\fBkb\\fR, \\fBmb\\fR, \\fBgb\\fR or\n"
    "\\fBtb\\fR, each 1024 times the one before. Letter case does not matter in units and words.\n"
    "Ports are a number, or a list such as \\fB50000\\-50025,50100\\fR, of which the lowest free\n"
    "one is taken.\n"
    "A path may be a \\fBfile://\\fR URI. A relative one starts at the folder of the config file\n"
    "or, after \\fB\\-D\\fR, at the current folder.\n"
    ".SH OPTIONS\n";

static const char manual_foot[] =
    ".SH FILES\n"
    "The state folder is \\fI$XDG_STATE_HOME/skink\\fR, or else \\fI\\(ti/.local/state/skink\\fR,\n"
    "or \\fI/tmp/skink\\-UID\\fR for a user without a home. Only its owner can enter it.\n"
    ".SH SEE ALSO\n"
    ".BR skink (1)\n";

static void print_wrapped(const char *margin, const char *text, bool for_roff)
{
    skink_str rest = str_of(text), word;
    size_t column = 0;

    while (str_cut(&rest, ' ', &word)) {
        if (column > 0 && column + 1 + word.len > WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += (size_t)printf("%s", column == 0 ? margin : " ") + word.len;
        for (size_t i = 0; i < word.len; i++)
            printf(for_roff && word.ptr[i] == '-' ? "\\%c" : "%c", word.ptr[i]);
    }
    putchar('\n');
}

static void print_list(const char *margin, const char *label, const char *words, bool for_roff)
{
    skink_str rest = str_of(words), synonyms, word;
    char *text = xstrdup(label);

    while (str_cut(&rest, ' ', &synonyms) && str_cut(&synonyms, '|', &word)) {
        char *longer =
            xprintf("%s " STR_FORMAT "%c", text, STR_ARG(word), rest.len > 0 ? ',' : '.');

        free(text);
        text = longer;
    }
    if (words != NULL)
        print_wrapped(margin, text, for_roff);
    free(text);
}

static void print_default(const char *margin, const char *value, bool for_roff)
{
    char *text = xprintf("Default: %s.", value);

    print_wrapped(margin, text, for_roff);
    free(text);
}

static void print_in_sample(const struct config_option *option)
{
    putchar('\n');
    print_wrapped("# ", option->help, false);
    print_list("# ", "One of:", option->words, false);
    if (option->shown_default != NULL)
        print_default("# ", option->shown_default, false);
    if (option->shown_default == NULL && option->initial != NULL)
        printf("#%s: %s\n", option->key, option->initial);
    else
        printf("#%s:\n", option->key);
}

static void print_in_manual(const struct config_option *option)
{
    static const char *const kinds[] = {
        [OPTION_TEXT] = "text",   [OPTION_HOST] = "host",      [OPTION_PATH] = "path",
        [OPTION_PORT] = "port",   [OPTION_INTEGER] = "number", [OPTION_DURATION] = "duration",
        [OPTION_SIZE] = "size",   [OPTION_REAL] = "decimal",   [OPTION_BOOLEAN] = "true or false",
        [OPTION_CHOICE] = "word", [OPTION_PORTS] = "ports",
    };
    char *tag = xprintf("%s\\fR (%s%s)", option->key, kinds[option->kind],
                        option->job ? "; job option" : "");

    puts(".TP");
    print_wrapped("\\fB", tag, true);
    print_wrapped("", option->help, true);
    print_list("", "One of:", option->words, true);
    if (option->shown_default != NULL || option->initial != NULL)
        print_default("", option->shown_default != NULL ? option->shown_default : option->initial,
                      true);
    print_list("", "Formerly:", option->old_keys, true);
    free(tag);
}

int main(int argc, char **argv)
{
    bool is_manual = argc == 2 && strcmp(argv[1], "manual") == 0;
    const struct config_option *option = config_options;

    fputs(is_manual ? manual_head : sample_head, stdout);
    for (size_t i = 0; i < COUNT_OF(outline); i++) {
        if (outline[i] != NULL)
            printf(is_manual ? ".SS %s\n" : "\n# ---- %s ----\n", outline[i]);
        else if (is_manual)
            print_in_manual(option++);
        else
            print_in_sample(option++);
    }
    fputs(is_manual ? manual_foot : "", stdout);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
