/* What people write. */
#include "base/base64.h"
#include "base/redact.h"
#include "config/option.h"
#include "config/roster.h"
#include "config/syntax.h"
#include "net/address.h"
#include "tests/fuzz/fuzz.h"

static int take_entry(void *config, const char *key, const char *value, struct error *error)
{
    if (option_find(key) != NULL)
        return config_set(config, key, value, error);
    CHECK(option_is_ignored(key) || option_nearest(key) != NULL);
    return 0;
}

static bool run_config(skink_bytes input)
{
    bool is_legacy = take_choice(&input, 2) == 1, taken;
    struct config *config = config_new();
    struct syntax_reader reader = {.entry = take_entry, .arg = config};
    struct error error;

    taken = (is_legacy ? syntax_read_legacy : syntax_read_yaml)(&reader, input, &error) == 0 &&
            config_check(config, &error) == 0;
    config_free(config);
    return taken;
}

static void seed_config(struct seeds *seeds)
{
    seed_choice(seeds, 0,
                text_bytes("rest:\n  port: &p 1\n  address: \"a\"\nio.tmp.dirs: [/a, /b]\n"
                           "jobmanager: {rpc.port: *p}\n"));
    seed_choice(seeds, 1,
                text_bytes("# c\r\nstate.checkpoints.dir: file:///a # d\nrest.port: 1\n"));
}

/* A value's text, as it is kept, is a value too: that is how it travels with a job. */
static bool run_values(skink_bytes input)
{
    const struct config_option *option = &config_options[take_choice(&input, OPTION_COUNT)];
    struct config *config = config_new();
    char *value = str_dup(bytes_text(input));
    struct error error;
    bool taken = config_assign(config, option, value, NULL, &error) == 0;

    free(value);
    if (taken) {
        value = xstrdup(config_text(config, option->key));
        CHECK(config_assign(config, option, value, NULL, &error) == 0);
        free(value);
        config_free(config_clone(config));
    }
    config_free(config);
    return taken;
}

static void seed_values(struct seeds *seeds)
{
    for (size_t i = 0; i < OPTION_COUNT && i <= UINT8_MAX; i++)
        if (config_options[i].initial != NULL)
            seed_choice(seeds, i, text_bytes(config_options[i].initial));
}

static bool run_rosters(skink_bytes input)
{
    struct arena arena = {0};
    struct roster roster, again;
    struct error error;
    bool taken = roster_parse(bytes_text(input), &arena, &roster, &error) == 0;

    for (size_t i = 0; taken && i < roster.count; i++)
        CHECK(roster_is_plain_host(roster.entries[i].host));
    if (taken) {
        CHECK(roster_parse(str_of(roster_text(roster, '\n', &arena)), &arena, &again, &error) == 0);
        CHECK(again.count == roster.count);
    }
    arena_free(&arena);
    return taken;
}

static void seed_rosters(struct seeds *seeds)
{
    seed_bytes(seeds, text_bytes("a:8081 # b\r\nrack/c, 10.0.0.1\n[::1]:1\n"));
}

/* The small ones: addresses, base64, and the search for secrets in a log's line. */
static bool run_words(skink_bytes input)
{
    char *text = str_dup(bytes_text(input)), *host, *redacted;
    struct buffer decoded = {0};
    uint16_t port;
    bool taken = base64_decode(bytes_text(input), &decoded);

    host = address_split(text, &port, &(struct error){0});
    taken |= host != NULL;
    redacted = redact(text);
    taken |= strcmp(redacted, text) != 0;
    free(redacted);
    free(host);
    free(text);
    buffer_free(&decoded);
    return taken;
}

static void seed_words(struct seeds *seeds)
{
    seed_bytes(seeds, text_bytes("[::1]:80"));
    seed_bytes(seeds, text_bytes("c2tpbms="));
    seed_bytes(seeds, text_bytes("db.password=\"a b\" mysql://u:p@h:1"));
}

const struct fuzz_target text_targets[] = {
    {"config", run_config, seed_config},
    {"values", run_values, seed_values},
    {"rosters", run_rosters, seed_rosters},
    {"words", run_words, seed_words},
    {0},
};
