// A model's inputs, at the sizes that the client asks for.
#pragma once

#include "daemon/import/options.h"
#include "daemon/import/tflite/importer.h"

void import_inputs(struct importer *importer, struct vector indices,
                   const struct import_options *options);
