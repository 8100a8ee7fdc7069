/* The installed examples on the embedded cluster, against plain loops. */
#include "tests/task/rig.h"

#define RUN_EXAMPLE(scene, name, ...)                                                \
    RUN(scene, scene_installed(scene, "bin/skink"), "run", "-t", "local", "-p", "2", \
        scene_installed(scene, "lib/skink/examples/" name), __VA_ARGS__)

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;

    for (; (text = strstr(text, part)) != NULL; text++)
        count++;
    return count;
}

static void word_count_counts_the_soliloquy(void **state)
{
    const struct command *run = RUN_EXAMPLE(*state, "WordCount.so", NULL);

    assert_status(run, 0);
    assert_int_equal(count_of(run->out, "> ("), 287);
    assert_int_equal(count_of(run->out, ",1)\n"), 170);
}

static void word_count_takes_several_inputs(void **state)
{
    scene_write(*state, "a", "To be, or NOT_to be:\r\n\n42 caf\xc3\xa9s");
    scene_write(*state, "b/c", "be-a_word_of_more_than_16_bytes!to\n");
    assert_status(
        RUN_EXAMPLE(*state, "WordCount.so", "--input", "a", "--input", "b", "--output", "out"), 0);
    assert_same_lines(folder_text(*state, "out"),
                      "(to,1)\n(be,1)\n(or,1)\n(not_to,1)\n(be,2)\n(42,1)\n(caf,1)\n(s,1)\n(be,3)\n"
                      "(a_word_of_more_than_16_bytes,1)\n(to,2)\n");
}

/* ---- Yardstick.so ---- */

enum { EVENTS = 50000, KEYS = 700, SEED = 9 };

struct digest {
    uint64_t count, sum;
};

/* The workloads' hash is one step of SplitMix64. */
static uint64_t hash(uint64_t number)
{
    return dice_bits(&(struct dice){(number - 1) * UINT64_C(0x9e3779b97f4a7c15)});
}

static void add(struct digest *digest, uint64_t a, uint64_t b, uint64_t c)
{
    digest->count++;
    digest->sum += hash(a * 1000003 + b * 10007 + c);
}

static void run_workload(struct scene *scene, const char *name, int events, const char *rate)
{
    folder_remove(scene, "out");
    assert_status(RUN_EXAMPLE(scene, "Yardstick.so", "--workload", name, "--events",
                              scene_printf(scene, "%d", events), "--keys",
                              scene_printf(scene, "%d", KEYS), "--seed",
                              scene_printf(scene, "%d", SEED), "--rate", rate, "--input", "in",
                              "--output", "out"),
                  0);
}

static void assert_digest(struct scene *scene, const char *workload, struct digest expected)
{
    struct digest found = {0};
    char *text;

    run_workload(scene, workload, EVENTS, "0");
    for (text = (char *)folder_text(scene, "out"); *text != '\0'; text++) {
        found.count += strtoull(text, &text, 10);
        found.sum += strtoull(text, &text, 10);
    }
    assert_int_equal(found.count, expected.count);
    assert_int_equal(found.sum, expected.sum);
}

static void the_workloads_over_events_give_their_digests(void **state)
{
    struct digest chain = {0}, counts = {0}, shuffle = {0};
    uint64_t seen[KEYS] = {0};

    for (uint64_t i = 0; i < EVENTS; i++) {
        uint64_t bits = hash(((uint64_t)SEED << 40) + i);
        uint64_t key = (uint32_t)bits * (uint64_t)KEYS >> 32, value = (uint16_t)(bits >> 32) % 1000;
        uint64_t converted = value * 908 / 1000, length = 50 + value % 101;

        if (converted % 3 != 0)
            add(&chain, key, converted, 100000 + i / 1000 - (bits >> 48) % 100);
        add(&counts, key, ++seen[key], 0);
        add(&shuffle, key, length, 'a' + (value + length - 1) % 26);
    }
    assert_digest(*state, "chain", chain);
    assert_digest(*state, "state", counts);
    assert_digest(*state, "checkpoint", counts);
    assert_digest(*state, "shuffle", shuffle);
}

static void the_wordcount_workload_gives_its_digest(void **state)
{
    struct digest expected = {0};
    struct buffer text = {0};
    struct dice dice = {SEED};
    uint64_t seen[KEYS] = {0};

    for (int i = 0; i < EVENTS; i++) {
        int word = (int)dice_below(&dice, KEYS), digits = 3 + word % 20;

        buffer_printf(&text, "%c%0*d%s", 'a' + word % 26, digits, word, i % 9 == 8 ? " \n" : " ");
        add(&expected, 'a' + word % 26, 1 + digits, ++seen[word]);
    }
    scene_write(*state, "in/words", buffer_text(&text));
    buffer_free(&text);
    assert_digest(*state, "wordcount", expected);
}

static void the_paced_workloads_account_for_every_number(void **state)
{
    enum { TICKS = 3000, TICK_KEYS = 1000 };
    struct buffer expected = {0};

    /* The numbers of a key come from one subtask, and so in order. */
    run_workload(*state, "ledger", TICKS, "20000");
    for (int n = 0; n < TICKS; n++)
        buffer_printf(&expected, "%d,%d\n", n, n / TICK_KEYS + 1);
    assert_output(*state, "out", &expected);

    run_workload(*state, "latency", TICKS, "20000");
    assert_int_equal(count_of(folder_text(*state, "out"), "\n"), TICKS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(word_count_counts_the_soliloquy),
        SCENE_TEST(word_count_takes_several_inputs),
        SCENE_TEST(the_workloads_over_events_give_their_digests),
        SCENE_TEST(the_wordcount_workload_gives_its_digest),
        SCENE_TEST(the_paced_workloads_account_for_every_number),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
