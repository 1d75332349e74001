#include "daemon/ops/linear/options.h"
#include "daemon/ops/linear/weights.h"

static struct linear linear_of(const struct node *node)
{
    const struct shape *shape = &node->inputs[0]->shape;
    return (struct linear){node->inputs[0],
                           NULL,
                           node->inputs[1],
                           node->outputs[0],
                           *(const Armcld__V1__MatrixParams *)node->params,
                           .columns = shape->rank ? shape->dims[shape->rank - 1] : 1,
                           .batches = 1};
}

static bool check(struct node *node, struct status *status)
{
    const struct linear linear = linear_of(node);
    node->outputs[0]->shape = linear.input->shape;
    node->outputs[0]->rows = linear.input->rows;
    return stage_check_types(&linear, status) && stage_check(&linear, status);
}

static void lower(const void *job, struct plan *plan)
{
    const struct node *node = job;
    enum { LANES = 4 };
    const struct linear linear = linear_of(node);
    struct stage_setup stage = stage_plan(&linear, plan);
    struct packed packed = pack_integers(plan, &linear, &stage,
                                         (struct weight_layout){LANES, 1, LANES, 1, 0, .taps = 1});
    int64_t rows = tensor_elements(linear.input) / linear.columns;
    plan_dispatch(plan, (struct dispatch){
                            .program = plan_program(
                                plan, "linear/quantize_down.cl", "%s",
                                lane_options(plan, &linear, &stage, LANES, linear.columns).text),
                            .kernel = "quantize_down",
                            .args = ARGS(WRITES(linear.output->buffer), READS(linear.input->buffer),
                                         READS(packed.table), VALUE(stage.argument), INT(rows),
                                         INT(linear.columns)),
                            .global = {rows * divide_up(linear.columns, LANES), 1, 1}});
}

const struct variant variant_quantize_down_portable = {.name = "quantize_down.portable",
                                                       .lower = lower};

const struct op op_quantize_down = {
    .name = "quantize_down",
    .inputs = {{.role = "input", .dtypes = DTYPE_BIT(S32), .variable_rows = true},
               {.role = "bias", .optional = true}},
    .outputs = {{.role = "output"}},
    .check = check,
    .family = "quantize_down",
};
