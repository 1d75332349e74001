#include "daemon/ops/tensor/common.h"

bool read_axis(const char *name, int32_t given, const struct tensor *tensor, int *axis,
               struct status *status)
{
    int rank = tensor->shape.rank;
    if (given < -rank || given >= rank)
        return status_fail(status, STATUS_PARAM,
                           "%s has %d; tensor '%s' has shape %s, so it must be from %d to %d", name,
                           given, tensor->name, shape_text(&tensor->shape).text, -rank, rank - 1);
    *axis = given < 0 ? given + rank : given;
    return true;
}

bool read_axes(const char *name, const int32_t *given, size_t count, const struct tensor *tensor,
               unsigned *axes, struct status *status)
{
    *axes = 0;
    for (size_t i = 0; i < count; i++) {
        int axis;
        if (!read_axis(name, given[i], tensor, &axis, status))
            return false;
        *axes |= 1U << axis;
    }
    return true;
}

bool pass_rows(const struct tensor *input, struct tensor *output, bool keeps_rows,
               struct status *status)
{
    if (!input->rows)
        return true;
    if (!keeps_rows)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "the rows of tensor '%s' depend on the data; the operator must leave "
                           "its first axis as it is",
                           input->name);
    return share_rows(input, &output->rows, status);
}

bool require_rescalable(const struct tensor *input, const struct tensor *output,
                        struct status *status)
{
    return require_same_dtype(output, input, status) && require_scale(input, status) &&
           require_scale(output, status);
}

bool check_row_function(struct node *node, int steps_per_unit, int zero_point,
                        struct status *status)
{
    const struct tensor *input = node->inputs[0];
    struct tensor *output = node->outputs[0];
    if (!require_rank(input, 1, MAX_RANK, status) || !require_rescalable(input, output, status))
        return false;
    const struct byte_encoding encoding = byte_encoding_of(output);
    if (output->dtype != DTYPE_F32 &&
        (fabsf(tensor_scale(output, 0) * (float)steps_per_unit - 1) > 0.001F ||
         encoding.zero_point != zero_point))
        return status_fail(status, STATUS_QUANTIZATION,
                           "tensor '%s' has scale %.9g and zero point %d; they must be 1/%d and %d",
                           output->name, tensor_scale(output, 0), output->zero_point,
                           steps_per_unit, zero_point - encoding.flip);
    output->shape = input->shape;
    return require_terms(input, input->shape.dims[input->shape.rank - 1], MAX_ROW_TERMS, status) &&
           pass_rows(input, output, input->shape.rank > 1, status);
}

struct byte_encoding byte_encoding_of(const struct tensor *tensor)
{
    int flip = dtype_info(tensor->dtype)->min == INT8_MIN ? 128 : 0;
    return (struct byte_encoding){flip, tensor->zero_point + flip};
}

int32_t host_multiply_high(int32_t a, int32_t b)
{
    return (int32_t)min64(((int64_t)a * b + (1 << 30)) >> 31, INT32_MAX);
}

int32_t host_shift_right(int64_t x, int bits)
{
    int64_t half = (INT64_C(1) << bits) / 2;
    return (int32_t)(x < 0 ? -((half - x) >> bits) : (x + half) >> bits);
}

int32_t host_rescale(int32_t x, struct fixed_point rescale)
{
    int64_t shifted = x * (INT64_C(1) << clamp64(rescale.exponent, 0, 31));
    int32_t product =
        host_multiply_high((int32_t)clamp64(shifted, INT32_MIN, INT32_MAX), rescale.multiplier);
    return host_shift_right(product, (int)max64(-rescale.exponent, 0));
}

bool is_cheaper_than_a_dispatch(const struct tensor *tensor, const struct plan *plan)
{
    return tensor_elements(tensor) <= (plan->device.is_cpu ? 1 << 13 : 1 << 17);
}

bool suits_element_loops(const struct tensor *tensor, const struct placement *placement,
                         const struct plan *plan)
{
    int64_t run = 1;
    for (int axis = tensor->shape.rank - 1; axis >= 0; axis--) {
        if (tensor->shape.dims[axis] > 1 && placement->strides[axis] != run)
            return run >= CHUNK || is_cheaper_than_a_dispatch(tensor, plan);
        run *= tensor->shape.dims[axis];
    }
    return true;
}

bool elementwise_takes_view(const struct node *node, const struct tensor *tensor,
                            const struct placement *placement, const struct plan *plan)
{
    // Elements that lie apart are rows of one, which takes one more axis.
    const int last = tensor->shape.rank - 1;
    return (node->outputs[0]->shape.rank < MAX_AXES || last < 0 || tensor->shape.dims[last] == 1 ||
            placement->strides[last] == 1) &&
           suits_element_loops(tensor, placement, plan);
}

int run_length(const struct plan *plan, int on_gpu)
{
    return plan->device.is_cpu ? 256 : on_gpu;
}

int units_per_item(const struct plan *plan, int unit)
{
    return run_length(plan, unit < 4 ? 4 / unit : 1);
}

program_id tensor_program(struct plan *plan, const char *source)
{
    return plan_program(plan, source, "%s", plan->dialect.vector_option);
}

void dispatch_loops(struct plan *plan, const char *source, const char *kernel, int64_t items,
                    int64_t work, const struct arg *args)
{
    plan_dispatch(plan, (struct dispatch){
                            .program = tensor_program(plan, source),
                            .kernel = kernel,
                            .args = args,
                            .global = {(size_t)items, 1, 1},
                            .work = work,
                        });
}

void dispatch_items(struct plan *plan, const char *source, const char *kernel, int64_t items,
                    const struct arg *args)
{
    dispatch_loops(plan, source, kernel, items, 0, args);
}

void dispatch_reduction(struct plan *plan, const char *source, const char *kernel, int64_t items,
                        int64_t steps, int64_t work, const struct arg *args)
{
    const struct device_info *device = &plan->device;
    const int64_t group = (int64_t)plan_group_size(plan, device->is_cpu ? 16 : MAX_TEAM, work);
    int64_t busy = (int64_t)device->compute_units * (device->is_cpu ? 4 : 512);
    int64_t team = 1;
    while (team < group && team < steps && items * team < busy)
        team *= 2;
    int64_t width = 1;
    while (width * team < group && width < items)
        width *= 2;

    plan_dispatch(plan, (struct dispatch){
                            .program = tensor_program(plan, source),
                            .kernel = kernel,
                            .args = args,
                            .global = {(size_t)items, (size_t)team, 1},
                            .local = {(size_t)width, (size_t)team},
                            .work = divide_up(work, team),
                        });
}

bool reads_floats(const void *job, const struct plan *plan)
{
    (void)plan;
    return dtype_in(((const struct node *)job)->inputs[0]->dtype, DTYPES_FLOAT);
}

bool reads_integers(const void *job, const struct plan *plan)
{
    return !reads_floats(job, plan);
}
