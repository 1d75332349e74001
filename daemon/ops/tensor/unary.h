// Functions of one operand. From one 8-bit tensor to another, each is a table look-up.
#pragma once

#include "daemon/ops/tensor/common.h"

// Takes the input less its zero point, and gives the output less its own, before saturation.
typedef int32_t table_function(const struct node *node, int32_t steps);

// The job of the family "unary". Floats follow the node's calculation, and bytes `steps`.
struct unary {
    const struct node *node;
    table_function *steps;
};

bool check_unary(struct node *node, struct status *status);
void lower_unary(const struct node *node, struct plan *plan, table_function *steps);
void lower_look_up(const struct node *node, struct plan *plan, table_function *function);

// For the variants.
bool maps_bytes(const void *job, const struct plan *plan);
struct broadcast unary_shape(const struct unary *unary, int run);
buffer_id unary_table(const struct unary *unary, struct plan *plan);

static inline float input_scale(const struct node *node)
{
    return tensor_scale(node->inputs[0], 0);
}

static inline float output_scale(const struct node *node)
{
    return tensor_scale(node->outputs[0], 0);
}

// The output's steps that are nearest to a real value, as TensorFlow Lite's tables have them.
int32_t nearest_steps(const struct node *node, float real);

// An operator whose calculation and table_function are called KIND_calculation and KIND_steps.
#define CHECKED_UNARY_OP(name, kind, dtypes, check_function)                                       \
    static void lower_##name(const struct node *node, struct plan *plan)                           \
    {                                                                                              \
        lower_unary(node, plan, kind##_steps);                                                     \
    }                                                                                              \
    MAP_OP(name, dtypes, .calculation = kind##_calculation, .check = (check_function),             \
           .lower = lower_##name)

// An operator without parameters. It needs a table_function called NAME_steps.
#define UNARY_OP(name, function, dtypes)                                                           \
    CALCULATION(name, FUNCTION_##function, UNBOUNDED)                                              \
    CHECKED_UNARY_OP(name, name, dtypes, check_unary)

// The same, with a table that is filled from `result`, an expression of the float `x`.
#define TABULATED_OP(name, function, dtypes, result)                                               \
    static int32_t name##_steps(const struct node *node, int32_t steps)                            \
    {                                                                                              \
        const float x = input_scale(node) * (float)steps;                                          \
        return nearest_steps(node, result);                                                        \
    }                                                                                              \
    UNARY_OP(name, function, dtypes)
