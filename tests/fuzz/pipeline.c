// Reads the input's metadata, and makes of it a detector and a classifier for a frame.
#include "daemon/import/pipeline/pipeline.h"
#include "daemon/import/message/read.h"
#include "daemon/import/message/write.h"
#include "daemon/import/pipeline/label_text.h"
#include "daemon/import/pipeline/metadata_reader.h"
#include "proto/fields.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void assemble(struct model_bytes model, struct model_bytes classifier,
                     const Armcld__V1__Pipeline *pipeline)
{
    static const struct graph_limits limits = {
        .tensor_bytes = 1 << 24, .nodes = 1024, .proposal_candidates = 1 << 16};
    struct status status = {0};
    struct imported imported;
    size_t length = 0;
    AUTO_FREE uint8_t *bytes = pipeline_import(model, classifier, &(struct import_options){0},
                                               pipeline, &limits, &imported, &status)
                                   ? graph_write(imported.graph, 1 << 24, &length, &status)
                                   : NULL;
    imported_free(&imported);
    // What the server has accepted, the worker must too.
    struct graph *graph = bytes ? graph_read(bytes, length, &limits, &status) : NULL;
    if (bytes ? !graph : !status.code)
        abort();
    graph_free(graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(pool_free) struct pool pool = {0};
    struct metadata metadata;
    struct status status;
    metadata_read(data, size, &pool, &metadata, &status);
    labels_from_yaml(data, size, "names", &pool, &(struct metadata){0}, &status);

    Armcld__V1__Pipeline pipeline = ARMCLD__V1__PIPELINE__INIT;
    SET(pipeline, width, 33);
    SET(pipeline, height, 17);
    const struct model_bytes whole = {data, size};
    assemble(whole, (struct model_bytes){0}, &pipeline);
    SET(pipeline, detector, DETECTOR(AUTO));
    assemble(whole, (struct model_bytes){0}, &pipeline);
    assemble((struct model_bytes){data, size / 2},
             (struct model_bytes){data + size / 2, size - size / 2}, &pipeline);
    return 0;
}
