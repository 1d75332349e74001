#include "daemon/ops/tensor/concatenation.h"

#include "daemon/ops/tensor/common.h"

bool concatenation_rescales(const struct tensor *part, const struct tensor *whole)
{
    return dtype_in(part->dtype, DTYPES_QASYMM8) &&
           (tensor_scale(part, 0) != tensor_scale(whole, 0) ||
            part->zero_point != whole->zero_point);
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
        if (!(concatenation_rescales(input, output)
                  ? require_rescalable(input, output, status)
                  : require_same_encoding(input, output, status)) ||
            !require_shape(input, expected, status) || !pass_rows(input, output, axis > 0, status))
            return false;
        output->shape.dims[axis] += input->shape.dims[axis];
    }
    return true;
}

int concatenation_axis(const struct node *node)
{
    const int rank = node->outputs[0]->shape.rank;
    return (((const Armcld__V1__ConcatenationParams *)node->params)->axis + rank) % rank;
}

// A tensor seen as rows, each of the axes from the joined one on. All count bytes.
struct rows {
    int64_t start, pitch, length;
};

static struct rows rows_of(const struct tensor *tensor, int axis)
{
    const int64_t size = dtype_info(tensor->dtype)->size;
    const struct spacing spacing = spacing_of(tensor, axis);
    return (struct rows){spacing.start * size, spacing.pitch * size,
                         shape_product(&tensor->shape, axis, tensor->shape.rank) * size};
}

static struct joined_input describe_part(const struct tensor *part, const struct tensor *whole,
                                         struct rows rows, int unit)
{
    const float scale = tensor_scale(part, 0) * (1.0F / tensor_scale(whole, 0));
    return (struct joined_input){.width = (int)(rows.length / unit),
                                 .from = {(int)(rows.start / unit), (int)(rows.pitch / unit)},
                                 .is_rescaled = concatenation_rescales(part, whole),
                                 .scale = scale,
                                 .bias = (float)-part->zero_point * scale};
}

static void lower(const void *job, struct plan *plan)
{
    const struct node *node = job;
    const struct tensor *output = node->outputs[0];
    const int axis = concatenation_axis(node);
    const int64_t row_count = shape_product(&output->shape, 0, axis);
    const struct rows whole = rows_of(output, axis);
    int64_t offsets = whole.start | whole.pitch;
    for (size_t i = 0; i < node->input_count; i++) {
        const struct rows rows = rows_of(node->inputs[i], axis);
        offsets |= rows.start | rows.pitch | rows.length;
    }
    const int unit = unit_of(offsets);
    struct join_args args = {
        .unit = unit,
        .output_pitch = (int)(whole.pitch / unit),
        .run = units_per_item(plan, unit),
        .lowest = -byte_encoding_of(output).flip,
        .zero_point = output->zero_point,
    };

    int64_t to = whole.start;
    for (size_t next = 0; next < node->input_count;) {
        struct arg list[JOINED_INPUTS + 3] = {0};
        int slot = args.columns = 0;
        while (slot < JOINED_INPUTS && next < node->input_count) {
            const struct tensor *part = node->inputs[next++];
            const struct rows rows = rows_of(part, axis);
            if (part->buffer != output->buffer || rows.start != to) {
                list[slot] = READS(part->buffer);
                args.inputs[slot] = describe_part(part, output, rows, unit);
                args.inputs[slot].begin = args.columns;
                args.inputs[slot].to = (int)(to / unit);
                args.columns += args.inputs[slot++].width;
            }
            to += rows.length;
        }
        for (; slot < JOINED_INPUTS; slot++) {
            list[slot] = READS(0);
            args.inputs[slot] = (struct joined_input){.begin = args.columns};
        }
        args.runs_per_row = (int)divide_up(args.columns, args.run);
        args.items = (int)row_count * args.runs_per_row;
        list[JOINED_INPUTS] = WRITES(output->buffer);
        list[JOINED_INPUTS + 1] = VALUE(args);
        dispatch_items(plan, "tensor/move.cl", "join", args.items, list);
    }
}

static bool takes_view(const struct node *node, const struct tensor *tensor,
                       const struct placement *placement, const struct plan *plan)
{
    (void)plan;
    return placement_pitch(*placement, &tensor->shape, concatenation_axis(node));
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
    .takes_view = takes_view,
};
