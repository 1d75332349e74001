// resize_bilinear and resize_nearest_neighbor.
#include "daemon/ops/tensor/common.h"

// Keeps a scale with 10 fraction bits within 32 bits.
enum { MAX_SIDE = 1 << 20 };
// Work-groups of longer rows would hold up other clients.
enum { MAX_ROW_BYTES = 1 << 15 };

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__ResizeParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    struct tensor *output = node->outputs[0];
    const int64_t *dims = input->shape.dims;
    int64_t size[2] = {0};
    if (!require_rank(input, 4, 4, status) || !require_same_encoding(output, input, status) ||
        !read_ints("output_size", params->output_size, params->n_output_size, 2, 1, size, status))
        return false;
    if (min64(dims[1], dims[2]) < 1 || max64(dims[1], dims[2]) > MAX_SIDE)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has shape %s; its height and width must be from 1 to %d",
                           input->name, shape_text(&input->shape).text, MAX_SIDE);
    output->shape = SHAPE(dims[0], size[0], size[1], dims[3]);
    output->rows = input->rows;
    return true;
}

static bool check_bilinear(struct node *node, struct status *status)
{
    const Armcld__V1__ResizeParams *params = node->params;
    if (params->align_corners && params->half_pixel_centers)
        return status_fail(status, STATUS_PARAM,
                           "align_corners and half_pixel_centers are both set; at most one may be");
    return check(node, status);
}

// An item takes `run` units of a pixel, or a whole row if that is 0.
static void dispatch_resize(const struct node *node, struct plan *plan, const char *kernel,
                            int unit, int run)
{
    const Armcld__V1__ResizeParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    const struct tensor *output = node->outputs[0];
    struct resize_args args = {
        .half_pixel_centers = params->half_pixel_centers,
        .align_corners = params->align_corners,
        .channels = (int)(input->shape.dims[3] * dtype_info(input->dtype)->size / unit),
        .unit = unit,
        .input_count = (int)tensor_elements(input),
        .run = run,
    };
    for (int axis = 0; axis < 2; axis++) {
        args.input[axis] = (int)input->shape.dims[1 + axis];
        args.output[axis] = (int)output->shape.dims[1 + axis];
        int corners = params->align_corners && args.output[axis] > 1;
        int64_t from = args.input[axis] - corners;
        int64_t to = args.output[axis] - corners;
        args.scale[axis] = (float)from / (float)to;
        args.scale_q10[axis] = (int)((1024 * from + to / 2) / to);
    }
    args.runs_per_pixel = run ? (int)divide_up(args.channels, run) : 1;
    args.items = (int)shape_product(&output->shape, 0, run ? 3 : 2) * args.runs_per_pixel;
    dispatch_items(plan, run ? "tensor/resize.cl" : "x86/resize.cl", kernel, args.items,
                   ARGS(READS(input->buffer), WRITES(output->buffer), VALUE(args)));
}

static void lower_bilinear(const struct node *node, struct plan *plan)
{
    const struct dtype_info *type = dtype_info(node->inputs[0]->dtype);
    const int64_t *dims = node->outputs[0]->shape.dims;
    if ((plan->device.features & FEATURE_X86_AVX2) && type->size == 1 && !type->min &&
        dims[3] >= CHUNK && dims[2] * dims[3] <= MAX_ROW_BYTES) {
        dispatch_resize(node, plan, "bilinear_unsigned_rows", 1, 0);
        return;
    }
    const char *kernel = type->size > 1 ? "bilinear_floats"
                         : type->min    ? "bilinear_signed"
                                        : "bilinear_unsigned";
    dispatch_resize(node, plan, kernel, type->size, run_length(plan, CHUNK));
}

static void lower_nearest(const struct node *node, struct plan *plan)
{
    const struct tensor *input = node->inputs[0];
    int unit = unit_of(input->shape.dims[3] * dtype_info(input->dtype)->size);
    dispatch_resize(node, plan, "resize_nearest", unit, units_per_item(plan, unit));
}

SIMPLE_OP(resize_bilinear, DTYPES_REAL | DTYPES_BYTES, check_bilinear, lower_bilinear);
SIMPLE_OP(resize_nearest_neighbor, DTYPES_MOVABLE, check, lower_nearest);
