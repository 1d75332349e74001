// Element-wise nodes that no other kernel has absorbed become one formula, if nothing else reads
// what passes between them.
#include <string.h>

#include "daemon/ops/tensor/formula.h"
#include "daemon/passes/cone.h"
#include "daemon/passes/pass.h"

static bool take_steps(struct node *node, void *context)
{
    struct formula *formula = context;
    const struct formula *inner = node->op == &op_formula ? node->params : NULL;
    const size_t count = inner ? inner->count : 1;
    // What setup can do is not brought into every run.
    if (!(inner || can_be_formula_step(node)) || formula->count + count > MAX_FORMULA_STEPS ||
        (formula->count && node->outputs[0]->is_fixed && !formula->steps[0]->outputs[0]->is_fixed))
        return false;
    if (formula->count &&
        is_float_step(inner ? inner->steps[0] : node) != is_float_step(formula->steps[0]))
        return false;
    for (size_t i = 0; i < count; i++)
        formula->steps[formula->count++] = inner ? inner->steps[i] : node;
    return true;
}

static bool is_operand(const struct node *node, size_t place)
{
    return node->op != &op_look_up || place == 0;
}

bool compose_formulas(struct graph *graph, struct node *node, struct plan *plan)
{
    struct formula formula = {0}, longest = {0};
    struct cone cone = {take_steps, is_operand, .context = &formula};
    size_t node_count = 0;
    if (!cone_start(&cone, node))
        return true;
    while (cone_grow(&cone)) {
        if (cone.width > MAX_OPERANDS)
            continue;
        formula.operand_count = cone.width;
        memcpy(formula.operands, cone.front, cone.width * sizeof(struct tensor *));
        if (plan_may_merge(plan, "formula", &formula)) {
            longest = formula;
            node_count = cone.count;
        }
    }
    if (!node_count)
        return true;

    struct binding bindings[MAX_OPERANDS + 1];
    const struct node_spec spec = formula_spec(&longest, bindings, &graph->pool);
    return spec.params ? cone_replace(&cone, node_count, graph, &spec, &plan->status)
                       : status_out_of_memory(&plan->status);
}
