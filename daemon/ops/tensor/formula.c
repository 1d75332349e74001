#include "daemon/ops/tensor/formula.h"

#include "daemon/ops/registry.h"
#include "daemon/ops/tensor/binary.h"
#include "daemon/ops/tensor/byte_map.h"
#include "daemon/ops/tensor/elementwise.h"
#include "daemon/ops/tensor/even.h"

static bool is_table(const struct node *node)
{
    return (node->input_count == 1 || (node->op == &op_look_up && is_fixed_operand(node, 1))) &&
           dtype_in(node->inputs[0]->dtype, DTYPES_QASYMM8) &&
           dtype_in(node->outputs[0]->dtype, DTYPES_QASYMM8) &&
           (node->op == &op_byte_map || can_be_map_step(node));
}

// Between F32 and bytes or sums, with one scale.
static bool is_conversion(const struct node *node)
{
    const struct tensor *input = node->inputs[0], *output = node->outputs[0];
    if (node->op == &op_dequantize)
        return dtype_in(input->dtype, DTYPES_QASYMM8 | DTYPE_BIT(S32)) && input->scale_count == 1 &&
               output->dtype == DTYPE_F32;
    return (node->op == &op_quantize || node->op == &op_quantize_to_even) &&
           input->dtype == DTYPE_F32 && dtype_in(output->dtype, DTYPES_QASYMM8);
}

bool is_float_step(const struct node *step)
{
    return step->inputs[0]->dtype == DTYPE_F32 || step->outputs[0]->dtype == DTYPE_F32;
}

bool can_be_formula_step(const struct node *node)
{
    if (is_table(node) || is_conversion(node))
        return true;
    if (!node->op->calculation)
        return false;
    const enum function function = node->op->calculation(node).function;
    if (node->outputs[0]->dtype != DTYPE_F32)
        return dtype_in(node->outputs[0]->dtype, DTYPES_QASYMM8) &&
               function <= FUNCTION_LAST_BINARY &&
               !((function <= FUNCTION_MUL) && has_even_ties(node));
    return function <= FUNCTION_DIV ||
           (function >= FUNCTION_LOGISTIC && function <= FUNCTION_LAST_UNARY) ||
           function == FUNCTION_SQRT || function == FUNCTION_RSQRT || function == FUNCTION_ERF;
}

struct node_spec formula_spec(const struct formula *formula, struct binding *bindings,
                              struct pool *pool)
{
    const struct node *last = formula->steps[0];
    const size_t count = formula->operand_count;
    for (size_t i = 0; i < count; i++)
        bindings[i] = (struct binding){"operands", formula->operands[i]};
    bindings[count] = (struct binding){"output", last->outputs[0]};
    return (struct node_spec){last->name,
                              &op_formula,
                              pool_copy(pool, formula, sizeof(*formula)),
                              {bindings, count},
                              {bindings + count, 1}};
}

// Whether a step that runs after this one reads the tensor.
static bool is_read_after(const struct formula *formula, size_t step, const struct tensor *tensor)
{
    while (step--)
        for (size_t i = 0; i < formula->steps[step]->input_count; i++)
            if (formula->steps[step]->inputs[i] == tensor)
                return true;
    return false;
}

// Gives each step its sources and its register. False if there are too few registers or buffers.
static bool allocate(const struct formula *formula, struct instruction *program)
{
    const struct tensor *sources[FORMULA_REGISTERS + MAX_OPERANDS] = {0};
    int source_count = FORMULA_REGISTERS;
    for (size_t i = 0; i < formula->operand_count; i++)
        sources[source_count++] = formula->operands[i];
    for (size_t step = formula->count; step--; program++) {
        const struct node *node = formula->steps[step];
        *program = (struct instruction){.table = is_table(node) ? source_count++ : 0};
        while (sources[program->a] != node->inputs[0])
            program->a++;
        while (sources[program->b] != node->inputs[program->table ? 0 : node->input_count - 1])
            program->b++;
        while (program->to < FORMULA_REGISTERS &&
               is_read_after(formula, step, sources[program->to]))
            program->to++;
        if (program->to == FORMULA_REGISTERS || source_count > FORMULA_REGISTERS + FORMULA_BUFFERS)
            return false;
        sources[program->to] = node->outputs[0];
    }
    return true;
}

static bool fits(const void *job, const struct plan *plan)
{
    (void)plan;
    return allocate(job, (struct instruction[MAX_FORMULA_STEPS]){0});
}

// A CPU spends about as long on finding each step as on doing it, and a phone's GPU takes floats
// one at a time.
static bool pays(const void *job, const struct plan *plan)
{
    enum { MOST_SINGLE_FLOATS = 1 << 15 };
    const struct node *last = ((const struct formula *)job)->steps[0];
    if (plan->device.is_cpu)
        return is_cheaper_than_a_dispatch(last->outputs[0], plan);
    return !plan->dialect.has_few_registers || !is_float_step(last) ||
           tensor_elements(last->outputs[0]) <= MOST_SINGLE_FLOATS;
}

static buffer_id table_of(struct node *step, struct plan *plan)
{
    const struct byte_map alone = {step->inputs[0], {step}, 1};
    return byte_map_table(step->op == &op_byte_map ? step->params : &alone, plan);
}

static void describe_conversion(const struct node *step, struct instruction *instruction)
{
    const bool quantizes = step->op != &op_dequantize;
    const struct tensor *integers = quantizes ? step->outputs[0] : step->inputs[0];
    const struct dtype_info *type = dtype_info(integers->dtype);
    instruction->q.function = !quantizes                 ? FUNCTION_DEQUANTIZE
                              : step->op == &op_quantize ? FUNCTION_QUANTIZE
                                                         : FUNCTION_QUANTIZE_TO_EVEN;
    instruction->q.a.zero_point = integers->zero_point;
    instruction->alpha = tensor_scale(integers, 0);
    instruction->low = quantizes ? (float)type->min : -INFINITY;
    instruction->high = quantizes ? (float)type->max : INFINITY;
}

static void describe_step(struct node *step, struct instruction *instruction, struct arg *buffers,
                          struct plan *plan)
{
    if (instruction->table) {
        buffers[instruction->table - FORMULA_REGISTERS] = READS(table_of(step, plan));
        instruction->q.a = byte_encoding_of(step->inputs[0]);
        instruction->q.output = byte_encoding_of(step->outputs[0]);
    } else if (is_conversion(step)) {
        describe_conversion(step, instruction);
    } else if (is_float_step(step)) {
        const struct calculation own = step->op->calculation(step);
        instruction->q.function = own.function;
        instruction->alpha = own.alpha;
        instruction->low = own.range.low;
        instruction->high = own.range.high;
    } else {
        instruction->q = binary_quantization_of(step);
    }
}

static void lower_formula(const void *job, struct plan *plan)
{
    const struct formula *formula = job;
    struct tensor *const *operands = formula->node->inputs, *output = formula->node->outputs[0];
    const bool has_floats = is_float_step(formula->steps[0]);
    buffer_id program_buffer;
    struct instruction *program =
        plan_table(plan, (int64_t)(formula->count * sizeof(*program)), &program_buffer);
    if (!program || !allocate(formula, program))
        return;
    const bool is_tight = plan->dialect.has_few_registers;
    const struct broadcast shape = broadcast_over(operands, formula->operand_count, output,
                                                  run_length(plan, is_tight ? 4 : CHUNK));
    struct arg args[] = {[FORMULA_BUFFERS] = WRITES(output->buffer),
                         VALUE(shape),
                         READS(program_buffer),
                         INT(formula->count),
                         has_floats ? INT(storage_of(output)) : NO_ARG,
                         NO_ARG};
    for (size_t i = 0; i < FORMULA_BUFFERS; i++)
        args[i] = READS(i < formula->operand_count ? operands[i]->buffer : 0);
    for (size_t i = 0; i < formula->count; i++) {
        describe_step(formula->steps[formula->count - 1 - i], &program[i], args, plan);
        const int source = (int)max64(program[i].a, program[i].b) - FORMULA_REGISTERS;
        program[i].from = source < 0 ? 0 : (int)storage_of(operands[source]);
    }
    plan_dispatch(plan,
                  (struct dispatch){
                      .program = plan_program(plan, "tensor/formula.cl", "%s %s -DFEW_REGISTERS=%d",
                                              plan->dialect.vector_option, exact_math_options(plan),
                                              is_tight),
                      .kernel = has_floats ? "formula_floats" : "formula_bytes",
                      .args = args,
                      .global = {(size_t)shape.items, 1, 1},
                      .work = (int64_t)formula->count * min64(shape.run, shape.size[0]) * 64});
}

const struct variant variant_formula_portable = {
    .name = "formula.portable", .fits = fits, .pays = pays, .lower = lower_formula};

static void lower(const struct node *node, struct plan *plan)
{
    struct formula job = *(const struct formula *)node->params;
    job.node = node;
    plan_choose(plan, "formula", &job);
}

const struct op op_formula = {
    .name = "formula",
    .inputs = {{.role = "operands", .repeats = true, .variable_rows = true}},
    .outputs = {{.role = "output"}},
    .check = check_broadcast,
    .lower = lower,
    .takes_view = elementwise_takes_view,
};
