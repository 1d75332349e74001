// Element-wise nodes that one kernel computes together, with no trip through memory between them.
// Each step rounds as its node would have.
#pragma once

#include "daemon/graph/builder.h"
#include "daemon/ops/tensor/common.h"
#include "kernels/abi/formula.h"

enum { MAX_FORMULA_STEPS = 16 };

// The job of the family "formula". The steps are no longer in the graph.
struct formula {
    struct node *steps[MAX_FORMULA_STEPS]; // the last to run comes first
    size_t count;
    struct tensor *operands[MAX_OPERANDS]; // what they read and do not write
    size_t operand_count;
    const struct node *node; // only in the job: its tensors stand for the operands and the output
};

// Its parameters are a formula, and its inputs the operands. Only a pass makes one.
extern const struct op op_formula;

bool can_be_formula_step(const struct node *node);
// The steps of one formula all have floats on some side, or none has.
bool is_float_step(const struct node *step);

// For a node in the place of the last step. `bindings` has room for the operands and the output.
// The parameters are NULL if memory ran out.
struct node_spec formula_spec(const struct formula *formula, struct binding *bindings,
                              struct pool *pool);
