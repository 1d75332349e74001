#include <stdlib.h>
#include <string.h>

#include "client/lib/model.h"
#include "proto/limits.h"

// An input or an output.
struct binding {
    Armcld__V1__Payload payload;
    Armcld__V1__RegionRange range; // its size is the tensor's, with a region or without
    armcld_region *region;
    const void *data; // of an inline input

    uint8_t *chunks; // of an inline output, kept from run to run
    size_t received;
    armcld_tensor result;
};

struct armcld_run {
    struct request request; // first, for its callbacks
    armcld_model *model;
    Armcld__V1__Run wire;
    struct binding *inputs, *outputs;
    const Armcld__V1__Result *result;
    void *user_data;
    bool started;
    bool unreported; // it is among the client's finished runs
    TAILQ_ENTRY(armcld_run) link;
};

static void run_on_part(struct request *request, const Armcld__V1__Reply *reply)
{
    armcld_run *run = (armcld_run *)request;
    if (reply->kind_case != ARMCLD__V1__REPLY__KIND_CHUNK || reply->chunk->data.len == 0)
        return;
    const Armcld__V1__Chunk *chunk = reply->chunk;
    struct binding *output =
        chunk->index < run->wire.n_outputs ? &run->outputs[chunk->index] : NULL;
    if (!output || chunk->data.len > output->range.size - output->received) {
        failure_set(&request->failure, ARMCLD_ERROR_PROTOCOL,
                    "the daemon sent too many bytes for output %u", chunk->index);
        return;
    }
    if (!output->chunks)
        output->chunks = malloc((size_t)output->range.size);
    if (!output->chunks) {
        failure_set(&request->failure, ARMCLD_ERROR_OUT_OF_MEMORY, "the client is out of memory");
        return;
    }
    memcpy(output->chunks + output->received, chunk->data.data, chunk->data.len);
    output->received += chunk->data.len;
}

// False unless the bytes that came are those of the shape.
static bool binding_take_output(struct binding *binding, const armcld_tensor *largest,
                                const Armcld__V1__Output *output)
{
    binding->result = *largest;
    if (output->shape)
        binding->result.wire.shape = output->shape;
    const size_t size = armcld_tensor_bytes(&binding->result);

    ProtobufCBinaryData *data = &binding->result.wire.data;
    if (binding->region)
        *data =
            (ProtobufCBinaryData){size, (uint8_t *)binding->region->data + binding->range.offset};
    else if (output->payload && output->payload->kind_case == ARMCLD__V1__PAYLOAD__KIND_DATA)
        *data = output->payload->data;
    else
        *data = (ProtobufCBinaryData){binding->received, binding->chunks};
    if (!data->data)
        data->data = (uint8_t *)binding; // an empty output still has an address
    return data->len == size && size <= binding->range.size;
}

static void run_on_end(struct request *request)
{
    armcld_run *run = (armcld_run *)request;
    run->unreported = true;
    TAILQ_INSERT_TAIL(&run->model->client->finished_runs, run, link);
    if (request->failure.code)
        return;

    const Armcld__V1__Result *result = request->reply->result;
    bool sound = result->n_outputs == run->wire.n_outputs;
    for (size_t i = 0; sound && i < result->n_outputs; i++)
        sound = binding_take_output(&run->outputs[i], armcld_model_output(run->model, i),
                                    result->outputs[i]);
    if (sound)
        run->result = result;
    else
        failure_set(&request->failure, ARMCLD_ERROR_PROTOCOL,
                    "the daemon's result does not fit the model's outputs");
}

static void run_mark_reported(armcld_run *run)
{
    if (run->unreported)
        TAILQ_REMOVE(&run->model->client->finished_runs, run, link);
    run->unreported = false;
}

armcld_run *armcld_next_finished(armcld_client *client)
{
    armcld_run *run = TAILQ_FIRST(&client->finished_runs);
    if (run)
        run_mark_reported(run);
    return run;
}

armcld_error armcld_run_new(armcld_model *model, armcld_run **run)
{
    *run = NULL;
    if (!model->info->handle)
        return error_fail(ARMCLD_ERROR_USAGE, "only a model that has been prepared can be run");
    const size_t inputs = model->info->n_inputs, count = inputs + model->info->n_outputs;
    armcld_run *made = calloc(1, sizeof *made);
    struct binding *bindings = calloc(count + 1, sizeof *bindings);
    Armcld__V1__Payload **payloads = calloc(count + 1, sizeof(void *));
    if (!made || !bindings || !payloads) {
        free(made);
        free(bindings);
        free(payloads);
        return error_no_memory();
    }
    for (size_t i = 0; i < count; i++) {
        Armcld__V1__RegionRange *range = &bindings[i].range;
        armcld__v1__region_range__init(range);
        range->has_region = range->has_offset = range->has_size = true;
        range->size = armcld_tensor_bytes(&model->tensors[i]);
        payloads[i] = &bindings[i].payload;
        armcld__v1__payload__init(payloads[i]);
    }

    made->request = (struct request){
        .expected = ARMCLD__V1__REPLY__KIND_RESULT, .on_part = run_on_part, .on_end = run_on_end};
    made->model = model;
    model->references++;
    made->inputs = bindings;
    made->outputs = bindings + inputs;
    armcld__v1__run__init(&made->wire);
    made->wire.has_graph = true;
    made->wire.n_inputs = inputs;
    made->wire.inputs = payloads;
    made->wire.n_outputs = count - inputs;
    made->wire.outputs = payloads + inputs;
    *run = made;
    return ARMCLD_OK;
}

void armcld_run_free(armcld_run *run)
{
    if (!run)
        return;
    request_clear(run->model->client, &run->request);
    run_mark_reported(run);
    for (size_t i = 0; i < run->wire.n_inputs + run->wire.n_outputs; i++) {
        armcld_region_free(run->inputs[i].region);
        free(run->inputs[i].chunks);
    }
    armcld_model_free(run->model);
    free(run->inputs);
    free(run->wire.inputs);
    free(run);
}

const armcld_model *run_model(const armcld_run *run)
{
    return run->model;
}

static armcld_error run_check_idle(const armcld_run *run)
{
    return run->request.open ? error_fail(ARMCLD_ERROR_USAGE, "the run is in flight") : ARMCLD_OK;
}

static armcld_error run_bind(armcld_run *run, bool is_input, size_t index, armcld_region *region,
                             size_t offset)
{
    const char *side = is_input ? "input" : "output";
    const size_t count = is_input ? run->wire.n_inputs : run->wire.n_outputs;
    if (index >= count)
        return error_fail(ARMCLD_ERROR_USAGE, "there is no %s %zu; the model has %zu", side, index,
                          count);
    armcld_error error = run_check_idle(run);
    if (error)
        return error;
    struct binding *binding = is_input ? &run->inputs[index] : &run->outputs[index];
    if (region && region->client != run->model->client)
        return error_fail(ARMCLD_ERROR_USAGE, "the region belongs to another connection");
    if (region && (offset > region->size || binding->range.size > region->size - offset))
        return error_fail(ARMCLD_ERROR_REGION,
                          "%s %zu takes %zu bytes at offset %zu; the region has only %zu", side,
                          index, (size_t)binding->range.size, offset, region->size);

    armcld__v1__payload__init(&binding->payload);
    if (region) {
        region->references++;
        binding->range.offset = offset;
        binding->payload.kind_case = ARMCLD__V1__PAYLOAD__KIND_RANGE;
        binding->payload.range = &binding->range;
    }
    armcld_region_free(binding->region);
    binding->region = region;
    binding->data = NULL;
    if (!is_input)
        run->result = NULL;
    return ARMCLD_OK;
}

armcld_error armcld_run_set_input(armcld_run *run, size_t index, const void *data, size_t size)
{
    const armcld_tensor *tensor = armcld_model_input(run->model, index);
    if (tensor && size != armcld_tensor_bytes(tensor))
        return error_fail(ARMCLD_ERROR_INPUT_SHAPE, "input %zu ('%s') takes %zu bytes, not %zu",
                          index, armcld_tensor_name(tensor), armcld_tensor_bytes(tensor), size);
    armcld_error error = run_bind(run, true, index, NULL, 0);
    if (!error)
        run->inputs[index].data = data;
    return error;
}

armcld_error armcld_run_set_input_region(armcld_run *run, size_t index, armcld_region *region,
                                         size_t offset)
{
    return run_bind(run, true, index, region, offset);
}

armcld_error armcld_run_set_output_region(armcld_run *run, size_t index, armcld_region *region,
                                          size_t offset)
{
    return run_bind(run, false, index, region, offset);
}

void armcld_run_set_priority(armcld_run *run, armcld_priority priority)
{
    run->wire.has_priority = true;
    run->wire.priority = (Armcld__V1__Priority)priority;
}

void armcld_run_set_deadline(armcld_run *run, uint64_t microseconds)
{
    run->wire.has_deadline_us = microseconds != 0;
    run->wire.deadline_us = microseconds;
}

void armcld_run_set_profiling(armcld_run *run, bool enabled)
{
    run->wire.has_profile = run->wire.profile = enabled;
}

void armcld_run_set_user_data(armcld_run *run, void *data)
{
    run->user_data = data;
}

void *armcld_run_user_data(const armcld_run *run)
{
    return run->user_data;
}

// Handles change with the connection.
static armcld_error run_find_handles(armcld_run *run)
{
    armcld_error error = model_restore(run->model);
    run->wire.graph = run->model->handle;
    for (size_t i = 0; !error && i < run->wire.n_inputs + run->wire.n_outputs; i++) {
        struct binding *binding = &run->inputs[i];
        if (binding->region) {
            error = region_restore(binding->region);
            binding->range.region = binding->region->handle;
        }
    }
    return error;
}

armcld_error armcld_run_start(armcld_run *run)
{
    armcld_error error = run_check_idle(run) ?: run_find_handles(run);
    if (error)
        return error;
    uint64_t inline_bytes = 0;
    for (size_t i = 0; i < run->wire.n_inputs; i++) {
        struct binding *input = &run->inputs[i];
        if (input->region)
            continue;
        if (!input->data && input->range.size)
            return error_fail(ARMCLD_ERROR_USAGE, "input %zu ('%s') has not been set", i,
                              armcld_tensor_name(armcld_model_input(run->model, i)));
        inline_bytes += input->range.size;
        payload_set_bytes(&input->payload, input->data, (size_t)input->range.size,
                          inline_bytes > CHUNK_BYTES);
    }
    for (size_t i = 0; i < run->wire.n_outputs; i++)
        run->outputs[i].received = 0;
    run_mark_reported(run);
    run->result = NULL;

    Armcld__V1__Request message = ARMCLD__V1__REQUEST__INIT;
    message.kind_case = ARMCLD__V1__REQUEST__KIND_RUN;
    message.run = &run->wire;
    armcld_client *client = run->model->client;
    error = client_start(client, &run->request, &message, -1);
    run->started = !error;
    for (size_t i = 0; !error && i < run->wire.n_inputs; i++) {
        const struct binding *input = &run->inputs[i];
        if (input->payload.kind_case == ARMCLD__V1__PAYLOAD__KIND_CHUNKED_SIZE)
            client_send_chunks(client, &run->request, i, input->data, (size_t)input->range.size);
    }
    return error;
}

armcld_error armcld_run_wait(armcld_run *run, int timeout_ms)
{
    if (!run->started)
        return error_fail(ARMCLD_ERROR_USAGE, "the run has not been started");
    armcld_error error = client_wait(run->model->client, &run->request, timeout_ms);
    run_mark_reported(run);
    return error;
}

armcld_error armcld_run_execute(armcld_run *run)
{
    armcld_error error = armcld_run_start(run);
    return error ? error : armcld_run_wait(run, run->model->client->timeout_ms);
}

armcld_error armcld_run_cancel(armcld_run *run)
{
    if (run->request.open)
        client_cancel(run->model->client, &run->request);
    return failure_report(&run->model->client->failure);
}

const armcld_tensor *armcld_run_output(const armcld_run *run, size_t index)
{
    return run->result && index < run->wire.n_outputs ? &run->outputs[index].result : NULL;
}

uint64_t armcld_run_queue_ns(const armcld_run *run)
{
    return run->result ? run->result->queue_ns : 0;
}

uint64_t armcld_run_device_ns(const armcld_run *run)
{
    return run->result ? run->result->device_ns : 0;
}

bool armcld_run_dispatch(const armcld_run *run, size_t index, const char **node,
                         const char **kernel, uint64_t *device_ns)
{
    if (!run->result || index >= run->result->n_dispatches)
        return false;
    const Armcld__V1__DispatchTime *dispatch = run->result->dispatches[index];
    *node = dispatch->node ? dispatch->node : "";
    *kernel = dispatch->kernel ? dispatch->kernel : "";
    *device_ns = dispatch->device_ns;
    return true;
}
