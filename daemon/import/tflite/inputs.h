// A model's inputs, at the sizes that the client asks for.
#pragma once

#include "daemon/import/options.h"
#include "daemon/import/tflite/tensors.h"

void import_inputs(struct importer *importer, struct vector indices,
                   const struct import_options *options);

// A bit for each size that the file leaves open.
unsigned open_axes_of(const struct model_tensor *tensor);
