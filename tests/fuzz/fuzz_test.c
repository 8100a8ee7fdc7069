/* Each target takes its own seeds, and bears a few hundred changes to them. */
#include "tests/base/dice.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/scene.h"

enum { ROUNDS = 300 };

/* In a block of just its size, so that a sanitizer sees a read past it. */
static void run_changed(const struct fuzz_target *target, skink_bytes seed, struct dice *dice)
{
    size_t size = dice_below(dice, 4) == 0 ? 1 + dice_below(dice, seed.len) : seed.len;
    uint8_t *changed = memcpy(xmalloc(size), seed.ptr, size);

    for (size_t changes = 1 + dice_below(dice, 2); changes > 0; changes--)
        changed[dice_below(dice, size)] ^= (uint8_t)(1U << dice_below(dice, 8));
    target->run(bytes_of(changed, size));
    free(changed);
}

static void every_target_takes_its_seeds_and_bears_changes(void **state)
{
    const struct fuzz_target *target;
    struct dice dice = {1};

    (void)state;
    for (size_t t = 0; (target = fuzz_target_at(t)) != NULL; t++) {
        struct seeds seeds = {0};
        const skink_bytes *inputs;
        size_t count;

        target->seed(&seeds);
        inputs = BUFFER_ITEMS(&seeds.inputs, skink_bytes);
        count = BUFFER_COUNT(&seeds.inputs, skink_bytes);
        CHECK(count > 0);
        for (size_t i = 0; i < count; i++)
            if (!target->run(inputs[i]))
                fail_msg("the target %s refuses its seed %zu", target->name, i);
        for (size_t i = 0; i < ROUNDS; i++)
            run_changed(target, inputs[i % count], &dice);
        seeds_free(&seeds);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_target_takes_its_seeds_and_bears_changes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
