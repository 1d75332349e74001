#include "client/lib/graph.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/lib/external.h"

void *graph_check_memory(armcld_graph *graph, void *memory)
{
    if (!memory)
        failure_set(&graph->failure, ARMCLD_ERROR_OUT_OF_MEMORY, "the client is out of memory");
    return memory;
}

void *graph_copy(armcld_graph *graph, const void *data, size_t count, size_t size)
{
    if (!data && count) {
        failure_set(&graph->failure, ARMCLD_ERROR_USAGE, "an array of %zu items is NULL", count);
        return NULL;
    }
    void *copy = graph_check_memory(graph, reallocarray(NULL, count ? count : 1, size));
    return copy && count ? memcpy(copy, data, count * size) : copy;
}

char *graph_copy_text(armcld_graph *graph, const char *text)
{
    return text ? graph_check_memory(graph, strdup(text)) : NULL;
}

void *graph_new_message(armcld_graph *graph, const ProtobufCMessageDescriptor *type, size_t size)
{
    void *message = graph_check_memory(graph, calloc(1, size));
    if (message)
        protobuf_c_message_init(type, message);
    return message;
}

bool graph_append(armcld_graph *graph, void *array, size_t *count, const void *item, size_t size)
{
    char *items;
    memcpy(&items, array, sizeof items);
    // The capacity is the next power of two.
    if ((*count & (*count - 1)) == 0) {
        items = graph_check_memory(graph, reallocarray(items, *count ? 2 * *count : 1, size));
        if (!items)
            return false;
        memcpy(array, &items, sizeof items);
    }
    memcpy(items + (*count)++ * size, item, size);
    return true;
}

bool graph_is_open(armcld_graph *graph)
{
    if (graph && !graph->wire)
        failure_set(&graph->failure, ARMCLD_ERROR_USAGE,
                    "a graph that came from bytes or a file takes no tensors or nodes");
    return graph && !graph->failure.code;
}

static armcld_graph *graph_new_empty(armcld_format format)
{
    armcld_graph *graph = calloc(1, sizeof *graph);
    if (!graph)
        return NULL;
    graph->format = format;
    graph->options =
        graph_new_message(graph, &armcld__v1__prepare_options__descriptor, sizeof *graph->options);
    if (!graph->options) {
        armcld_graph_free(graph);
        return NULL;
    }
    return graph;
}

armcld_graph *armcld_graph_new(void)
{
    armcld_graph *graph = graph_new_empty(ARMCLD_FORMAT_GRAPH);
    if (graph)
        graph->wire = graph_new_message(graph, &armcld__v1__graph__descriptor, sizeof *graph->wire);
    return graph;
}

armcld_graph *armcld_graph_from_bytes(armcld_format format, const void *bytes, size_t size)
{
    armcld_graph *graph = graph_new_empty(format);
    if (graph) {
        graph->bytes = graph_copy(graph, bytes, size, 1);
        graph->size = size;
    }
    return graph;
}

bool graph_read_all(armcld_graph *graph, int fd)
{
    size_t capacity = 0;
    for (;;) {
        if (graph->size == capacity) {
            capacity = capacity ? 2 * capacity : 1 << 16;
            uint8_t *larger = realloc(graph->bytes, capacity);
            if (!larger)
                return false;
            graph->bytes = larger;
        }
        ssize_t count = read(fd, graph->bytes + graph->size, capacity - graph->size);
        if (count == 0)
            return true;
        if (count < 0 && errno != EINTR)
            return false;
        graph->size += count > 0 ? (size_t)count : 0;
        if (graph->size >= MAX_FILE_BYTES) {
            errno = EFBIG;
            return false;
        }
    }
}

armcld_graph *armcld_graph_from_file(armcld_format format, const char *path)
{
    armcld_graph *graph = graph_new_empty(format);
    if (!graph)
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT && *path == '@' && format == ARMCLD_FORMAT_MODEL) {
        graph->model_name = graph_copy_text(graph, path + 1);
        return graph;
    }
    struct stat file = {0};
    if (fd >= 0 && fstat(fd, &file) == 0 && file.st_size >= (off_t)MAX_FILE_BYTES)
        failure_set(&graph->failure, ARMCLD_ERROR_LIMIT,
                    "%s has %lld bytes; a model must be under 1 GiB", path,
                    (long long)file.st_size);
    else if (fd < 0 || !graph_read_all(graph, fd))
        failure_set(&graph->failure, ARMCLD_ERROR_FILE, "cannot read %s: %m", path);
    else if (format == ARMCLD_FORMAT_MODEL)
        graph_attach_external(graph, path);
    if (fd >= 0)
        close(fd);
    graph->title = graph_copy_text(graph, basename(path));
    return graph;
}

void armcld_graph_free(armcld_graph *graph)
{
    if (!graph)
        return;
    armcld__v1__graph__free_unpacked(graph->wire, NULL);
    armcld__v1__prepare_options__free_unpacked(graph->options, NULL);
    failure_clear(&graph->failure);
    free(graph->model_name);
    free(graph->title);
    free(graph->bytes);
    free(graph);
}

armcld_error armcld_graph_error(const armcld_graph *graph)
{
    return graph ? failure_report(&graph->failure) : error_no_memory();
}

armcld_error armcld_graph_serialize(armcld_graph *graph, const void **bytes, size_t *size)
{
    armcld_error error = armcld_graph_error(graph);
    if (error)
        return error;
    if (graph->wire) {
        free(graph->bytes);
        graph->size = armcld__v1__graph__get_packed_size(graph->wire);
        graph->bytes = malloc(graph->size + 1);
        if (!graph->bytes)
            return error_no_memory();
        armcld__v1__graph__pack(graph->wire, graph->bytes);
    }
    *bytes = graph->bytes;
    *size = graph->size;
    return ARMCLD_OK;
}

void armcld_graph_set_batch_size(armcld_graph *graph, uint32_t batch_size)
{
    if (!graph)
        return;
    graph->options->has_batch_size = true;
    graph->options->batch_size = batch_size;
}

// The entry for an input, which is added if there is none yet. `name` may be NULL.
static Armcld__V1__InputShape *input_shape_entry(armcld_graph *graph, const char *name,
                                                 uint32_t index)
{
    Armcld__V1__PrepareOptions *options = graph->options;
    const Armcld__V1__InputShape__InputCase kind =
        name ? ARMCLD__V1__INPUT_SHAPE__INPUT_NAME : ARMCLD__V1__INPUT_SHAPE__INPUT_INDEX;
    for (size_t i = 0; i < options->n_input_shapes; i++) {
        Armcld__V1__InputShape *entry = options->input_shapes[i];
        if (entry->input_case == kind &&
            (name ? !strcmp(entry->name, name) : entry->index == index))
            return entry;
    }
    Armcld__V1__InputShape *entry =
        graph_new_message(graph, &armcld__v1__input_shape__descriptor, sizeof *entry);
    if (!entry || !graph_append(graph, &options->input_shapes, &options->n_input_shapes, &entry,
                                sizeof(void *))) {
        free(entry);
        return NULL;
    }
    entry->input_case = kind;
    if (name)
        entry->name = graph_copy_text(graph, name);
    else
        entry->index = index;
    entry->shape = graph_new_message(graph, &armcld__v1__shape__descriptor, sizeof *entry->shape);
    return entry;
}

static void set_input_shape(armcld_graph *graph, const char *name, size_t index, size_t rank,
                            const int64_t *dims)
{
    if (!graph || graph->failure.code)
        return;
    const Armcld__V1__InputShape *entry =
        input_shape_entry(graph, name, index < UINT32_MAX ? (uint32_t)index : UINT32_MAX);
    if (!entry || !entry->shape)
        return;
    free(entry->shape->dims);
    entry->shape->dims = graph_copy(graph, dims, rank, sizeof *dims);
    entry->shape->n_dims = entry->shape->dims ? rank : 0;
}

void armcld_graph_set_input_shape(armcld_graph *graph, const char *name, size_t rank,
                                  const int64_t *dims)
{
    set_input_shape(graph, name ? name : "", 0, rank, dims);
}

void armcld_graph_set_input_shape_at(armcld_graph *graph, size_t index, size_t rank,
                                     const int64_t *dims)
{
    set_input_shape(graph, NULL, index, rank, dims);
}

void armcld_graph_use_variant(armcld_graph *graph, const char *variant)
{
    char *name = graph ? graph_copy_text(graph, variant) : NULL;
    if (name && !graph_append(graph, &graph->options->variants, &graph->options->n_variants, &name,
                              sizeof name))
        free(name);
}

void armcld_graph_set_precision(armcld_graph *graph, armcld_precision precision)
{
    if (!graph)
        return;
    // An older daemon would refuse the field.
    graph->options->has_precision = precision != ARMCLD_PRECISION_F32;
    graph->options->precision = (Armcld__V1__Precision)precision;
}

void armcld_graph_set_fusion(armcld_graph *graph, bool enabled)
{
    if (!graph)
        return;
    graph->options->has_fuse = true;
    graph->options->fuse = enabled;
}

void armcld_graph_set_memory_sharing(armcld_graph *graph, bool enabled)
{
    if (!graph)
        return;
    graph->options->has_share_memory = true;
    graph->options->share_memory = enabled;
}

armcld_tensor *armcld_graph_tensor(armcld_graph *graph, const char *name, armcld_dtype dtype)
{
    if (!graph_is_open(graph))
        return NULL;
    armcld_tensor *tensor =
        graph_new_message(graph, &armcld__v1__tensor__descriptor, sizeof *tensor);
    if (!tensor)
        return NULL;
    Armcld__V1__Graph *wire = graph->wire;
    tensor->graph = graph;
    tensor->index = (uint32_t)wire->n_tensors;
    if (!graph_append(graph, &wire->tensors, &wire->n_tensors, &tensor, sizeof(void *))) {
        free(tensor);
        return NULL;
    }
    tensor->wire.name = graph_copy_text(graph, name);
    tensor->wire.has_dtype = dtype != 0;
    tensor->wire.dtype = (Armcld__V1__Dtype)dtype;
    return tensor;
}

armcld_tensor *armcld_graph_input(armcld_graph *graph, const char *name, armcld_dtype dtype,
                                  size_t rank, const int64_t *dims)
{
    armcld_tensor *tensor = armcld_graph_tensor(graph, name, dtype);
    if (tensor)
        graph_append(graph, &graph->wire->inputs, &graph->wire->n_inputs, &tensor->index,
                     sizeof tensor->index);
    return armcld_tensor_set_shape(tensor, rank, dims);
}

armcld_tensor *armcld_graph_constant(armcld_graph *graph, const char *name, armcld_dtype dtype,
                                     size_t rank, const int64_t *dims, const void *data,
                                     size_t size)
{
    armcld_tensor *tensor = armcld_graph_tensor(graph, name, dtype);
    if (tensor) {
        tensor->wire.has_data = true;
        tensor->wire.data = (ProtobufCBinaryData){size, graph_copy(graph, data, size, 1)};
    }
    return armcld_tensor_set_shape(tensor, rank, dims);
}

void armcld_graph_mark_output(armcld_graph *graph, armcld_tensor *tensor)
{
    if (!tensor || !graph_is_open(graph))
        return;
    if (tensor->graph != graph)
        failure_set(&graph->failure, ARMCLD_ERROR_USAGE, "tensor '%s' belongs to another graph",
                    armcld_tensor_name(tensor));
    else
        graph_append(graph, &graph->wire->outputs, &graph->wire->n_outputs, &tensor->index,
                     sizeof tensor->index);
}

armcld_tensor *armcld_graph_output(armcld_graph *graph, const char *name, armcld_dtype dtype)
{
    armcld_tensor *tensor = armcld_graph_tensor(graph, name, dtype);
    armcld_graph_mark_output(graph, tensor);
    return tensor;
}
