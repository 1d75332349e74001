#include "proto/wire.h"

#include <string.h>

enum { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_LENGTH = 2, WIRE_32_BITS = 5 };

static bool take_varint(struct wire *rest, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 64 && rest->size; shift += 7) {
        const uint8_t byte = *rest->bytes++;
        rest->size--;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

bool wire_next(struct wire *rest, struct wire_field *field)
{
    struct wire after = *rest;
    uint64_t key, length;
    if (!take_varint(&after, &key) || key < 8 || key > UINT32_MAX)
        return false;
    const unsigned type = key & 7;
    if (type == WIRE_64_BITS || type == WIRE_32_BITS)
        length = type == WIRE_64_BITS ? 8 : 4;
    else if ((type != WIRE_VARINT && type != WIRE_LENGTH) || !take_varint(&after, &length))
        return false;
    if (type == WIRE_VARINT)
        length = 0;
    if (length > after.size)
        return false;
    *field = (struct wire_field){(uint32_t)(key >> 3),
                                 {type == WIRE_LENGTH ? after.bytes : NULL, (size_t)length}};
    *rest = (struct wire){after.bytes + length, after.size - (size_t)length};
    return true;
}

// The first field is ir_version, and another of the model's follows. A .tflite file may start
// with the same byte, but has its identifier after four.
bool wire_looks_like_onnx(struct wire file)
{
    static const uint8_t next_keys[] = {0x12, 0x1a, 0x22, 0x28, 0x32, 0x3a, 0x42};
    return file.size >= 3 && file.bytes[0] == 0x08 && file.bytes[1] >= 2 && file.bytes[1] < 32 &&
           memchr(next_keys, file.bytes[2], sizeof(next_keys)) &&
           !(file.size >= 8 && memcmp(file.bytes + 4, "TFL3", 4) == 0);
}
