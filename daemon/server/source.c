#include "daemon/server/source.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/server/catalog.h"
#include "daemon/server/handle.h"
#include "daemon/server/loader.h"

struct source {
    struct request request;
    struct loader loader;
    struct recipe recipe;
    struct blob *payload; // kept beyond the check only for a graph that follows a named model
    uint64_t versions[PARTS];
    bool awaits_catalog;
    size_t received;
    struct handle *region; // if the bytes are in one
    struct charge bytes, named_bytes, handle_slot;
};

static struct request_list awaiting_catalog = TAILQ_HEAD_INITIALIZER(awaiting_catalog);

static bool names_a_model(const struct source *source)
{
    return source->recipe.names[PART_MODEL] || source->recipe.names[PART_CLASSIFIER];
}

static void source_clear(struct request *request)
{
    struct source *source = (struct source *)request;
    loader_clear(&source->loader);
    recipe_clear(&source->recipe);
    blob_drop(&source->payload);
    if (source->awaits_catalog)
        TAILQ_REMOVE(&awaiting_catalog, request, queue_link);
    handle_unuse(source->region);
    charge_return(&source->bytes);
    charge_return(&source->named_bytes);
    charge_return(&source->handle_slot);
}

static bool source_stop(struct request *request)
{
    return loader_stop(&((struct source *)request)->loader);
}

static void on_checked(struct loader *loader)
{
    struct source *source = CONTAINER_OF(loader, struct source, loader);
    charge_return(&source->named_bytes);
    if (!source->payload)
        charge_return(&source->bytes);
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
    struct connection *connection = source->request.connection;
    struct handle *handle = handle_add_graph(connection, source->loader.holding,
                                             source->recipe.title, &source->handle_slot, &status);
    if (handle)
        source->loader.holding = NULL;
    if (handle && names_a_model(source)) {
        charge_return(&source->bytes);
        handle->follower = follower_new(connection, &handle->holding, &source->recipe,
                                        source->payload, source->versions, &status);
        if (!handle->follower) {
            handle_free(handle);
            handle = NULL;
        }
    }
    if (!handle) {
        request_fail(&source->request, &status);
        return;
    }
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

static bool take_named_models(struct source *source, struct status *status)
{
    uint64_t size = 0;
    for (int part = 0; part < PARTS; part++) {
        const char *name = source->recipe.names[part];
        struct blob *file = name ? catalog_file(name, status) : NULL;
        if (name && !file)
            return false;
        source->loader.named[part] = blob_hold(file);
        source->versions[part] = file ? file->id : 0;
        size += file ? file->size : 0;
    }
    return !size ||
           charge_take(&source->named_bytes, source->loader.user, LIMIT_SOURCE_BYTES, size, status);
}

static void start_or_wait(struct source *source)
{
    struct status status;
    source->awaits_catalog = catalog_is_reading(source->recipe.names[PART_MODEL]) ||
                             catalog_is_reading(source->recipe.names[PART_CLASSIFIER]);
    if (source->awaits_catalog)
        TAILQ_INSERT_TAIL(&awaiting_catalog, &source->request, queue_link);
    else if (take_named_models(source, &status))
        loader_start(&source->loader);
    else
        request_fail(&source->request, &status);
}

void sources_follow_catalog(void)
{
    struct request_list waiting = TAILQ_HEAD_INITIALIZER(waiting);
    TAILQ_CONCAT(&waiting, &awaiting_catalog, queue_link);
    for (struct request *request; (request = TAILQ_FIRST(&waiting));) {
        TAILQ_REMOVE(&waiting, request, queue_link);
        start_or_wait((struct source *)request);
    }
}

static void start(struct source *source)
{
    request_join_backlog(&source->request, 1, 0);
    if (names_a_model(source) && source->loader.check.keep_bytes)
        source->payload = blob_hold(source->loader.payload);
    start_or_wait(source);
}

static void append(struct source *source, const ProtobufCBinaryData *data)
{
    if (data->len > 0)
        memcpy(source->loader.payload->bytes + source->received, data->data, data->len);
    source->received += data->len;
    source->request.uploading = source->received < source->loader.payload->size;
    if (!source->request.uploading)
        start(source);
}

static void source_take_chunk(struct request *request, const Armcld__V1__Chunk *chunk)
{
    struct source *source = (struct source *)request;
    const size_t missing = source->loader.payload->size - source->received;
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

static bool read_payload(struct source *source, const Armcld__V1__Payload *payload,
                         struct status *status)
{
    struct loader *loader = &source->loader;
    uint64_t size = 0;
    switch (payload ? payload->kind_case : ARMCLD__V1__PAYLOAD__KIND__NOT_SET) {
    case ARMCLD__V1__PAYLOAD__KIND_DATA:
        size = payload->data.len;
        break;
    case ARMCLD__V1__PAYLOAD__KIND_CHUNKED_SIZE:
        size = payload->chunked_size;
        break;
    case ARMCLD__V1__PAYLOAD__KIND_RANGE:
        source->region =
            handle_use_range(source->request.connection, payload->range, false, status);
        if (!source->region)
            return false;
        size = payload->range->size;
        loader->fd = source->region->region.fd;
        loader->offset = payload->range->offset;
        break;
    default:
        if (!source->recipe.names[PART_MODEL])
            return status_fail(status, STATUS_PROTOCOL,
                               "the source has no payload; it needs data, chunked_size or range");
    }
    const uint64_t classifier =
        loader->check.pipeline ? loader->check.pipeline->classifier_bytes : 0;
    if (source->recipe.names[PART_MODEL] ? size != classifier : size < classifier)
        return status_fail(status, STATUS_PROTOCOL,
                           "the payload has %" PRIu64 " bytes and classifier_bytes is %" PRIu64
                           "; it holds the model, unless that is named, and then the classifier",
                           size, classifier);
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
    const bool is_read = recipe_read(&source->recipe, message, is_prepare, status);
    source->loader = (struct loader){.supervisor = connection->supervisor,
                                     .user = connection->user,
                                     .priority = connection->priority,
                                     .check = source->recipe.check,
                                     .options = source->recipe.options,
                                     .fd = -1,
                                     .checked = on_checked,
                                     .loaded = on_loaded,
                                     .waiter.progress = on_progress};
    if (!is_read ||
        (is_prepare &&
         !charge_take(&source->handle_slot, connection->user, LIMIT_GRAPHS, 1, status)) ||
        !read_payload(source, message->payload, status)) {
        request_free(&source->request);
        return false;
    }
    if (source->region)
        start(source);
    else if (message->payload && message->payload->kind_case == ARMCLD__V1__PAYLOAD__KIND_DATA)
        append(source, &message->payload->data);
    else
        append(source, &(ProtobufCBinaryData){0});
    return true;
}
