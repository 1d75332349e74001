#include "daemon/ops/tensor/common.h"

static bool is_rescaled(const struct tensor *input, const struct tensor *output)
{
    return dtype_in(input->dtype, DTYPES_QASYMM8) &&
           (tensor_scale(input, 0) != tensor_scale(output, 0) ||
            input->zero_point != output->zero_point);
}

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__ConcatenationParams *params = node->params;
    const struct tensor *first = node->inputs[0];
    struct tensor *output = node->outputs[0];
    int axis;
    if (!require_rank(first, 1, MAX_RANK, status) ||
        !read_axis("axis", params->axis, first, &axis, status))
        return false;

    output->shape = first->shape;
    output->shape.dims[axis] = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        const struct tensor *input = node->inputs[i];
        struct shape expected = first->shape;
        if (input->shape.rank > axis)
            expected.dims[axis] = input->shape.dims[axis];
        if (!(is_rescaled(input, output) ? require_rescalable(input, output, status)
                                         : require_same_encoding(input, output, status)) ||
            !require_shape(input, expected, status) || !pass_rows(input, output, axis > 0, status))
            return false;
        output->shape.dims[axis] += input->shape.dims[axis];
    }
    return true;
}

static int64_t row_bytes(const struct tensor *tensor, int axis)
{
    return shape_product(&tensor->shape, axis, tensor->shape.rank) *
           dtype_info(tensor->dtype)->size;
}

static struct joined_input describe_input(const struct tensor *input, const struct tensor *output,
                                          int begin, int width)
{
    float scale = tensor_scale(input, 0) * (1.0F / tensor_scale(output, 0));
    return (struct joined_input){begin, width, is_rescaled(input, output), scale,
                                 (float)-input->zero_point * scale};
}

static void lower(const void *job, struct plan *plan)
{
    const struct node *node = job;
    const Armcld__V1__ConcatenationParams *params = node->params;
    const struct tensor *output = node->outputs[0];
    int axis = (params->axis + output->shape.rank) % output->shape.rank;
    int64_t widths = 0;
    for (size_t i = 0; i < node->input_count; i++)
        widths |= row_bytes(node->inputs[i], axis);
    int unit = unit_of(widths);
    struct join_args args = {
        .unit = unit,
        .output_width = (int)(row_bytes(output, axis) / unit),
        .run = units_per_item(plan, unit),
        .lowest = -byte_encoding_of(output).flip,
        .zero_point = output->zero_point,
    };

    for (size_t next = 0; next < node->input_count; args.first_column += args.columns) {
        struct arg list[JOINED_INPUTS + 3] = {0};
        args.columns = 0;
        for (int slot = 0; slot < JOINED_INPUTS; slot++) {
            const struct tensor *input = next < node->input_count ? node->inputs[next++] : NULL;
            list[slot] = READS(input ? input->buffer : 0);
            args.inputs[slot] = input ? describe_input(input, output, args.columns,
                                                       (int)(row_bytes(input, axis) / unit))
                                      : (struct joined_input){.begin = args.columns};
            args.columns += args.inputs[slot].width;
        }
        args.runs_per_row = (int)divide_up(args.columns, args.run);
        args.items = (int)shape_product(&output->shape, 0, axis) * args.runs_per_row;
        list[JOINED_INPUTS] = args.first_column ? UPDATES(output->buffer) : WRITES(output->buffer);
        list[JOINED_INPUTS + 1] = VALUE(args);
        dispatch_items(plan, "tensor/move.cl", "join", args.items, list);
    }
}

const struct variant variant_concatenation_portable = {.name = "concatenation.portable",
                                                       .lower = lower};

const struct op op_concatenation = {
    .name = "concatenation",
    .inputs =
        {{.role = "inputs", .dtypes = DTYPES_MOVABLE, .repeats = true, .variable_rows = true}},
    .outputs = {{.role = "output"}},
    .check = check,
    .family = "concatenation",
};
