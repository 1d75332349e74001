#include "daemon/server/checked_graph.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include "daemon/import/message/read.h"
#include "daemon/import/message/write.h"
#include "daemon/import/model_file.h"
#include "daemon/server/config.h"
#include "daemon/server/message.h"
#include "proto/limits.h"

// Room in a reply for all but the graph's description.
enum { REPLY_SPARE_BYTES = 64 << 10 };

struct check_options check_options_for(Armcld__V1__Format format, bool keep_bytes)
{
    return (struct check_options){
        .format = format,
        .max_graph_bytes = (size_t)config.limits[LIMIT_GRAPH_BYTES],
        .limits = {.tensor_bytes = (int64_t)config.limits[LIMIT_TENSOR_BYTES],
                   .nodes = (int64_t)config.limits[LIMIT_GRAPH_NODES],
                   .proposal_candidates = (int64_t)config.limits[LIMIT_PROPOSAL_CANDIDATES]},
        .keep_bytes = keep_bytes,
    };
}

static Armcld__V1__Tensor *describe_tensor(struct pool *pool, const struct tensor *tensor,
                                           struct port_facts *facts)
{
    Armcld__V1__Tensor *message = pool_alloc(pool, 1, sizeof(*message));
    Armcld__V1__Shape *shape = pool_alloc(pool, 1, sizeof(*shape));
    float *scales = pool_alloc(pool, tensor->scale_count, sizeof(*scales));
    char *name = pool_printf(pool, "%s", tensor->name ?: "");
    int32_t *open_axes = pool_alloc(pool, MAX_RANK, sizeof(*open_axes));
    if (!message || !shape || !scales || !name || !open_axes)
        return NULL;
    *facts = (struct port_facts){name, tensor->shape, (uint64_t)tensor_bytes(tensor),
                                 tensor->rows != NULL, tensor->rows_axis};
    armcld__v1__shape__init(shape);
    shape->dims = facts->shape.dims;
    shape->n_dims = (size_t)facts->shape.rank;

    tensor_describe(tensor, message);
    message->name = name;
    message->shape = shape;
    if (tensor->scale_count > 0)
        message->scale = memcpy(scales, tensor->scales, tensor->scale_count * sizeof(*scales));
    message->has_variable_rows = message->variable_rows = facts->variable_rows;
    message->has_variable_axis = message->variable_axis = facts->variable_axis;
    message->open_axes = open_axes;
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        if (tensor->open_axes >> axis & 1)
            open_axes[message->n_open_axes++] = axis;
    return message;
}

static Armcld__V1__Tensor **describe_ports(struct pool *pool, struct tensor *const *tensors,
                                           size_t count, struct port_facts **facts)
{
    Armcld__V1__Tensor **messages = pool_alloc(pool, count, sizeof(void *));
    *facts = pool_alloc(pool, count, sizeof(**facts));
    if (!messages || !*facts)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        messages[i] = describe_tensor(pool, tensors[i], &(*facts)[i]);
        if (!messages[i])
            return NULL;
    }
    return messages;
}

static bool list_operators(struct checked_graph *checked, const struct outline *outline)
{
    const size_t count = checked->info.n_operators = outline->operator_count;
    Armcld__V1__OperatorCount *counts = pool_alloc(&checked->pool, count, sizeof(*counts));
    checked->info.operators = pool_alloc(&checked->pool, count, sizeof(void *));
    if (!counts || !checked->info.operators)
        return false;
    for (size_t i = 0; i < count; i++) {
        armcld__v1__operator_count__init(&counts[i]);
        SET(counts[i], count, outline->operators[i].count);
        checked->info.operators[i] = &counts[i];
        if (!(counts[i].op = pool_printf(&checked->pool, "%s", outline->operators[i].name)))
            return false;
    }
    return true;
}

static bool describe(struct checked_graph *checked, const struct outline *outline,
                     struct status *status)
{
    const struct graph *graph = outline->graph;
    struct pool *pool = &checked->pool;
    Armcld__V1__GraphInfo *info = &checked->info;
    pool->cap = (size_t)4 * BASE_FRAME_BYTES;
    armcld__v1__graph_info__init(info);
    info->inputs = describe_ports(pool, graph->inputs, graph->input_count, &checked->inputs);
    info->n_inputs = graph->input_count;
    info->outputs = describe_ports(pool, graph->outputs, graph->output_count, &checked->outputs);
    info->n_outputs = graph->output_count;
    if (!info->inputs || !info->outputs || !list_operators(checked, outline) ||
        armcld__v1__graph_info__get_packed_size(info) > BASE_FRAME_BYTES - REPLY_SPARE_BYTES)
        return status_fail(status, STATUS_LIMIT,
                           "the graph's %zu inputs and %zu outputs, with their names and scales, "
                           "do not fit in a reply of %d bytes",
                           graph->input_count, graph->output_count, BASE_FRAME_BYTES);
    message_make_utf8(&info->base);
    return true;
}

static bool describe_graph(struct checked_graph *checked, struct graph *graph,
                           struct status *status)
{
    struct outline outline = {.graph = graph};
    FOR_EACH_NODE (node, graph)
        outline_count(&outline, node->op->name);
    return describe(checked, &outline, status);
}

static uint8_t secret[XXH3_SECRET_SIZE_MIN];

static void choose_secret(void)
{
    if (getentropy(secret, sizeof(secret)) != 0)
        abort();
}

// Keyed, so that no client can make a graph that shares another's quarantine.
static uint64_t hash_of(const uint8_t *bytes, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_secret);
    return XXH3_64bits_withSecret(bytes, size, secret, sizeof(secret));
}

static bool keep(struct checked_graph *checked, const uint8_t *bytes, size_t size,
                 struct status *status)
{
    checked->size = size;
    checked->hash = hash_of(bytes, size);
    checked->fd = memfd_create("armcld-graph", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    ssize_t step = checked->fd < 0 ? -1 : 0;
    for (size_t done = 0; step >= 0 && done < size; done += (size_t)step)
        step = TEMP_FAILURE_RETRY(pwrite(checked->fd, bytes + done, size - done, (off_t)done));
    return (step >= 0 &&
            fcntl(checked->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) == 0) ||
           status_fail(status, STATUS_OUT_OF_MEMORY, "cannot keep a graph of %zu bytes: %s", size,
                       strerror(errno));
}

static bool check(struct checked_graph *checked, const uint8_t *bytes, size_t size,
                  const struct check_options *options, struct status *status)
{
    const bool is_model = options->format == ARMCLD__V1__FORMAT__FORMAT_TFLITE;
    struct graph *graph =
        is_model ? model_import(bytes, size, &options->import, &options->limits, status)
                 : graph_read(bytes, size, &options->limits, status);
    AUTO_FREE uint8_t *written =
        graph && is_model ? graph_write(graph, options->max_graph_bytes, &size, status) : NULL;
    const bool described =
        graph && (written || !is_model) && describe_graph(checked, graph, status);
    graph_free(graph);
    return described && (!options->keep_bytes || keep(checked, written ?: bytes, size, status));
}

struct checked_graph *checked_graph_new(const uint8_t *bytes, size_t size,
                                        const struct check_options *options, struct status *status)
{
    struct checked_graph *checked = malloc(sizeof(*checked));
    if (!checked) {
        status_out_of_memory(status);
        return NULL;
    }
    *checked = (struct checked_graph){.limits = options->limits, .fd = -1};
    if (check(checked, bytes, size, options, status))
        return checked;
    checked_graph_free(checked);
    return NULL;
}

struct checked_graph *checked_graph_outline(const uint8_t *bytes, size_t size)
{
    struct checked_graph *checked = malloc(sizeof(*checked));
    if (!checked)
        return NULL;
    *checked = (struct checked_graph){.fd = -1};
    struct outline outline;
    struct status status;
    const bool described =
        model_outline(bytes, size, &outline) && describe(checked, &outline, &status);
    graph_free(outline.graph);
    if (described)
        return checked;
    checked_graph_free(checked);
    return NULL;
}

void checked_graph_free(struct checked_graph *graph)
{
    if (!graph)
        return;
    if (graph->fd >= 0)
        close(graph->fd);
    pool_free(&graph->pool);
    free(graph);
}

bool checked_graph_equal(const struct checked_graph *a, const struct checked_graph *b)
{
    uint8_t left[32 << 10], right[sizeof(left)];
    for (size_t at = 0; at < a->size; at += sizeof(left)) {
        const ssize_t size = pread(a->fd, left, sizeof(left), (off_t)at);
        if (size != min64(sizeof(left), (int64_t)(a->size - at)) ||
            pread(b->fd, right, sizeof(right), (off_t)at) != size ||
            memcmp(left, right, (size_t)size) != 0)
            return false;
    }
    return a->size == b->size;
}
