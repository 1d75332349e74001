#include "daemon/import/tflite/flatbuffer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void reader_enter(struct reader *reader, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(reader->place, sizeof(reader->place), format, args);
    va_end(args);
}

void reader_fail(struct reader *reader, enum status_code code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(reader->status->message, sizeof(reader->status->message), format, args);
    va_end(args);
    reader->status->code = code;
    longjmp(reader->escape, 1);
}

void reader_damaged(struct reader *reader, size_t position, const char *format, ...)
{
    char fault[512];
    va_list args;
    va_start(args, format);
    vsnprintf(fault, sizeof(fault), format, args);
    va_end(args);
    reader_fail(reader, STATUS_MODEL, "the .tflite file is damaged at byte offset %zu, in %s: %s",
                position, reader->place, fault);
}

uint64_t load_unsigned(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << (8 * i);
    return value;
}

int64_t load_signed(const uint8_t *bytes, size_t size)
{
    uint64_t sign = UINT64_C(1) << ((8 * size - 1) % 64);
    return (int64_t)((load_unsigned(bytes, size) ^ sign) - sign);
}

struct vector reader_range(struct reader *reader, size_t referrer, uint64_t position, uint64_t size)
{
    if (position > reader->size || size > reader->size - position)
        reader_damaged(reader, referrer,
                       "it refers to %" PRIu64 " bytes at %" PRId64
                       ", outside the file's %zu bytes (is the file truncated?)",
                       size, (int64_t)position, reader->size);
    return (struct vector){reader, position, size, 1};
}

static uint64_t read_unsigned(struct reader *reader, size_t referrer, uint64_t position,
                              size_t size)
{
    return load_unsigned(vector_bytes(reader_range(reader, referrer, position, size)), size);
}

// Tables and vectors both begin with four bytes.
static size_t follow(struct reader *reader, size_t position)
{
    uint64_t target = position + read_unsigned(reader, position, position, 4);
    return reader_range(reader, position, target, 4).position;
}

static struct table table_behind(struct reader *reader, size_t reference)
{
    size_t position = follow(reader, reference);
    uint64_t vtable = (uint64_t)position - (uint64_t)load_signed(reader->bytes + position, 4);
    uint64_t size = read_unsigned(reader, position, vtable, 2);
    if (size < 4 || size % 2)
        reader_damaged(reader, vtable, "a table's list of fields cannot be %" PRIu64 " bytes long",
                       size);
    reader_range(reader, vtable, vtable, size);
    return (struct table){reader, position, vtable + 4, (size - 4) / 2};
}

struct table reader_root(struct reader *reader)
{
    return table_behind(reader, 0);
}

// 0 if the field is left out.
static size_t field_position(struct table table, unsigned field, size_t size)
{
    if (field >= table.field_count)
        return 0;
    size_t entry = table.fields + 2 * (size_t)field;
    uint64_t offset = load_unsigned(table.reader->bytes + entry, 2);
    return offset ? reader_range(table.reader, entry, table.position + offset, size).position : 0;
}

bool table_has(struct table table, unsigned field)
{
    return field_position(table, field, 1) != 0;
}

int64_t table_integer(struct table table, unsigned field, size_t size, int64_t fallback)
{
    size_t position = field_position(table, field, size);
    return position ? load_signed(table.reader->bytes + position, size) : fallback;
}

float table_float(struct table table, unsigned field)
{
    int32_t bits = table_int(table, field);
    float value;
    memcpy(&value, &bits, sizeof(value));
    return value;
}

struct table table_child(struct table table, unsigned field)
{
    size_t position = field_position(table, field, 4);
    return position ? table_behind(table.reader, position)
                    : (struct table){.reader = table.reader, .position = table.position};
}

struct vector table_vector(struct table table, unsigned field, size_t item_size)
{
    size_t reference = field_position(table, field, 4);
    if (!reference)
        return (struct vector){table.reader, table.position, 0, item_size};
    size_t position = follow(table.reader, reference);
    uint64_t count = load_unsigned(table.reader->bytes + position, 4);
    reader_range(table.reader, position, position + 4, count * item_size);
    return (struct vector){table.reader, position + 4, count, item_size};
}

int64_t vector_integer(struct vector vector, size_t index)
{
    return load_signed(vector_bytes(vector) + index * vector.item_size, vector.item_size);
}

struct table vector_table(struct vector vector, int64_t index, const char *what)
{
    if ((uint64_t)index >= vector.count)
        reader_damaged(vector.reader, vector.position,
                       "%s index %" PRId64 " is out of range: the file has %zu", what, index,
                       vector.count);
    return table_behind(vector.reader, vector.position + 4 * (size_t)index);
}
