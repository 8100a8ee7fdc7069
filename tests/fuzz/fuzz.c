#include "tests/fuzz/fuzz.h"

enum { QUICK_VALUE_BYTES = 1024 };

const struct fuzz_target *fuzz_target_at(size_t index)
{
    const struct fuzz_target *const lists[] = {record_targets, stored_targets, wire_targets,
                                               text_targets,   format_targets, hadoop_targets};

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const struct fuzz_target *target = lists[i]; target->name != NULL; target++)
            if (index-- == 0)
                return target;
    return NULL;
}

size_t take_choice(skink_bytes *input, size_t count)
{
    if (input->len == 0)
        return 0;
    input->len--;
    return *input->ptr++ % count;
}

void seed_bytes(struct seeds *seeds, skink_bytes bytes)
{
    BUFFER_PUSH(&seeds->inputs, skink_bytes, arena_copy(&seeds->arena, bytes.ptr, bytes.len),
                bytes.len);
}

void seed_choice(struct seeds *seeds, size_t choice, skink_bytes bytes)
{
    struct buffer input = {0};

    BUFFER_PUSH(&input, uint8_t, (uint8_t)choice);
    buffer_append(&input, bytes.ptr, bytes.len);
    seed_bytes(seeds, buffer_bytes(&input));
    buffer_free(&input);
}

void seed_value(struct seeds *seeds, const skink_type *type, const void *value)
{
    seed_bytes(seeds, record_encode_in(type, value, &seeds->arena));
}

void seeds_free(struct seeds *seeds)
{
    arena_free(&seeds->arena);
    buffer_free(&seeds->inputs);
}

bool is_quick_type(const skink_type *type)
{
    for (size_t i = 0; type->kind == SKINK_TYPE_RECORD && i < type->count; i++)
        if (!is_quick_type(type->fields[i].type))
            return false;
    return type->value_size <= QUICK_VALUE_BYTES &&
           (type->item == NULL || is_quick_type(type->item));
}
