// softmax and log_softmax. The 8-bit form has gemmlowp's fixed-point exponential in a table, since
// it has only 256 inputs.
#include "daemon/ops/tensor/softmax.h"

#include "daemon/ops/tensor/elementwise.h"

enum { INPUT_FRACTION_BITS = 26, QUARTER = 1 << (INPUT_FRACTION_BITS - 2) };

static bool is_log(const struct node *node)
{
    return node->op == &op_log_softmax;
}

static float beta_of(const struct node *node)
{
    return is_log(node) ? 1 : ((const Armcld__V1__SoftmaxParams *)node->params)->beta;
}

static bool check(struct node *node, struct status *status)
{
    if (!isfinite(beta_of(node)) || beta_of(node) < 0)
        return status_fail(status, STATUS_PARAM, "beta is %g; it must be finite and at least 0",
                           beta_of(node));
    return is_log(node) ? check_row_function(node, 16, UINT8_MAX, status)
                        : check_row_function(node, 256, 0, status);
}

static int32_t fraction_of(double real)
{
    return (int32_t)llround(ldexp(real, 31));
}

// For x in [-1/4, 0): a Taylor series of degree 4 around -1/8. All have 31 fraction bits.
static int32_t exp_near_zero(int32_t x)
{
    int32_t centre = fraction_of(exp(-0.125));
    int32_t offset = x + (1 << 28);
    int32_t square = host_multiply_high(offset, offset);
    int32_t cube = host_multiply_high(square, offset);
    int32_t fourth = host_multiply_high(square, square);
    int32_t tail = host_multiply_high(host_shift_right(fourth, 2) + cube, fraction_of(1.0 / 3));
    return centre + host_multiply_high(centre, offset + host_shift_right(tail + square, 1));
}

// exp(-x): each set bit of the whole quarters in x contributes a factor.
static int32_t exp_of_negated(int32_t x)
{
    if (x == 0)
        return INT32_MAX;
    int32_t quarters = (x - 1) / QUARTER;
    int32_t result = exp_near_zero((quarters * QUARTER - x) * (1 << (31 - INPUT_FRACTION_BITS)));
    for (int bit = 0; quarters >> bit; bit++)
        if (quarters >> bit & 1)
            result = host_multiply_high(result, fraction_of(exp(-ldexp(0.25, bit))));
    return result;
}

static buffer_id exponential_table(struct plan *plan, double step)
{
    buffer_id id = 0;
    int32_t *table = plan_table(plan, 2 * sizeof(int32_t[256]), &id);
    struct fixed_point rescale = fixed_point_of(fmin(ldexp(step, INPUT_FRACTION_BITS), INT32_MAX));
    // Inputs further below the largest than this count as 0.
    double reach = ldexp(31, INPUT_FRACTION_BITS - rescale.exponent);
    for (int below = 0; table && below < 256; below++) {
        table[256 + below] = below <= reach ? host_rescale(-below, rescale) : INT32_MIN;
        table[below] = below <= reach ? exp_of_negated(-table[256 + below]) : 0;
    }
    return id;
}

static void lower_floats(const void *job, struct plan *plan)
{
    const struct node *node = job;
    const struct tensor *input = node->inputs[0];
    int64_t depth = input->shape.dims[input->shape.rank - 1];
    int64_t rows = tensor_elements(input) / depth;
    dispatch_reduction(plan, "tensor/rows.cl", "softmax_floats", rows, divide_up(depth, CHUNK),
                       divide_up(depth, CHUNK) * ROW_CHUNK_WORK,
                       ARGS(READS(input->buffer), WRITES(node->outputs[0]->buffer), INT(rows),
                            INT(depth), FLOAT(beta_of(node)), INT(is_log(node))));
}

struct byte_softmax byte_softmax_of(const struct node *node, struct plan *plan)
{
    const struct tensor *input = node->inputs[0];
    const int64_t depth = input->shape.dims[input->shape.rank - 1];
    const bool has_map = node->op == &op_softmax_map;
    const struct mapped_softmax *mapped = node->params;
    const float beta = beta_of(has_map ? mapped->softmax : node);
    const buffer_id table = exponential_table(plan, (double)beta * tensor_scale(input, 0));
    return (struct byte_softmax){.input = input->buffer,
                                 .output = node->outputs[0]->buffer,
                                 .table = table,
                                 .map = has_map ? byte_map_table(mapped->map, plan) : 0,
                                 .rows = tensor_elements(input) / depth,
                                 .depth = depth,
                                 .flip = byte_encoding_of(input).flip};
}

static void lower_bytes(const void *job, struct plan *plan)
{
    const bool is_short = *(const bool *)plan_parameters(plan);
    const struct byte_softmax s = byte_softmax_of(job, plan);
    dispatch_reduction(
        plan, "tensor/rows.cl", is_short ? "softmax_short_rows" : "softmax_bytes", s.rows,
        is_short ? 1 : divide_up(s.depth, CHUNK), divide_up(s.depth, CHUNK) * ROW_CHUNK_WORK,
        ARGS(READS(s.input), READS(s.table), READS(s.map), WRITES(s.output), INT(s.rows),
             INT(s.depth), INT(s.flip), INT(is_log(job)), INT(s.map != 0)));
}

const struct variant variant_softmax_floats = {
    .name = "softmax.floats", .fits = reads_floats, .lower = lower_floats};

const struct variant variant_softmax_bytes = {.name = "softmax.bytes",
                                              .fits = reads_integers,
                                              .lower = lower_bytes,
                                              .parameters = &(const bool){false}};

bool softmax_has_short_rows(const void *job, const struct plan *plan)
{
    const struct node *node = job;
    const struct shape *shape = &node->inputs[0]->shape;
    return reads_integers(job, plan) && !is_log(node) && shape->dims[shape->rank - 1] <= SHORT_ROW;
}

// A GPU would keep the row in memory.
static bool is_on_cpu(const void *job, const struct plan *plan)
{
    (void)job;
    return plan->device.is_cpu;
}

const struct variant variant_softmax_short_rows = {.name = "softmax.short_rows",
                                                   .fits = softmax_has_short_rows,
                                                   .pays = is_on_cpu,
                                                   .rank = 10,
                                                   .lower = lower_bytes,
                                                   .parameters = &(const bool){true}};

SIMPLE_OP(softmax, DTYPES_REAL, .check = check, .family = "softmax");
SIMPLE_OP(log_softmax, DTYPES_REAL, .check = check, .family = "softmax");
SIMPLE_OP(softmax_map, DTYPES_QASYMM8, .check = check_broadcast, .family = "softmax");
