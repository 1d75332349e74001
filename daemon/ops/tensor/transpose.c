#include "daemon/ops/linear/layout.h"
#include "daemon/ops/tensor/gather.h"

// The input's axis that becomes the output's `axis`.
static int source_axis(const struct node *node, int axis)
{
    const Armcld__V1__TransposeParams *params = node->params;
    int rank = node->inputs[0]->shape.rank;
    return (params->permutation[axis] + rank) % rank;
}

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__TransposeParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    struct tensor *output = node->outputs[0];
    int rank = input->shape.rank;
    unsigned axes;
    if (!require_same_encoding(output, input, status) ||
        !read_axes("permutation", params->permutation, params->n_permutation, input, &axes, status))
        return false;
    if (params->n_permutation != (size_t)rank || axes != (1U << rank) - 1)
        return status_fail(status, STATUS_PARAM,
                           "permutation has %zu entries and names %d axes; it must name each of "
                           "the %d axes of '%s' once",
                           params->n_permutation, __builtin_popcount(axes), rank, input->name);
    output->shape.rank = rank;
    for (int axis = 0; axis < rank; axis++)
        output->shape.dims[axis] = input->shape.dims[source_axis(node, axis)];
    return pass_rows(input, output, rank > 0 && source_axis(node, 0) == 0, status);
}

struct view transposed_view(const struct node *node)
{
    const struct view stored = view_of(node->inputs[0]);
    struct view view = stored;
    for (int axis = 0; axis < view.rank; axis++)
        view.axes[axis] = stored.axes[source_axis(node, axis)];
    return view;
}

// Whether it swaps two runs of axes at the end, as between NCHW and NHWC, and fills in the job.
static bool swaps_planes(const struct node *node, struct transposition *job)
{
    enum { MAX_MATRICES = 1024, MIN_MATRIX = 1024 };
    const struct tensor *input = node->inputs[0];
    const int rank = input->shape.rank;
    int first = 0;
    while (first < rank && source_axis(node, first) == first)
        first++;
    if (first == rank)
        return false;
    const int middle = source_axis(node, first);
    for (int axis = first; axis < rank; axis++)
        if (source_axis(node, axis) != first + (axis + middle - 2 * first) % (rank - first))
            return false;
    *job = (struct transposition){node->outputs[0]->buffer,
                                  input->buffer,
                                  dtype_info(input->dtype)->size,
                                  shape_product(&input->shape, 0, first),
                                  shape_product(&input->shape, first, middle),
                                  shape_product(&input->shape, middle, rank)};
    // A GPU's grid is short along its other two axes.
    return job->element_bytes <= 4 && job->batch <= MAX_MATRICES && job->rows <= UINT16_MAX &&
           min64(job->rows, job->columns) > 1 && job->rows * job->columns >= MIN_MATRIX;
}

static void lower(const struct node *node, struct plan *plan)
{
    struct transposition job;
    if (!node->inputs[0]->placement.host && swaps_planes(node, &job)) {
        plan_choose(plan, "layout", &job);
        return;
    }
    const struct view view = transposed_view(node);
    gather_view(plan, node->inputs[0], &view, node->outputs[0]->buffer);
}

// A view has to be gathered, which is the slower way to swap planes.
static bool takes_view(const struct node *node, const struct tensor *tensor,
                       const struct placement *placement, const struct plan *plan)
{
    return gather_takes_view(node, tensor, placement, plan) &&
           (is_cheaper_than_a_dispatch(tensor, plan) ||
            !swaps_planes(node, &(struct transposition){0}));
}

SIMPLE_OP(transpose, DTYPES_MOVABLE, .check = check, .lower = lower, .takes_view = takes_view);
