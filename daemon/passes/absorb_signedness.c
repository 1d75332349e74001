// A quantize that only changes signedness leaves every distance from the zero point as it was, so a
// convolution can read the original bytes.
#include "daemon/ops/linear/convolution.h"
#include "daemon/passes/pass.h"

bool absorb_signedness(struct graph *graph, struct node *node, struct plan *plan)
{
    struct node *quantize =
        is_convolution(node) ? sole_writer(node->inputs[0], &op_quantize) : NULL;
    // With per-channel weights, neither the checks nor the multipliers depend on the signedness.
    if (!quantize || node->inputs[1]->dtype != DTYPE_QSYMM8_PER_CHANNEL)
        return true;
    struct tensor *from = quantize->inputs[0], *to = quantize->outputs[0];
    if (!dtype_in(from->dtype, DTYPES_QASYMM8) || tensor_scale(from, 0) != tensor_scale(to, 0) ||
        from->zero_point - dtype_info(from->dtype)->min !=
            to->zero_point - dtype_info(to->dtype)->min)
        return true;
    graph_remove_node(graph, quantize);
    return graph_replace_input(graph, node, 0, from, &plan->status);
}
