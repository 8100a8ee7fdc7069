#include "state/owned.h"

static char *new_list(struct pool *pool, size_t item_size, size_t capacity)
{
    struct list_head *head;

    if (capacity > UINT32_MAX)
        memory_exhausted();
    head = pool_take(pool, sizeof *head + capacity * item_size);
    *head = (struct list_head){(uint32_t)capacity, 0};
    return (char *)(head + 1);
}

void owned_forget(struct pool *pool, const struct slice *list, size_t item_size)
{
    struct list_head head = list_head_of(list);

    if (list->count > 0)
        pool_discard(pool, list->items - head.skipped * item_size - sizeof head,
                     sizeof head + head.capacity * item_size);
}

/* A string keeps a NUL after it, so that a job can hand it to the C library. */
static void adopt_text(struct pool *pool, void *value)
{
    struct slice text = slice_at(value);
    char *copy;

    if (text.count == 0) {
        slice_put(value, "", 0);
        return;
    }
    copy = pool_take(pool, text.count + 1);
    *slice_copy(copy, text) = '\0';
    slice_put(value, copy, text.count);
}

void owned_adopt_slices(struct pool *pool, const skink_type *type, void *value)
{
    struct slice items;

    if (type_is_text(type)) {
        adopt_text(pool, value);
        return;
    }
    if (type->kind == SKINK_TYPE_RECORD) {
        for (const skink_field *field = type->fields; field < type->fields + type->count; field++)
            if (!field->type->flat)
                owned_adopt_slices(pool, field->type, (char *)value + field->offset);
        return;
    }
    items = type_items(type, value);
    if (type->kind == SKINK_TYPE_LIST) {
        size_t size = type->item->value_size;

        items.items = items.count == 0 ? NULL
                                       : memcpy(new_list(pool, size, items.count), items.items,
                                                items.count * size);
        slice_put(value, items.items, items.count);
    }
    for (size_t i = 0; i < items.count && !type->item->flat; i++)
        owned_adopt_slices(pool, type->item, list_item(&items, type->item->value_size, i));
}

void owned_drop_slices(struct pool *pool, const skink_type *type, const void *value)
{
    struct slice items;

    if (type->kind == SKINK_TYPE_RECORD) {
        for (const skink_field *field = type->fields; field < type->fields + type->count; field++)
            if (!field->type->flat)
                owned_drop_slices(pool, field->type, (const char *)value + field->offset);
        return;
    }
    if (type_is_text(type)) {
        items = slice_at(value);
        if (items.count > 0)
            pool_discard(pool, items.items, items.count + 1);
        return;
    }
    items = type_items(type, value);
    for (size_t i = 0; i < items.count && !type->item->flat; i++)
        owned_drop_slices(pool, type->item, list_item(&items, type->item->value_size, i));
    if (type->kind == SKINK_TYPE_LIST)
        owned_forget(pool, &items, type->item->value_size);
}

void owned_assign(struct pool *pool, const skink_type *type, void *value, const void *from)
{
    if (type->flat) {
        memmove(value, from, type->value_size);
    } else if (type->kind == SKINK_TYPE_RECORD) {
        for (const skink_field *field = type->fields; field < type->fields + type->count; field++)
            owned_assign(pool, field->type, (char *)value + field->offset,
                         (const char *)from + field->offset);
    } else if (memcmp(value, from, type->value_size) != 0) {
        owned_drop_slices(pool, type, value);
        memmove(value, from, type->value_size);
        owned_adopt_slices(pool, type, value);
    }
}

/* Returns where the items lie now. */
static char *make_room(struct pool *pool, const struct slice *list, size_t item_size, size_t more)
{
    struct list_head head = list_head_of(list);
    char *items = (char *)list->items;

    if (head.skipped + list->count + more > head.capacity) {
        items = new_list(pool, item_size, list->count + (more > list->count ? more : list->count));
        if (list->count > 0)
            memcpy(items, list->items, list->count * item_size);
        owned_forget(pool, list, item_size);
    }
    return items;
}

static void set_head(const struct slice *list, struct list_head head)
{
    memcpy((char *)list->items - sizeof head, &head, sizeof head);
}

/* For a list that is not empty. A new block has room at both ends, in case they take turns. */
static void prepend(struct pool *pool, struct slice *list, struct slice front, size_t item_size)
{
    struct list_head head = list_head_of(list);
    size_t count = list->count + front.count;

    if (head.skipped < front.count) {
        char *items = new_list(pool, item_size, 2 * count);

        head = (struct list_head){(uint32_t)(2 * count), (uint32_t)(count / 2 + front.count)};
        items = memcpy(items + head.skipped * item_size, list->items, list->count * item_size);
        owned_forget(pool, list, item_size);
        list->items = items;
    }
    head.skipped -= (uint32_t)front.count;
    *list = (struct slice){list->items - front.count * item_size, count};
    memcpy((char *)list->items, front.items, front.count * item_size);
    set_head(list, head);
}

void owned_reserve(struct pool *pool, struct slice *list, size_t item_size, size_t more)
{
    list->items = make_room(pool, list, item_size, more);
}

void owned_move_items(struct pool *pool, struct slice *to, struct slice *from, size_t item_size)
{
    if (to->count < from->count) {
        if (to->count > 0)
            prepend(pool, from, *to, item_size);
        owned_forget(pool, to, item_size);
        *to = *from;
    } else if (from->count > 0) {
        memcpy(owned_open(pool, to, item_size, to->count, from->count), from->items,
               from->count * item_size);
        owned_forget(pool, from, item_size);
    }
    *from = (struct slice){0};
}

void *owned_open(struct pool *pool, struct slice *list, size_t item_size, size_t index,
                 size_t count)
{
    char *items = make_room(pool, list, item_size, count);

    if (index < list->count)
        memmove(items + (index + count) * item_size, items + index * item_size,
                (list->count - index) * item_size);
    *list = (struct slice){items, list->count + count};
    return items + index * item_size;
}

void owned_remove(struct pool *pool, struct slice *list, const skink_type *item, size_t index,
                  size_t count)
{
    struct list_head head = list_head_of(list);
    size_t size = item->value_size;

    for (size_t i = 0; i < count && !item->flat; i++)
        owned_drop_slices(pool, item, list_item(list, size, index + i));
    if (count == list->count) {
        owned_forget(pool, list, size);
        list->items = NULL;
    } else if (index == 0) {
        head.skipped += (uint32_t)count;
        list->items += count * size;
        set_head(list, head);
    } else {
        memmove(list_item(list, size, index), list_item(list, size, index + count),
                (list->count - index - count) * size);
    }
    list->count -= count;
}
