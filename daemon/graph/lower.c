// From a checked graph to a plan.

#include "daemon/graph/fuse.h"
#include "daemon/graph/memory.h"

static bool check_preferred_variants(const struct plan *plan, struct status *status)
{
    for (size_t i = 0; i < plan->options.preferred_variants.count; i++) {
        const char *name = plan->options.preferred_variants.names[i];
        const struct variant *variant = op_variant_find(name);
        // Not its work-group size: the worker may be planning again with a lower one.
        if (!variant || (variant->features & ~plan->device.features))
            return status_fail(
                status, STATUS_UNSUPPORTED,
                "this device has no kernel variant '%.64s'; status lists those it has", name);
    }
    return true;
}

static void lower_node(const struct node *node, struct plan *plan)
{
    if (!node->op->lower) {
        node->outputs[0]->buffer = node->inputs[0]->buffer;
        return;
    }
    bool has_work = false;
    for (size_t i = 0; i < MAX_PORTS; i++) {
        struct tensor *output = node->outputs[i];
        if (!output)
            continue;
        output->buffer = plan_scratch(plan, tensor_bytes(output));
        if (output->rows == output)
            output->row_count = plan_scratch(plan, sizeof(uint32_t));
        has_work |= tensor_elements(output) || output->rows == output;
    }
    if (node->sum)
        node->sum->outputs[0]->buffer = node->outputs[0]->buffer;
    if (node->follower) {
        struct tensor *output = node->follower->outputs[0];
        output->buffer = plan_scratch(plan, tensor_bytes(output));
    }
    plan->node = node->name;
    if (has_work)
        node->op->lower(node, plan);
}

static struct plan_port *ports_of(struct plan *plan, struct tensor *const *tensors, size_t count)
{
    struct plan_port *ports = plan_alloc(plan, count, sizeof(*ports));
    for (size_t i = 0; ports && i < count; i++)
        ports[i] = (struct plan_port){tensors[i]->buffer,
                                      tensors[i]->rows ? tensors[i]->rows->row_count : 0};
    return ports;
}

static bool lower_graph(struct graph *graph, struct plan *plan)
{
    for (size_t i = 0; i < graph->tensor_count; i++) {
        struct tensor *tensor = &graph->tensors[i];
        if (tensor->data)
            tensor->buffer = plan_constant(plan, tensor->data, tensor_bytes(tensor));
    }
    for (size_t i = 0; i < graph->input_count; i++)
        graph->inputs[i]->buffer = plan_scratch(plan, tensor_bytes(graph->inputs[i]));

    plan->node_variants = plan_alloc(plan, graph->node_count, sizeof(struct variant *));
    if (!plan->node_variants)
        return false;
    const struct node *nodes = plan->options.fuse ? graph_fuse(graph, plan) : graph->nodes;
    for (size_t i = 0; nodes && i < graph->node_count; i++) {
        plan->node_index = i;
        if (nodes[i].op)
            lower_node(&nodes[i], plan);
        if (plan->status.code) {
            status_prefix(&plan->status, "node '%s': ", nodes[i].name);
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

struct plan *graph_plan(struct graph *graph, const struct device_info *device,
                        const struct plan_options *options, struct status *status)
{
    struct plan *plan = plan_new(device, options);
    if (!plan) {
        status_set(status, STATUS_OUT_OF_MEMORY, "out of memory while planning");
        return NULL;
    }
    if (check_preferred_variants(plan, &plan->status) && lower_graph(graph, plan))
        return plan;
    *status = plan->status;
    plan_free(plan);
    return NULL;
}
