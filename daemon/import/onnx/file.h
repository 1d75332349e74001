// From a file's bytes to ONNX's messages, within limits. protobuf-c recurses and allocates as far
// as a file tells it to, so the file is measured first.
#pragma once

#include "daemon/base/status.h"
#include "daemon/base/unpack.h"
#include "onnx.pb-c.h"
#include "proto/wire.h"

// What the messages, and then the graph, may each take beyond the weights.
enum { ONNX_DESCRIPTION_BYTES = 64 << 20 };

struct onnx_file {
    const Onnx__ModelProto *model; // it has a graph
    struct wire attached;          // an ExternalFiles message
};

// The messages lie in `memory`, which the caller frees after a failure too.
bool onnx_file_open(struct onnx_file *file, struct wire bytes, struct message_memory *memory,
                    struct status *status);

// Takes the next external file off the front of those that are attached.
bool onnx_next_external(struct wire *attached, struct wire *location, struct wire *data);
