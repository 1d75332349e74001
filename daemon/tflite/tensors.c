// Turns the file's tensors into the graph's. Only those that are used are read.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "daemon/tflite/importer.h"

// Writers may round a buffer's size up to its alignment.
enum { BUFFER_ALIGNMENT = 16 };

static const struct storage {
    size_t size;
    Armcld__V1__Dtype plain, quantized;
} storages[] = {
    [TYPE_FLOAT32] = {4, ARMCLD__V1__DTYPE__DTYPE_F32, 0},
    [TYPE_FLOAT16] = {2, ARMCLD__V1__DTYPE__DTYPE_F16, 0},
    [TYPE_INT32] = {4, ARMCLD__V1__DTYPE__DTYPE_S32, 0},
    [TYPE_UINT8] = {1, ARMCLD__V1__DTYPE__DTYPE_U8, ARMCLD__V1__DTYPE__DTYPE_QASYMM8},
    [TYPE_INT64] = {8, ARMCLD__V1__DTYPE__DTYPE_S64, 0},
    [TYPE_INT16] = {2, ARMCLD__V1__DTYPE__DTYPE_S16, ARMCLD__V1__DTYPE__DTYPE_QSYMM16},
    [TYPE_INT8] = {1, ARMCLD__V1__DTYPE__DTYPE_S8, ARMCLD__V1__DTYPE__DTYPE_QASYMM8_SIGNED},
    [TYPE_UINT32] = {4, ARMCLD__V1__DTYPE__DTYPE_U32, 0},
    [TYPE_UINT16] = {2, ARMCLD__V1__DTYPE__DTYPE_U16, ARMCLD__V1__DTYPE__DTYPE_QASYMM16},
};

static void read_shape(struct importer *importer, struct model_tensor *tensor)
{
    struct vector shape = table_vector(tensor->table, TENSOR_SHAPE, 4);
    if (shape.count > MODEL_MAX_RANK) {
        tensor->obstacle = "tensors of more than 6 dimensions";
        return;
    }
    tensor->rank = shape.count;
    for (size_t i = 0; i < shape.count; i++) {
        tensor->dims[i] = vector_integer(shape, i);
        if (tensor->dims[i] < 0)
            reader_damaged(&importer->reader, shape.position + 4 * i,
                           "dimension %zu of the shape is negative (%" PRId64 ")", i,
                           tensor->dims[i]);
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

    Armcld__V1__Tensor *message = &tensor->message;
    message->n_scale = scales.count;
    message->scale = import_alloc(importer, scales.count, sizeof(float));
    memcpy(message->scale, vector_bytes(scales), scales.count * sizeof(float));
    if (scales.count == 1) {
        int64_t zero_point = zero_points.count ? vector_integer(zero_points, 0) : 0;
        if (zero_point < INT32_MIN || zero_point > INT32_MAX)
            reader_damaged(&importer->reader, zero_points.position,
                           "the zero point %" PRId64 " is out of range", zero_point);
        message->dtype = storages[tensor->type].quantized;
        message->has_zero_point = true;
        message->zero_point = (int32_t)zero_point;
        return;
    }
    message->dtype = ARMCLD__V1__DTYPE__DTYPE_QSYMM8_PER_CHANNEL;
    message->has_axis = true;
    message->axis = table_int(table, QUANTIZATION_AXIS);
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
    tensor->name = import_text(importer, table_vector(tensor->table, TENSOR_NAME, 1));
    if (!tensor->name[0]) {
        tensor->name = import_alloc(importer, 32, 1);
        snprintf(tensor->name, 32, "tensor_%" PRId64, index);
    }
    tensor->type = table_byte(tensor->table, TENSOR_TYPE);
    armcld__v1__tensor__init(&tensor->message);
    tensor->message.name = tensor->name;
    read_shape(importer, tensor);

    if ((unsigned)tensor->type >= COUNT_OF(storages) || !storages[tensor->type].size) {
        const char *type = element_type_name(tensor->type);
        char *text = import_alloc(importer, 32, 1);
        if (type)
            snprintf(text, 32, "%s tensors", type);
        else
            snprintf(text, 32, "tensors of unknown type %d", tensor->type);
        tensor->obstacle = text;
        return tensor;
    }
    tensor->message.has_dtype = true;
    tensor->message.dtype = storages[tensor->type].plain;
    if (storages[tensor->type].quantized)
        read_quantization(importer, tensor);
    if (table_byte(tensor->table, TENSOR_IS_VARIABLE))
        tensor->obstacle = "variable tensors";
    if (table_has(tensor->table, TENSOR_SPARSITY))
        tensor->obstacle = "sparse tensors";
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

bool constant_data(struct importer *importer, const struct model_tensor *tensor,
                   struct vector *data)
{
    if (tensor->is_computed || tensor->obstacle)
        return false;
    struct reader *reader = &importer->reader;
    size_t item_size = storages[tensor->type].size;
    int64_t count = 1;
    for (size_t i = 0; i < tensor->rank; i++)
        count = size_multiply(count, tensor->dims[i]);
    int64_t size = size_multiply(count, (int64_t)item_size);

    *data = reader_range(reader, 0, 0, 0);
    uint32_t index = (uint32_t)table_int(tensor->table, TENSOR_BUFFER);
    if (index) {
        struct table buffer = vector_table(importer->buffer_tables, index, "buffer");
        uint64_t offset = (uint64_t)table_integer(buffer, BUFFER_OFFSET, 8, 0);
        // The converter's placeholder for an offset is 1.
        *data = offset > 1 ? reader_range(reader, buffer.position, offset,
                                          (uint64_t)table_integer(buffer, BUFFER_SIZE, 8, 0))
                           : table_vector(buffer, BUFFER_DATA, 1);
    }
    if (data->count == 0 && size != 0)
        return false;
    if (data->count < (uint64_t)size || data->count > (uint64_t)round_up(size, BUFFER_ALIGNMENT))
        reader_damaged(reader, data->position,
                       "tensor '%s' needs %" PRId64 " bytes, but its buffer %" PRIu32 " holds %zu",
                       tensor->name, size, index, data->count);
    data->item_size = item_size;
    data->count = (size_t)count;
    return true;
}

uint32_t tensor_id(struct importer *importer, struct model_tensor *tensor)
{
    if (tensor->is_in_graph)
        return tensor->id;
    struct vector data;
    if (constant_data(importer, tensor, &data)) {
        tensor->message.has_data = true;
        tensor->message.data =
            (ProtobufCBinaryData){data.count * data.item_size, (uint8_t *)vector_bytes(data)};
        state_shape(importer, tensor);
    }
    tensor->is_in_graph = true;
    tensor->id = (uint32_t)importer->graph_tensors.count;
    import_append(importer, &importer->graph_tensors, &tensor->message);
    return tensor->id;
}

void state_shape(struct importer *importer, struct model_tensor *tensor)
{
    Armcld__V1__Shape *shape = import_alloc(importer, 1, sizeof(*shape));
    armcld__v1__shape__init(shape);
    shape->n_dims = tensor->rank;
    shape->dims = copy_int64(importer, tensor->dims, tensor->rank);
    if (tensor->is_batched)
        shape->dims[0] = importer->batch;
    tensor->message.shape = shape;
}

struct model_tensor *intermediate_tensor(struct importer *importer,
                                         const struct model_tensor *tensor,
                                         const struct model_tensor *encoding)
{
    struct model_tensor *copy = import_alloc(importer, 1, sizeof(*copy));
    *copy = *tensor;
    copy->is_computed = true;
    copy->is_in_graph = false;
    copy->message = encoding->message;
    copy->message.name = tensor->name;
    copy->message.shape = NULL;
    copy->message.has_data = false;
    return copy;
}
