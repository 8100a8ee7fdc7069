#include "record/slices.h"

size_t slices_size(const skink_type *type, const void *value)
{
    struct slice items;
    size_t size = 0;

    if (type->flat)
        return 0;
    if (type_is_text(type))
        return slice_at(value).count + 1;
    if (type->kind == SKINK_TYPE_RECORD) {
        for (size_t i = 0; i < type->count; i++)
            size += slices_size(type->fields[i].type, (const char *)value + type->fields[i].offset);
        return size;
    }
    items = type_items(type, value);
    if (type->kind == SKINK_TYPE_LIST)
        size = type->item->value_align - 1 + items.count * type->item->value_size;
    for (size_t i = 0; i < items.count && !type->item->flat; i++)
        size += slices_size(type->item, items.items + i * type->item->value_size);
    return size;
}

static char *move_items(void *value, size_t item_size, char *space)
{
    struct slice slice = slice_at(value);

    if (slice.count > 0)
        memcpy(space, slice.items, slice.count * item_size);
    slice_put(value, space, slice.count);
    return space + slice.count * item_size;
}

char *slices_move(const skink_type *type, void *value, char *space)
{
    struct slice items;

    if (type->flat)
        return space;
    if (type_is_text(type)) {
        space = move_items(value, 1, space);
        *space = '\0';
        return space + 1;
    }
    if (type->kind == SKINK_TYPE_RECORD) {
        for (size_t i = 0; i < type->count; i++)
            space =
                slices_move(type->fields[i].type, (char *)value + type->fields[i].offset, space);
        return space;
    }
    if (type->kind == SKINK_TYPE_LIST) {
        space += -(uintptr_t)space & (type->item->value_align - 1);
        space = move_items(value, type->item->value_size, space);
    }
    items = type_items(type, value);
    for (size_t i = 0; i < items.count && !type->item->flat; i++)
        space = slices_move(type->item, (char *)items.items + i * type->item->value_size, space);
    return space;
}

void *record_clone(const skink_type *type, const void *value)
{
    char *copy = xmalloc(type->value_size + slices_size(type, value));

    memcpy(copy, value, type->value_size);
    slices_move(type, copy, copy + type->value_size);
    return copy;
}

void record_keep(const skink_type *type, void *value, struct arena *arena)
{
    slices_move(type, value, arena_take(arena, slices_size(type, value), 1));
}

static bool collect_offsets(const skink_type *type, size_t base, struct buffer *offsets)
{
    if (type->flat)
        return true;
    if (type_is_text(type)) {
        BUFFER_PUSH(offsets, uint32_t, (uint32_t)base);
        return true;
    }
    if (type->kind != SKINK_TYPE_RECORD)
        return false;
    for (size_t i = 0; i < type->count; i++)
        if (!collect_offsets(type->fields[i].type, base + type->fields[i].offset, offsets))
            return false;
    return true;
}

struct slice_offsets slices_locate(const skink_type *type, struct arena *arena)
{
    struct slice_offsets found = {0};
    struct buffer offsets = {0};

    if (collect_offsets(type, 0, &offsets) && offsets.size > 0) {
        found.items = arena_copy(arena, offsets.data, offsets.size);
        found.count = BUFFER_COUNT(&offsets, uint32_t);
    }
    buffer_free(&offsets);
    return found;
}
