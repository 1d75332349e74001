#include "daemon/ops/tensor/slices.h"

struct slices slices_of(const struct plan *plan, const struct tensor *output, int first_axis)
{
    const int64_t bytes = shape_product(&output->shape, first_axis, output->shape.rank) *
                          dtype_info(output->dtype)->size;
    struct slices slices = {.unit = unit_of(bytes), .fill = fill_pattern(output)};
    slices.width = (int)(bytes / slices.unit);
    slices.run = units_per_item(plan, slices.unit);
    slices.runs_per_slice = (int)divide_up(slices.width, slices.run);
    slices.items = (int)(shape_product(&output->shape, 0, first_axis) * slices.runs_per_slice);
    return slices;
}

struct slice_copy {
    const char *kernel;
    const struct slices *slices;
    const struct arg *args;
};

static void lower(const void *job, struct plan *plan)
{
    const struct slice_copy *copy = job;
    dispatch_loops(plan, "tensor/index.cl", copy->kernel, copy->slices->items,
                   slice_work(copy->slices), copy->args);
}

const struct variant variant_index_portable = {.name = "index.portable", .lower = lower};

void dispatch_slices(struct plan *plan, const char *kernel, const struct slices *slices,
                     const struct arg *args)
{
    plan_choose(plan, "index", &(struct slice_copy){kernel, slices, args});
}

struct tensor scratch_like(struct plan *plan, const struct tensor *model, struct shape shape)
{
    struct tensor tensor = tensor_detached(model);
    tensor.shape = shape;
    tensor.buffer = plan_scratch(plan, tensor_bytes(&tensor));
    return tensor;
}

void grow_axis_by_axis(struct plan *plan, const struct node *node, axis_growth *grow)
{
    const struct tensor *output = node->outputs[0];
    struct tensor from = *node->inputs[0];
    if (shape_equal(&from.shape, &output->shape)) {
        const struct view whole = view_of(&from);
        gather_view(plan, &from, &whole, output->buffer);
    }
    for (int axis = from.shape.rank - 1; axis >= 0; axis--) {
        struct shape shape = from.shape;
        if (shape.dims[axis] == output->shape.dims[axis])
            continue;
        shape.dims[axis] = output->shape.dims[axis];
        const struct tensor to =
            shape_equal(&shape, &output->shape) ? *output : scratch_like(plan, output, shape);
        grow(plan, node, axis, &from, &to);
        from = to;
    }
}

static void regroup(struct plan *plan, const struct tensor *input, const struct tensor *output,
                    const int64_t block[2], const int64_t before[2], bool to_batch)
{
    const int64_t *space = (to_batch ? input : output)->shape.dims,
                  *blocks = (to_batch ? output : input)->shape.dims;
    struct regrouping args = {.to_batch = to_batch, .images = (int)space[0]};
    for (int axis = 0; axis < 2; axis++) {
        args.space[axis] = (int)space[1 + axis];
        args.blocks[axis] = (int)blocks[1 + axis];
        args.block[axis] = (int)block[axis];
        args.before[axis] = (int)before[axis];
    }
    const struct slices slices = slices_of(plan, output, 3);
    dispatch_slices(plan, "regroup_pixels", &slices,
                    ARGS(READS(input->buffer), WRITES(output->buffer), VALUE(slices), VALUE(args)));
}

void regroup_to_batch(struct plan *plan, const struct tensor *image, const struct tensor *blocks,
                      const int64_t block[2], const int64_t before[2])
{
    regroup(plan, image, blocks, block, before, true);
}

void regroup_to_space(struct plan *plan, const struct tensor *blocks, const struct tensor *image,
                      const int64_t block[2], const int64_t before[2])
{
    regroup(plan, blocks, image, block, before, false);
}
