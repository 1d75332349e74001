#include "daemon/import/onnx/lengths.h"

#include <math.h>

#include "daemon/passes/fold.h"

// So that no walk along a file's chain of lengths takes long.
enum { MAX_LINKS = 32 };

struct length *length_new(struct onnx_node *node, struct tensor *count, int64_t most)
{
    struct length *length = onnx_alloc(node, 1, sizeof(*length));
    length->count = count ? compose_reshape(&node->composer, count, (struct shape){0}) : NULL;
    length->most = most;
    return length;
}

struct length *length_scaled(struct onnx_node *node, struct length *length, int64_t most)
{
    if (most == length->most)
        return length;
    struct length *base = length->base ?: length;
    if (most == base->most)
        return base;
    struct length *scaled = length_new(node, NULL, most);
    scaled->base = scaled->within = base;
    return scaled;
}

static void need(struct length *length, int64_t places)
{
    if (length->picks)
        *length->picks = (int32_t)max64(*length->picks, min64(places, length->most_picks));
}

void length_need_all(struct length *length)
{
    need(length->base ?: length, INT64_MAX);
}

static struct tensor *with_number(struct onnx_node *node, const struct op *op, struct tensor *count,
                                  int64_t number)
{
    struct composer *composer = &node->composer;
    struct tensor *constant =
        compose_constant(composer, count, (struct shape){0}, compose_ints(composer, &number, 1));
    return compose(composer, op, NULL, NULL, TENSORS(count, constant));
}

struct tensor *length_count(struct onnx_node *node, struct length *length)
{
    length_need_all(length);
    if (length->count)
        return length->count;
    int64_t shared = length->most;
    for (int64_t rest = length->base->most, next; rest; rest = next) {
        next = shared % rest;
        shared = rest;
    }
    length->count = length->base->count;
    if (length->base->most > shared)
        length->count = with_number(node, &op_div, length->count, length->base->most / shared);
    if (length->most != shared)
        length->count = with_number(node, &op_mul, length->count, length->most / shared);
    return length->count;
}

struct length *length_cut(struct onnx_node *node, struct length *length, int64_t most)
{
    if (most >= length->most)
        return length;
    need(length, most);
    struct tensor *count = length->base ? length_count(node, length) : length->count;
    struct length *cut = length_new(node, with_number(node, &op_minimum, count, most), most);
    cut->within = length;
    return cut;
}

struct length *length_shared(struct length *a, struct length *b)
{
    if (a != b) {
        length_need_all(a);
        length_need_all(b);
    }
    return b->most < a->most ? b : a;
}

bool length_ends_with(const struct length *length, const struct length *other)
{
    for (int i = 0; length && i < MAX_LINKS; i++, length = length->within)
        if (length == (other->base ?: other))
            return true;
    return false;
}

static bool size_at(struct values inputs, struct origin origin, struct size *size)
{
    const struct value *input = &inputs.items[origin.place];
    if (input->sizes) {
        *size = input->sizes[origin.index];
    } else if (tensor_is_known(input->tensor)) {
        const double value = known_value(input->tensor, origin.index);
        *size = (struct size){.low = value, .high = value};
    }
    return input->sizes || tensor_is_known(input->tensor);
}

static bool is_exact(struct size size)
{
    return size.low == size.high;
}

static bool is_just(struct size size, double value)
{
    return is_exact(size) && size.low == value;
}

static struct size equality(struct size a, struct size b)
{
    const struct size result = {.high = a.low <= b.high && b.low <= a.high};
    if (is_exact(a) && is_exact(b))
        return (struct size){.low = result.high, .high = result.high};
    return (struct size){.high = result.high,
                         .is_zero = is_just(b, 0)   ? a.length
                                    : is_just(a, 0) ? b.length
                                                    : NULL};
}

// Whether the function's extremes lie at the ends of its operands' ranges.
static bool is_monotonic(const struct node *step, struct size a, struct size b)
{
    static const struct op *const always[] = {
        &op_add,         &op_sub,     &op_mul,           &op_sum,         &op_reduce_prod,
        &op_minimum,     &op_maximum, &op_reduce_min,    &op_reduce_max,  &op_less,
        &op_less_equal,  &op_greater, &op_greater_equal, &op_logical_and, &op_logical_or,
        &op_logical_not, &op_neg,     &op_floor,         &op_ceil,        &op_clamp};
    for (size_t i = 0; i < COUNT_OF(always); i++)
        if (step->op == always[i])
            return true;
    if (step->op == &op_div)
        return b.low > 0;
    return (step->op == &op_cast && a.low >= 0) || (is_exact(a) && is_exact(b));
}

// The length to which the result is in proportion, if there is one.
static struct length *kept_length(const struct node *step, struct size a, struct size b)
{
    const struct op *op = step->op;
    if (op == &op_cast)
        return dtype_info(step->outputs[0]->dtype)->size >= 4 ? a.length : NULL;
    const struct size other = a.length ? b : a;
    const bool multiplies = (op == &op_mul || op == &op_reduce_prod) && is_exact(other) &&
                            other.low >= 1 && other.low == trunc(other.low);
    return multiplies || (op == &op_add && is_just(other, 0)) ? a.length ?: b.length : NULL;
}

static bool combine(const struct node *step, struct size a, struct size b, struct size *result)
{
    if (step->op == &op_equal || step->op == &op_not_equal) {
        const struct size equal = equality(a, b);
        *result = step->op == &op_equal
                      ? equal
                      : (struct size){.low = 1 - equal.high, .high = 1 - equal.low};
        return true;
    }
    *result = (struct size){INFINITY, -INFINITY, kept_length(step, a, b),
                            step->op == &op_cast ? a.is_zero : NULL};
    for (int corner = 0; corner < 4; corner++) {
        double value;
        if (!fold_combine(step, corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low, &value) ||
            !(fabs(value) < 0x1p31))
            return false;
        result->low = fmin(result->low, value);
        result->high = fmax(result->high, value);
    }
    return is_monotonic(step, a, b);
}

static bool size_after(const struct node *step, struct values inputs, int64_t index,
                       struct size *size)
{
    struct origin origin;
    struct size a = {0}, b = {0};
    if (fold_origin(step, index, &origin))
        return size_at(inputs, origin, size);
    if (reduces_whole(step)) {
        const int64_t count = tensor_elements(step->inputs[0]);
        bool is_known = count && size_at(inputs, (struct origin){0, 0}, size);
        for (int64_t i = 1; is_known && i < count; i++)
            is_known = size_at(inputs, (struct origin){0, i}, &b) && combine(step, *size, b, size);
        return is_known;
    }
    if (!step->op->is_elementwise || !size_at(inputs, broadcast_origin(step, 0, index), &a) ||
        !size_at(inputs, broadcast_origin(step, 1, index), &b))
        return false;
    if (step->op != &op_select)
        return combine(step, a, b, size);
    *size = (struct size){.low = fmin(a.low, b.low), .high = fmax(a.high, b.high)};
    return true;
}

const struct size *sizes_after(struct onnx_node *node, const struct node *step,
                               struct values inputs)
{
    struct tensor *output = step->outputs[0];
    const int64_t count = tensor_elements(output);
    bool has_sizes = false, is_known = true;
    for (size_t i = 0; i < inputs.count; i++)
        has_sizes |= inputs.items[i].sizes != NULL;
    if (!has_sizes || count > MAX_FOLDED || dtype_in(output->dtype, DTYPES_QUANTIZED) ||
        (dtype_info(output->dtype)->size < 4 && output->dtype != DTYPE_BOOL))
        return NULL;
    struct size sizes[MAX_FOLDED] = {0};
    double values[MAX_FOLDED];
    for (int64_t i = 0; i < count; i++) {
        if (!size_after(step, inputs, i, &sizes[i]))
            return NULL;
        is_known &= is_exact(sizes[i]);
        values[i] = sizes[i].low;
    }
    if (!is_known)
        return compose_copy(&node->composer, sizes, (size_t)count * sizeof(*sizes));
    output->folded = compose_copy(&node->composer, values, (size_t)count * sizeof(*values));
    return NULL;
}
