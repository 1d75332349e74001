// The two means of a normalisation become one node. What is left of it is then one formula.
#include "daemon/ops/tensor/moments.h"
#include "daemon/ops/tensor/reduce.h"
#include "daemon/passes/pass.h"
#include "daemon/passes/patterns.h"

static bool is_unclamped(const struct node *node, const struct op *op)
{
    return node && node->op == op && !is_clamped(node);
}

// The node whose two inputs are subtracted and then squared, or NULL.
static struct node *difference_in(struct node *square)
{
    if (square->op == &op_squared_difference)
        return square;
    const bool squares = square->op == &op_square ||
                         (is_unclamped(square, &op_mul) && square->inputs[0] == square->inputs[1]);
    return squares && is_unclamped(square->inputs[0]->writer, &op_sub) ? square->inputs[0]->writer
                                                                       : NULL;
}

// Whether the mean keeps the axes that it reduces, and the other node reduces the same.
static bool has_same_axes(const struct node *mean, const struct node *other)
{
    return mean->outputs[0]->shape.rank == mean->inputs[0]->shape.rank &&
           reduced_axes(mean) == reduced_axes(other);
}

bool pair_moments(struct graph *graph, struct node *node, struct plan *plan)
{
    if (node->op != &op_mean || node->inputs[0]->dtype != DTYPE_F32 || !node->inputs[0]->writer ||
        tensor_reader_count(node->inputs[0]) != 1)
        return true;
    struct node *square = node->inputs[0]->writer, *difference = difference_in(square);
    for (int side = 0; difference && side < 2; side++) {
        struct node *mean = written_by(difference->inputs[side], &op_mean);
        if (!mean || mean->inputs[0] != difference->inputs[!side] || !has_same_axes(mean, node) ||
            !plan_may_merge(plan, "moments", mean))
            continue;
        graph_remove_node(graph, node);
        graph_remove_node(graph, square);
        if (difference != square && !tensor_reader_count(difference->outputs[0]))
            graph_remove_node(graph, difference);
        const struct node_spec spec = {
            node->name, &op_moments, mean->params, BINDINGS({"input", mean->inputs[0]}),
            BINDINGS({"mean", mean->outputs[0]}, {"variance", node->outputs[0]})};
        return graph_replace_node(graph, mean, &spec, &plan->status);
    }
    return true;
}
