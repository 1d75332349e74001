// Makes a sparse constant dense.
#pragma once

#include "daemon/import/tflite/importer.h"

// `values` are the stored elements. Those that are not stored are zero bytes.
const void *expand_sparse(struct importer *importer, struct table sparsity,
                          const struct shape *shape, struct vector values);
