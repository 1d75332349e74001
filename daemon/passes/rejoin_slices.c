// Where a concatenation takes all the slices of a tensor in their order, it takes that tensor. A
// slice that nothing else reads is then not made.
#include "daemon/ops/tensor/concatenation.h"
#include "daemon/ops/tensor/gather.h"
#include "daemon/passes/pass.h"

// Whether the part is the whole of `tensor` from `first` along the axis, for its own length.
static bool is_slice_at(const struct tensor *part, const struct tensor *tensor, int axis,
                        int64_t first)
{
    const struct node *slice = part->writer;
    if (!slice || slice->op != &op_strided_slice || slice->inputs[0] != tensor ||
        part->shape.rank != tensor->shape.rank)
        return false;
    const struct view view = slice_view(slice), whole = view_of(tensor);
    for (int i = 0; i < whole.rank; i++)
        if (view.axes[i].stride != whole.axes[i].stride ||
            (i != axis && view.axes[i].size != whole.axes[i].size))
            return false;
    return view.start == first * whole.axes[axis].stride;
}

// How many inputs, from `place` on, make up one tensor. 0 if they do not.
static size_t slices_from(const struct node *node, size_t place, int axis)
{
    const struct node *slice = node->inputs[place]->writer;
    if (!slice || slice->op != &op_strided_slice)
        return 0;
    const struct tensor *tensor = slice->inputs[0];
    int64_t covered = 0;
    for (size_t i = place; i < node->input_count && tensor_elements(node->inputs[i]) &&
                           is_slice_at(node->inputs[i], tensor, axis, covered);
         i++) {
        covered += node->inputs[i]->shape.dims[axis];
        if (covered == tensor->shape.dims[axis])
            return i + 1 - place;
    }
    return 0;
}

bool rejoin_slices(struct graph *graph, struct node *node, struct plan *plan)
{
    if (node->op != &op_concatenation)
        return true;
    const int axis = concatenation_axis(node);
    struct binding *parts = pool_alloc(&graph->pool, node->input_count, sizeof(*parts));
    if (!parts)
        return status_out_of_memory(&plan->status);
    size_t count = 0;
    for (size_t place = 0, slices; place < node->input_count; place += slices ?: 1) {
        struct tensor *input = node->inputs[place];
        slices = slices_from(node, place, axis);
        parts[count++] = (struct binding){"inputs", slices ? input->writer->inputs[0] : input};
    }
    if (count == node->input_count)
        return true;

    const struct node_spec spec = {
        node->name, node->op, node->params, {parts, count}, BINDINGS({"output", node->outputs[0]})};
    if (!graph_replace_node(graph, node, &spec, &plan->status))
        return false;
    for (size_t place = 0; place < node->input_count; place++) {
        const struct tensor *input = node->inputs[place];
        if (input->writer && !tensor_reader_count(input))
            graph_remove_node(graph, input->writer);
    }
    return true;
}
