#include "daemon/import/tflite/tensors.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/import/tflite/sparse.h"

// Writers may round a buffer's size up to its alignment.
enum { BUFFER_ALIGNMENT = 16 };

static const struct element {
    size_t size;
    enum dtype plain, quantized;
} elements[] = {
    [TYPE_FLOAT32] = {4, DTYPE_F32, 0},
    [TYPE_FLOAT16] = {2, DTYPE_F16, 0},
    [TYPE_INT32] = {4, DTYPE_S32, 0},
    [TYPE_UINT8] = {1, DTYPE_U8, DTYPE_QASYMM8},
    [TYPE_INT64] = {8, DTYPE_S64, 0},
    [TYPE_BOOL] = {1, DTYPE_BOOL, 0},
    [TYPE_INT16] = {2, DTYPE_S16, DTYPE_QSYMM16},
    [TYPE_INT8] = {1, DTYPE_S8, DTYPE_QASYMM8_SIGNED},
    [TYPE_UINT32] = {4, DTYPE_U32, 0},
    [TYPE_UINT16] = {2, DTYPE_U16, DTYPE_QASYMM16},
};

static void read_stored_shape(struct importer *importer, struct model_tensor *tensor)
{
    struct vector shape = table_vector(tensor->table, TENSOR_SHAPE, 4);
    if (shape.count > MAX_RANK) {
        tensor->obstacle = "tensors of more than 6 dimensions";
        return;
    }
    tensor->description.shape.rank = (int)shape.count;
    for (size_t i = 0; i < shape.count; i++) {
        tensor->description.shape.dims[i] = vector_integer(shape, i);
        if (tensor->description.shape.dims[i] < 0)
            reader_damaged(&importer->reader, shape.position + 4 * i,
                           "dimension %zu of the shape is negative (%" PRId64 ")", i,
                           tensor->description.shape.dims[i]);
    }
}

static void read_quantization(struct importer *importer, struct model_tensor *tensor)
{
    struct table table = table_child(tensor->table, TENSOR_QUANTIZATION);
    struct vector scales = table_vector(table, QUANTIZATION_SCALE, 4);
    struct vector zero_points = table_vector(table, QUANTIZATION_ZERO_POINT, 8);
    if (table_byte(table, QUANTIZATION_DETAILS_TYPE))
        tensor->obstacle = "tensors with custom or blockwise quantization";
    // A lone scale of 0 is how some writers say that there is none.
    if (scales.count == 0 || (scales.count == 1 && vector_integer(scales, 0) == 0))
        return;
    if (zero_points.count > 1 && zero_points.count != scales.count)
        reader_damaged(&importer->reader, zero_points.position,
                       "there are %zu zero points for %zu scales", zero_points.count, scales.count);

    struct tensor *description = &tensor->description;
    description->scale_count = scales.count;
    description->scales = memcpy(import_alloc(importer, scales.count, sizeof(float)),
                                 vector_bytes(scales), scales.count * sizeof(float));
    if (scales.count == 1) {
        int64_t zero_point = zero_points.count ? vector_integer(zero_points, 0) : 0;
        if (zero_point < INT32_MIN || zero_point > INT32_MAX)
            reader_damaged(&importer->reader, zero_points.position,
                           "the zero point %" PRId64 " is out of range", zero_point);
        description->dtype = elements[tensor->type].quantized;
        description->zero_point = (int32_t)zero_point;
        return;
    }
    description->dtype = DTYPE_QSYMM8_PER_CHANNEL;
    description->axis = table_int(table, QUANTIZATION_AXIS);
    bool is_symmetric = tensor->type == TYPE_INT8;
    for (size_t i = 0; i < zero_points.count; i++)
        is_symmetric = is_symmetric && vector_integer(zero_points, i) == 0;
    if (!is_symmetric)
        tensor->obstacle = "per-channel tensors that are not symmetric int8";
}

static struct model_tensor *read_tensor(struct importer *importer, int64_t index)
{
    struct model_tensor *tensor = import_alloc(importer, 1, sizeof(*tensor));
    tensor->table = vector_table(importer->tensor_tables, index, "tensor");
    char *name = import_text(importer, table_vector(tensor->table, TENSOR_NAME, 1));
    if (!name[0])
        name = import_printf(importer, "tensor_%" PRId64, index);
    tensor->type = table_byte(tensor->table, TENSOR_TYPE);
    tensor->description = (struct tensor){.name = name, .axis = -1};
    read_stored_shape(importer, tensor);

    if ((unsigned)tensor->type >= COUNT_OF(elements) || !elements[tensor->type].size) {
        const char *type = element_type_name(tensor->type);
        tensor->obstacle =
            type ? import_printf(importer, "%s tensors", type)
                 : import_printf(importer, "tensors of unknown type %d", tensor->type);
        return tensor;
    }
    tensor->description.dtype = elements[tensor->type].plain;
    if (elements[tensor->type].quantized)
        read_quantization(importer, tensor);
    if (table_byte(tensor->table, TENSOR_IS_VARIABLE))
        tensor->obstacle = "variable tensors";
    return tensor;
}

struct model_tensor *import_tensor(struct importer *importer, struct vector indices, size_t index)
{
    struct reader *reader = &importer->reader;
    int64_t number = vector_integer(indices, index);
    if ((uint64_t)number >= importer->tensor_tables.count)
        reader_damaged(reader, indices.position + 4 * index,
                       "tensor index %" PRId64 " is out of range: the file has %zu", number,
                       importer->tensor_tables.count);
    if (!importer->tensors[number]) {
        char place[sizeof(reader->place)];
        memcpy(place, reader->place, sizeof(place));
        reader_enter(reader, "tensor %" PRId64, number);
        importer->tensors[number] = read_tensor(importer, number);
        reader_enter(reader, "%s", place);
    }
    return importer->tensors[number];
}

static struct vector stored_bytes(struct importer *importer, uint32_t index)
{
    struct reader *reader = &importer->reader;
    if (!index)
        return reader_range(reader, 0, 0, 0);
    struct table buffer = vector_table(importer->buffer_tables, index, "buffer");
    uint64_t offset = (uint64_t)table_integer(buffer, BUFFER_OFFSET, 8, 0);
    // The converter's placeholder for an offset is 1.
    return offset > 1 ? reader_range(reader, buffer.position, offset,
                                     (uint64_t)table_integer(buffer, BUFFER_SIZE, 8, 0))
                      : table_vector(buffer, BUFFER_DATA, 1);
}

const void *constant_data(struct importer *importer, struct model_tensor *tensor)
{
    struct tensor *description = &tensor->description;
    if (description->data || tensor->is_computed || tensor->obstacle)
        return description->data;
    const uint32_t index = (uint32_t)table_int(tensor->table, TENSOR_BUFFER);
    const size_t item_size = elements[tensor->type].size;
    const int64_t size = size_multiply(shape_elements(&description->shape), (int64_t)item_size);
    struct vector data = stored_bytes(importer, index);
    if (table_has(tensor->table, TENSOR_SPARSITY)) {
        data.item_size = item_size;
        data.count /= item_size;
        description->data = expand_sparse(importer, table_child(tensor->table, TENSOR_SPARSITY),
                                          &description->shape, data);
    } else if (data.count || !size) {
        if (data.count < (uint64_t)size || data.count > (uint64_t)round_up(size, BUFFER_ALIGNMENT))
            reader_damaged(&importer->reader, data.position,
                           "tensor '%s' needs %" PRId64 " bytes, but its buffer %" PRIu32
                           " holds %zu",
                           description->name, size, index, data.count);
        description->data = vector_bytes(data);
    }
    return description->data;
}

struct model_tensor *constant_copy(struct importer *importer, const struct model_tensor *tensor)
{
    struct model_tensor *copy = import_alloc(importer, 1, sizeof(*copy));
    *copy = *tensor;
    copy->built = NULL;
    copy->dequantized = NULL;
    return copy;
}

struct tensor *graph_tensor(struct importer *importer, struct model_tensor *tensor)
{
    if (!tensor)
        return NULL;
    if (!tensor->built && constant_data(importer, tensor))
        tensor->description.shape_is_stated = true;
    if (!tensor->built && import_is_building(importer))
        tensor->built = graph_add_tensor(importer->graph, &tensor->description, &importer->refusal);
    return import_is_building(importer) ? tensor->built : NULL;
}

struct model_tensor *intermediate_tensor(struct importer *importer,
                                         const struct model_tensor *tensor,
                                         const struct model_tensor *encoding)
{
    struct model_tensor *step = import_alloc(importer, 1, sizeof(*step));
    *step = (struct model_tensor){.table = tensor->table,
                                  .type = encoding->type,
                                  .description = tensor_detached(&encoding->description),
                                  .is_computed = true,
                                  .is_batched = tensor->is_batched};
    step->description.name = tensor->description.name;
    step->description.shape = *shape_of(tensor);
    return step;
}
