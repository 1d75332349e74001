#include "client/delegate/flat_writer.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "values are stored as they are");

enum {
    VTABLE_BYTES = 4 + 2 * FLAT_FIELDS,
    TABLE_BYTES = 4 + 4 * FLAT_FIELDS,
    MAX_BYTES = 1 << 30,
};

// Appends zeros, at a position that is aligned once `header` is added to it.
static size_t append(struct flat_writer *writer, size_t size, size_t alignment, size_t header)
{
    size_t start = (writer->size + header + alignment - 1) / alignment * alignment - header;
    if (size > MAX_BYTES || start + size > MAX_BYTES)
        writer->failed = true;
    if (writer->failed)
        return 0;
    size_t end = start + size;
    if (end > writer->capacity) {
        uint8_t *bytes = realloc(writer->bytes, end + end / 2);
        if (!bytes) {
            writer->failed = true;
            return 0;
        }
        writer->bytes = bytes;
        writer->capacity = end + end / 2;
    }
    memset(writer->bytes + writer->size, 0, end - writer->size);
    writer->size = end;
    return start;
}

void flat_store(struct flat_writer *writer, size_t position, const void *value, size_t size)
{
    if (!writer->failed && value)
        memcpy(writer->bytes + position, value, size);
}

static void store_u32(struct flat_writer *writer, size_t position, size_t value)
{
    flat_store(writer, position, &(uint32_t){value}, 4);
}

size_t flat_begin(struct flat_writer *writer, const char identifier[4])
{
    size_t root = append(writer, 8, 4, 0);
    flat_store(writer, root + 4, identifier, 4);
    return root;
}

size_t flat_table(struct flat_writer *writer, size_t slot)
{
    size_t vtable = append(writer, VTABLE_BYTES + TABLE_BYTES, 4, 0);
    size_t table = vtable + VTABLE_BYTES;
    flat_store(writer, vtable, (uint16_t[]){VTABLE_BYTES, TABLE_BYTES}, 4);
    store_u32(writer, table, VTABLE_BYTES);
    store_u32(writer, slot, table - slot);
    return table;
}

size_t flat_vector(struct flat_writer *writer, size_t slot, const void *items, size_t count,
                   size_t item_size)
{
    size_t vector = append(writer, 4 + count * item_size, 16, 4);
    store_u32(writer, vector, count);
    flat_store(writer, vector + 4, items, count * item_size);
    store_u32(writer, slot, vector - slot);
    return vector + 4;
}

void flat_string(struct flat_writer *writer, size_t slot, const char *text)
{
    flat_vector(writer, slot, text, strlen(text), 1);
    append(writer, 1, 1, 0);
}

size_t flat_field(struct flat_writer *writer, size_t table, unsigned field)
{
    uint16_t offset = 4 + 4 * field;
    flat_store(writer, table - VTABLE_BYTES + 4 + 2 * (size_t)field, &offset, 2);
    return table + offset;
}

void flat_scalar(struct flat_writer *writer, size_t table, unsigned field, uint32_t value)
{
    store_u32(writer, flat_field(writer, table, field), value);
}
