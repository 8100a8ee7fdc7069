/* Seeded chance for property tests. Any value is a seed. */
#ifndef SKINK_TESTS_BASE_DICE_H
#define SKINK_TESTS_BASE_DICE_H

#include <stdint.h>

struct dice {
    uint64_t state;
};

/* SplitMix64. */
static inline uint64_t dice_bits(struct dice *dice)
{
    uint64_t bits = dice->state += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static inline uint64_t dice_below(struct dice *dice, uint64_t bound)
{
    return dice_bits(dice) % bound;
}

#endif
