// A reshape regroups runs of neighbouring axes. If each run also lies together before a transpose,
// the two can change places.
#include "daemon/passes/regroup.h"

#include "daemon/passes/patterns.h"

// For each axis before and after the reshape, the innermost of the original's axes in its run. An
// axis of size 1 that belongs to none has -1.
struct runs {
    int before[MAX_RANK], after[MAX_RANK];
};

static struct runs find_runs(const struct shape *from, const struct shape *to,
                             struct permutation order)
{
    struct runs runs;
    for (int axis = 0; axis < MAX_RANK; axis++)
        runs.before[axis] = runs.after[axis] = -1;
    for (int i = 0, j = 0; i < from->rank;) {
        if (from->dims[i] == 1) {
            i++;
            continue;
        }
        while (to->dims[j] == 1)
            j++;
        int end_i = i + 1, end_j = j + 1, innermost = order.axes[i];
        for (int64_t left = from->dims[i], right = to->dims[j]; left != right;) {
            if (right < left) {
                right *= to->dims[end_j++];
                continue;
            }
            if (from->dims[end_i] > 1 && order.axes[end_i] > innermost)
                innermost = order.axes[end_i];
            left *= from->dims[end_i++];
        }
        while (i < end_i)
            runs.before[i++] = innermost;
        while (j < end_j)
            runs.after[j++] = innermost;
    }
    return runs;
}

// The axes by their keys, and otherwise as they are.
static struct permutation sorted_by(const int *keys, int rank)
{
    struct permutation order = {0};
    for (int axis = 0; axis < rank; axis++) {
        int place = 0;
        for (int other = 0; other < rank; other++)
            place += keys[other] < keys[axis] || (keys[other] == keys[axis] && other < axis);
        order.axes[place] = axis;
    }
    return order;
}

struct tensor *reshape_then_transpose(struct composer *composer, const struct node *transpose,
                                      const struct tensor *target)
{
    struct tensor *input = transpose->inputs[0];
    const struct permutation order = permutation_of(transpose);
    const struct runs runs = find_runs(&transpose->outputs[0]->shape, &target->shape, order);
    struct permutation first = sorted_by(runs.before, input->shape.rank);
    const struct permutation last = sorted_by(runs.after, target->shape.rank);
    for (int axis = 0; axis < input->shape.rank; axis++)
        first.axes[axis] = order.axes[first.axes[axis]];

    if (!keeps_element_order(&input->shape, first)) {
        // A shuffle of channels or pixels must move them anyway. It may stay in NHWC.
        const int *keys = runs.after;
        if (target->shape.rank != 4 || keys[0] >= keys[2] || keys[2] >= keys[3] ||
            keys[3] >= keys[1])
            return NULL;
        input = compose_transpose(composer, input, first);
    }
    struct shape shape = {.rank = target->shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = target->shape.dims[last.axes[axis]];
    input = compose_relabel(composer, compose_reshape(composer, input, shape), target);
    return compose_transpose(composer, input, permutation_inverse(last, shape.rank));
}
