#include "daemon/plan/lower.h"

#include "daemon/plan/choice.h"
#include "daemon/plan/memory.h"

// A host may get its buffer from a view that is written first.
static void give_buffer(struct tensor *tensor, struct plan *plan)
{
    struct tensor *host = tensor->placement.host ?: tensor;
    if (!host->buffer)
        host->buffer = plan_scratch(plan, tensor_bytes(host));
    tensor->buffer = host->buffer;
}

// A pass that moved a node too far would else have kernels read from a null buffer.
static bool has_its_inputs(const struct node *node, struct plan *plan)
{
    for (size_t i = 0; i < node->input_count; i++) {
        const struct tensor *input = node->inputs[i];
        if (input && !input->buffer)
            return status_fail(&plan->status, STATUS_INTERNAL,
                               "tensor '%s' is read before it is written", input->name);
    }
    return true;
}

static void lower_node(const struct node *node, struct plan *plan)
{
    if (!has_its_inputs(node, plan))
        return;
    if (node->moves_nothing || (!node->op->lower && !node->op->family)) {
        node->outputs[0]->buffer = node->inputs[0]->buffer;
        return;
    }
    bool has_work = false;
    for (size_t i = 0; i < node->output_count; i++) {
        struct tensor *output = node->outputs[i];
        if (!output)
            continue;
        give_buffer(output, plan);
        if (output->rows == output)
            output->row_count = plan_scratch(plan, sizeof(uint32_t));
        has_work |= tensor_elements(output) || output->rows == output;
    }
    plan->node = node->name;
    plan->choice = node->id * CHOICES_PER_NODE;
    plan->layer = layer_signature(node);
    const size_t max_group_size = plan->device.max_group_size;
    if (plan->options.group_limits && plan->options.group_limits[node->id])
        plan->device.max_group_size = plan->options.group_limits[node->id];
    if (has_work && node->op->lower)
        node->op->lower(node, plan);
    else if (has_work)
        plan_choose(plan, node->op->family, node);
    plan->device.max_group_size = max_group_size;
}

static struct plan_port *ports_of(struct plan *plan, struct tensor *const *tensors, size_t count)
{
    struct plan_port *ports = plan_alloc(plan, count, sizeof(*ports));
    for (size_t i = 0; ports && i < count; i++)
        ports[i] = (struct plan_port){tensors[i]->buffer,
                                      tensors[i]->rows ? tensors[i]->rows->row_count : 0};
    return ports;
}

bool plan_lower(struct plan *plan, struct graph *graph)
{
    struct tensor *tensor;
    TAILQ_FOREACH (tensor, &graph->tensors, link)
        if (tensor->data)
            tensor->buffer = plan_constant(plan, tensor->data, tensor_bytes(tensor));
    for (size_t i = 0; i < graph->input_count; i++)
        graph->inputs[i]->buffer = plan_scratch(plan, tensor_bytes(graph->inputs[i]));

    plan->choice_count = graph->node_ids * CHOICES_PER_NODE;
    plan->choices = plan_alloc(plan, plan->choice_count, sizeof(struct pick));
    plan->variants = plan_alloc(plan, plan->table.end, sizeof(variant_id));
    if (plan->status.code)
        return false;
    FOR_EACH_NODE (node, graph) {
        lower_node(node, plan);
        if (plan->status.code) {
            status_prefix(&plan->status, "node '%s': ", node->name);
            return false;
        }
    }

    plan->input_count = graph->input_count;
    plan->inputs = ports_of(plan, graph->inputs, graph->input_count);
    plan->output_count = graph->output_count;
    plan->outputs = ports_of(plan, graph->outputs, graph->output_count);
    plan_lay_out(plan);
    return !plan->status.code;
}
