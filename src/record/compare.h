/* Equality of values: field by field, whatever their padding. Floating point goes by its bits. */
#ifndef SKINK_RECORD_COMPARE_H
#define SKINK_RECORD_COMPARE_H

#include <skink/abi.h>

bool record_equal(const skink_type *type, const void *a, const void *b);

/* For tables in memory; unlike a key's hash (key.h), it may change. */
uint64_t record_hash(const skink_type *type, const void *value);

#endif
