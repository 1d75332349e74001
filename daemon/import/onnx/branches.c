// If. A condition that is known at load picks its branch. Otherwise both run, and it picks the
// result.
#include "daemon/import/onnx/scope.h"
#include "daemon/import/onnx/translations.h"
#include "daemon/passes/fold.h"

// NULL if a part of the branch cannot run.
static struct value *take_branch(struct onnx_node *node, const char *name)
{
    const Onnx__AttributeProto *branch = onnx_attribute(node, name);
    if (!branch || !branch->g || branch->g->n_output != node->proto->n_output ||
        !branch->g->n_output)
        onnx_invalid(node, "its '%s' must be a graph with its own %zu outputs", name,
                     node->proto->n_output);
    struct scope *scope = scope_open(node, branch->g);
    scope_translate(node, scope, false);
    struct value *results = onnx_alloc(node, (int64_t)branch->g->n_output, sizeof(*results));
    for (size_t i = 0; i < branch->g->n_output; i++)
        if (node->import->failure.code ||
            !scope_read(node, scope, branch->g->output[i]->name, &results[i]))
            return NULL;
    return results;
}

// The one axis along which the two may differ, or ANY_AXIS.
static int differing_axis(struct onnx_node *node, struct value a, struct value b)
{
    int found = ANY_AXIS;
    bool fits = value_rank(a) == value_rank(b);
    for (int axis = 0; fits && axis < value_rank(a); axis++) {
        if (value_shape(a)->dims[axis] != value_shape(b)->dims[axis] || varies_along(a, axis) ||
            varies_along(b, axis)) {
            fits = found == ANY_AXIS;
            found = axis;
        }
    }
    if (!fits)
        onnx_unsupported(node, "whose branches' results differ in more than one size");
    return found;
}

static struct value lengthened(struct onnx_node *node, struct value x, int axis, int64_t size)
{
    int64_t padding[2 * MAX_RANK] = {0};
    padding[2 * axis + 1] = size - value_shape(x)->dims[axis];
    return value_pad(node, value_of(x.tensor), padding, (struct value){0});
}

static struct value choose(struct onnx_node *node, struct value condition, struct value a,
                           struct value b)
{
    // The guard of an empty list, around steps that make nothing of an empty list anyway.
    const struct length *empty = condition.sizes ? condition.sizes[0].is_zero : NULL;
    const int axis = differing_axis(node, a, b);
    if (axis == ANY_AXIS)
        return value_select(node, condition, a, b);
    if (empty && !value_shape(a)->dims[axis] && length_ends_with(b.length, empty))
        return b;
    const int64_t most = max64(value_shape(a)->dims[axis], value_shape(b)->dims[axis]);
    const struct value size = value_size(node, a, axis);
    const struct value count =
        value_cast(node, value_select(node, condition, size, value_size(node, b, axis)), DTYPE_S32);
    const bool is_natural = (a.is_natural || !tensor_elements(a.tensor)) &&
                            (b.is_natural || !tensor_elements(b.tensor));
    a = lengthened(node, a, axis, most);
    return (struct value){value_select(node, condition, a, lengthened(node, b, axis, most)).tensor,
                          length_new(node, count.tensor, most), axis, NULL, is_natural};
}

struct value onnx_if(struct onnx_node *node)
{
    const struct value condition = value_reshape(node, onnx_input(node, 0), (struct shape){0});
    const bool is_known = tensor_is_known(condition.tensor);
    const struct value *first = take_branch(
        node, is_known && known_value(condition.tensor, 0) == 0 ? "else_branch" : "then_branch");
    const struct value *second = is_known ? first : take_branch(node, "else_branch");
    // What is in the way has been noted.
    if (!first || !second)
        longjmp(node->composer.escape, 1);
    for (size_t i = 0; i < node->proto->n_output; i++)
        onnx_give(node, i, is_known ? first[i] : choose(node, condition, first[i], second[i]));
    return node->outputs[0];
}
