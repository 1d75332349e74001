#include "daemon/server/recipe.h"

#include <stdio.h>
#include <string.h>

#include "daemon/base/text.h"
#include "daemon/import/message/decode.h"

enum { MAX_PIPELINE_BYTES = 4096 };

static bool read_input_shape(struct pool *pool, const Armcld__V1__InputShape *message,
                             struct input_shape *copy, struct status *status)
{
    const Armcld__V1__Shape *shape = message->shape;
    if (!shape || message->input_case == ARMCLD__V1__INPUT_SHAPE__INPUT__NOT_SET)
        return status_fail(status, STATUS_PARAM,
                           "an entry of input_shapes needs a shape, and a name or an index");
    if (shape->n_dims > MAX_RANK)
        return status_fail(status, STATUS_RANK,
                           "an entry of input_shapes has %zu dimensions; the limit is %d",
                           shape->n_dims, MAX_RANK);
    for (; (size_t)copy->shape.rank < shape->n_dims; copy->shape.rank++)
        copy->shape.dims[copy->shape.rank] = shape->dims[copy->shape.rank];
    if (message->input_case == ARMCLD__V1__INPUT_SHAPE__INPUT_INDEX) {
        copy->index = message->index;
        return true;
    }
    // No input's name is this long.
    copy->name = pool_printf(pool, "%.256s", message->name);
    return copy->name || status_out_of_memory(status);
}

static bool read_import_options(struct recipe *recipe, const Armcld__V1__PrepareOptions *message,
                                struct status *status)
{
    struct check_options *check = &recipe->check;
    const size_t count = message->n_input_shapes;
    if (message->batch_size && check->format == ARMCLD__V1__FORMAT__FORMAT_GRAPH)
        return status_fail(status, STATUS_PARAM,
                           "batch_size is %u, but it is only for model files; a graph states its "
                           "own shapes",
                           message->batch_size);
    if (count && check->format == ARMCLD__V1__FORMAT__FORMAT_GRAPH)
        return status_fail(status, STATUS_PARAM,
                           "input_shapes is only for model files; a graph states its own shapes");
    if (count > MAX_GRAPH_PORTS)
        return status_fail(status, STATUS_LIMIT, "input_shapes has %zu entries; the limit is %d",
                           count, MAX_GRAPH_PORTS);
    struct input_shape *shapes = pool_alloc(&recipe->pool, count, sizeof(*shapes));
    if (!shapes)
        return status_out_of_memory(status);
    for (size_t i = 0; i < count; i++)
        if (!read_input_shape(&recipe->pool, message->input_shapes[i], &shapes[i], status))
            return false;
    check->import = (struct import_options){message->batch_size, shapes, count, false};
    return true;
}

static void *allocate(void *pool, size_t size)
{
    return pool_alloc(pool, size, 1);
}

static void free_with_pool(void *pool, void *bytes)
{
    (void)pool;
    (void)bytes;
}

static bool read_name(struct recipe *recipe, int part, const char *name, struct status *status)
{
    if (!name)
        return true;
    if (recipe->check.format == ARMCLD__V1__FORMAT__FORMAT_GRAPH)
        return status_fail(status, STATUS_PARAM,
                           "the model '@%.64s' is named, so the format must be that of model files",
                           name);
    recipe->names[part] = pool_printf(&recipe->pool, "%.*s", MAX_NAME_BYTES + 1, name);
    return recipe->names[part] || status_out_of_memory(status);
}

static bool read_pipeline(struct recipe *recipe, const Armcld__V1__Pipeline *message,
                          struct status *status)
{
    uint8_t bytes[MAX_PIPELINE_BYTES];
    const size_t size = armcld__v1__pipeline__get_packed_size(message);
    if (recipe->check.format == ARMCLD__V1__FORMAT__FORMAT_GRAPH)
        return status_fail(status, STATUS_PARAM,
                           "a pipeline is only for model files; in a graph, use convert_frame");
    if (!message_is_known(&message->base, status))
        return false;
    if (size > sizeof(bytes))
        return status_fail(status, STATUS_LIMIT,
                           "the pipeline's options have %zu bytes; the limit is %zu", size,
                           sizeof(bytes));
    if (message->classifier_name && message->classifier_bytes)
        return status_fail(status, STATUS_PARAM,
                           "both classifier_name and classifier_bytes are set; give one");
    ProtobufCAllocator allocator = {allocate, free_with_pool, &recipe->pool};
    recipe->check.pipeline =
        armcld__v1__pipeline__unpack(&allocator, armcld__v1__pipeline__pack(message, bytes), bytes);
    return (recipe->check.pipeline || status_out_of_memory(status)) &&
           read_name(recipe, PART_CLASSIFIER, message->classifier_name, status);
}

bool recipe_read(struct recipe *recipe, const Armcld__V1__Source *message, bool is_prepare,
                 struct status *status)
{
    const Armcld__V1__PrepareOptions *options = message->options;
    if (!protobuf_c_enum_descriptor_get_value(&armcld__v1__format__descriptor,
                                              (int)message->format))
        return status_fail(status, STATUS_UNSUPPORTED,
                           "the format is %d; it must be 0 (a graph) or 1 (a model file)",
                           (int)message->format);
    recipe->check = check_options_for(message->format, is_prepare);
    if ((options && !read_import_options(recipe, options, status)) ||
        (options && options->pipeline && !read_pipeline(recipe, options->pipeline, status)) ||
        !read_name(recipe, PART_MODEL, message->model_name, status))
        return false;
    recipe->check.import.open_batch_is_one = message->model_name != NULL;
    snprintf(recipe->title, sizeof(recipe->title), "%s%s",
             message->model_name && !message->title ? "@" : "",
             message->title ?: message->model_name ?: "");
    text_make_one_line(recipe->title);
    return model_options_read(&recipe->options, options, status);
}

void recipe_clear(struct recipe *recipe)
{
    pool_free(&recipe->pool);
}
