// A node that does what an earlier one did gives way to it.
#include <string.h>

#include "daemon/passes/simplify.h"

// How far it looks, so that time stays in proportion to the graph.
enum { MAX_READERS = 16, MAX_COMPARED_BYTES = 256 };

static bool same_tensor(const struct tensor *a, const struct tensor *b)
{
    return a == b || (a && b && a->data && b->data && same_encoding(a, b) &&
                      shape_equal(&a->shape, &b->shape) && tensor_bytes(a) <= MAX_COMPARED_BYTES &&
                      !memcmp(a->data, b->data, (size_t)tensor_bytes(a)));
}

static bool same_params(const ProtobufCMessage *a, const ProtobufCMessage *b)
{
    uint8_t packed[2][MAX_COMPARED_BYTES];
    const size_t size = protobuf_c_message_get_packed_size(a);
    return size <= MAX_COMPARED_BYTES && size == protobuf_c_message_get_packed_size(b) &&
           protobuf_c_message_pack(a, packed[0]) == protobuf_c_message_pack(b, packed[1]) &&
           !memcmp(packed[0], packed[1], size);
}

static bool repeats(const struct node *node, const struct node *earlier)
{
    bool is_same = earlier->id < node->id && earlier->op == node->op &&
                   earlier->input_count == node->input_count &&
                   same_encoding(earlier->outputs[0], node->outputs[0]);
    for (size_t i = 0; is_same && i < node->input_count; i++)
        is_same = same_tensor(earlier->inputs[i], node->inputs[i]);
    return is_same && same_params(earlier->params, node->params);
}

struct tensor *merge_repeats(struct composer *composer, const struct node *node)
{
    (void)composer;
    const struct tensor *shared =
        node->inputs[node->inputs[0]->data && node->input_count > 1 && node->inputs[1]];
    const struct use *use = LIST_FIRST(&shared->readers);
    for (int i = 0; use && i < MAX_READERS; i++, use = LIST_NEXT(use, link))
        if (repeats(node, use->node) && !use->node->outputs[0]->exports)
            return use->node->outputs[0];
    return NULL;
}
