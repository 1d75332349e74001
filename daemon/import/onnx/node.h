// One node of the file while it is translated: its inputs, its attributes and its refusal.
//
// A model that cannot run is read to its end all the same, to list every part that is in the way.
// What depends on such a part is only looked up, and not translated.
#pragma once

#include "daemon/import/onnx/file.h"
#include "daemon/import/onnx/value.h"

enum { MAX_OBSTACLES = 64, OBSTACLE_NAMES_BYTES = 512 };

struct onnx_import {
    struct onnx_file file;
    int64_t opset;
    void *externals;       // a tree of the attached files
    struct scope *scopes;  // all that were opened, the latest first
    struct status failure; // the first; nothing is translated after it
    struct obstacle {
        char text[160];
        char nodes[OBSTACLE_NAMES_BYTES];
        size_t unnamed; // nodes for which there was no room
    } obstacles[MAX_OBSTACLES];
    size_t obstacle_count;
    bool has_more_obstacles;
};

struct onnx_node {
    struct composer composer;
    struct onnx_import *import;
    struct scope *scope;
    // These are NULL while the graph's ports are read.
    const Onnx__NodeProto *proto;
    const struct onnx_operator *entry;
    struct value *inputs, *outputs;
};

// A shortened copy that is safe to print.
char *onnx_text(struct composer *composer, const char *text);

// Notes that the node cannot run, and why.
void onnx_note_obstacle(struct onnx_node *node, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// The same, and leaves the node. The text follows the operator's name: "with ...".
_Noreturn void onnx_unsupported(struct onnx_node *node, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// For a node that breaks ONNX's own rules.
#define onnx_invalid(node, ...) compose_fail(&(node)->composer, STATUS_MODEL, __VA_ARGS__)
// The message that lists the obstacles.
void onnx_describe_obstacles(const struct onnx_import *import, struct status *status);

static inline void *onnx_alloc(struct onnx_node *node, int64_t count, size_t size)
{
    return compose_alloc(&node->composer, (size_t)min64(count, INT32_MAX), size);
}

static inline void *onnx_params(struct onnx_node *node, const struct op *op)
{
    return compose_params(&node->composer, op);
}

// Its tensor is NULL if it is left out.
struct value onnx_optional(const struct onnx_node *node, size_t index);
struct value onnx_input(struct onnx_node *node, size_t index);
// The same, which must be of floats.
struct value onnx_floats(struct onnx_node *node, size_t index);
static inline struct values onnx_inputs(struct onnx_node *node)
{
    for (size_t i = 0; i == 0 || i < node->proto->n_input; i++)
        onnx_input(node, i);
    return (struct values){node->inputs, node->proto->n_input};
}
bool onnx_wants_output(const struct onnx_node *node, size_t index);
void onnx_give(struct onnx_node *node, size_t index, struct value value);
void onnx_require_rank(struct onnx_node *node, struct value value, int low, int high);

// NULL if the node has none of that name.
const Onnx__AttributeProto *onnx_attribute(const struct onnx_node *node, const char *name);
int64_t onnx_int(struct onnx_node *node, const char *name, int64_t otherwise);
float onnx_float(struct onnx_node *node, const char *name, float otherwise);
// The position of a string attribute among these, which end with NULL. The first is the default.
int onnx_choice(struct onnx_node *node, const char *name, const char *const *choices);
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})
// A negative one counts from the end.
int onnx_axis(struct onnx_node *node, int64_t axis, int rank);

// A list that is an attribute in some opsets, and in others an input that must be known at load.
struct numbers {
    const double *items; // NULL if it is left out
    size_t count;
};
#define NO_INPUT SIZE_MAX
struct numbers onnx_numbers(struct onnx_node *node, const char *name, size_t input);
// The same, which has `count` items or is left out.
struct numbers onnx_list(struct onnx_node *node, const char *name, size_t input, size_t count);
// It saturates at the ends of int32, which are beyond every size.
int64_t number_at(struct numbers list, size_t index, int64_t otherwise);
// A set with a bit for each.
unsigned onnx_axes(struct onnx_node *node, struct numbers axes, int rank);
