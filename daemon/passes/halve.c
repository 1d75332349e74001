#include "daemon/passes/halve.h"

#include "daemon/graph/edit.h"
#include "daemon/ops/linear/fused_convolution.h"
#include "daemon/ops/tensor/formula.h"
#include "daemon/ops/tensor/reduce.h"
#include "daemon/passes/patterns.h"

// What is known of a tensor that the graph had before.
struct note {
    struct tensor *half; // the same values, once some node has wanted or written them
    bool feeds_product, is_written_in_half;
};

static bool multiplies(const struct node *node)
{
    return is_product(node) || node->op == &op_conv2d_floats || node->op == &op_depthwise_floats;
}

static bool only_moves(const struct node *node)
{
    const struct op *op = node->op;
    return is_reshape(node) || op == &op_concatenation || op == &op_strided_slice ||
           op == &op_transpose || op == &op_pad || op == &op_resize_nearest_neighbor;
}

static bool takes_half(const struct node *node)
{
    const struct op *op = node->op;
    return node->outputs[0] && node->outputs[0]->dtype == DTYPE_F32 &&
           (multiplies(node) || only_moves(node) || op == &op_formula ||
            can_be_formula_step(node) || op == &op_max_pool2d || op == &op_average_pool2d ||
            op == &op_resize_bilinear || is_pooled_mean(node));
}

static bool is_worth_halving(const struct node *node, const struct note *notes)
{
    bool reads_half = false;
    for (size_t i = 0; i < node->input_count; i++)
        reads_half |= node->inputs[i] && notes[node->inputs[i]->id].is_written_in_half;
    return multiplies(node) ||
           (reads_half && (only_moves(node) || notes[node->outputs[0]->id].feeds_product));
}

static struct tensor *add_half(struct graph *graph, const struct tensor *tensor,
                               struct status *status)
{
    const struct tensor description = {
        .name = tensor->name, .dtype = DTYPE_F16, .shape = tensor->shape};
    struct tensor *half = graph_link_tensor(graph, &description);
    if (half)
        half->rows = tensor->rows;
    else
        status_out_of_memory(status);
    return half;
}

static bool add_cast(struct graph *graph, struct node *next, const struct node *kin,
                     struct tensor *from, struct tensor *to, struct status *status)
{
    static const Armcld__V1__NoParams no_params = ARMCLD__V1__NO_PARAMS__INIT;
    const struct node_spec spec = {kin->name, &op_cast, &no_params, BINDINGS({"input", from}),
                                   BINDINGS({"output", to})};
    to->shape_is_stated = true;
    return graph_insert_helper(graph, next, kin, &spec, status);
}

// Of the element-wise kernels, only a formula's takes chunks of F16.
static struct node *as_formula(struct graph *graph, struct node *node, struct status *status)
{
    struct formula formula = {.steps = {node}, .count = 1, .operand_count = node->input_count};
    for (size_t i = 0; i < node->input_count; i++)
        formula.operands[i] = node->inputs[i];
    struct binding bindings[MAX_OPERANDS + 1];
    const struct node_spec spec = formula_spec(&formula, bindings, &graph->pool);
    if (spec.params)
        return graph_replace_node(graph, node, &spec, status);
    status_out_of_memory(status);
    return NULL;
}

static bool halve(struct graph *graph, struct node *node, struct note *notes, struct status *status)
{
    if (can_be_formula_step(node) && !(node = as_formula(graph, node, status)))
        return false;
    struct node *next = TAILQ_NEXT(node, link);
    struct tensor *output = node->outputs[0];
    graph_remove_node(graph, node);
    for (size_t i = 0; i < node->input_count; i++) {
        struct tensor *input = node->inputs[i];
        if (!input || input->dtype != DTYPE_F32)
            continue;
        struct tensor **half = &notes[input->id].half;
        if (!*half && (!(*half = add_half(graph, input, status)) ||
                       !add_cast(graph, next, node, input, *half, status)))
            return false;
        node->inputs[i] = *half;
    }
    notes[output->id].is_written_in_half = true;
    if (!(node->outputs[0] = notes[output->id].half = add_half(graph, output, status)))
        return false;
    graph_link_node(graph, node, next);
    return add_cast(graph, next, node, node->outputs[0], output, status);
}

bool halve_floats(struct graph *graph, struct status *status)
{
    AUTO_FREE struct note *notes = calloc(graph->tensor_ids + 1, sizeof(*notes));
    if (!notes)
        return status_out_of_memory(status);
    struct node *later;
    TAILQ_FOREACH_REVERSE (later, &graph->nodes, node_list, link)
        if (takes_half(later) && (multiplies(later) || notes[later->outputs[0]->id].feeds_product))
            for (size_t i = 0; i < later->input_count; i++)
                if (later->inputs[i])
                    notes[later->inputs[i]->id].feeds_product = true;
    FOR_EACH_NODE (node, graph)
        if (takes_half(node) && is_worth_halving(node, notes) && !halve(graph, node, notes, status))
            return false;
    FOR_EACH_NODE (node, graph)
        if (node->op == &op_cast && !tensor_reader_count(node->outputs[0]))
            graph_remove_node(graph, node);
    return true;
}
