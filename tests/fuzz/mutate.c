#include "tests/fuzz/mutate.h"

#include <math.h>
#include <string.h>

#include "daemon/base/util.h"

// Keeps one of the scalars seen so far, each with the same chance.
struct choice {
    unsigned seed;
    unsigned seen;
    const ProtobufCFieldDescriptor *field;
    void *value;
    protobuf_c_boolean *present;
    size_t *count;
};

static unsigned below(struct choice *choice, size_t bound)
{
    return (unsigned)((uint64_t)rand_r(&choice->seed) * bound / (RAND_MAX + UINT64_C(1)));
}

static size_t scalar_size(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_UINT64:
        return 8;
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE:
        return 0;
    default:
        return 4;
    }
}

static void visit(struct choice *choice, ProtobufCMessage *message)
{
    for (unsigned i = 0; message && i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        const bool repeats = field->label == PROTOBUF_C_LABEL_REPEATED;
        const bool in_oneof = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
        void *quantifier = (char *)message + field->quantifier_offset;
        char *values = (char *)message + field->offset;
        size_t count = in_oneof ? *(uint32_t *)quantifier == field->id : 1;
        if (repeats) {
            count = *(size_t *)quantifier;
            values = *(char **)values;
        }
        for (size_t j = 0; j < count; j++) {
            if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
                visit(choice, ((ProtobufCMessage **)values)[j]);
            } else if (scalar_size(field->type) && below(choice, ++choice->seen) == 0) {
                choice->field = field;
                choice->value = values + j * scalar_size(field->type);
                choice->present = repeats || in_oneof ? NULL : quantifier;
                choice->count = repeats ? quantifier : NULL;
            }
        }
    }
}

static void change(struct choice *choice)
{
    static const float floats[] = {0, -1, 1, 0.5F, 1e-38F, 1e-10F, 1e10F, 3e38F, INFINITY, NAN};
    if (choice->count && below(choice, 16) == 0) {
        --*choice->count;
        return;
    }
    if (choice->present)
        *choice->present = below(choice, 16) != 0;
    if (choice->field->type == PROTOBUF_C_TYPE_FLOAT) {
        *(float *)choice->value = floats[below(choice, COUNT_OF(floats))];
        return;
    }
    const size_t size = scalar_size(choice->field->type);
    uint64_t value = below(choice, 16);
    if (below(choice, 2))
        value = (UINT64_C(1) << below(choice, below(choice, 4) ? 32 : 8 * size)) - below(choice, 2);
    if (below(choice, 8) == 0)
        value = -value;
    memcpy(choice->value, &value, size);
}

size_t mutate_message(const ProtobufCMessageDescriptor *type, uint8_t *data, size_t size,
                      size_t max_size, unsigned seed)
{
    struct choice choice = {.seed = seed};
    ProtobufCMessage *message =
        below(&choice, 4) ? protobuf_c_message_unpack(type, NULL, size, data) : NULL;
    if (!message)
        return LLVMFuzzerMutate(data, size, max_size);
    visit(&choice, message);
    if (choice.field)
        change(&choice);
    if (protobuf_c_message_get_packed_size(message) <= max_size)
        size = protobuf_c_message_pack(message, data);
    protobuf_c_message_free_unpacked(message, NULL);
    return size;
}
