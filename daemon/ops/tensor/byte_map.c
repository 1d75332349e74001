#include "daemon/ops/tensor/byte_map.h"

bool is_fixed_operand(const struct node *node, size_t place)
{
    const struct tensor *input = node->inputs[place];
    return input->is_fixed && (node->op == &op_look_up ? place == 1 : tensor_elements(input) == 1);
}

bool can_be_map_step(const struct node *node)
{
    const struct tensor *output = node->outputs[0];
    if (!node->op->is_elementwise && node->op != &op_look_up)
        return false;
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i]->scale_count > 1 ||
            !(is_fixed_operand(node, i) || shape_equal(&node->inputs[i]->shape, &output->shape)))
            return false;
    return true;
}

static struct tensor stand_in(const struct tensor *tensor, struct shape shape, buffer_id buffer)
{
    struct tensor copy = tensor_detached(tensor);
    copy.shape = shape;
    copy.buffer = buffer;
    return copy;
}

// `columns` has the values of each step's result, and after them those of the source.
static struct tensor operand_of(const struct byte_map *map, const buffer_id *columns,
                                const struct node *step, size_t place)
{
    const struct tensor *input = step->inputs[place];
    if (is_fixed_operand(step, place))
        return stand_in(input, SHAPE(tensor_elements(input)), input->buffer);
    size_t writer = 0;
    while (writer < map->count && map->steps[writer]->outputs[0] != input)
        writer++;
    return stand_in(input, SHAPE(MAP_ENTRIES), columns[writer]);
}

buffer_id byte_map_table(const struct byte_map *map, struct plan *plan)
{
    buffer_id columns[MAX_MAP_STEPS + 1];
    uint8_t *bytes = plan_table(plan, MAP_ENTRIES, &columns[map->count]);
    for (int i = 0; bytes && i < MAP_ENTRIES; i++)
        bytes[i] = (uint8_t)i;

    // The steps run once, so the tuner need not hear of their variants.
    const struct pick pick = plan->choices[plan->choice];
    for (size_t i = map->count; i--;) {
        struct node step = *map->steps[i];
        if (step.op == &op_look_up && step.inputs[0] == map->source) {
            columns[i] = step.inputs[1]->buffer;
            continue;
        }
        struct tensor operands[MAX_PORTS], *inputs[MAX_PORTS];
        for (size_t place = 0; place < step.input_count; place++) {
            operands[place] = operand_of(map, columns, &step, place);
            inputs[place] = &operands[place];
        }
        struct tensor result = stand_in(step.outputs[0], SHAPE(MAP_ENTRIES), 0);
        columns[i] = result.buffer = plan_scratch(plan, tensor_bytes(&result));
        step.inputs = inputs;
        step.outputs = (struct tensor *[]){&result};
        if (step.op->lower)
            step.op->lower(&step, plan);
        else
            plan_choose(plan, step.op->family, &step);
    }
    plan->choices[plan->choice] = pick;
    return columns[0];
}

// The steps have passed their checks.
static bool check(struct node *node, struct status *status)
{
    (void)status;
    node->outputs[0]->shape = node->inputs[0]->shape;
    node->outputs[0]->rows = node->inputs[0]->rows;
    return true;
}

static void lower(const struct node *node, struct plan *plan)
{
    struct tensor table = {.buffer = byte_map_table(node->params, plan)};
    struct node look_up = *node;
    look_up.inputs = (struct tensor *[]){node->inputs[0], &table};
    op_look_up.lower(&look_up, plan);
}

const struct op op_byte_map = {
    .name = "byte_map",
    .inputs = {{.role = "input", .dtypes = DTYPES_BYTES, .variable_rows = true}},
    .outputs = {{.role = "output", .dtypes = DTYPES_BYTES}},
    .check = check,
    .lower = lower,
    .takes_view = elementwise_takes_view,
};
