// TensorFlow's tools put a FlatBuffer of metadata in the model, and the label file in a zip archive
// after it. Ultralytics writes a mapping with the key `names`, in that archive or among an ONNX
// model's properties.
#pragma once

#include "daemon/import/pipeline/metadata.h"

// Fails if there is metadata and it is damaged. The labels are in the pool.
bool metadata_read(const uint8_t *file, size_t size, struct pool *pool, struct metadata *metadata,
                   struct status *status);
