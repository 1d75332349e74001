#include "daemon/import/model_file.h"

#include "daemon/import/tflite/formats.h"
#include "daemon/import/tflite/tflite.h"

bool is_model_file(const uint8_t *file, size_t size)
{
    return tflite_has_identifier(file, size);
}

struct graph *model_import(const uint8_t *file, size_t size, const struct import_options *options,
                           const struct graph_limits *limits, struct status *status)
{
    return tflite_import(file, size, options, limits, status);
}

bool model_outline(const uint8_t *file, size_t size, struct outline *outline)
{
    return tflite_outline(file, size, outline);
}
