#include "client/cli/objects.h"

#include <math.h>

#include "client/cli/text.h"

static bool all_whole(const struct output *output)
{
    for (size_t i = 0; i < array_elements(&output->array); i++)
        if (output_value(output, i) != trunc(output_value(output, i)))
            return false;
    return true;
}

// TensorFlow 1 exports boxes, classes, scores, count; TensorFlow 2 scores, boxes, count, classes.
bool find_detections(const struct findings *findings, struct detections *found)
{
    if (armcld_model_output_count(findings->model) != 4)
        return false;
    struct output lists[4];
    size_t list_count = 0, boxes_index = 0;
    *found = (struct detections){0};
    for (size_t i = 0; i < 4; i++) {
        const struct output output = output_at(findings, i);
        if (output.array.rank == 3 && output.array.dims[2] == 4) {
            found->boxes = output;
            boxes_index = i;
        } else if (output.array.rank == 2) {
            lists[list_count++] = output;
        } else if (output.array.rank == 1) {
            found->count = output;
        }
    }
    if (list_count != 2 || !found->boxes.array.rank || !found->count.array.rank)
        return false;
    const bool classes_first =
        all_whole(&lists[0]) == all_whole(&lists[1]) ? boxes_index == 0 : all_whole(&lists[0]);
    found->classes = lists[!classes_first];
    found->scores = lists[classes_first];
    return array_same_shape(&lists[0].array, &lists[1].array) &&
           array_elements(&found->boxes.array) == 4 * array_elements(&lists[0].array) &&
           found->count.array.dims[0] == lists[0].array.dims[0];
}

void report_object(const struct findings *findings, double score, int64_t label, struct box box,
                   const char *remark)
{
    struct image *photo = findings->photo;
    AUTO_FREE char *name = labels_name(findings->labels, label);
    printf("%7.3f  %5lld  ", score, (long long)label);
    text_print(stdout, name, 16);
    if (!photo->pixels) {
        printf("  [%.3f, %.3f, %.3f, %.3f]\n", box.left, box.top, box.right, box.bottom);
        return;
    }
    printf("  [%ld, %ld, %ld, %ld]%s", lround(box.left * photo->width),
           lround(box.top * photo->height), lround(box.right * photo->width),
           lround(box.bottom * photo->height), remark ? "  " : "");
    text_print(stdout, remark ? remark : "", 0);
    putchar('\n');
    AUTO_FREE char *caption = format_text("%.32s %.2f", name, score);
    image_draw_box(photo, box, (size_t)label, caption);
}

void report_no_object(const struct options *options)
{
    printf("no object scores %g or more; see --threshold\n", options->threshold);
}

static void report_slot(const struct findings *findings, const struct detections *found,
                        size_t slot)
{
    const struct box box = {.top = output_value(&found->boxes, 4 * slot),
                            .left = output_value(&found->boxes, 4 * slot + 1),
                            .bottom = output_value(&found->boxes, 4 * slot + 2),
                            .right = output_value(&found->boxes, 4 * slot + 3)};
    report_object(findings, output_value(&found->scores, slot),
                  llround(output_value(&found->classes, slot)), box, NULL);
}

// The count of detection_postprocess may be of boxes, each with a slot for several classes, so
// what tells there is that it zeroes the slots that it does not use.
static bool slot_is_used(const struct findings *findings, const struct detections *found,
                         size_t row, size_t column)
{
    if (!model_has(findings->model, "detection_postprocess"))
        return (double)column < output_value(&found->count, row);
    const size_t slot = row * (size_t)found->scores.array.dims[1] + column;
    bool used = output_value(&found->scores, slot) != 0;
    for (size_t i = 0; i < 4; i++)
        used |= output_value(&found->boxes, 4 * slot + i) != 0;
    return used;
}

bool report_objects(const struct findings *findings, const struct detections *found)
{
    const struct options *options = findings->options;
    labels_fit_detector(findings->labels);
    const size_t rows = (size_t)found->scores.array.dims[0],
                 slots = (size_t)found->scores.array.dims[1];
    for (size_t row = 0; row < rows; row++) {
        if (rows > 1)
            printf("item %zu\n", row);
        size_t listed = 0;
        for (size_t i = 0; i < slots; i++) {
            if (output_value(&found->scores, row * slots + i) >= options->threshold &&
                slot_is_used(findings, found, row, i)) {
                report_slot(findings, found, row * slots + i);
                listed++;
            }
        }
        if (!listed)
            report_no_object(options);
    }
    return !options->draw || image_write_png(findings->photo, options->draw);
}
