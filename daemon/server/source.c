#include "daemon/server/source.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/server/handle.h"
#include "daemon/server/loader.h"

struct source {
    struct request request;
    struct loader loader;
    struct pool input_shapes;
    size_t received;
    struct handle *region; // if the bytes are in one
    struct charge bytes, handle_slot;
};

static void source_clear(struct request *request)
{
    struct source *source = (struct source *)request;
    loader_clear(&source->loader);
    pool_free(&source->input_shapes);
    handle_unuse(source->region);
    charge_return(&source->bytes);
    charge_return(&source->handle_slot);
}

static bool source_stop(struct request *request)
{
    return loader_stop(&((struct source *)request)->loader);
}

static void on_checked(struct loader *loader)
{
    charge_return(&CONTAINER_OF(loader, struct source, loader)->bytes);
}

static void on_progress(struct waiter *waiter, Armcld__V1__Progress *progress)
{
    const struct request *request = &CONTAINER_OF(waiter, struct source, loader.waiter)->request;
    connection_reply(request->connection, request->id, &REPLY(PROGRESS, progress, progress));
}

static void finish_prepare(struct source *source)
{
    struct model *model = source->loader.holding->model;
    struct status status;
    const struct handle *handle = handle_add_graph(
        source->request.connection, source->loader.holding, &source->handle_slot, &status);
    if (!handle) {
        request_fail(&source->request, &status);
        return;
    }
    source->loader.holding = NULL;
    Armcld__V1__GraphInfo info = model->graph->info;
    SET(info, handle, handle->id);
    info.variants = (char **)model->variants;
    info.n_variants = model->variant_count;
    SET(info, tuned, model->tuned);
    SET(info, programs, model->programs);
    SET(info, dispatches, model->dispatches);
    SET(info, device_bytes, model->device_bytes);
    request_finish(&source->request, &REPLY(GRAPH, graph, &info));
}

static void refuse_model(struct source *source, const struct status *error)
{
    connection_reply_refusal(source->request.connection, source->request.id, error,
                             &source->loader.outline->info);
    request_free(&source->request);
}

static void on_loaded(struct loader *loader, const struct status *error)
{
    struct source *source = CONTAINER_OF(loader, struct source, loader);
    if (source->request.cancelled)
        request_fail_as_cancelled(&source->request);
    else if (error && loader->outline)
        refuse_model(source, error);
    else if (error)
        request_fail(&source->request, error);
    else if (loader->holding)
        finish_prepare(source);
    else
        request_finish(&source->request, &REPLY(GRAPH, graph, &loader->graph->info));
}

static void start(struct source *source)
{
    request_join_backlog(&source->request, 1, 0);
    loader_start(&source->loader);
}

static void append(struct source *source, const ProtobufCBinaryData *data)
{
    if (data->len > 0)
        memcpy(source->loader.bytes + source->received, data->data, data->len);
    source->received += data->len;
    source->request.uploading = source->received < source->loader.size;
    if (!source->request.uploading)
        start(source);
}

static void source_take_chunk(struct request *request, const Armcld__V1__Chunk *chunk)
{
    struct source *source = (struct source *)request;
    const size_t missing = source->loader.size - source->received;
    if (chunk->index == 0 && chunk->data.len <= missing) {
        append(source, &chunk->data);
        return;
    }
    struct status error;
    status_set(&error, STATUS_PROTOCOL,
               "a chunk has index %u and %zu bytes; the source has index 0 and lacks %zu bytes",
               chunk->index, chunk->data.len, missing);
    request_fail(request, &error);
}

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

static bool read_import_options(struct source *source, const Armcld__V1__PrepareOptions *message,
                                struct status *status)
{
    struct check_options *check = &source->loader.check;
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
    struct input_shape *shapes = pool_alloc(&source->input_shapes, count, sizeof(*shapes));
    if (!shapes)
        return status_out_of_memory(status);
    for (size_t i = 0; i < count; i++)
        if (!read_input_shape(&source->input_shapes, message->input_shapes[i], &shapes[i], status))
            return false;
    check->import = (struct import_options){message->batch_size, shapes, count, false};
    return true;
}

static bool read_options(struct source *source, const Armcld__V1__Source *message, bool is_prepare,
                         struct status *status)
{
    struct loader *loader = &source->loader;
    if (!protobuf_c_enum_descriptor_get_value(&armcld__v1__format__descriptor,
                                              (int)message->format))
        return status_fail(status, STATUS_UNSUPPORTED,
                           "the format is %d; it must be 0 (a graph) or 1 (a model file)",
                           (int)message->format);
    loader->check = check_options_for(message->format, is_prepare);
    return (!message->options || read_import_options(source, message->options, status)) &&
           model_options_read(&loader->options, message->options, status);
}

static bool read_payload(struct source *source, const Armcld__V1__Payload *payload,
                         struct status *status)
{
    struct loader *loader = &source->loader;
    uint64_t size;
    switch (payload ? payload->kind_case : ARMCLD__V1__PAYLOAD__KIND__NOT_SET) {
    case ARMCLD__V1__PAYLOAD__KIND_DATA:
        size = payload->data.len;
        break;
    case ARMCLD__V1__PAYLOAD__KIND_CHUNKED_SIZE:
        size = payload->chunked_size;
        break;
    case ARMCLD__V1__PAYLOAD__KIND_RANGE:
        source->region = handle_use_range(source->request.connection, payload->range, status);
        if (!source->region)
            return false;
        size = payload->range->size;
        loader->fd = source->region->region.fd;
        loader->offset = payload->range->offset;
        break;
    default:
        return status_fail(status, STATUS_PROTOCOL,
                           "the source has no payload; it needs data, chunked_size or range");
    }
    return loader_reserve(loader, size, status) &&
           charge_take(&source->bytes, loader->user, LIMIT_SOURCE_BYTES, size, status);
}

bool source_begin(struct connection *connection, uint64_t id, const Armcld__V1__Source *message,
                  bool is_prepare, struct status *status)
{
    static const struct request_kind kind = {
        .take_chunk = source_take_chunk, .stop = source_stop, .clear = source_clear};
    struct source *source = request_new(connection, id, &kind, sizeof(*source), status);
    if (!source)
        return false;
    source->loader = (struct loader){.supervisor = connection->supervisor,
                                     .user = connection->user,
                                     .priority = connection->priority,
                                     .fd = -1,
                                     .checked = on_checked,
                                     .loaded = on_loaded,
                                     .waiter.progress = on_progress};
    if (!read_options(source, message, is_prepare, status) ||
        (is_prepare &&
         !charge_take(&source->handle_slot, connection->user, LIMIT_GRAPHS, 1, status)) ||
        !read_payload(source, message->payload, status)) {
        request_free(&source->request);
        return false;
    }
    if (source->region)
        start(source);
    else if (message->payload->kind_case == ARMCLD__V1__PAYLOAD__KIND_DATA)
        append(source, &message->payload->data);
    else
        append(source, &(ProtobufCBinaryData){0});
    return true;
}
