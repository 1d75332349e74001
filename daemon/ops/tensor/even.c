// The variants for the parameter `ties_to_even`, of quantize and of 8-bit arithmetic.
#include "daemon/ops/tensor/even.h"

#include "daemon/ops/registry.h"
#include "daemon/ops/tensor/elementwise.h"

bool has_even_ties(const struct node *node)
{
    if (node->op == &op_quantize)
        return ((const Armcld__V1__QuantizeParams *)node->params)->ties_to_even;
    const Armcld__V1__ArithmeticParams *params = node->params;
    return params->base.descriptor == &armcld__v1__arithmetic_params__descriptor &&
           params->ties_to_even;
}

static struct even_output output_of(const struct node *node, struct real_range range)
{
    const struct tensor *output = node->outputs[0];
    const struct stored_range stored = quantize_range(range, output);
    return (struct even_output){tensor_scale(output, 0), (float)(stored.low - output->zero_point),
                                (float)(stored.high - output->zero_point), output->zero_point};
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
    const struct even_output to = output_of(node, UNBOUNDED);
    const int64_t count = tensor_elements(node->inputs[0]);
    const int run = run_length(plan, CHUNK);
    launch(plan, "quantize_even", divide_up(count, run),
           ARGS(READS(node->inputs[0]->buffer), WRITES(node->outputs[0]->buffer), INT(count),
                INT(run), VALUE(to)));
}

static bool fits_binary(const void *job, const struct plan *plan)
{
    return fits_quantize(((const struct elementwise *)job)->node, plan);
}

static void lower_binary(const void *job, struct plan *plan)
{
    const struct elementwise *own = job;
    const struct tensor *a = own->node->inputs[0], *b = own->node->inputs[1];
    const struct broadcast shape = broadcast_of(own->node, run_length(plan, CHUNK));
    const struct even_operands from = {own->function, byte_encoding_of(a), byte_encoding_of(b),
                                       tensor_scale(a, 0), tensor_scale(b, 0)};
    const struct even_output to = output_of(own->node, own->range);
    launch(plan, "binary_even", shape.items,
           ARGS(READS(a->buffer), READS(b->buffer), WRITES(own->node->outputs[0]->buffer),
                VALUE(shape), VALUE(from), VALUE(to)));
}

const struct variant variant_convert_even = {
    .name = "convert.even", .fits = fits_quantize, .lower = lower_quantize};
const struct variant variant_binary_even = {
    .name = "binary.even", .fits = fits_binary, .lower = lower_binary};
