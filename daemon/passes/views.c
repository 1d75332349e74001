#include "daemon/passes/views.h"

#include "daemon/graph/placement.h"
#include "daemon/ops/registry.h"
#include "daemon/ops/tensor/concatenation.h"
#include "daemon/ops/tensor/gather.h"

// Bounds the time spent on one view.
enum { MAX_VISITS = 64 };

struct search {
    const struct plan *plan;
    int visits;
};

static bool takes(const struct node *node, const struct tensor *tensor,
                  const struct placement *placement, const struct search *search)
{
    return node->op->takes_view && node->op->takes_view(node, tensor, placement, search->plan);
}

// NOLINTNEXTLINE(misc-no-recursion): the visits bound it
static bool readers_take(const struct tensor *tensor, struct placement placement,
                         struct search *search)
{
    if (tensor->exports || tensor->rows || tensor->is_fixed || !tensor_elements(tensor))
        return false;
    const struct use *use;
    LIST_FOREACH (use, &tensor->readers, link) {
        const struct tensor *result = use->node->outputs[0];
        struct placement reshaped = placement;
        if (++search->visits > MAX_VISITS ||
            !(is_reshape(use->node)
                  ? placement_reshape(&reshaped, &tensor->shape, &result->shape) &&
                        readers_take(result, reshaped, search)
                  : takes(use->node, tensor, &placement, search)))
            return false;
    }
    return true;
}

static void place_part(struct tensor *part, struct placement placement, const struct plan *plan)
{
    struct search search = {plan, 0};
    if (!tensor_elements(part))
        return;
    for (; part->writer && is_reshape(part->writer); part = part->writer->inputs[0])
        if (++search.visits > MAX_VISITS ||
            !placement_reshape(&placement, &part->shape, &part->writer->inputs[0]->shape))
            return;
    if (part->writer && !part->placement.host && takes(part->writer, part, &placement, &search) &&
        readers_take(part, placement, &search))
        part->placement = placement;
}

static void place_parts(const struct node *concatenation, const struct plan *plan)
{
    struct tensor *whole = concatenation->outputs[0];
    struct placement placement = placement_of(whole);
    placement.host = placement.host ?: whole;
    const int axis = concatenation_axis(concatenation);
    for (size_t i = 0; i < concatenation->input_count && !whole->rows; i++) {
        struct tensor *part = concatenation->inputs[i];
        if (!concatenation_rescales(part, whole))
            place_part(part, placement, plan);
        placement.start += part->shape.dims[axis] * placement.strides[axis];
    }
}

static void place_selection(struct node *node, struct view view, const struct plan *plan)
{
    struct tensor *input = node->inputs[0], *output = node->outputs[0];
    const int size = dtype_info(input->dtype)->size;
    struct placement placement = {input->placement.host ?: input, view.start / size, {0}};
    struct shape shape = {.rank = view.rank};
    for (int axis = 0; axis < view.rank; axis++) {
        if (view.axes[axis].stride < 0)
            return;
        shape.dims[axis] = view.axes[axis].size;
        placement.strides[axis] = view.axes[axis].stride / size;
    }
    node->moves_nothing = tensor_elements(output) &&
                          placement_reshape(&placement, &shape, &output->shape) &&
                          readers_take(output, placement, &(struct search){plan, 0});
    if (node->moves_nothing)
        output->placement = placement;
}

void make_views(struct graph *graph, const struct plan *plan)
{
    // Backwards, since a concatenation may be part of a later one.
    struct node *node;
    TAILQ_FOREACH_REVERSE (node, &graph->nodes, node_list, link)
        if (node->op == &op_concatenation)
            place_parts(node, plan);
    TAILQ_FOREACH (node, &graph->nodes, link) {
        if (node->op == &op_strided_slice) {
            place_selection(node, slice_view(node), plan);
        } else if (node->op == &op_transpose) {
            place_selection(node, transposed_view(node), plan);
        } else if (is_reshape(node) && node->inputs[0]->placement.host) {
            node->outputs[0]->placement = node->inputs[0]->placement;
            placement_reshape(&node->outputs[0]->placement, &node->inputs[0]->shape,
                              &node->outputs[0]->shape);
        }
    }
}
