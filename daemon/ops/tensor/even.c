// The variants for quantize_to_even, and for 8-bit arithmetic with the parameter `ties_to_even`.
#include "daemon/ops/tensor/even.h"

#include "daemon/ops/registry.h"
#include "daemon/ops/tensor/elementwise.h"

bool has_even_ties(const struct node *node)
{
    if (node->op == &op_quantize_to_even)
        return true;
    const Armcld__V1__ArithmeticParams *params = node->params;
    return params->base.descriptor == &armcld__v1__arithmetic_params__descriptor &&
           params->ties_to_even;
}

static void launch(struct plan *plan, const char *kernel, int64_t items, const struct arg *args)
{
    const program_id program = plan_program(plan, "tensor/even.cl", "%s %s",
                                            plan->dialect.vector_option, exact_math_options(plan));
    plan_dispatch(plan, (struct dispatch){program, kernel, args, .global = {(size_t)items, 1, 1}});
}

static bool fits_quantize(const void *job, const struct plan *plan)
{
    (void)plan;
    return has_even_ties(job);
}

static void lower_quantize(const void *job, struct plan *plan)
{
    const struct node *node = job;
    const struct tensor *output = node->outputs[0];
    const struct dtype_info *type = dtype_info(output->dtype);
    const int64_t count = tensor_elements(node->inputs[0]);
    const int run = run_length(plan, CHUNK);
    launch(plan, "quantize_even", divide_up(count, run),
           ARGS(READS(node->inputs[0]->buffer), WRITES(output->buffer), INT(count), INT(run),
                FLOAT(tensor_scale(output, 0)), INT(output->zero_point),
                FLOAT(type->min - output->zero_point), FLOAT(type->max - output->zero_point)));
}

static bool fits_binary(const void *job, const struct plan *plan)
{
    return fits_quantize(((const struct elementwise *)job)->node, plan);
}

// The steps and their order are ONNX Runtime's on x86, which decides what lies close to a tie.
struct ratios even_ratios(enum function function, struct real_range real_range,
                          const struct tensor *a, const struct tensor *b,
                          const struct tensor *output)
{
    const struct stored_range range = quantize_range(real_range, output);
    const float scale = tensor_scale(output, 0);
    struct ratios r = {.multiplies = function == FUNCTION_MUL,
                       .flip = byte_encoding_of(a).flip,
                       .offset = (float)output->zero_point,
                       .a_zero_point = (float)a->zero_point,
                       .b_zero_point = (float)b->zero_point,
                       .low = (float)range.low,
                       .high = (float)range.high};
    // Any larger factor saturates too, and this one cannot overflow.
    const float most = 0x1p100F;
    r.a = fminf(tensor_scale(a, 0) * (r.multiplies ? tensor_scale(b, 0) : 1) / scale, most);
    r.b = fminf(tensor_scale(b, 0) / scale, most) * (function == FUNCTION_SUB ? -1.0F : 1.0F);
    if (!r.multiplies)
        r.offset -= fmaf(r.a, r.a_zero_point, r.b * r.b_zero_point);
    return r;
}

static void lower_binary(const void *job, struct plan *plan)
{
    const struct elementwise *own = job;
    const struct node *node = own->node;
    const struct broadcast shape = broadcast_of(node, run_length(plan, CHUNK));
    const struct ratios ratios =
        even_ratios(own->function, own->range, node->inputs[0], node->inputs[1], node->outputs[0]);
    launch(plan, "binary_even", shape.items,
           ARGS(READS(node->inputs[0]->buffer), READS(node->inputs[1]->buffer),
                WRITES(node->outputs[0]->buffer), VALUE(shape), VALUE(ratios)));
}

const struct variant variant_convert_even = {
    .name = "convert.even", .fits = fits_quantize, .lower = lower_quantize};
const struct variant variant_binary_even = {
    .name = "binary.even", .fits = fits_binary, .lower = lower_binary};
