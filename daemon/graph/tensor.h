// Element types, shapes and tensors, as operators see them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

#include "daemon/base/status.h"

enum { MAX_RANK = 6 };

// The numbers are those of Dtype on the wire.
enum dtype {
    DTYPE_F32 = 1,
    DTYPE_F16,
    DTYPE_U8,
    DTYPE_S8,
    DTYPE_U16,
    DTYPE_S16,
    DTYPE_U32,
    DTYPE_S32,
    DTYPE_S64,
    DTYPE_QASYMM8,
    DTYPE_QASYMM8_SIGNED,
    DTYPE_QSYMM8_PER_CHANNEL,
    DTYPE_QSYMM16,
    DTYPE_QASYMM16,
    DTYPE_BOOL,
    DTYPE_END,
};

#define DTYPE_BIT(name) (1U << DTYPE_##name)
#define DTYPES_FLOAT (DTYPE_BIT(F32) | DTYPE_BIT(F16))
#define DTYPES_QASYMM8 (DTYPE_BIT(QASYMM8) | DTYPE_BIT(QASYMM8_SIGNED))
#define DTYPES_QUANTIZED                                                                           \
    (DTYPES_QASYMM8 | DTYPE_BIT(QSYMM8_PER_CHANNEL) | DTYPE_BIT(QSYMM16) | DTYPE_BIT(QASYMM16))

struct dtype_info {
    const char *name;
    int size;
    int64_t min, max; // of an integer type
};

const struct dtype_info *dtype_info(enum dtype dtype);

static inline bool dtype_in(enum dtype dtype, unsigned set)
{
    return (set >> dtype) & 1;
}

struct shape {
    int rank;
    int64_t dims[MAX_RANK];
};

#define SHAPE(...)                                                                                 \
    ((struct shape){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})

// The product of dims[from] to dims[to - 1], saturating.
int64_t shape_product(const struct shape *shape, int from, int to);
int64_t shape_elements(const struct shape *shape);
bool shape_equal(const struct shape *a, const struct shape *b);

// For messages: printf("%s", shape_text(&shape).text) gives "[1,2,3]".
struct shape_text {
    char text[MAX_RANK * 21 + 3];
};
struct shape_text shape_text(const struct shape *shape);

// A position in plan.buffers. 0 is no buffer.
typedef uint32_t buffer_id;

// Where a tensor's elements lie among those of another, its host, counted in elements.
struct placement {
    struct tensor *host;
    int64_t start, strides[MAX_RANK];
};

// Once a tensor is checked, every dimension and its size in bytes fit in int32.
struct tensor {
    const char *name;
    enum dtype dtype;
    struct shape shape;
    const float *scales; // finite and positive; one for each channel along `axis`, one, or none
    size_t scale_count;
    int32_t zero_point;
    int axis;
    const void *data;     // of a constant, else NULL
    const double *folded; // its values, where passes/fold.h has worked them out

    // Where the first dimension depends on the data, `shape` is the largest possible and this is
    // the tensor whose `row_count` holds the true one. The operator that decides the count fills
    // the rows past it with zero bytes. Later ones may leave them unwritten, so no result shows
    // them.
    struct tensor *rows;
    // Only a graph's output may count along another axis. Its elements then lie as the true shape
    // has them.
    int rows_axis;

    bool shape_is_stated; // so its writer must give that one
    unsigned open_axes;   // of a model's input: a bit for each size that its file leaves open

    // Its place in the graph, which the builder keeps.
    size_t id;
    bool is_input;
    bool is_fixed;    // it depends on no input, so it is worked out once, in setup
    unsigned exports; // how often it is among the graph's outputs
    bool is_pinned;   // a fused node reads it in setup, and not through a port
    struct node *writer;
    LIST_HEAD(, use) readers;
    size_t use_count; // of `readers`
    TAILQ_ENTRY(tensor) link;

    // Set when the graph is lowered. A view has a host, whose buffer it shares.
    struct placement placement;
    buffer_id buffer;
    buffer_id row_count; // one uint32, where rows == this tensor
};

int64_t tensor_elements(const struct tensor *tensor);
int64_t tensor_bytes(const struct tensor *tensor);

// The scale of a channel, or 1 if the tensor has none.
float tensor_scale(const struct tensor *tensor, size_t channel);

// Its name, type, shape and quantization, with no tie to a graph.
struct tensor tensor_detached(const struct tensor *tensor);

// 0 for a tensor that is not there.
static inline buffer_id buffer_of(const struct tensor *tensor)
{
    return tensor ? tensor->buffer : 0;
}

// Whether it is a constant, an input of the graph or a node's output.
static inline bool tensor_has_source(const struct tensor *tensor)
{
    return tensor->data || tensor->is_input || tensor->writer;
}

// The rules that every tensor follows, whatever its operator. The second needs the final shape.
bool tensor_check_quantization(const struct tensor *tensor, struct status *status);
bool tensor_check_size(const struct tensor *tensor, int64_t max_bytes, struct status *status);
// Several scales must be those of an axis.
bool tensor_check_channels(const struct tensor *tensor, struct status *status);
bool require_dtype(const struct tensor *tensor, unsigned dtypes, struct status *status);
