// add, sub, mul and prelu, which broadcast as NumPy does.
#include "daemon/ops/tensor/binary.h"

#include <math.h>

static enum binary_function function_of(const struct node *node)
{
    return node->op == &op_add   ? BINARY_ADD
           : node->op == &op_sub ? BINARY_SUB
           : node->op == &op_mul ? BINARY_MUL
                                 : BINARY_PRELU;
}

static bool read_range(const struct node *node, struct real_range *range, struct status *status)
{
    *range = (struct real_range){-INFINITY, INFINITY};
    const Armcld__V1__ArithmeticParams *params = node->params;
    return node->op == &op_prelu ||
           activation_range(params->activation, params->clamp, params->n_clamp, range, status);
}

// Axis 0 is the innermost, and those that a shape lacks have size 1.
static int64_t size_from_end(const struct tensor *tensor, int axis)
{
    return axis < tensor->shape.rank ? tensor->shape.dims[tensor->shape.rank - 1 - axis] : 1;
}

static bool check(struct node *node, struct status *status)
{
    const struct tensor *a = node->inputs[0];
    const struct tensor *b = node->inputs[1];
    struct tensor *output = node->outputs[0];
    struct real_range range;
    if (!require_same_dtype(b, a, status) || !require_scale(b, status) ||
        !require_rescalable(a, output, status) || !read_range(node, &range, status))
        return false;

    int rank = (int)max64(a->shape.rank, b->shape.rank);
    output->shape.rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        int64_t a_size = size_from_end(a, axis);
        int64_t b_size = size_from_end(b, axis);
        if (a_size != b_size && a_size != 1 && b_size != 1)
            return status_fail(status, STATUS_INPUT_SHAPE,
                               "tensors '%s' and '%s' have shapes %s and %s; counted from the end, "
                               "their sizes must be equal or 1",
                               a->name, b->name, shape_text(&a->shape).text,
                               shape_text(&b->shape).text);
        output->shape.dims[rank - 1 - axis] = a_size == 1 ? b_size : a_size;
    }
    for (int i = 0; i < 2; i++) {
        const struct shape *shape = &node->inputs[i]->shape;
        bool keeps_rows = shape->rank == rank && shape->dims[0] == output->shape.dims[0];
        if (!pass_rows(node->inputs[i], output, keeps_rows, status))
            return false;
    }
    return true;
}

static struct real_range range_of(const struct node *node)
{
    struct real_range range;
    struct status unused;
    read_range(node, &range, &unused);
    return range;
}

// Which steps are in binary32 and which in binary64 follows TensorFlow Lite.
static struct binary_quantization quantization_of(const struct node *node)
{
    const struct tensor *output = node->outputs[0];
    float a_scale = tensor_scale(node->inputs[0], 0);
    float b_scale = tensor_scale(node->inputs[1], 0);
    float output_scale = tensor_scale(output, 0);
    struct stored_range range = quantize_range(range_of(node), output);
    struct binary_quantization q = {
        .function = function_of(node),
        .a = byte_encoding_of(node->inputs[0]),
        .b = byte_encoding_of(node->inputs[1]),
        .output = byte_encoding_of(output),
    };
    q.low = range.low + q.output.flip;
    q.high = range.high + q.output.flip;
    if (q.function == BINARY_ADD || q.function == BINARY_SUB) {
        double shared_scale = 2.0 * fmaxf(a_scale, b_scale);
        q.a_rescale = fixed_point_of(a_scale / shared_scale);
        q.b_rescale = fixed_point_of(b_scale / shared_scale);
        q.output_rescale = fixed_point_of(shared_scale / ldexp(output_scale, ADD_HEADROOM));
    } else {
        q.a_rescale = fixed_point_of(a_scale / output_scale);
        q.output_rescale = fixed_point_of(a_scale * b_scale / output_scale);
    }
    return q;
}

struct binary_quantization add_quantization(const struct tensor *a, const struct tensor *b,
                                            const struct tensor *sum,
                                            const Armcld__V1__ArithmeticParams *params)
{
    struct tensor *tensors[] = {(struct tensor *)a, (struct tensor *)b, (struct tensor *)sum};
    return quantization_of(
        &(struct node){.op = &op_add, .params = params, .inputs = tensors, .outputs = tensors + 2});
}

// Neighbouring axes that broadcast alike become one.
static struct broadcast broadcast_of(const struct node *node, int run)
{
    struct broadcast shape = {.size = {1}, .a_count = 1, .b_count = 1, .run = run};
    for (int axis = 0; axis < node->outputs[0]->shape.rank; axis++) {
        int size = (int)size_from_end(node->outputs[0], axis);
        if (size == 1)
            continue;
        bool in_a = size_from_end(node->inputs[0], axis) == size;
        bool in_b = size_from_end(node->inputs[1], axis) == size;
        int last = shape.rank - 1;
        if (last >= 0 && in_a == (shape.a_stride[last] != 0) &&
            in_b == (shape.b_stride[last] != 0)) {
            shape.size[last] *= size;
        } else {
            shape.size[shape.rank] = size;
            shape.a_stride[shape.rank] = in_a ? shape.a_count : 0;
            shape.b_stride[shape.rank++] = in_b ? shape.b_count : 0;
        }
        shape.a_count *= in_a ? size : 1;
        shape.b_count *= in_b ? size : 1;
    }
    shape.runs_per_row = (int)divide_up(shape.size[0], run);
    shape.items = (int)(tensor_elements(node->outputs[0]) / shape.size[0] * shape.runs_per_row);
    return shape;
}

static void lower_floats(const void *job, struct plan *plan)
{
    const struct node *node = job;
    struct broadcast shape = broadcast_of(node, run_length(plan, CHUNK));
    struct real_range range = range_of(node);
    dispatch_items(plan, "tensor/binary.cl", "binary_floats", shape.items,
                   ARGS(READS(node->inputs[0]->buffer), READS(node->inputs[1]->buffer),
                        WRITES(node->outputs[0]->buffer), VALUE(shape), INT(function_of(node)),
                        FLOAT(range.low), FLOAT(range.high)));
}

static void lower_bytes(const void *job, struct plan *plan)
{
    const struct node *node = job;
    struct broadcast shape = broadcast_of(node, run_length(plan, CHUNK));
    struct binary_quantization q = quantization_of(node);
    dispatch_items(plan, "tensor/binary.cl", "binary_bytes", shape.items,
                   ARGS(READS(node->inputs[0]->buffer), READS(node->inputs[1]->buffer),
                        WRITES(node->outputs[0]->buffer), VALUE(shape), VALUE(q)));
}

const struct variant variant_binary_floats = {
    .name = "binary.floats", .fits = reads_floats, .lower = lower_floats};

const struct variant variant_binary_bytes = {
    .name = "binary.bytes", .fits = reads_integers, .lower = lower_bytes};

#define BINARY_OP(op_name, first, second)                                                          \
    const struct op op_##op_name = {                                                               \
        .name = #op_name,                                                                          \
        .inputs = {{.role = (first), .dtypes = DTYPES_REAL, .variable_rows = true},                \
                   {.role = (second), .dtypes = DTYPES_REAL, .variable_rows = true}},              \
        .outputs = {{.role = "output"}},                                                           \
        .check = check,                                                                            \
        .family = "binary",                                                                        \
    }

BINARY_OP(add, "a", "b");
BINARY_OP(sub, "a", "b");
BINARY_OP(mul, "a", "b");
BINARY_OP(prelu, "input", "alpha");
