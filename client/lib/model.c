#include "client/lib/model.h"

#include <stdlib.h>
#include <string.h>

#include "proto/limits.h"

static const Armcld__V1__GraphInfo no_info = ARMCLD__V1__GRAPH_INFO__INIT;

static void model_on_part(struct request *request, const Armcld__V1__Reply *reply)
{
    armcld_model *model = (armcld_model *)request;
    if (reply->kind_case == ARMCLD__V1__REPLY__KIND_PROGRESS) {
        model->programs_built = reply->progress->programs_built;
        model->programs_total = reply->progress->programs_total;
    }
}

static void model_on_end(struct request *request)
{
    armcld_model *model = (armcld_model *)request;
    const Armcld__V1__GraphInfo *info = request->reply ? request->reply->graph : request->outline;
    if (!info)
        return;
    model->handle = info->handle;
    model->tensors = calloc(info->n_inputs + info->n_outputs + 1, sizeof *model->tensors);
    if (!model->tensors) {
        failure_set(&request->failure, ARMCLD_ERROR_OUT_OF_MEMORY, "the client is out of memory");
        return;
    }
    for (size_t i = 0; i < info->n_inputs; i++)
        model->tensors[i].wire = *info->inputs[i];
    for (size_t i = 0; i < info->n_outputs; i++)
        model->tensors[info->n_inputs + i].wire = *info->outputs[i];
    model->info = info;
}

static armcld_error send_source(armcld_client *client, struct request *request,
                                Armcld__V1__Request__KindCase kind, Armcld__V1__Source source,
                                const void *bytes, size_t size)
{
    Armcld__V1__Payload payload = ARMCLD__V1__PAYLOAD__INIT;
    payload_set_bytes(&payload, bytes, size, size > CHUNK_BYTES);
    source.payload = &payload;
    Armcld__V1__Request message = ARMCLD__V1__REQUEST__INIT;
    message.kind_case = kind;
    message.prepare = &source; // the same member of the union as `validate`
    const armcld_error error = client_start(client, request, &message, -1);
    if (!error && size > CHUNK_BYTES)
        client_send_chunks(client, request, 0, bytes, size);
    return error;
}

static armcld_error keep_source(armcld_model *model, Armcld__V1__Source source, const void *bytes,
                                size_t size)
{
    Armcld__V1__Payload payload = ARMCLD__V1__PAYLOAD__INIT;
    payload_set_bytes(&payload, bytes, size, false);
    source.payload = &payload;
    model->source = malloc(armcld__v1__source__get_packed_size(&source));
    if (!model->source)
        return error_no_memory();
    model->source_size = armcld__v1__source__pack(&source, model->source);
    return ARMCLD_OK;
}

static uint8_t *pack_interface(const Armcld__V1__GraphInfo *whole, size_t *size)
{
    Armcld__V1__GraphInfo info = ARMCLD__V1__GRAPH_INFO__INIT;
    info.inputs = whole->inputs;
    info.n_inputs = whole->n_inputs;
    info.outputs = whole->outputs;
    info.n_outputs = whole->n_outputs;
    info.metadata = whole->metadata;
    uint8_t *bytes = malloc(armcld__v1__graph_info__get_packed_size(&info) + 1);
    *size = bytes ? armcld__v1__graph_info__pack(&info, bytes) : 0;
    return bytes;
}

// A new daemon may have another file under a model's name.
static armcld_error check_interface(const armcld_model *model, const Armcld__V1__GraphInfo *now)
{
    size_t old_size, new_size;
    uint8_t *old = pack_interface(model->info, &old_size), *new = pack_interface(now, &new_size);
    armcld_error error = old && new ? ARMCLD_OK : error_no_memory();
    if (old && new && (old_size != new_size || memcmp(old, new, old_size) != 0))
        error = error_fail(ARMCLD_ERROR_MODEL,
                           "the named model now has other ports or labels; prepare it again");
    free(old);
    free(new);
    if (error)
        client_release(model->client, now->handle);
    return error;
}

armcld_error model_restore(armcld_model *model)
{
    armcld_client *client = model->client;
    armcld_error error = client_restore(client);
    if (error || model->generation == client->generation)
        return error;
    if (!model->source)
        return error_fail(
            ARMCLD_ERROR_UNKNOWN_HANDLE,
            "the model was prepared before armcld_set_reconnect, and ended with its connection");
    Armcld__V1__Source *source =
        armcld__v1__source__unpack(NULL, model->source_size, model->source);
    if (!source)
        return error_no_memory();
    struct request request = {.expected = ARMCLD__V1__REPLY__KIND_GRAPH};
    const ProtobufCBinaryData bytes = source->payload->data;
    const bool is_named = source->model_name ||
                          (source->options->pipeline && source->options->pipeline->classifier_name);
    error = send_source(client, &request, ARMCLD__V1__REQUEST__KIND_PREPARE, *source, bytes.data,
                        bytes.len);
    armcld__v1__source__free_unpacked(source, NULL);
    if (!error)
        error = client_wait(client, &request, client->timeout_ms);
    if (!error && is_named)
        error = check_interface(model, request.reply->graph);
    if (!error) {
        model->handle = request.reply->graph->handle;
        model->generation = client->generation;
    }
    request_clear(client, &request);
    return error;
}

static armcld_error model_start(armcld_client *client, armcld_graph *graph,
                                Armcld__V1__Request__KindCase kind, armcld_model **result)
{
    *result = NULL;
    const void *bytes;
    size_t size;
    armcld_error error = armcld_graph_serialize(graph, &bytes, &size);
    if (!error)
        error = client_restore(client);
    if (error)
        return error;
    armcld_model *model = calloc(1, sizeof *model);
    if (!model)
        return error_no_memory();
    model->request = (struct request){.expected = ARMCLD__V1__REPLY__KIND_GRAPH,
                                      .on_part = model_on_part,
                                      .on_end = model_on_end};
    model->client = client_ref(client);
    model->references = 1;
    model->info = &no_info;
    model->gives_objects = graph->options->pipeline && graph->options->pipeline->has_detector;
    model->generation = client->generation;

    Armcld__V1__Source source = ARMCLD__V1__SOURCE__INIT;
    source.has_format = true;
    source.format = (Armcld__V1__Format)graph->format;
    source.options = graph->options;
    source.model_name = graph->model_name;
    source.title = graph->title;
    if (client->reconnects && kind == ARMCLD__V1__REQUEST__KIND_PREPARE)
        error = keep_source(model, source, bytes, size);
    if (!error)
        error = send_source(client, &model->request, kind, source, bytes, size);
    if (error) {
        armcld_model_free(model);
        return error;
    }
    *result = model;
    return ARMCLD_OK;
}

static armcld_error model_load(armcld_client *client, armcld_graph *graph,
                               Armcld__V1__Request__KindCase kind, armcld_model **result)
{
    armcld_model *model;
    armcld_error error = model_start(client, graph, kind, &model);
    if (!error)
        error = armcld_model_wait(model, client->timeout_ms);
    if (error || !result) {
        armcld_model_free(model);
        model = NULL;
    }
    if (result)
        *result = model;
    return error;
}

armcld_error armcld_validate(armcld_client *client, armcld_graph *graph, armcld_model **model)
{
    return model_load(client, graph, ARMCLD__V1__REQUEST__KIND_VALIDATE, model);
}

armcld_error armcld_describe(armcld_client *client, armcld_graph *graph, armcld_model **model)
{
    armcld_error error = model_start(client, graph, ARMCLD__V1__REQUEST__KIND_VALIDATE, model);
    if (error)
        return error;
    error = armcld_model_wait(*model, client->timeout_ms);
    if ((*model)->info == &no_info) {
        armcld_model_free(*model);
        *model = NULL;
    }
    return error;
}

armcld_error armcld_prepare(armcld_client *client, armcld_graph *graph, armcld_model **model)
{
    return model_load(client, graph, ARMCLD__V1__REQUEST__KIND_PREPARE, model);
}

armcld_error armcld_prepare_start(armcld_client *client, armcld_graph *graph, armcld_model **model)
{
    return model_start(client, graph, ARMCLD__V1__REQUEST__KIND_PREPARE, model);
}

armcld_error armcld_model_wait(armcld_model *model, int timeout_ms)
{
    return client_wait(model->client, &model->request, timeout_ms);
}

void armcld_model_progress(const armcld_model *model, uint32_t *built, uint32_t *total)
{
    *built = model->programs_built;
    *total = model->programs_total;
}

void armcld_model_free(armcld_model *model)
{
    if (!model || --model->references)
        return;
    if (model->handle && model->generation == model->client->generation)
        client_release(model->client, model->handle);
    request_clear(model->client, &model->request);
    client_unref(model->client);
    free(model->source);
    free(model->tensors);
    free(model);
}

size_t armcld_model_input_count(const armcld_model *model)
{
    return model->info->n_inputs;
}

size_t armcld_model_output_count(const armcld_model *model)
{
    return model->info->n_outputs;
}

const armcld_tensor *armcld_model_input(const armcld_model *model, size_t index)
{
    return index < model->info->n_inputs ? &model->tensors[index] : NULL;
}

const armcld_tensor *armcld_model_output(const armcld_model *model, size_t index)
{
    return index < model->info->n_outputs ? &model->tensors[model->info->n_inputs + index] : NULL;
}

const char *armcld_model_operator(const armcld_model *model, size_t index, uint32_t *nodes)
{
    if (index >= model->info->n_operators)
        return NULL;
    if (nodes)
        *nodes = model->info->operators[index]->count;
    return model->info->operators[index]->op;
}

const char *armcld_model_variant(const armcld_model *model, size_t index)
{
    return index < model->info->n_variants ? model->info->variants[index] : NULL;
}

uint32_t armcld_model_programs(const armcld_model *model)
{
    return model->info->programs;
}

uint32_t armcld_model_dispatches(const armcld_model *model)
{
    return model->info->dispatches;
}

uint64_t armcld_model_device_bytes(const armcld_model *model)
{
    return model->info->device_bytes;
}

bool armcld_model_is_tuned(const armcld_model *model)
{
    return model->info->tuned;
}
