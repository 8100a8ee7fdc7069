#include "formats/msgpack.h"
#include "record/text.h"

/* `small` has the count in its low bits. `wide` has two bytes of it, and the tag after it four. */
static void write_count(uint8_t small, uint8_t wide, size_t count, struct buffer *out)
{
    int bytes = count < 16 ? 0 : count <= UINT16_MAX ? 2 : 4;

    put_char(out, (char)(bytes == 0 ? small | count : wide + (size_t)(bytes == 4)));
    while (bytes-- > 0)
        put_char(out, (char)(count >> 8 * bytes));
}

void record_write_msgpack(const skink_type *type, const void *value, struct buffer *out)
{
    struct slice items = type->item != NULL ? type_items(type, value) : (struct slice){0};

    if (type->kind == SKINK_TYPE_RECORD) {
        write_count(0x80, 0xde, type->count, out);
        for (const skink_field *field = type->fields; field < type->fields + type->count; field++) {
            record_encode(skink_type_of(skink_str), (skink_str[]){str_of(field->name)}, out);
            record_write_msgpack(field->type, (const char *)value + field->offset, out);
        }
    } else if (items.count == 0) {
        record_encode(type, value, out);
    } else if (type->kind != SKINK_TYPE_OPTIONAL) {
        write_count(0x90, 0xdc, items.count, out);
    }
    for (size_t i = 0; i < items.count; i++)
        record_write_msgpack(type->item, items.items + i * type->item->value_size, out);
}
