#include "daemon/ops/tensor/unary.h"

#include "daemon/ops/tensor/elementwise.h"

bool check_unary(struct node *node, struct status *status)
{
    node->outputs[0]->shape = node->inputs[0]->shape;
    node->outputs[0]->rows = node->inputs[0]->rows;
    return require_rescalable(node->inputs[0], node->outputs[0], status);
}

int32_t nearest_steps(const struct node *node, float real)
{
    const float steps = real * (1 / output_scale(node));
    // Far enough out to saturate any 8-bit output.
    return isnan(steps) ? 0 : (int32_t)roundf(fminf(fmaxf(steps, -512), 512));
}

void lower_unary(const struct node *node, struct plan *plan, table_function *steps)
{
    const enum dtype dtype = node->inputs[0]->dtype;
    const enum function function = node->op->calculation(node).function;
    if (dtype_in(dtype, DTYPES_QASYMM8) || (dtype == DTYPE_F32 && function <= FUNCTION_LAST_UNARY))
        plan_choose(plan, "unary", &(struct unary){node, steps});
    else
        lower_scalars(node, function, plan);
}

static bool maps_floats(const void *job, const struct plan *plan)
{
    return reads_floats(((const struct unary *)job)->node, plan);
}

bool maps_bytes(const void *job, const struct plan *plan)
{
    return !maps_floats(job, plan);
}

void lower_look_up(const struct node *node, struct plan *plan, table_function *function)
{
    plan_choose(plan, "unary", &(struct unary){.node = node, .steps = function});
}

buffer_id unary_table(const struct unary *unary, struct plan *plan)
{
    const struct node *node = unary->node;
    if (!unary->steps)
        return node->inputs[1]->buffer;
    const struct tensor *input = node->inputs[0];
    const struct tensor *output = node->outputs[0];
    const struct dtype_info *from = dtype_info(input->dtype);
    const struct dtype_info *to = dtype_info(output->dtype);
    buffer_id table_id;
    uint8_t *table = plan_table(plan, 256, &table_id);
    for (int64_t value = from->min; table && value <= from->max; value++) {
        int64_t steps = unary->steps(node, (int32_t)value - input->zero_point);
        table[(uint8_t)value] = (uint8_t)clamp64(steps + output->zero_point, to->min, to->max);
    }
    return table_id;
}

struct broadcast unary_shape(const struct unary *unary, int run)
{
    return broadcast_over(unary->node->inputs, 1, unary->node->outputs[0], run);
}

static void lower_table(const void *job, struct plan *plan)
{
    const struct node *node = ((const struct unary *)job)->node;
    const struct broadcast shape = unary_shape(job, run_length(plan, CHUNK));
    dispatch_items(plan, "tensor/unary.cl", "look_up", shape.items,
                   ARGS(READS(node->inputs[0]->buffer), READS(unary_table(job, plan)),
                        WRITES(node->outputs[0]->buffer), VALUE(shape)));
}

static void lower_floats(const void *job, struct plan *plan)
{
    const struct unary *unary = job;
    const struct node *node = unary->node;
    const struct broadcast shape = unary_shape(unary, run_length(plan, CHUNK));
    const struct calculation own = node->op->calculation(node);
    dispatch_items(plan, "tensor/unary.cl", "unary_floats", shape.items,
                   ARGS(READS(node->inputs[0]->buffer), WRITES(node->outputs[0]->buffer),
                        VALUE(shape), INT(own.function), FLOAT(own.alpha), FLOAT(own.range.low),
                        FLOAT(own.range.high)));
}

const struct variant variant_unary_floats = {
    .name = "unary.floats", .fits = maps_floats, .lower = lower_floats};

const struct variant variant_unary_table = {
    .name = "unary.table", .fits = maps_bytes, .lower = lower_table};

static bool check_look_up(struct node *node, struct status *status)
{
    node->outputs[0]->shape = node->inputs[0]->shape;
    node->outputs[0]->rows = node->inputs[0]->rows;
    return require_shape(node->inputs[1], SHAPE(256), status) &&
           require_same_encoding(node->outputs[0], node->inputs[1], status);
}

static void lower_given_table(const struct node *node, struct plan *plan)
{
    lower_look_up(node, plan, NULL);
}

static bool takes_view(const struct node *node, const struct tensor *tensor,
                       const struct placement *placement, const struct plan *plan)
{
    return tensor != node->inputs[1] && elementwise_takes_view(node, tensor, placement, plan);
}

const struct op op_look_up = {
    .name = "look_up",
    .inputs = {{.role = "input", .dtypes = DTYPES_BYTES, .variable_rows = true},
               {.role = "table", .dtypes = DTYPES_BYTES}},
    .outputs = {{.role = "output"}},
    .check = check_look_up,
    .lower = lower_given_table,
    .takes_view = takes_view,
};
