// The operators that make or take BOOL tensors: comparisons, logic and select.
#include "daemon/ops/tensor/elementwise.h"

static bool check_pair(struct node *node, struct status *status)
{
    const struct tensor *a = node->inputs[0], *b = node->inputs[1];
    return require_same_dtype(b, a, status) && require_scale(a, status) &&
           require_scale(b, status) && check_broadcast(node, status);
}

#define TEST_OP(name, function, dtypes)                                                            \
    static void lower_##name(const struct node *node, struct plan *plan)                           \
    {                                                                                              \
        lower_scalars(node, FUNCTION_##function, plan);                                            \
    }                                                                                              \
    PAIR_OP(name, "a", "b", dtypes, DTYPE_BIT(BOOL), .check = check_pair, .lower = lower_##name)

TEST_OP(equal, EQUAL, DTYPES_NUMBERS | DTYPE_BIT(BOOL));
TEST_OP(not_equal, NOT_EQUAL, DTYPES_NUMBERS | DTYPE_BIT(BOOL));
TEST_OP(less, LESS, DTYPES_NUMBERS);
TEST_OP(less_equal, LESS_EQUAL, DTYPES_NUMBERS);
TEST_OP(greater, GREATER, DTYPES_NUMBERS);
TEST_OP(greater_equal, GREATER_EQUAL, DTYPES_NUMBERS);
TEST_OP(logical_and, MINIMUM, DTYPE_BIT(BOOL));
TEST_OP(logical_or, MAXIMUM, DTYPE_BIT(BOOL));

static bool check_not(struct node *node, struct status *status)
{
    return require_same_dtype(node->outputs[0], node->inputs[0], status) &&
           check_broadcast(node, status);
}

static void lower_not(const struct node *node, struct plan *plan)
{
    lower_scalars(node, FUNCTION_NOT, plan);
}

MAP_OP(logical_not, DTYPE_BIT(BOOL), .check = check_not, .lower = lower_not);

static bool check_select(struct node *node, struct status *status)
{
    return require_same_encoding(node->inputs[1], node->inputs[0], status) &&
           require_same_encoding(node->outputs[0], node->inputs[0], status) &&
           check_broadcast(node, status);
}

static void lower_select(const struct node *node, struct plan *plan)
{
    lower_scalars(node, FUNCTION_SELECT, plan);
}

const struct op op_select = {
    .name = "select",
    .inputs = {{.role = "a", .dtypes = DTYPES_MOVABLE, .variable_rows = true},
               {.role = "b", .variable_rows = true},
               {.role = "condition", .dtypes = DTYPE_BIT(BOOL), .variable_rows = true}},
    .outputs = {{.role = "output"}},
    .is_elementwise = true,
    .takes_view = elementwise_takes_view,
    .check = check_select,
    .lower = lower_select,
};
