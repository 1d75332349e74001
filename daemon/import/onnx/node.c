#include "daemon/import/onnx/node.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "daemon/base/text.h"
#include "daemon/passes/fold.h"

enum { MAX_TEXT = 160 };

char *onnx_text(struct composer *composer, const char *text)
{
    const size_t length = text ? strnlen(text, MAX_TEXT) : 0;
    char *copy = compose_alloc(composer, length + 1, 1);
    memcpy(copy, text ?: "", length);
    text_make_printable(copy, '?');
    return copy;
}

struct value onnx_optional(const struct onnx_node *node, size_t index)
{
    return index < node->proto->n_input ? node->inputs[index] : (struct value){0};
}

struct value onnx_input(struct onnx_node *node, size_t index)
{
    const struct value value = onnx_optional(node, index);
    if (!value.tensor)
        onnx_invalid(node, "its input %zu is missing", index);
    return value;
}

struct value onnx_floats(struct onnx_node *node, size_t index)
{
    const struct value value = onnx_input(node, index);
    if (value.tensor->dtype != DTYPE_F32)
        onnx_unsupported(node, "with %s tensors", dtype_info(value.tensor->dtype)->name);
    return value;
}

bool onnx_wants_output(const struct onnx_node *node, size_t index)
{
    return index < node->proto->n_output && *node->proto->output[index];
}

void onnx_give(struct onnx_node *node, size_t index, struct value value)
{
    if (index < node->proto->n_output)
        node->outputs[index] = value;
}

void onnx_require_rank(struct onnx_node *node, struct value value, int low, int high)
{
    struct status status;
    if (!require_rank(value.tensor, low, high, &status))
        compose_fail(&node->composer, status.code, "%s", status.message);
}

const Onnx__AttributeProto *onnx_attribute(const struct onnx_node *node, const char *name)
{
    for (size_t i = 0; i < node->proto->n_attribute; i++)
        if (!strcmp(node->proto->attribute[i]->name ?: "", name))
            return node->proto->attribute[i];
    return NULL;
}

// A writer may leave out a zero, but then it states the type.
static const Onnx__AttributeProto *typed_attribute(struct onnx_node *node, const char *name,
                                                   Onnx__AttributeProto__AttributeType type)
{
    const Onnx__AttributeProto *attribute = onnx_attribute(node, name);
    if (attribute && attribute->has_type && attribute->type != type)
        onnx_invalid(node, "its attribute '%s' has type %d; it must have %d", name,
                     (int)attribute->type, (int)type);
    return attribute;
}

int64_t onnx_int(struct onnx_node *node, const char *name, int64_t otherwise)
{
    const Onnx__AttributeProto *attribute =
        typed_attribute(node, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT);
    return attribute ? clamp64(attribute->i, INT32_MIN, INT32_MAX) : otherwise;
}

float onnx_float(struct onnx_node *node, const char *name, float otherwise)
{
    const Onnx__AttributeProto *attribute =
        typed_attribute(node, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT);
    return attribute ? attribute->f : otherwise;
}

int onnx_choice(struct onnx_node *node, const char *name, const char *const *choices)
{
    const Onnx__AttributeProto *attribute =
        typed_attribute(node, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING);
    if (!attribute || !attribute->s.len)
        return 0;
    char text[48];
    snprintf(text, sizeof(text), "%.*s", (int)min64((int64_t)attribute->s.len, sizeof(text)),
             attribute->s.data);
    for (int i = 0; choices[i]; i++)
        if (!strcmp(choices[i], text))
            return i;
    onnx_unsupported(node, "with %s '%s'", name, text);
}

int onnx_axis(struct onnx_node *node, int64_t axis, int rank)
{
    if (axis < -rank || axis >= rank)
        onnx_invalid(node, "an axis is %" PRId64 "; with rank %d it must be from %d to %d", axis,
                     rank, -rank, rank - 1);
    return (int)(axis < 0 ? axis + rank : axis);
}

struct numbers onnx_numbers(struct onnx_node *node, const char *name, size_t input)
{
    const Onnx__AttributeProto *attribute = onnx_attribute(node, name);
    const struct tensor *tensor = onnx_optional(node, input).tensor;
    if (!attribute && !tensor)
        return (struct numbers){0};
    if (!attribute && (!tensor_is_known(tensor) || onnx_optional(node, input).length))
        onnx_unsupported(node, "whose '%s' is not known at load", name);
    const size_t count =
        attribute ? attribute->n_ints ?: attribute->n_floats : (size_t)tensor_elements(tensor);
    double *items = onnx_alloc(node, (int64_t)count, sizeof(*items));
    for (size_t i = 0; i < count; i++)
        items[i] = !attribute          ? known_value(tensor, (int64_t)i)
                   : attribute->n_ints ? (double)attribute->ints[i]
                                       : attribute->floats[i];
    return (struct numbers){items, count};
}

struct numbers onnx_list(struct onnx_node *node, const char *name, size_t input, size_t count)
{
    const struct numbers list = onnx_numbers(node, name, input);
    if (list.count && list.count != count)
        onnx_invalid(node, "its '%s' has %zu entries; it must have %zu", name, list.count, count);
    return list.count ? list : (struct numbers){0};
}

int64_t number_at(struct numbers list, size_t index, int64_t otherwise)
{
    return index < list.count ? (int64_t)fmin(fmax(list.items[index], INT32_MIN), INT32_MAX)
                              : otherwise;
}

unsigned onnx_axes(struct onnx_node *node, struct numbers axes, int rank)
{
    unsigned set = 0;
    for (size_t i = 0; i < axes.count; i++)
        set |= 1U << onnx_axis(node, number_at(axes, i, 0), rank);
    return set;
}
