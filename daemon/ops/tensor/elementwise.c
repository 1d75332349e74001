#include "daemon/ops/tensor/elementwise.h"

bool broadcast_shapes(const struct shape *a, const struct shape *b, struct shape *both)
{
    struct shape shape = {.rank = (int)max64(a->rank, b->rank)};
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t a_size = size_from_end(a, axis), b_size = size_from_end(b, axis);
        if (a_size != b_size && a_size != 1 && b_size != 1)
            return false;
        shape.dims[shape.rank - 1 - axis] = a_size == 1 ? b_size : a_size;
    }
    *both = shape;
    return true;
}

bool check_broadcast(struct node *node, struct status *status)
{
    struct tensor *output = node->outputs[0];
    output->shape = node->inputs[0]->shape;
    for (size_t i = 1; i < node->input_count; i++) {
        const struct tensor *b = node->inputs[i];
        for (size_t j = 0; j < i; j++) {
            const struct tensor *a = node->inputs[j];
            if (!broadcast_shapes(&a->shape, &b->shape, &(struct shape){0}))
                return status_fail(
                    status, STATUS_INPUT_SHAPE,
                    "tensors '%s' and '%s' have shapes %s and %s; counted from the end, "
                    "their sizes must be equal or 1",
                    a->name, b->name, shape_text(&a->shape).text, shape_text(&b->shape).text);
        }
        broadcast_shapes(&output->shape, &b->shape, &output->shape);
    }
    for (size_t i = 0; i < node->input_count; i++) {
        const struct shape *shape = &node->inputs[i]->shape;
        bool keeps_rows =
            shape->rank == output->shape.rank && shape->dims[0] == output->shape.dims[0];
        if (!pass_rows(node->inputs[i], output, keeps_rows, status))
            return false;
    }
    return true;
}

static const struct tensor *operand(const struct node *node, size_t place)
{
    return node->inputs[place < node->input_count ? place : 0];
}

// Neighbouring axes become one where every tensor goes through them evenly.
struct broadcast broadcast_over(struct tensor *const *operands, size_t count,
                                const struct tensor *output, int run)
{
    struct broadcast shape = {.rank = 1, .size = {1}, .run = run};
    const struct tensor *tensors[MAX_OPERANDS + 1];
    struct strided *ways[MAX_OPERANDS + 1];
    for (size_t i = 0; i <= count; i++) {
        tensors[i] = i < count ? operands[i] : output;
        ways[i] = i < count ? &shape.operands[i] : &shape.output;
        ways[i]->start = (int)tensors[i]->placement.start;
        ways[i]->count = (int)buffer_elements(tensors[i]);
    }
    for (int axis = 0; axis < output->shape.rank; axis++) {
        const int size = (int)size_from_end(&output->shape, axis), inner = shape.rank - 1;
        if (size == 1)
            continue;
        const bool is_first = shape.size[inner] == 1;
        int strides[MAX_OPERANDS + 1];
        bool merges = true;
        for (size_t i = 0; i <= count; i++) {
            const struct shape *own = &tensors[i]->shape;
            strides[i] = size_from_end(own, axis) == 1
                             ? 0
                             : (int)placement_of(tensors[i]).strides[own->rank - 1 - axis];
            merges &= is_first ? strides[i] <= 1
                               : strides[i] == (int64_t)ways[i]->stride[inner] * shape.size[inner];
        }
        if (merges)
            shape.size[inner] *= size;
        else
            shape.size[shape.rank++] = size;
        for (size_t i = 0; i <= count && (is_first || !merges); i++)
            ways[i]->stride[shape.rank - 1] = strides[i];
    }
    shape.runs_per_row = (int)divide_up(shape.size[0], run);
    shape.items = (int)(tensor_elements(output) / shape.size[0] * shape.runs_per_row);
    return shape;
}

struct broadcast broadcast_of(const struct node *node, int run)
{
    return broadcast_over(node->inputs, node->input_count, node->outputs[0], run);
}

// A selection only moves bits.
bool computes_floats(const void *job, const struct plan *plan)
{
    (void)plan;
    const struct elementwise *own = job;
    return dtype_in(own->node->inputs[0]->dtype, DTYPES_FLOAT) && own->function != FUNCTION_SELECT;
}

bool computes_integers(const void *job, const struct plan *plan)
{
    return !computes_floats(job, plan);
}

static struct scalar_args args_of(const struct elementwise *job)
{
    return (struct scalar_args){.function = job->function,
                                .from = storage_of(job->node->inputs[0]),
                                .to = storage_of(job->node->outputs[0]),
                                .low = job->range.low,
                                .high = job->range.high};
}

// For some operands, these take many times longer than for most.
static bool is_slow(enum function function)
{
    return function == FUNCTION_FLOOR_DIV || function == FUNCTION_FLOOR_MOD ||
           function == FUNCTION_POW || function == FUNCTION_SIN || function == FUNCTION_COS;
}

static void lower_floats(const void *job, struct plan *plan)
{
    const struct node *node = ((const struct elementwise *)job)->node;
    const struct broadcast shape = broadcast_of(node, run_length(plan, 1));
    const struct scalar_args args = args_of(job);
    plan_dispatch(
        plan, (struct dispatch){
                  .program =
                      plan_program(plan, "tensor/scalar_floats.cl", "%s", exact_math_options(plan)),
                  .kernel = "scalar_floats",
                  .args = ARGS(READS(operand(node, 0)->buffer), READS(operand(node, 1)->buffer),
                               WRITES(node->outputs[0]->buffer), VALUE(shape), VALUE(args)),
                  .global = {(size_t)shape.items, 1, 1},
                  .work = min64(shape.run, shape.size[0]) * (is_slow(args.function) ? 1024 : 64)});
}

// Of a division or a comparison.
static void add_scaling(struct scalar_args *args, const struct elementwise *job)
{
    const struct tensor *a = job->node->inputs[0], *b = job->node->inputs[1];
    const struct tensor *output = job->node->outputs[0];
    const struct stored_range range = quantize_range(job->range, output);
    args->is_quantized = true;
    args->low = (float)range.low;
    args->high = (float)range.high;
    args->a_zero_point = a->zero_point;
    args->b_zero_point = b->zero_point;
    args->output_zero_point = output->zero_point;
    args->a_rescale = fixed_point_of(tensor_scale(a, 0));
    args->b_rescale = fixed_point_of(tensor_scale(b, 0));
    args->output_rescale =
        fixed_point_of(tensor_scale(a, 0) / (tensor_scale(b, 0) * tensor_scale(output, 0)));
}

static void lower_integers(const void *job, struct plan *plan)
{
    const struct elementwise *own = job;
    const struct node *node = own->node;
    const struct broadcast shape = broadcast_of(node, run_length(plan, 1));
    struct scalar_args args = args_of(own);
    args.low = roundf(args.low);
    args.high = roundf(args.high);
    if (args.from <= STORAGE_F16)
        args.from = args.to = args.from == STORAGE_F32 ? STORAGE_U32 : STORAGE_U16;
    const bool compares =
        own->function >= FUNCTION_EQUAL && own->function <= FUNCTION_GREATER_EQUAL;
    if (dtype_in(node->inputs[0]->dtype, DTYPES_QASYMM8) &&
        (compares || own->function == FUNCTION_DIV))
        add_scaling(&args, own);
    dispatch_loops(plan, "tensor/scalar_integers.cl", "scalar_integers", shape.items,
                   min64(shape.run, shape.size[0]) * (is_slow(own->function) ? 256 : 32),
                   ARGS(READS(operand(node, 0)->buffer), READS(operand(node, 1)->buffer),
                        READS(operand(node, 2)->buffer), WRITES(node->outputs[0]->buffer),
                        VALUE(shape), VALUE(args)));
}

const struct variant variant_scalar_floats = {
    .name = "scalar.floats", .fits = computes_floats, .lower = lower_floats};

const struct variant variant_scalar_integers = {
    .name = "scalar.integers", .fits = computes_integers, .lower = lower_integers};

void lower_scalars(const struct node *node, enum function function, struct plan *plan)
{
    plan_choose(plan, "scalar", &(struct elementwise){node, function, UNBOUNDED});
}
