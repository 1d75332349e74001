#include "daemon/worker/programs/known_graph.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "daemon/import/message/decode.h"
#include "daemon/import/message/read.h"

static const struct graph_limits LIMITS = {
    .tensor_bytes = 1 << 20, .nodes = 16, .proposal_candidates = 1 << 20};

// Far above what OpenCL allows exp and division, and far below any fault.
static const float RELATIVE_TOLERANCE = 1e-4F, ABSOLUTE_TOLERANCE = 1e-6F;

// Floats lie from 1/4 to 4 on either side of 0, with four bits after the leading one.
static uint32_t element_bits(enum dtype dtype, uint32_t noise)
{
    const uint32_t sign = noise >> 15, scale = noise & 63;
    if (dtype == DTYPE_F32)
        return sign << 31 | ((125 << 4) + scale) << 19;
    if (dtype == DTYPE_F16)
        return sign << 15 | ((13 << 4) + scale) << 6;
    return dtype_info(dtype)->size == 1 ? noise >> 8 : (uint32_t)(int16_t)noise;
}

static bool fill(struct pool *pool, Armcld__V1__Tensor *tensor, size_t number)
{
    const enum dtype dtype = (enum dtype)tensor->dtype;
    const size_t size = (size_t)dtype_info(dtype)->size;
    size_t count = 1;
    for (size_t axis = 0; axis < tensor->shape->n_dims; axis++)
        count *= (size_t)tensor->shape->dims[axis];
    uint8_t *bytes = pool_alloc(pool, count, size);
    uint32_t state = (uint32_t)(number + 1) * 2654435761U;
    for (size_t i = 0; bytes && i < count; i++) {
        state = state * 1664525 + 1013904223;
        const uint32_t bits = element_bits(dtype, state >> 16);
        memcpy(bytes + i * size, &bits, size);
    }
    tensor->has_data = true;
    tensor->data = (ProtobufCBinaryData){count * size, bytes};
    return bytes;
}

struct device_info known_device(const struct known_answer *known, struct device_info device)
{
    if (known->is_large)
        device.compute_units = 1;
    return device;
}

struct graph *known_graph(const struct known_answer *known, struct status *status)
{
    struct graph *graph = graph_new(&LIMITS, status);
    Armcld__V1__Graph *message =
        graph ? graph_decode(&graph->message, known->graph, known->graph_size, &LIMITS, status)
              : NULL;
    bool filled = message;
    for (size_t i = 0; filled && i < message->n_tensors; i++)
        if (message->tensors[i]->shape && !message->tensors[i]->has_data)
            filled = fill(&graph->pool, message->tensors[i], i) || status_out_of_memory(status);
    if (filled && graph_read_message(graph, message, status))
        return graph;
    graph_free(graph);
    return NULL;
}

static bool has_values(const struct run *run, const struct known_answer *known)
{
    size_t at = 0;
    for (size_t i = 0; i < run->graph->routes.output_count; i++) {
        const float *got = run->ports[i];
        for (size_t j = 0; j < run_output_bytes(run, i) / sizeof(float); j++, at++)
            if (at == known->value_count ||
                !(fabsf(got[j] - known->values[at]) <=
                  ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * fabsf(known->values[at])))
                return false;
    }
    return at == known->value_count;
}

// The sign of a sum that is 0 depends on its order.
static void drop_signs_of_zeros(void *elements, size_t size, enum dtype dtype)
{
    for (uint32_t *word = elements; dtype == DTYPE_F32 && size; word++, size -= sizeof(*word))
        *word = *word == 1U << 31 ? 0 : *word;
    for (uint16_t *half = elements; dtype == DTYPE_F16 && size; half++, size -= sizeof(*half))
        *half = *half == 1U << 15 ? 0 : *half;
}

static uint64_t digest_of(const struct run *run, const struct graph *graph)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < graph->output_count; i++) {
        drop_signs_of_zeros(run->ports[i], run_output_bytes(run, i), graph->outputs[i]->dtype);
        digest = XXH64(run->ports[i], run_output_bytes(run, i), digest);
    }
    return digest;
}

bool gives_known_answer(struct resident *resident, const struct graph *graph,
                        const struct known_answer *known, struct workbench bench,
                        struct status *status)
{
    CLEANUP(pool_free) struct pool pool = {0};
    struct run run = {.graph = resident,
                      .ports = pool_alloc(&pool, graph->output_count, sizeof(void *)),
                      .rows = pool_alloc(&pool, graph->output_count, sizeof(uint32_t))};
    if (!run.ports || !run.rows)
        return status_out_of_memory(status);
    for (size_t i = 0; i < graph->output_count; i++)
        if (!(run.ports[i] = pool_alloc(&pool, (size_t)tensor_bytes(graph->outputs[i]), 1)))
            return status_out_of_memory(status);
    if (!bench.run(bench.context, &run, status))
        return false;
    return (known->values ? has_values(&run, known) : digest_of(&run, graph) == known->digest) ||
           status_fail(status, STATUS_INTERNAL, "the result is wrong");
}
