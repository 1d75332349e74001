#include "daemon/ops/linear/filtered.h"

#include "daemon/ops/linear/conv2d.h"
#include "daemon/ops/linear/depthwise_conv2d.h"
#include "daemon/ops/linear/fused_convolution.h"

bool filtered_read(const struct filtered *job, struct convolution *depthwise,
                   struct convolution *pointwise)
{
    struct status checked;
    return depthwise_read(depthwise, fused_operands_of(job->depthwise), &checked) &&
           conv2d_read(pointwise, fused_operands_of(job->pointwise), &checked) &&
           depthwise->layout == ARMCLD__V1__LAYOUT__LAYOUT_NHWC &&
           pointwise->layout == depthwise->layout && pointwise->linear.batches == 1 &&
           !conv2d_gemm(pointwise).gather;
}

static void lower(const struct node *node, struct plan *plan)
{
    plan_choose(plan, "filtered", node->params);
}

static bool takes_view(const struct node *node, const struct tensor *tensor,
                       const struct placement *placement, const struct plan *plan)
{
    const struct node *pointwise = ((const struct filtered *)node->params)->pointwise;
    return tensor == node->outputs[0] &&
           pointwise->op->takes_view(pointwise, tensor, placement, plan);
}

const struct op op_filtered = {
    .name = "filtered",
    .inputs = {{.role = "operands", .repeats = true}},
    .outputs = {{.role = "output"}},
    .check = check_merged,
    .lower = lower,
    .takes_view = takes_view,
};
