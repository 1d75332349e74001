// A graph is built in place as its protobuf message, all from malloc, so that protobuf-c can pack
// it and free it. Tensors and nodes start with their messages for that reason.
#pragma once

#include "client/lib/error.h"
#include "proto/armcld.pb-c.h"

struct armcld_tensor {
    Armcld__V1__Tensor wire;
    armcld_graph *graph; // NULL in a model or a run, where `wire` is a shallow copy
    uint32_t index;
};

struct armcld_node {
    Armcld__V1__Node wire;
    armcld_graph *graph;
    const char *op;
    ProtobufCMessage *params;
};

struct armcld_graph {
    struct failure failure;
    armcld_format format;
    Armcld__V1__Graph *wire; // NULL if the graph came as bytes
    Armcld__V1__PrepareOptions *options;
    char *model_name; // of a model that the daemon has
    char *title;      // or NULL
    uint8_t *bytes;
    size_t size;
};

// These record a lack of memory in the graph and return NULL or false.
void *graph_check_memory(armcld_graph *graph, void *memory);
void *graph_copy(armcld_graph *graph, const void *data, size_t count, size_t size);
char *graph_copy_text(armcld_graph *graph, const char *text);
void *graph_new_message(armcld_graph *graph, const ProtobufCMessageDescriptor *type, size_t size);
// `array` is the address of a repeated field, which must only ever grow through this function.
bool graph_append(armcld_graph *graph, void *array, size_t *count, const void *item, size_t size);

// Well above what a daemon accepts, and safe to double on a 32-bit machine.
#define MAX_FILE_BYTES ((size_t)1 << 30)
// Into `bytes`, and to the end, so that pipes work too. False with errno on failure.
bool graph_read_all(armcld_graph *graph, int fd);

// Whether tensors and nodes may be added.
bool graph_is_open(armcld_graph *graph);
