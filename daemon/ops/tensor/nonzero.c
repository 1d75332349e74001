#include "daemon/ops/tensor/slices.h"

enum { LEAST_SPAN = 16, PLACE_WORK = 32 };

static bool check(struct node *node, struct status *status)
{
    const struct tensor *input = node->inputs[0];
    node->outputs[0]->shape = SHAPE(tensor_elements(input), input->shape.rank);
    node->outputs[1]->shape = (struct shape){0};
    return require_rank(input, 1, MAX_RANK, status);
}

// Each item goes through its own block and through every block's count, so the two are kept alike.
static void lower(const void *job, struct plan *plan)
{
    static const char source[] = "tensor/nonzero.cl";
    const struct node *node = job;
    const struct tensor *input = node->inputs[0];
    struct search search = {.rank = input->shape.rank, .count = (int)tensor_elements(input)};
    for (int axis = 0; axis < search.rank; axis++)
        search.size[axis] = (int)input->shape.dims[axis];
    search.span = (int)fmax(sqrt(search.count), LEAST_SPAN);
    search.blocks = (int)max64(divide_up(search.count, search.span), 1);
    const buffer_id counts = plan_scratch(plan, search.blocks * (int64_t)sizeof(int32_t));
    dispatch_loops(plan, source, "count_true", search.blocks, 4 * (int64_t)search.span,
                   ARGS(READS(input->buffer), WRITES(counts), VALUE(search)));
    dispatch_loops(plan, source, "list_true", search.blocks,
                   (int64_t)search.span * search.rank * PLACE_WORK,
                   ARGS(READS(input->buffer), READS(counts), WRITES(node->outputs[0]->buffer),
                        WRITES(node->outputs[1]->buffer), VALUE(search)));
}

const struct variant variant_nonzero_portable = {.name = "nonzero.portable", .lower = lower};

const struct op op_nonzero = {
    .name = "nonzero",
    .inputs = {{.role = "input", .dtypes = DTYPE_BIT(BOOL)}},
    .outputs = {{.role = "indices", .dtypes = DTYPE_BIT(S64)},
                {.role = "count", .dtypes = DTYPE_BIT(S32)}},
    .check = check,
    .family = "nonzero",
};
