/* A record with every kind of field in use. */
#ifndef SKINK_TESTS_FUZZ_SAMPLE_H
#define SKINK_TESTS_FUZZ_SAMPLE_H

#include "tests/formats/streams.h"

static const place sample_places[] = {{{"Oslo", 4}, 150}, {{"a \"b\", c", 8}, -1}};

static const everything sample = {.name = {"skink", 5},
                                  .id = -300,
                                  .price = 2.5,
                                  .ok = true,
                                  .small = 200,
                                  .large = UINT64_MAX,
                                  .blob = {(const uint8_t *)"\1\2", 2},
                                  .home = {{"Bonn", 4}, 53111},
                                  .visited = {sample_places, COUNT_OF(sample_places)},
                                  .at = {{1, -2}},
                                  .note = {{"n", 1}, true},
                                  .count = {7, true}};

#endif
