// Reads the tables, scalars and vectors of a FlatBuffers file, checking every position. Nothing
// here returns a failure: it sets the status and jumps to `escape`.
#pragma once

#include <setjmp.h>
#include <stddef.h>
#include <stdint.h>

#include "daemon/base/status.h"

struct reader {
    const uint8_t *bytes;
    size_t size;
    char place[96]; // what is being read, such as "tensor 7"
    struct status *status;
    jmp_buf escape;
};

// A table that the file leaves out has no fields, so each reads as its default.
struct table {
    struct reader *reader;
    size_t position;
    size_t fields; // the position of the vtable's entries
    size_t field_count;
};

// All `count` items lie inside the file. A vector that the file leaves out is empty.
struct vector {
    struct reader *reader;
    size_t position;
    size_t count;
    size_t item_size;
};

void reader_enter(struct reader *reader, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
_Noreturn void reader_fail(struct reader *reader, enum status_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
_Noreturn void reader_damaged(struct reader *reader, size_t position, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

struct table reader_root(struct reader *reader);
// Bytes that the table at `referrer` names by their position in the file.
struct vector reader_range(struct reader *reader, size_t referrer, uint64_t position,
                           uint64_t size);

// A little-endian integer of 1, 2, 4 or 8 bytes.
int64_t load_signed(const uint8_t *bytes, size_t size);
uint64_t load_unsigned(const uint8_t *bytes, size_t size);

bool table_has(struct table table, unsigned field);
int64_t table_integer(struct table table, unsigned field, size_t size, int64_t fallback);
float table_float(struct table table, unsigned field);
struct table table_child(struct table table, unsigned field);
struct vector table_vector(struct table table, unsigned field, size_t item_size);

static inline int32_t table_int(struct table table, unsigned field)
{
    return (int32_t)table_integer(table, field, 4, 0);
}

static inline int table_byte(struct table table, unsigned field)
{
    return (int)table_integer(table, field, 1, 0);
}

static inline const uint8_t *vector_bytes(struct vector vector)
{
    return vector.reader->bytes + vector.position;
}

// The index must be below the count.
int64_t vector_integer(struct vector vector, size_t index);
// `what` names the items, for an index that is out of range.
struct table vector_table(struct vector vector, int64_t index, const char *what);
