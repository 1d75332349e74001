// Steps through the fields of a serialized protobuf message, with no allocation and no recursion.
// It is for what must be known before a message can safely be unpacked.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct wire {
    const uint8_t *bytes;
    size_t size;
};

struct wire_field {
    uint32_t number;
    struct wire content; // its bytes are NULL unless the field has a length
};

// Takes a field off the front. False at the end, or at a malformed field, which is then left.
bool wire_next(struct wire *rest, struct wire_field *field);

// ONNX has no magic number. This says whether the file opens as one of its models does.
bool wire_looks_like_onnx(struct wire file);
