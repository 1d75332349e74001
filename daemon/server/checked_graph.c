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
    pool->cap = pool->used + (size_t)4 * BASE_FRAME_BYTES;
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

static char **copy_labels(struct pool *pool, const struct metadata *metadata, size_t *count)
{
    char **labels = pool_alloc(pool, metadata->label_count, sizeof(*labels));
    for (; labels && *count < metadata->label_count; ++*count)
        if (!(labels[*count] = pool_printf(pool, "%s", metadata->labels[*count])))
            return NULL;
    return labels;
}

static bool describe_metadata(struct checked_graph *checked, const struct imported *imported,
                              struct status *status)
{
    const struct metadata *own = &imported->metadata;
    struct pool *pool = &checked->pool;
    Armcld__V1__Metadata message = ARMCLD__V1__METADATA__INIT;
    message.labels = copy_labels(pool, own, &message.n_labels);
    message.kind_labels = copy_labels(pool, &imported->classifier_metadata, &message.n_kind_labels);
    message.mean = pool_copy(pool, own->mean, sizeof(own->mean));
    message.std = pool_copy(pool, own->std, sizeof(own->std));
    // A pipeline has applied them.
    if (imported->graph == imported->model) {
        message.n_mean = own->mean_count;
        message.n_std = own->std_count;
    }
    if (imported->detector)
        SET(message, detector, imported->detector);
    if (imported->class_count)
        SET(message, classes, (uint32_t)imported->class_count);
    if (!message.labels || !message.kind_labels || !message.mean || !message.std)
        return status_out_of_memory(status);
    if (armcld__v1__metadata__get_packed_size(&message) == 0)
        return true;
    checked->info.metadata = pool_copy(pool, &message, sizeof(message));
    return checked->info.metadata || status_out_of_memory(status);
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

static uint8_t *pack_interface(const struct checked_graph *checked, size_t *size)
{
    Armcld__V1__GraphInfo info = checked->info;
    info.n_operators = 0;
    uint8_t *bytes = malloc(armcld__v1__graph_info__get_packed_size(&info) + 1);
    *size = bytes ? armcld__v1__graph_info__pack(&info, bytes) : 0;
    return bytes;
}

static bool hash_interface(struct checked_graph *checked, struct status *status)
{
    size_t size;
    AUTO_FREE uint8_t *bytes = pack_interface(checked, &size);
    checked->interface = bytes ? hash_of(bytes, size) : 0;
    return bytes || status_out_of_memory(status);
}

static bool check_graph(struct checked_graph *checked, struct model_bytes source,
                        const struct check_options *options, struct status *status)
{
    struct graph *graph = graph_read(source.bytes, source.size, &options->limits, status);
    const bool described = graph && describe_graph(checked, graph, status);
    graph_free(graph);
    return described && (!options->keep_bytes || keep(checked, source.bytes, source.size, status));
}

static bool check_model(struct checked_graph *checked, struct model_bytes source,
                        struct model_bytes classifier, const struct check_options *options,
                        struct status *status)
{
    struct imported imported;
    size_t size = 0;
    AUTO_FREE uint8_t *written =
        pipeline_import(source, classifier, &options->import, options->pipeline, &options->limits,
                        &imported, status)
            ? graph_write(imported.graph, options->max_graph_bytes, &size, status)
            : NULL;
    const bool described = written && describe_metadata(checked, &imported, status) &&
                           describe_graph(checked, imported.graph, status);
    imported_free(&imported);
    return described && (!options->keep_bytes || keep(checked, written, size, status));
}

struct checked_graph *checked_graph_new(struct model_bytes source, struct model_bytes classifier,
                                        const struct check_options *options, struct status *status)
{
    struct checked_graph *checked = malloc(sizeof(*checked));
    if (!checked) {
        status_out_of_memory(status);
        return NULL;
    }
    *checked = (struct checked_graph){
        .info = ARMCLD__V1__GRAPH_INFO__INIT, .limits = options->limits, .fd = -1};
    if ((options->format == ARMCLD__V1__FORMAT__FORMAT_GRAPH
             ? check_graph(checked, source, options, status)
             : check_model(checked, source, classifier, options, status)) &&
        hash_interface(checked, status))
        return checked;
    checked_graph_free(checked);
    return NULL;
}

struct checked_graph *checked_graph_outline(const uint8_t *bytes, size_t size)
{
    struct checked_graph *checked = malloc(sizeof(*checked));
    if (!checked)
        return NULL;
    *checked = (struct checked_graph){.info = ARMCLD__V1__GRAPH_INFO__INIT, .fd = -1};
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
    size_t sizes[2];
    AUTO_FREE uint8_t *first = pack_interface(a, &sizes[0]);
    AUTO_FREE uint8_t *second = pack_interface(b, &sizes[1]);
    return a->size == b->size && first && second && sizes[0] == sizes[1] &&
           !memcmp(first, second, sizes[0]);
}
