// The state of one import. All its memory is in one pool, so a failure can jump straight out.
#pragma once

#include "daemon/base/pool.h"
#include "daemon/base/util.h"
#include "daemon/tflite/flatbuffer.h"
#include "daemon/tflite/schema.h"
#include "proto/armcld.pb-c.h"

enum { MODEL_MAX_RANK = 6, MAX_UNSUPPORTED = 96, DETECTION_OUTPUTS = 4 };

struct model_tensor {
    struct table table;
    char *name;
    int type;
    size_t rank;
    int64_t dims[MODEL_MAX_RANK]; // as the file states them; the graph works out its own
    const char *obstacle;         // why no operator can use it, such as "sparse tensors"
    bool is_computed;             // a model input, or written by an operator
    bool is_batched;              // it depends on an input whose batch size was changed
    Armcld__V1__Tensor message;
    bool is_in_graph;
    uint32_t id;
};

struct pointer_list {
    void **items;
    size_t count, capacity;
};

struct importer {
    struct reader reader;
    struct pool pool;
    struct vector tensor_tables, buffer_tables;
    struct model_tensor **tensors; // each NULL until it is needed
    int64_t model_batch, batch;

    struct pointer_list graph_tensors, graph_nodes;
    struct {
        char text[112];
        size_t count;
    } unsupported[MAX_UNSUPPORTED];
    size_t unsupported_count;
    bool unsupported_overflowed;
};

// An operator of the file, which becomes one node or a short chain of them.
struct operation {
    struct importer *importer;
    const struct translation *translation;
    struct table table, options;
    char *name;
    struct model_tensor **inputs, **outputs; // an omitted input is NULL
    size_t input_count, output_count;
};

#define TYPE_SET(name) (1U << TYPE_##name)
#define SET(params, field, value) ((params)->has_##field = true, (params)->field = (value))

struct translation {
    const char *name; // in the file
    const char *op;   // in the graph
    void (*translate)(struct operation *operation);
    enum options_type options;
    unsigned types;       // of the first input
    const char *roles[4]; // of the leading inputs, up to NULL; the rest are parameters
    size_t least_inputs, most_inputs;
    bool is_custom;
};

// importer.c
void *import_alloc(struct importer *importer, size_t count, size_t size);
// A shortened copy that is safe to print.
char *import_text(struct importer *importer, struct vector text);
// Notes a part that cannot run. The import goes on, to find the others.
void import_unsupported(struct importer *importer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
_Noreturn void import_refuse_unsupported(struct importer *importer);
void import_append(struct importer *importer, struct pointer_list *list, void *item);
// These two add a node and return its parameters, for the caller to fill in.
void *add_node(struct operation *operation, const char *const *output_roles);
void *add_step(struct operation *operation, const char *op, struct model_tensor *input,
               struct model_tensor *output);
// An input that holds constant integers. False, and noted, if it does not.
bool read_parameter(struct operation *operation, size_t input, size_t most, int64_t *values,
                    size_t *count);
int32_t *copy_int32(struct importer *importer, const int64_t *values, size_t count);
int64_t *copy_int64(struct importer *importer, const int64_t *values, size_t count);
// With another batch size, refuses an operator that works along the batch axis.
void require_batch_untouched(struct operation *operation, int64_t axis);

// tensors.c
struct model_tensor *import_tensor(struct importer *importer, struct vector indices, size_t index);
// The stored values. False if the tensor is not a constant.
bool constant_data(struct importer *importer, const struct model_tensor *tensor,
                   struct vector *data);
// Its position in the graph, to which it is added if need be.
uint32_t tensor_id(struct importer *importer, struct model_tensor *tensor);
// For inputs and constants; the graph works out the other shapes.
void state_shape(struct importer *importer, struct model_tensor *tensor);
// Shaped like `tensor`, with the type and quantization of `encoding`.
struct model_tensor *intermediate_tensor(struct importer *importer,
                                         const struct model_tensor *tensor,
                                         const struct model_tensor *encoding);

// operators.c
const struct translation *find_translation(const char *name);

// arrange.c
// Gives `output` the input's bytes, in the shape that the file states for it.
void add_reshape(struct operation *operation, struct model_tensor *input,
                 struct model_tensor *output);
// TensorFlow Lite lets operators that copy or average stored values ignore a change of scale. A
// graph does not, so the input is first relabelled with the output's.
void adopt_output_encoding(struct operation *operation);
void translate_reshape(struct operation *operation);
void translate_squeeze(struct operation *operation);
void translate_concatenation(struct operation *operation);
void translate_pad(struct operation *operation);
void translate_transpose(struct operation *operation);
void translate_strided_slice(struct operation *operation);
