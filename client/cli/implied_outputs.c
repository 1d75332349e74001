#include "client/cli/implied_outputs.h"

#include <string.h>

#include "client/cli/tensor_json.h"

// An operator that is not listed has one output, "output", of the type of its "input" or "a".
static const struct {
    const char *op, *role;
    const char *like; // the input whose type and quantization it has; NULL for S32
} outputs[] = {
    {"gemm_lowp", "output", NULL},
    {"arg_max", "output", NULL},
    {"compute_all_anchors", "all_anchors", "anchors"},
    {"bbox_transform", "boxes", "boxes"},
    {"generate_proposals", "scores", "scores"},
    {"generate_proposals", "boxes", "image_info"},
    {"generate_proposals", "batch_index", NULL},
    {"box_nms_limit", "scores", "scores"},
    {"box_nms_limit", "boxes", "boxes"},
    {"box_nms_limit", "classes", NULL},
    {"box_nms_limit", "batch_index", NULL},
};

static void add_output(json_t *implied, const char *role, json_t *input)
{
    input = json_list_get(input, 0);
    json_object_set_new(implied, role,
                        json_pack("{sO? sO? sO?}", "dtype", json_member(input, "dtype"), "scale",
                                  json_member(input, "scale"), "zero_point",
                                  json_member(input, "zero_point")));
}

void imply_outputs(json_t *request)
{
    const char *op = json_string_value(json_member(request, "op"));
    json_t *inputs = json_member(request, "inputs"), *given = json_member(request, "outputs");
    if (!op || (given && (!json_is_object(given) || json_object_size(given))))
        return;
    json_auto_t *s32 = json_pack("{ss}", "dtype", "S32");
    json_t *implied = json_object();
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        json_t *like = outputs[i].like ? json_member(inputs, outputs[i].like) : NULL;
        if (strcmp(outputs[i].op, op) == 0)
            add_output(implied, outputs[i].role, like ? like : s32);
    }
    json_t *first = json_member(inputs, json_member(inputs, "a") ? "a" : "input");
    if (!json_object_size(implied))
        add_output(implied, "output", first ? first : s32);
    json_object_set_new(request, "outputs", implied);
}
