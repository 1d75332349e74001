#include "daemon/import/onnx/constants.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "daemon/import/onnx/steps.h"

#define TYPE(name) ONNX__TENSOR_PROTO__DATA_TYPE__##name

enum dtype onnx_stored_dtype(int64_t type)
{
    static const enum dtype dtypes[] = {[TYPE(FLOAT)] = DTYPE_F32,   [TYPE(UINT8)] = DTYPE_U8,
                                        [TYPE(INT8)] = DTYPE_S8,     [TYPE(UINT16)] = DTYPE_U16,
                                        [TYPE(INT16)] = DTYPE_S16,   [TYPE(INT32)] = DTYPE_S32,
                                        [TYPE(INT64)] = DTYPE_S64,   [TYPE(BOOL)] = DTYPE_BOOL,
                                        [TYPE(FLOAT16)] = DTYPE_F16, [TYPE(UINT32)] = DTYPE_U32};
    return type >= 0 && type < (int64_t)COUNT_OF(dtypes) ? dtypes[type] : 0;
}

const char *onnx_type_name(int64_t type)
{
    const ProtobufCEnumValue *known =
        protobuf_c_enum_descriptor_get_value(&onnx__tensor_proto__data_type__descriptor, (int)type);
    return known ? known->name : "4-bit or 8-bit float";
}

enum dtype onnx_computed_dtype(struct onnx_node *node, int64_t type)
{
    if (type == TYPE(DOUBLE) || type == TYPE(FLOAT16))
        return DTYPE_F32;
    if (!onnx_stored_dtype(type))
        onnx_unsupported(node, "with %s tensors", onnx_type_name(type));
    return onnx_stored_dtype(type);
}

struct external {
    struct wire location, data;
};

static int by_location(const void *left, const void *right)
{
    const struct wire a = ((const struct external *)left)->location,
                      b = ((const struct external *)right)->location;
    return a.size != b.size ? (a.size > b.size) - (a.size < b.size)
                            : memcmp(a.bytes, b.bytes, a.size);
}

void onnx_list_externals(struct onnx_node *node)
{
    struct wire rest = node->import->file.attached;
    for (struct external file; onnx_next_external(&rest, &file.location, &file.data);)
        if (!tsearch(compose_copy(&node->composer, &file, sizeof(file)), &node->import->externals,
                     by_location))
            compose_fail(&node->composer, STATUS_OUT_OF_MEMORY, "out of memory");
    if (rest.size)
        onnx_invalid(node,
                     "the external files after the model are damaged, %zu bytes before their end",
                     rest.size);
}

static const char *external_entry(const Onnx__TensorProto *proto, const char *key)
{
    for (size_t i = 0; i < proto->n_external_data; i++)
        if (!strcmp(proto->external_data[i]->key ?: "", key))
            return proto->external_data[i]->value;
    return NULL;
}

static struct wire external_bytes(struct onnx_node *node, const Onnx__TensorProto *proto,
                                  const char *name, size_t size)
{
    const char *location = external_entry(proto, "location") ?: "",
               *offset_text = external_entry(proto, "offset") ?: "0";
    const struct external wanted = {.location = {(const uint8_t *)location, strlen(location)}};
    struct external *const *found = tfind(&wanted, &node->import->externals, by_location);
    if (!found)
        onnx_invalid(
            node,
            "tensor '%s' lies in the external file '%s', which did not come with the model; "
            "load the model by its path, through a client library or armclctl",
            name, onnx_text(&node->composer, location));
    const struct wire file = (*found)->data;
    char *end;
    const unsigned long long offset = strtoull(offset_text, &end, 10);
    if (*end || offset > file.size || size > file.size - offset)
        onnx_invalid(node, "tensor '%s' needs %zu bytes at offset %s of '%s', which has %zu", name,
                     size, onnx_text(&node->composer, offset_text),
                     onnx_text(&node->composer, location), file.size);
    const char *length = external_entry(proto, "length");
    return (struct wire){file.bytes + offset, length ? strtoul(length, NULL, 10) : size};
}

// The list that holds elements of this type, each in a word of `width` bytes.
static struct wire typed_list(const Onnx__TensorProto *proto, size_t *width)
{
    const int32_t type = proto->data_type;
    const bool is_wide = type == TYPE(DOUBLE) || type == TYPE(INT64) || type == TYPE(UINT32);
    *width = is_wide ? 8 : 4;
    if (type == TYPE(FLOAT))
        return (struct wire){(const uint8_t *)proto->float_data, proto->n_float_data * 4};
    if (type == TYPE(DOUBLE))
        return (struct wire){(const uint8_t *)proto->double_data, proto->n_double_data * 8};
    if (type == TYPE(INT64))
        return (struct wire){(const uint8_t *)proto->int64_data, proto->n_int64_data * 8};
    if (type == TYPE(UINT32))
        return (struct wire){(const uint8_t *)proto->uint64_data, proto->n_uint64_data * 8};
    return (struct wire){(const uint8_t *)proto->int32_data, proto->n_int32_data * 4};
}

static const void *narrowed(struct onnx_node *node, const uint8_t *words, size_t width,
                            const struct tensor *tensor)
{
    const size_t size = (size_t)dtype_info(tensor->dtype)->size,
                 count = (size_t)tensor_elements(tensor);
    if (width == size && count)
        return words;
    uint8_t *elements = onnx_alloc(node, (int64_t)count, size);
    for (size_t i = 0; i < count; i++) {
        double wide;
        if (tensor->dtype != DTYPE_F32) {
            memcpy(elements + i * size, words + i * width, size);
        } else {
            memcpy(&wide, words + i * width, sizeof(wide));
            memcpy(elements + i * size, &(float){(float)wide}, size);
        }
    }
    return elements;
}

struct value onnx_constant(struct onnx_node *node, const Onnx__TensorProto *proto)
{
    const enum dtype computed = onnx_computed_dtype(node, proto->data_type);
    struct tensor stored = {.name = onnx_text(&node->composer, proto->name),
                            .dtype = onnx_stored_dtype(proto->data_type) ?: computed};
    if (proto->n_dims > MAX_RANK)
        onnx_unsupported(node, "with more than %d axes", MAX_RANK);
    for (; (size_t)stored.shape.rank < proto->n_dims; stored.shape.rank++)
        if ((stored.shape.dims[stored.shape.rank] = proto->dims[stored.shape.rank]) < 0)
            onnx_invalid(node, "tensor '%s' has a size of %" PRId64 "; none may be negative",
                         stored.name, proto->dims[stored.shape.rank]);
    struct status status;
    if (!tensor_check_size(&stored, node->composer.graph->limits.tensor_bytes, &status))
        compose_fail(&node->composer, status.code, "%s", status.message);

    const size_t count = (size_t)tensor_elements(&stored);
    size_t width =
        proto->data_type == TYPE(DOUBLE) ? sizeof(double) : (size_t)dtype_info(stored.dtype)->size;
    const struct wire bytes = proto->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL
                                  ? external_bytes(node, proto, stored.name, count * width)
                              : proto->raw_data.len
                                  ? (struct wire){proto->raw_data.data, proto->raw_data.len}
                                  : typed_list(proto, &width);
    if (bytes.size != (uint64_t)count * width)
        onnx_invalid(node, "tensor '%s' has shape %s, but data for %zu elements", stored.name,
                     shape_text(&stored.shape).text, bytes.size / width);
    struct tensor *tensor = compose_constant(&node->composer, &stored, stored.shape,
                                             narrowed(node, bytes.bytes, width, &stored));
    tensor->name = *stored.name ? stored.name : tensor->name;
    return value_cast(node, value_of(tensor), computed);
}
