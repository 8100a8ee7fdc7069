/* `skink complete WORD...`: what may stand in place of the last word, for the shell's script. */
#include <stdio.h>

#include "cli/verbs.h"
#include "config/option.h"

static void offer(const char *typed, skink_str word)
{
    if (word.len > 0 && word.len >= strlen(typed) && strncmp(word.ptr, typed, strlen(typed)) == 0)
        printf(STR_FORMAT "\n", STR_ARG(word));
}

static void offer_values(const char *key, const char *typed)
{
    const struct config_option *option = option_find(key);
    skink_str rest = {0}, synonyms, word;

    if (option != NULL)
        rest = str_of(option->kind == OPTION_BOOLEAN ? "true false" : option->words);
    while (str_cut(&rest, ' ', &synonyms))
        if (str_cut(&synonyms, '|', &word))
            offer(typed, word);
}

/* Bash ends a word at "=", so a value is offered alone. */
static void offer_definition(const char *flag, const char *typed)
{
    const char *key = typed + strlen(flag), *equals = strchr(key, '=');

    for (size_t i = 0; equals == NULL && i < OPTION_COUNT; i++) {
        char *word = xprintf("%s%s=", flag, config_options[i].key);

        offer(typed, str_of(word));
        free(word);
    }
    if (equals != NULL) {
        char *name = xmemdup(key, (size_t)(equals - key));

        offer_values(name, equals + 1);
        free(name);
    }
}

/* `words` are those after the verb. The last is being typed, and so is not parsed. */
static void offer_arguments(const struct verb *verb, int count, char **words)
{
    const char *typed = words[count - 1], *before = count > 1 ? words[count - 2] : "";
    struct arguments arguments;
    bool wants_value;

    words[count - 1] = NULL;
    wants_value =
        arguments_parse(words, verb->flags, verb->passes_on, &arguments, &(struct error){0}) != 0;
    if (wants_value && (strcmp(before, "-t") == 0 || strcmp(before, "--target") == 0))
        offer_values("execution.target", typed);
    else if (wants_value && strcmp(before, "-D") == 0)
        offer_definition("", typed);
    wants_value |= typed[0] != '-' || (verb->passes_on && arguments.operands.size > 0);
    if (!wants_value && strncmp(typed, "-D", 2) == 0 && (verb->flags & FLAG_BIT(FLAG_DEFINE)))
        offer_definition("-D", typed);
    else if (!wants_value)
        arguments_offer(verb->flags | FLAG_BIT(FLAG_HELP), typed);
    arguments_free(&arguments);
}

void completion_offer(const struct verb *verbs, size_t verb_count, int count, char **words)
{
    skink_str previous = {0};

    for (const struct verb *verb = verbs; count > 0 && verb < verbs + verb_count; verb++) {
        skink_str second = str_of(verb->name), first = {0};
        int length;

        str_cut(&second, ' ', &first);
        length = second.len > 0 ? 2 : 1;
        if (verb->summary == NULL)
            continue;
        if (count == 1 && !str_equal(first, previous))
            offer(words[0], first);
        previous = first;
        if (count == 1 || !str_is(first, words[0]))
            continue;
        if (count == length) {
            offer(words[1], second);
        } else if (length == 1 || str_is(second, words[1])) {
            offer_arguments(verb, count - length, words + length);
            return;
        }
    }
}
