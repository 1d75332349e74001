// Arithmetic on two operands.
#include "daemon/ops/tensor/binary.h"

#include "daemon/ops/registry.h"
#include "daemon/ops/tensor/elementwise.h"
#include "daemon/ops/tensor/even.h"

static bool read_range(const Armcld__V1__ArithmeticParams *params, struct real_range *range,
                       struct status *status)
{
    return activation_range(params->activation, params->clamp, params->n_clamp, range, status);
}

static bool check_rescaled(struct node *node, struct status *status)
{
    const struct tensor *a = node->inputs[0], *b = node->inputs[1];
    return require_same_dtype(b, a, status) && require_scale(b, status) &&
           require_rescalable(a, node->outputs[0], status) && check_broadcast(node, status);
}

static bool check_activated(struct node *node, struct status *status)
{
    if (has_even_ties(node) &&
        (node->op == &op_div || !dtype_in(node->inputs[0]->dtype, DTYPES_QASYMM8)))
        return status_fail(status, STATUS_PARAM,
                           "ties_to_even is set; only an 8-bit add, sub or mul takes it");
    return check_rescaled(node, status) &&
           read_range(node->params, &(struct real_range){0}, status);
}

// For functions of the stored values.
static bool check_stored(struct node *node, struct status *status)
{
    const struct tensor *a = node->inputs[0];
    return require_same_encoding(node->inputs[1], a, status) &&
           require_same_encoding(node->outputs[0], a, status) && check_broadcast(node, status);
}

// Which steps are in binary32 and which in binary64 follows TensorFlow Lite.
static struct binary_quantization quantization_of(enum function function,
                                                  struct real_range real_range,
                                                  const struct tensor *a, const struct tensor *b,
                                                  const struct tensor *output)
{
    float a_scale = tensor_scale(a, 0);
    float b_scale = tensor_scale(b, 0);
    float output_scale = tensor_scale(output, 0);
    struct stored_range range = quantize_range(real_range, output);
    struct binary_quantization q = {
        .function = function,
        .a = byte_encoding_of(a),
        .b = byte_encoding_of(b),
        .output = byte_encoding_of(output),
    };
    q.low = range.low + q.output.flip;
    q.high = range.high + q.output.flip;
    if (function == FUNCTION_MUL || function == FUNCTION_PRELU) {
        q.a_rescale = fixed_point_of(a_scale / output_scale);
        q.output_rescale = fixed_point_of(a_scale * b_scale / output_scale);
        return q;
    }
    double shared = 2.0 * fmaxf(a_scale, b_scale);
    q.a_rescale = fixed_point_of(a_scale / shared);
    q.b_rescale = fixed_point_of(b_scale / shared);
    q.output_rescale =
        fixed_point_of(function == FUNCTION_SQUARED_DIFFERENCE
                           ? shared * shared / ldexp(output_scale, 2 * SQUARE_HEADROOM)
                           : shared / ldexp(output_scale, ADD_HEADROOM));
    return q;
}

struct binary_quantization add_quantization(const struct tensor *a, const struct tensor *b,
                                            const struct tensor *sum,
                                            const Armcld__V1__ArithmeticParams *params)
{
    return quantization_of(FUNCTION_ADD, params_range(params), a, b, sum);
}

struct binary_quantization binary_quantization_of(const struct node *node)
{
    const struct calculation own = node->op->calculation(node);
    return quantization_of(own.function, own.range, node->inputs[0], node->inputs[1],
                           node->outputs[0]);
}

static void lower_floats(const void *job, struct plan *plan)
{
    const struct elementwise *own = job;
    const struct node *node = own->node;
    struct broadcast shape = broadcast_of(node, run_length(plan, CHUNK));
    dispatch_items(plan, "tensor/binary.cl", "binary_floats", shape.items,
                   ARGS(READS(node->inputs[0]->buffer), READS(node->inputs[1]->buffer),
                        WRITES(node->outputs[0]->buffer), VALUE(shape), INT(own->function),
                        FLOAT(own->range.low), FLOAT(own->range.high)));
}

static void lower_bytes(const void *job, struct plan *plan)
{
    const struct elementwise *own = job;
    const struct node *node = own->node;
    struct broadcast shape = broadcast_of(node, run_length(plan, CHUNK));
    const struct binary_quantization q = binary_quantization_of(node);
    dispatch_items(plan, "tensor/binary.cl", "binary_bytes", shape.items,
                   ARGS(READS(node->inputs[0]->buffer), READS(node->inputs[1]->buffer),
                        WRITES(node->outputs[0]->buffer), VALUE(shape), VALUE(q)));
}

static bool fits_bytes(const void *job, const struct plan *plan)
{
    return computes_integers(job, plan) && !has_even_ties(((const struct elementwise *)job)->node);
}

const struct variant variant_binary_floats = {
    .name = "binary.floats", .fits = computes_floats, .lower = lower_floats};

const struct variant variant_binary_bytes = {
    .name = "binary.bytes", .fits = fits_bytes, .lower = lower_bytes};

static void lower(const struct node *node, struct plan *plan)
{
    const struct calculation own = node->op->calculation(node);
    const bool is_common =
        own.function <= FUNCTION_LAST_BINARY && !dtype_in(node->inputs[0]->dtype, DTYPES_WIDE);
    plan_choose(plan, is_common ? "binary" : "scalar",
                &(struct elementwise){node, own.function, own.range});
}

#define BINARY_OP(name, first, second, function, dtypes, check_function, range)                    \
    CALCULATION(name, FUNCTION_##function, range)                                                  \
    PAIR_OP(name, first, second, dtypes, 0, .calculation = name##_calculation,                     \
            .check = (check_function), .lower = lower)

#define ACTIVATED_OP(name, function)                                                               \
    BINARY_OP(name, "a", "b", function, DTYPES_REAL | DTYPES_WIDE, check_activated,                \
              params_range(node->params))
#define STORED_OP(name, function, dtypes)                                                          \
    BINARY_OP(name, "a", "b", function, dtypes, check_stored, UNBOUNDED)

ACTIVATED_OP(add, ADD);
ACTIVATED_OP(sub, SUB);
ACTIVATED_OP(mul, MUL);
ACTIVATED_OP(div, DIV);
STORED_OP(minimum, MINIMUM, DTYPES_NUMBERS);
STORED_OP(maximum, MAXIMUM, DTYPES_NUMBERS);
STORED_OP(floor_div, FLOOR_DIV, DTYPES_NUMBERS);
STORED_OP(floor_mod, FLOOR_MOD, DTYPES_NUMBERS);
STORED_OP(pow, POW, DTYPE_BIT(F32) | DTYPES_WIDE);
BINARY_OP(prelu, "input", "alpha", PRELU, DTYPES_REAL, check_rescaled, UNBOUNDED);
BINARY_OP(squared_difference, "a", "b", SQUARED_DIFFERENCE, DTYPES_REAL | DTYPES_WIDE,
          check_rescaled, UNBOUNDED);
