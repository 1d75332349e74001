// Writes a FlatBuffer front to back: a parent first, with slots that its children later fill.
// Positions are byte offsets. After a failure every call does nothing, so check once at the end.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct flat_writer {
    uint8_t *bytes;
    size_t size, capacity;
    bool failed;
};

// The slot of the root table.
size_t flat_begin(struct flat_writer *writer, const char identifier[4]);

// Each of these three links the new object into `slot`. A table has room for FLAT_FIELDS fields of
// up to 4 bytes. A vector returns the position of its first item; with NULL items, they are zero.
enum { FLAT_FIELDS = 8 };
size_t flat_table(struct flat_writer *writer, size_t slot);
size_t flat_vector(struct flat_writer *writer, size_t slot, const void *items, size_t count,
                   size_t item_size);
void flat_string(struct flat_writer *writer, size_t slot, const char *text);

// Marks a field as present and returns its slot.
size_t flat_field(struct flat_writer *writer, size_t table, unsigned field);
void flat_scalar(struct flat_writer *writer, size_t table, unsigned field, uint32_t value);
void flat_store(struct flat_writer *writer, size_t position, const void *value, size_t size);
