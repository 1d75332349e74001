#include "daemon/import/model_file.h"

#include "daemon/import/onnx/onnx.h"
#include "daemon/import/tflite/formats.h"
#include "daemon/import/tflite/tflite.h"
#include "proto/wire.h"

static bool is_onnx(const uint8_t *file, size_t size)
{
    return wire_looks_like_onnx((struct wire){file, size});
}

bool is_model_file(const uint8_t *file, size_t size)
{
    return is_onnx(file, size) || tflite_has_identifier(file, size);
}

struct graph *model_import(const uint8_t *file, size_t size, const struct import_options *options,
                           const struct graph_limits *limits, struct status *status)
{
    return (is_onnx(file, size) ? onnx_import : tflite_import)(file, size, options, limits, status);
}

bool model_outline(const uint8_t *file, size_t size, struct outline *outline)
{
    return (is_onnx(file, size) ? onnx_outline : tflite_outline)(file, size, outline);
}
