#include "daemon/server/run.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "daemon/server/dma_buf.h"
#include "daemon/server/escort.h"
#include "daemon/server/handle.h"
#include "daemon/server/quarantine.h"
#include "daemon/server/spool.h"
#include "proto/limits.h"
#include "proto/worker_board.h"

// One input or output, with the messages that describe it, so that a run is one allocation.
struct bound_port {
    struct handle *region;         // NULL if the tensor is inline
    Armcld__V1__RegionRange range; // for the worker
    uint64_t size;                 // of an output: what the run made of it
    uint64_t left;                 // to come or to go in chunks

    struct shape dims;
    Armcld__V1__Output output;
    Armcld__V1__Shape shape;
    Armcld__V1__Payload payload;
};

struct run {
    struct request request;
    struct handle *graph;
    struct holding *holding;
    struct model *model;
    Armcld__Worker__Run command;
    Armcld__V1__Result result;
    Armcld__Worker__Ran *profile; // a copy, while the outputs stream

    struct spool *spool;
    uint64_t spooled_bytes, missing_bytes;
    struct charge unread;
    uint64_t arrival_ns;
    bool streaming;
    struct waiter waiter;
    uv_timer_t *expiry; // only while it waits for a new worker
    struct call call;
    struct job sync; // for inputs in dma-bufs
    bool is_syncing;
    size_t synced_inputs;
    int sync_error;

    size_t input_count, output_count;
    struct bound_port *outputs;
    struct bound_port bindings[]; // then the pointer arrays of `command` and `result`
};

static void free_timer(uv_handle_t *timer)
{
    free(timer);
}

static void stop_expiry(struct run *run)
{
    if (run->expiry)
        uv_close((uv_handle_t *)run->expiry, free_timer);
    run->expiry = NULL;
}

// -1 unless the input lies in one.
static int dma_buf_of(const struct run *run, size_t input)
{
    const struct handle *handle = run->bindings[input].region;
    return handle && handle->region.is_dma_buf ? handle->region.fd : -1;
}

static void run_clear(struct request *request)
{
    struct run *run = (struct run *)request;
    struct connection *connection = request->connection;
    model_stop_waiting(&run->waiter);
    stop_expiry(run);
    if (run->streaming)
        TAILQ_REMOVE(&connection->streaming, request, queue_link);
    if (run->spool)
        spool_return(connection, run->spool);
    if (run->profile)
        armcld__worker__ran__free_unpacked(run->profile, NULL);
    charge_return(&run->unread);
    for (size_t i = 0; i < run->synced_inputs; i++)
        if (dma_buf_of(run, i) >= 0)
            dma_buf_end_reading(dma_buf_of(run, i));
    for (size_t i = 0; i < run->input_count + run->output_count; i++)
        handle_unuse(run->bindings[i].region);
    holding_drop(run->holding);
    handle_unuse(run->graph);
}

static bool run_stop(struct request *request)
{
    struct run *run = (struct run *)request;
    supervisor_cancel(run->request.connection->supervisor, &run->call);
    return !run->call.id && !run->is_syncing &&
           !(run->streaming && request->connection->channel.open);
}

static uint8_t *spooled_bytes(const struct run *run, const struct bound_port *binding)
{
    return run->spool->region.bytes + binding->range.offset;
}

// ---------------------------------------------------------------- results

// Small outputs go in the result itself, while their sum fits `inline_room`.
static void describe_output(struct run *run, size_t index, const Armcld__Worker__Ran *ran,
                            uint64_t *inline_room)
{
    const struct port_facts *port = &run->model->graph->outputs[index];
    struct bound_port *binding = &run->outputs[index];
    binding->dims = port->shape;
    binding->size = port->bytes;
    const int64_t most_rows = port->shape.dims[port->variable_axis];
    if (port->variable_rows && index < ran->n_rows && ran->rows[index] < most_rows) {
        binding->dims.dims[port->variable_axis] = ran->rows[index];
        binding->size = port->bytes / (uint64_t)most_rows * ran->rows[index];
    }
    binding->shape = (Armcld__V1__Shape)ARMCLD__V1__SHAPE__INIT;
    binding->shape.dims = binding->dims.dims;
    binding->shape.n_dims = (size_t)binding->dims.rank;

    Armcld__V1__Payload *payload = &binding->payload;
    *payload = (Armcld__V1__Payload)ARMCLD__V1__PAYLOAD__INIT;
    if (binding->region) {
        SET(binding->range, region, binding->region->id);
        binding->range.size = binding->size;
        payload->kind_case = ARMCLD__V1__PAYLOAD__KIND_RANGE;
        payload->range = &binding->range;
    } else if (binding->size <= *inline_room) {
        *inline_room -= binding->size;
        payload->kind_case = ARMCLD__V1__PAYLOAD__KIND_DATA;
        payload->data.len = (size_t)binding->size;
        payload->data.data = binding->size ? spooled_bytes(run, binding) : (uint8_t *)"";
    } else {
        payload->kind_case = ARMCLD__V1__PAYLOAD__KIND_CHUNKED_SIZE;
        payload->chunked_size = binding->left = binding->size;
        run->missing_bytes += binding->size;
    }
    binding->output = (Armcld__V1__Output)ARMCLD__V1__OUTPUT__INIT;
    binding->output.shape = &binding->shape;
    binding->output.payload = payload;
    run->result.outputs[index] = &binding->output;
}

static void finish(struct run *run, const Armcld__Worker__Ran *profile)
{
    if (profile) {
        run->result.dispatches = profile->dispatches;
        run->result.n_dispatches = profile->n_dispatches;
    }
    request_finish(&run->request, &REPLY(RESULT, result, &run->result));
}

void runs_stream(struct connection *connection)
{
    while (!TAILQ_EMPTY(&connection->streaming) && !connection->channel.broken &&
           frame_unsent(&connection->channel.writer) < CHUNK_BYTES) {
        struct run *run = (struct run *)TAILQ_FIRST(&connection->streaming);
        struct bound_port *binding = run->outputs;
        while (binding->left == 0)
            binding++;
        const size_t size = (size_t)min64((int64_t)binding->left, CHUNK_BYTES);
        uint8_t *bytes = spooled_bytes(run, binding) + (binding->size - binding->left);
        Armcld__V1__Chunk chunk = ARMCLD__V1__CHUNK__INIT;
        SET(chunk, index, (uint32_t)(binding - run->outputs));
        SET(chunk, data, ((ProtobufCBinaryData){size, bytes}));
        connection_reply(connection, run->request.id, &REPLY(CHUNK, chunk, &chunk));
        binding->left -= size;
        run->missing_bytes -= size;
        if (run->missing_bytes == 0)
            finish(run, run->profile);
    }
}

static Armcld__Worker__Ran *copy_ran(const Armcld__Worker__Ran *ran)
{
    AUTO_FREE uint8_t *bytes = malloc(armcld__worker__ran__get_packed_size(ran));
    return bytes ? armcld__worker__ran__unpack(NULL, armcld__worker__ran__pack(ran, bytes), bytes)
                 : NULL;
}

static void count_run(struct run *run, const Armcld__Worker__Ran *ran)
{
    struct connection *connection = run->request.connection;
    totals.runs++;
    connection->runs++;
    run->graph->runs++;
    run->graph->device_ns += ran->device_ns;
    connection->queue_ns += ran->queue_ns;
    connection->device_ns += ran->device_ns;
    latency_add(&connection->latency, (monotonic_ns() - run->arrival_ns) / 1000);
    quarantine_acquit(run->model->graph->hash);
}

static void fail(struct run *run, const struct status *error)
{
    if (error->code == STATUS_DEADLINE) {
        totals.missed_deadlines++;
        run->request.connection->missed_deadlines++;
        run->graph->missed_deadlines++;
    }
    request_fail(&run->request, error);
}

static void on_answer(struct call *call, const Armcld__Worker__Event *event,
                      const struct status *error)
{
    struct run *run = CONTAINER_OF(call, struct run, call);
    struct connection *connection = run->request.connection;
    if (error) {
        fail(run, error);
        return;
    }
    const Armcld__Worker__Ran *ran = event->ran;
    count_run(run, ran);
    if (run->command.priority == ARMCLD__V1__PRIORITY__PRIORITY_HIGH) {
        if (supervisor_has_calls(connection->supervisor))
            escort_note_neighbour();
        escort_note_result(connection->id, monotonic_ns());
    }
    SET(run->result, queue_ns, ran->queue_ns);
    SET(run->result, device_ns, ran->device_ns);
    uint64_t inline_room = CHUNK_BYTES;
    for (size_t i = 0; i < run->output_count; i++)
        describe_output(run, i, ran, &inline_room);
    if (run->missing_bytes == 0 || !connection->channel.open) {
        finish(run, ran);
        return;
    }
    run->profile = ran->n_dispatches ? copy_ran(ran) : NULL;
    run->streaming = true;
    TAILQ_INSERT_TAIL(&connection->streaming, &run->request, queue_link);
    channel_serve_soon(&connection->channel);
}

// ---------------------------------------------------------------- to the worker

static void on_ready(struct waiter *waiter, const struct status *error)
{
    struct run *run = CONTAINER_OF(waiter, struct run, waiter);
    stop_expiry(run);
    if (error) {
        request_fail(&run->request, error);
        return;
    }
    if (run->spool)
        region_share(&run->spool->region);
    for (size_t i = 0; i < run->input_count + run->output_count; i++)
        if (run->bindings[i].region)
            region_share(&run->bindings[i].region->region);
    run->request.connection->share_generation =
        supervisor_generation(run->request.connection->supervisor);
    run->call.answer = on_answer;
    struct status status;
    if (!supervisor_call(run->request.connection->supervisor, &run->call,
                         &COMMAND(RUN, run, &run->command), -1, &status))
        request_fail(&run->request, &status);
}

static void on_expiry(uv_timer_t *timer)
{
    struct run *run = timer->data;
    struct status error;
    status_set(&error, STATUS_DEADLINE,
               "the run could not start before its deadline: the device is restarting");
    fail(run, &error);
}

static void wait_for_model(struct run *run)
{
    if (run->command.deadline_ns && !model_is_ready(run->model))
        run->expiry = malloc(sizeof(*run->expiry));
    if (run->expiry) {
        const int64_t left_ns = max64((int64_t)(run->command.deadline_ns - monotonic_ns()), 0);
        uv_timer_init(uv_default_loop(), run->expiry);
        run->expiry->data = run;
        uv_timer_start(run->expiry, on_expiry, (uint64_t)divide_up(left_ns, 1000000), 0);
    }
    run->waiter.ready = on_ready;
    model_wait(run->model, &run->waiter);
}

static void sync_inputs(struct job *job)
{
    struct run *run = CONTAINER_OF(job, struct run, sync);
    for (; run->synced_inputs < run->input_count; run->synced_inputs++) {
        const int fd = dma_buf_of(run, run->synced_inputs);
        if (fd >= 0 && !dma_buf_begin_reading(fd)) {
            run->sync_error = errno;
            return;
        }
    }
}

static void on_synced(struct job *job)
{
    struct run *run = CONTAINER_OF(job, struct run, sync);
    run->is_syncing = false;
    struct status error;
    if (run->request.cancelled) {
        request_fail_as_cancelled(&run->request);
    } else if (run->sync_error) {
        status_set(&error, STATUS_REGION, "the dma-buf of input %zu cannot be read: %s",
                   run->synced_inputs, strerror(run->sync_error));
        request_fail(&run->request, &error);
    } else {
        wait_for_model(run);
    }
}

// A dma-buf's writer may take as long as it likes, which must hold up no other user.
static void submit(struct run *run)
{
    request_join_backlog(&run->request, 1, run->spooled_bytes);
    for (size_t i = 0; i < run->input_count; i++)
        run->is_syncing |= dma_buf_of(run, i) >= 0;
    if (!run->is_syncing) {
        wait_for_model(run);
        return;
    }
    run->sync = (struct job){.work = sync_inputs, .done = on_synced};
    crew_add(&run->request.connection->user->syncing, &run->sync);
}

static void append(struct run *run, struct bound_port *binding, const ProtobufCBinaryData *data)
{
    if (data->len == 0)
        return;
    memcpy(spooled_bytes(run, binding) + (binding->range.size - binding->left), data->data,
           data->len);
    binding->left -= data->len;
    run->missing_bytes -= data->len;
}

static void run_take_chunk(struct request *request, const Armcld__V1__Chunk *chunk)
{
    struct run *run = (struct run *)request;
    const bool is_input = chunk->index < run->input_count;
    const uint64_t left = is_input ? run->bindings[chunk->index].left : 0;
    if (!is_input || chunk->data.len > left) {
        struct status error;
        status_set(&error, STATUS_PROTOCOL,
                   "a chunk has %zu bytes for input %u, which lacks %" PRIu64 " bytes",
                   chunk->data.len, chunk->index, left);
        request_fail(request, &error);
        return;
    }
    append(run, &run->bindings[chunk->index], &chunk->data);
    if (run->missing_bytes == 0)
        submit(run);
}

// ---------------------------------------------------------------- checking

static bool check_size(const struct port_facts *port, uint64_t size, bool is_input,
                       struct status *status)
{
    if (is_input ? size == port->bytes : size >= port->bytes)
        return true;
    return status_fail(status, is_input ? STATUS_INPUT_SHAPE : STATUS_OUTPUT_SHAPE,
                       "it has %" PRIu64 " bytes, but its shape %s needs %" PRIu64, size,
                       shape_text(&port->shape).text, port->bytes);
}

// Inline tensors get an offset within the run's part of the spool region.
static bool bind_tensor(struct run *run, struct bound_port *binding, const struct port_facts *port,
                        const Armcld__V1__Payload *payload, bool is_input, struct status *status)
{
    const Armcld__V1__Payload__KindCase kind =
        payload ? payload->kind_case : ARMCLD__V1__PAYLOAD__KIND__NOT_SET;
    binding->range = (Armcld__V1__RegionRange)ARMCLD__V1__REGION_RANGE__INIT;
    SET(binding->range, size, port->bytes);
    if (kind == ARMCLD__V1__PAYLOAD__KIND_RANGE) {
        binding->region =
            handle_use_range(run->request.connection, payload->range, is_input, status);
        if (!binding->region)
            return false;
        SET(binding->range, region, port->bytes ? binding->region->region.id : 0);
        SET(binding->range, offset, payload->range->offset);
        return check_size(port, payload->range->size, is_input, status);
    }
    SET(binding->range, offset, run->spooled_bytes);
    run->spooled_bytes += (uint64_t)round_up((int64_t)port->bytes, SPOOL_ALIGNMENT);
    if (!is_input)
        return true;
    binding->left = port->bytes;
    run->missing_bytes += port->bytes;
    const uint64_t size = kind == ARMCLD__V1__PAYLOAD__KIND_DATA           ? payload->data.len
                          : kind == ARMCLD__V1__PAYLOAD__KIND_CHUNKED_SIZE ? payload->chunked_size
                                                                           : 0;
    return check_size(port, size, true, status);
}

static bool bind_tensors(struct run *run, const Armcld__V1__Run *message, struct status *status)
{
    const struct checked_graph *graph = run->model->graph;
    for (size_t i = 0; i < run->input_count; i++) {
        if (!bind_tensor(run, &run->bindings[i], &graph->inputs[i], message->inputs[i], true,
                         status)) {
            status_prefix(status, "input %zu ('%.200s'): ", i, graph->inputs[i].name);
            return false;
        }
    }
    const uint64_t input_bytes = run->spooled_bytes;
    for (size_t i = 0; i < run->output_count; i++) {
        if (!bind_tensor(run, &run->outputs[i], &graph->outputs[i],
                         message->n_outputs ? message->outputs[i] : NULL, false, status)) {
            status_prefix(status, "output %zu ('%.200s'): ", i, graph->outputs[i].name);
            return false;
        }
    }
    return charge_take(&run->unread, run->request.connection->user, LIMIT_UNREAD_BYTES,
                       run->spooled_bytes - input_bytes, status);
}

static bool spool_inputs(struct run *run, const Armcld__V1__Run *message, struct status *status)
{
    if (run->spooled_bytes == 0)
        return true;
    uint64_t start;
    run->spool = spool_take(run->request.connection, run->spooled_bytes, &start, status);
    if (!run->spool)
        return false;
    for (size_t i = 0; i < run->input_count + run->output_count; i++) {
        struct bound_port *binding = &run->bindings[i];
        if (binding->region || binding->range.size == 0)
            continue;
        SET(binding->range, region, run->spool->region.id);
        binding->range.offset += start;
        if (i < run->input_count && message->inputs[i]->kind_case == ARMCLD__V1__PAYLOAD__KIND_DATA)
            append(run, binding, &message->inputs[i]->data);
    }
    return true;
}

static void write_command(struct run *run, const Armcld__V1__Run *message,
                          Armcld__V1__Priority priority)
{
    const struct connection *connection = run->request.connection;
    const size_t count = run->input_count + run->output_count;
    Armcld__V1__RegionRange **ranges = (Armcld__V1__RegionRange **)&run->bindings[count];
    for (size_t i = 0; i < count; i++)
        ranges[i] = &run->bindings[i].range;
    run->result = (Armcld__V1__Result)ARMCLD__V1__RESULT__INIT;
    run->result.outputs = (Armcld__V1__Output **)&ranges[count];
    run->result.n_outputs = run->output_count;

    Armcld__Worker__Run *command = &run->command;
    *command = (Armcld__Worker__Run)ARMCLD__WORKER__RUN__INIT;
    SET(*command, graph, run->model->id);
    command->inputs = ranges;
    command->n_inputs = run->input_count;
    command->outputs = ranges + run->input_count;
    command->n_outputs = run->output_count;
    SET(*command, uid, connection->peer.uid);
    SET(*command, connection, connection->id);
    SET(*command, priority, priority);
    SET(*command, profile, message->profile);
    // A deadline that is decades away is none.
    if (message->deadline_us && message->deadline_us < UINT64_C(1) << 50)
        SET(*command, deadline_ns, run->arrival_ns + message->deadline_us * 1000);
}

static struct cue cue_of(const struct run *run)
{
    const struct handle *region = run->input_count ? run->bindings[0].region : NULL;
    return region ? (struct cue){run->graph->id, region->id, run->bindings[0].range.offset}
                  : (struct cue){.graph = run->graph->id};
}

static bool check_counts(const Armcld__V1__GraphInfo *info, const Armcld__V1__Run *message,
                         struct status *status)
{
    if (message->n_inputs != info->n_inputs)
        return status_fail(status, STATUS_PARAM, "the run has %zu inputs, but the graph has %zu",
                           message->n_inputs, info->n_inputs);
    return message->n_outputs == 0 || message->n_outputs == info->n_outputs ||
           status_fail(status, STATUS_PARAM,
                       "the run has %zu outputs; it must have none, or the graph's %zu",
                       message->n_outputs, info->n_outputs);
}

bool run_begin(struct connection *connection, uint64_t id, const Armcld__V1__Run *message,
               struct status *status)
{
    static const struct request_kind kind = {
        .take_chunk = run_take_chunk, .stop = run_stop, .clear = run_clear};
    const Armcld__V1__Priority priority =
        message->has_priority ? message->priority : connection->priority;
    if (!connection_check_priority(connection, priority, status) ||
        !quarantine_check_runs(connection->user->uid, status))
        return false;
    struct handle *graph = handle_use_graph(connection, message->graph, status);
    if (!graph)
        return false;
    const Armcld__V1__GraphInfo *info = &graph->holding->model->graph->info;
    const size_t size = sizeof(struct run) + (info->n_inputs + info->n_outputs) *
                                                 (sizeof(struct bound_port) + 2 * sizeof(void *));
    struct run *run = check_counts(info, message, status)
                          ? request_new(connection, id, &kind, size, status)
                          : NULL;
    if (!run) {
        handle_unuse(graph);
        return false;
    }
    run->graph = graph;
    run->holding = holding_share(graph->holding);
    run->model = graph->holding->model;
    run->arrival_ns = monotonic_ns();
    run->input_count = info->n_inputs;
    run->output_count = info->n_outputs;
    run->outputs = run->bindings + run->input_count;
    if (!bind_tensors(run, message, status) || !spool_inputs(run, message, status)) {
        request_free(&run->request);
        return false;
    }
    write_command(run, message, priority);
    connection->last_priority = priority;
    connection->cue = cue_of(run);
    connection->channel.is_urgent = priority == ARMCLD__V1__PRIORITY__PRIORITY_HIGH;
    if (connection->channel.is_urgent)
        escort_note_arrival(connection->id, run->arrival_ns);
    if (run->missing_bytes > 0)
        run->request.uploading = true;
    else
        submit(run);
    return true;
}
