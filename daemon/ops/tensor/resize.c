// resize_bilinear and resize_nearest_neighbor.
#include "daemon/ops/tensor/resize.h"

// Keeps a scale with 10 fraction bits within 32 bits.
enum { MAX_SIDE = 1 << 20 };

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

static struct spacing pixels_of(const struct tensor *image, int unit)
{
    const struct spacing spacing = spacing_of(image, 3);
    const int64_t size = dtype_info(image->dtype)->size;
    return (struct spacing){(int)(spacing.start * size / unit), (int)(spacing.pitch * size / unit)};
}

void resize_launch(const struct node *node, struct plan *plan, const char *source,
                   const char *kernel, int unit, int run)
{
    const Armcld__V1__ResizeParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    const struct tensor *output = node->outputs[0];
    struct resize_args args = {
        .half_pixel_centers = params->half_pixel_centers,
        .align_corners = params->align_corners,
        .channels = (int)(input->shape.dims[3] * dtype_info(input->dtype)->size / unit),
        .unit = unit,
        .is_half = input->dtype == DTYPE_F16,
        .from = pixels_of(input, unit),
        .to = pixels_of(output, unit),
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
    dispatch_items(plan, source, kernel, args.items,
                   ARGS(READS(input->buffer), WRITES(output->buffer), VALUE(args)));
}

bool resizes_unsigned(const void *job, const struct plan *plan)
{
    return reads_integers(job, plan) &&
           !byte_encoding_of(((const struct node *)job)->inputs[0]).flip;
}

static bool resizes_signed(const void *job, const struct plan *plan)
{
    return reads_integers(job, plan) && !resizes_unsigned(job, plan);
}

static void lower_bilinear(const void *job, struct plan *plan)
{
    const struct node *node = job;
    resize_launch(node, plan, "tensor/resize.cl", plan_parameters(plan),
                  dtype_info(node->inputs[0]->dtype)->size, run_length(plan, CHUNK));
}

static void lower_nearest(const void *job, struct plan *plan)
{
    const struct node *node = job;
    const struct tensor *input = node->inputs[0];
    int unit = unit_of(input->shape.dims[3] * dtype_info(input->dtype)->size);
    resize_launch(node, plan, "tensor/resize.cl", "resize_nearest", unit,
                  units_per_item(plan, unit));
}

const struct variant variant_resize_bilinear_floats = {
    .name = "resize_bilinear.floats",
    .fits = reads_floats,
    .lower = lower_bilinear,
    .parameters = "bilinear_floats",
};

const struct variant variant_resize_bilinear_signed = {
    .name = "resize_bilinear.signed",
    .fits = resizes_signed,
    .lower = lower_bilinear,
    .parameters = "bilinear_signed",
};

const struct variant variant_resize_bilinear_unsigned = {
    .name = "resize_bilinear.unsigned",
    .fits = resizes_unsigned,
    .lower = lower_bilinear,
    .parameters = "bilinear_unsigned",
};

const struct variant variant_resize_nearest_portable = {.name = "resize_nearest.portable",
                                                        .lower = lower_nearest};

static bool takes_view(const struct node *node, const struct tensor *tensor,
                       const struct placement *placement, const struct plan *plan)
{
    (void)node, (void)plan;
    return has_aligned_pixels(tensor, placement);
}

SIMPLE_OP(resize_bilinear, DTYPES_REAL | DTYPES_BYTES, .check = check_bilinear,
          .family = "resize_bilinear");
SIMPLE_OP(resize_nearest_neighbor, DTYPES_MOVABLE, .check = check, .family = "resize_nearest",
          .takes_view = takes_view);
