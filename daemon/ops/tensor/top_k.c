#include "daemon/ops/tensor/common.h"

enum { ENTRY_BYTES = 16, FAN_IN = 16, SEARCH_STEP_WORK = 10 };

static bool check(struct node *node, struct status *status)
{
    const int32_t k = ((const Armcld__V1__TopKParams *)node->params)->k;
    const struct tensor *input = node->inputs[0];
    if (!require_rank(input, 1, MAX_RANK, status) ||
        !require_same_encoding(node->outputs[0], input, status))
        return false;
    const int last = input->shape.rank - 1;
    if (k < 0 || k > input->shape.dims[last])
        return status_fail(status, STATUS_PARAM,
                           "k is %d; tensor '%s' has shape %s, so it must be from 0 to %" PRId64, k,
                           input->name, shape_text(&input->shape).text, input->shape.dims[last]);
    for (size_t i = 0; i < 2; i++) {
        node->outputs[i]->shape = input->shape;
        node->outputs[i]->shape.dims[last] = k;
        if (!pass_rows(input, node->outputs[i], last > 0, status))
            return false;
    }
    return true;
}

static void lower(const void *job, struct plan *plan)
{
    static const char source[] = "tensor/top_k.cl";
    const struct node *node = job;
    const struct tensor *input = node->inputs[0];
    struct merge_args args = {.storage = storage_of(input),
                              .depth = (int)input->shape.dims[input->shape.rank - 1],
                              .k = ((const Armcld__V1__TopKParams *)node->params)->k,
                              .span = 1,
                              .fan_in = FAN_IN,
                              .capacity = 1,
                              .items = (int)tensor_elements(input)};
    const int64_t rows = args.items / args.depth;
    buffer_id entries = plan_scratch(plan, (int64_t)args.items * ENTRY_BYTES);
    dispatch_items(plan, source, "read_entries", args.items,
                   ARGS(READS(input->buffer), WRITES(entries), VALUE(args)));
    for (args.lists = args.depth; args.lists > 1 && !plan->status.code;
         args.lists = args.merged_lists) {
        const int merged_span = (int)min64((int64_t)args.span * FAN_IN, args.depth);
        args.merged_lists = (int)divide_up(args.lists, FAN_IN);
        args.merged_capacity = (int)min64(merged_span, args.k);
        const int64_t places = rows * args.merged_lists * args.merged_capacity;
        const buffer_id merged = plan_scratch(plan, places * ENTRY_BYTES);
        dispatch_loops(plan, source, "merge_entries", args.items,
                       FAN_IN * SEARCH_STEP_WORK * (int64_t)(2 + log2(args.capacity)),
                       ARGS(READS(entries), WRITES(merged), VALUE(args)));
        entries = merged;
        args.span = merged_span;
        args.capacity = args.merged_capacity;
        args.items = (int)places;
    }
    dispatch_items(plan, source, "write_entries", args.items,
                   ARGS(READS(entries), READS(input->buffer), WRITES(node->outputs[0]->buffer),
                        WRITES(node->outputs[1]->buffer), VALUE(args)));
}

const struct variant variant_top_k_portable = {.name = "top_k.portable", .lower = lower};

const struct op op_top_k = {
    .name = "top_k",
    .inputs = {{.role = "input", .dtypes = DTYPES_NUMBERS, .variable_rows = true}},
    .outputs = {{.role = "values"}, {.role = "indices", .dtypes = DTYPE_BIT(S32)}},
    .check = check,
    .family = "top_k",
};
