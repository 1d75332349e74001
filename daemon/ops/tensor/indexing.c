// gather, gather_nd, scatter_nd and scatter_update, whose indices are tensors.
#include "daemon/ops/tensor/slices.h"

#define DTYPES_INDICES (DTYPES_WIDE | DTYPE_BIT(S16))

// Of an atomic update, when all go to one place.
enum { CONTESTED_WORK = 1024 };

// The result's shape is `data`'s, with the axes from `axis` to before `axis + rank` replaced by
// those of the indices from `batch_axes` to before `pick_axes`.
struct indexing {
    const struct shape *data;
    const struct tensor *indices;
    int axis, rank;
    int batch_axes, pick_axes;
};

static bool picked_shape(const struct indexing *x, struct shape *shape, struct status *status)
{
    const int rank = x->data->rank - x->rank + x->pick_axes - x->batch_axes;
    if (rank > MAX_RANK)
        return status_fail(status, STATUS_RANK,
                           "tensor '%s' has shape %s, which gives %d axes; the most is %d",
                           x->indices->name, shape_text(&x->indices->shape).text, rank, MAX_RANK);
    *shape = *x->data;
    shape->rank = x->axis;
    for (int axis = x->batch_axes; axis < x->pick_axes; axis++)
        shape->dims[shape->rank++] = x->indices->shape.dims[axis];
    for (int axis = x->axis + x->rank; axis < x->data->rank; axis++)
        shape->dims[shape->rank++] = x->data->dims[axis];
    return true;
}

static struct picks picks_of(const struct indexing *x)
{
    struct picks picks = {
        .storage = storage_of(x->indices),
        .rank = x->rank,
        .choices = (int)shape_product(x->data, x->axis, x->axis + x->rank),
        .count = (int)shape_product(&x->indices->shape, x->batch_axes, x->pick_axes),
        .outer = (int)shape_product(x->data, x->batch_axes, x->axis),
    };
    for (int i = 0; i < x->rank; i++)
        picks.size[i] = (int)x->data->dims[x->axis + i];
    return picks;
}

static bool read_along_axis(const struct node *node, struct indexing *x, struct status *status)
{
    const Armcld__V1__GatherParams *params = node->params;
    const struct tensor *input = node->inputs[0], *indices = node->inputs[1];
    *x = (struct indexing){&input->shape, indices, .rank = 1, .pick_axes = indices->shape.rank};
    if (!require_rank(input, 1, MAX_RANK, status) ||
        !read_axis("axis", params->axis, input, &x->axis, status))
        return false;
    x->batch_axes = params->batch_dims + (params->batch_dims < 0 ? x->pick_axes : 0);
    if (x->batch_axes < 0 || x->batch_axes > min64(x->axis, x->pick_axes))
        return status_fail(
            status, STATUS_PARAM,
            "batch_dims is %d; it must not pass the axis, %d, or the rank of '%s', %d",
            params->batch_dims, x->axis, indices->name, x->pick_axes);
    struct shape expected = indices->shape;
    for (int axis = 0; axis < x->batch_axes; axis++)
        expected.dims[axis] = input->shape.dims[axis];
    return require_shape(indices, expected, status);
}

// The indices' last axis holds coordinates.
static bool read_coordinates(const struct shape *data, const struct tensor *indices,
                             struct indexing *x, struct status *status)
{
    if (!require_rank(indices, 1, MAX_RANK, status))
        return false;
    const int last = indices->shape.rank - 1;
    *x =
        (struct indexing){data, indices, .rank = (int)indices->shape.dims[last], .pick_axes = last};
    return x->rank <= data->rank ||
           status_fail(status, STATUS_INPUT_SHAPE,
                       "tensor '%s' has shape %s; its last size must not pass the rank of %s",
                       indices->name, shape_text(&indices->shape).text, shape_text(data).text);
}

static bool read_gather(const struct node *node, struct indexing *x, struct status *status)
{
    return node->op == &op_gather
               ? read_along_axis(node, x, status)
               : read_coordinates(&node->inputs[0]->shape, node->inputs[1], x, status);
}

static bool check_gather(struct node *node, struct status *status)
{
    struct indexing x;
    return require_same_encoding(node->outputs[0], node->inputs[0], status) &&
           read_gather(node, &x, status) && picked_shape(&x, &node->outputs[0]->shape, status);
}

static void lower_gather(const struct node *node, struct plan *plan)
{
    struct indexing x;
    if (!read_gather(node, &x, &plan->status))
        return;
    const struct picks picks = picks_of(&x);
    const struct slices slices =
        slices_of(plan, node->outputs[0], x.axis + x.pick_axes - x.batch_axes);
    dispatch_slices(plan, "pick_slices", &slices,
                    ARGS(READS(node->inputs[0]->buffer), READS(x.indices->buffer),
                         WRITES(node->outputs[0]->buffer), VALUE(slices), VALUE(picks)));
}

static bool check_scatter(struct node *node, struct status *status)
{
    const Armcld__V1__ScatterParams *params = node->params;
    struct tensor *output = node->outputs[0];
    if (params->n_shape > MAX_RANK)
        return status_fail(status, STATUS_RANK, "shape has %zu entries; the most is %d",
                           params->n_shape, MAX_RANK);
    output->shape = (struct shape){.rank = (int)params->n_shape};
    struct indexing x;
    struct shape expected;
    return require_same_encoding(output, node->inputs[0], status) &&
           read_ints("shape", params->shape, params->n_shape, params->n_shape, 0,
                     output->shape.dims, status) &&
           read_coordinates(&output->shape, node->inputs[1], &x, status) &&
           picked_shape(&x, &expected, status) && require_shape(node->inputs[0], expected, status);
}

static void lower_scatter(const void *job, struct plan *plan)
{
    static const char source[] = "tensor/scatter.cl";
    const struct node *node = job;
    const struct tensor *updates = node->inputs[0], *output = node->outputs[0];
    struct indexing x;
    if (!read_coordinates(&output->shape, node->inputs[1], &x, &plan->status))
        return;
    const struct picks picks = picks_of(&x);
    const int64_t count = tensor_elements(output), width = count / picks.choices;
    const buffer_id totals = plan_scratch(plan, count * 3 * (int64_t)sizeof(uint32_t));
    dispatch_items(plan, source, "clear_totals", count, ARGS(WRITES(totals), INT(count)));
    if (output->dtype == DTYPE_F32)
        dispatch_loops(plan, source, "note_largest", tensor_elements(updates), CONTESTED_WORK,
                       ARGS(READS(updates->buffer), READS(x.indices->buffer), UPDATES(totals),
                            VALUE(picks), INT(width)));
    dispatch_loops(plan, source, "add_updates", tensor_elements(updates), CONTESTED_WORK,
                   ARGS(READS(updates->buffer), READS(x.indices->buffer), UPDATES(totals),
                        VALUE(picks), INT(width), INT(storage_of(output))));
    dispatch_items(
        plan, source, "write_totals", count,
        ARGS(READS(totals), WRITES(output->buffer), INT(count), INT(storage_of(output))));
}

const struct variant variant_scatter_portable = {.name = "scatter.portable",
                                                 .lower = lower_scatter};

static bool check_update(struct node *node, struct status *status)
{
    const struct tensor *input = node->inputs[0], *updates = node->inputs[2];
    struct indexing x;
    struct shape expected;
    node->outputs[0]->shape = input->shape;
    return require_same_encoding(node->outputs[0], input, status) &&
           require_same_encoding(updates, input, status) && read_gather(node, &x, status) &&
           picked_shape(&x, &expected, status) && require_shape(updates, expected, status);
}

static void lower_update(const void *job, struct plan *plan)
{
    static const char source[] = "tensor/update.cl";
    const struct node *node = job;
    struct indexing x;
    if (!read_gather(node, &x, &plan->status))
        return;
    const struct picks picks = picks_of(&x);
    const struct slices slices = slices_of(plan, node->outputs[0], x.rank);
    const buffer_id claims = plan_scratch(plan, picks.choices * (int64_t)sizeof(int32_t));
    dispatch_items(plan, source, "clear_claims", picks.choices,
                   ARGS(WRITES(claims), INT(picks.choices)));
    dispatch_loops(plan, source, "claim_slices", picks.count, CONTESTED_WORK,
                   ARGS(READS(x.indices->buffer), UPDATES(claims), VALUE(picks)));
    dispatch_loops(plan, source, "update_slices", slices.items, slice_work(&slices),
                   ARGS(READS(node->inputs[0]->buffer), READS(node->inputs[2]->buffer),
                        READS(claims), WRITES(node->outputs[0]->buffer), VALUE(slices)));
}

const struct variant variant_scatter_update_portable = {.name = "scatter_update.portable",
                                                        .lower = lower_update};

const struct op op_scatter_update = {
    .name = "scatter_update",
    .inputs = {{.role = "input", .dtypes = DTYPES_MOVABLE},
               {.role = "indices", .dtypes = DTYPES_INDICES},
               {.role = "updates"}},
    .outputs = {{.role = "output"}},
    .check = check_update,
    .family = "scatter_update",
};

#define INDEXING_OP(op_name, first, first_dtypes, ...)                                             \
    const struct op op_##op_name = {                                                               \
        .name = #op_name,                                                                          \
        .inputs = {{.role = (first), .dtypes = (first_dtypes)},                                    \
                   {.role = "indices", .dtypes = DTYPES_INDICES}},                                 \
        .outputs = {{.role = "output"}},                                                           \
        __VA_ARGS__,                                                                               \
    }

INDEXING_OP(gather, "input", DTYPES_MOVABLE, .check = check_gather, .lower = lower_gather);
INDEXING_OP(gather_nd, "input", DTYPES_MOVABLE, .check = check_gather, .lower = lower_gather);
INDEXING_OP(scatter_nd, "updates", DTYPES_NUMBERS | DTYPE_BIT(BOOL), .check = check_scatter,
            .family = "scatter");
