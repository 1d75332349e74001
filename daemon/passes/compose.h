// Adds nodes as if they were expressions: each call gives the tensor that its node writes. Small
// results are folded. A failure does not return: it leaves the status and jumps to `escape`, and
// the graph is then good only for freeing.
#pragma once

#include <setjmp.h>

#include "daemon/graph/edit.h"
#include "daemon/ops/registry.h"
#include "daemon/ops/rules.h"

struct composer {
    struct graph *graph;
    struct node *next; // nodes go before this one, or at the end
    const char *name;  // of the nodes and their tensors
    struct status *status;
    jmp_buf escape;
};

// In the order of an operator's ports. NULL leaves one out, and a last port that repeats takes the
// rest.
struct tensors {
    struct tensor *const *items;
    size_t count;
};
#define TENSORS(...)                                                                               \
    ((struct tensors){(struct tensor *[]){__VA_ARGS__},                                            \
                      COUNT_OF(((struct tensor *[]){__VA_ARGS__}))})

// An encoding is a tensor of which only the type and the quantization count.
#define PLAIN(type) (&(const struct tensor){.dtype = (type)})

_Noreturn void compose_fail(struct composer *composer, enum status_code code, const char *format,
                            ...) __attribute__((format(printf, 3, 4)));

// These last as long as the graph. Memory is zeroed, and parameters have their defaults.
void *compose_alloc(struct composer *composer, size_t count, size_t size);
void *compose_copy(struct composer *composer, const void *bytes, size_t size);
void *compose_params(struct composer *composer, const struct op *op);
void *compose_same_params(struct composer *composer, const struct node *node);
// Values saturate, and so stay out of range.
int32_t *compose_ints(struct composer *composer, const int64_t *values, size_t count);

// A tensor for a node to write.
struct tensor *compose_tensor(struct composer *composer, const struct tensor *encoding);
// The data must last as long as the graph.
struct tensor *compose_constant(struct composer *composer, const struct tensor *encoding,
                                struct shape shape, const void *data);

// NULL parameters are the defaults.
struct node *compose_node(struct composer *composer, const struct op *op, const void *params,
                          struct tensors inputs, struct tensors outputs);
// For an operator with one output, whose encoding is the first input's unless one is given.
struct tensor *compose(struct composer *composer, const struct op *op, const void *params,
                       const struct tensor *encoding, struct tensors inputs);

// These three add no node that would change nothing, and see through one of their own kind.
struct tensor *compose_reshape(struct composer *composer, struct tensor *input, struct shape shape);
// The same bytes, read with another encoding.
struct tensor *compose_relabel(struct composer *composer, struct tensor *input,
                               const struct tensor *encoding);
struct permutation {
    int axes[MAX_RANK]; // the output's axis i is the input's axes[i]
};
struct tensor *compose_transpose(struct composer *composer, struct tensor *input,
                                 struct permutation order);

// Of a transpose node.
struct permutation permutation_of(const struct node *transpose);
struct permutation permutation_inverse(struct permutation order, int rank);
bool same_encoding(const struct tensor *a, const struct tensor *b);

// The node that writes the tensor, if it has this operator.
static inline struct node *written_by(const struct tensor *tensor, const struct op *op)
{
    return tensor->writer && tensor->writer->op == op ? tensor->writer : NULL;
}
