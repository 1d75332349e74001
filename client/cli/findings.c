#include "client/cli/findings.h"

#include <math.h>
#include <string.h>

#include "client/cli/array.h"
#include "client/cli/text.h"

enum { MAX_SEGMENT_CLASSES = 65536 };

// An output, read as real values.
struct output {
    struct array array;
    double scale, zero_point;
};

struct ranked {
    size_t index;
    double score;
};

static struct output output_at(const struct findings *findings, size_t index)
{
    const armcld_tensor *tensor = armcld_run_output(findings->run, index);
    return (struct output){array_of_tensor(tensor),
                           armcld_tensor_scale_count(tensor) ? armcld_tensor_scales(tensor)[0] : 1,
                           armcld_tensor_zero_point(tensor)};
}

static double output_value(const struct output *output, size_t index)
{
    return (array_get(&output->array, index) - output->zero_point) * output->scale;
}

static bool holds_class_numbers(const struct output *output)
{
    return output->array.dtype == ARMCLD_S32 || output->array.dtype == ARMCLD_S64;
}

static bool model_has(const armcld_model *model, const char *op)
{
    const char *name;
    for (size_t i = 0; (name = armcld_model_operator(model, i, NULL)); i++)
        if (strcmp(name, op) == 0)
            return true;
    return false;
}

// Highest first, NaN last, and ties by index.
static int compare_ranked(const void *first, const void *second)
{
    const struct ranked *a = first, *b = second;
    const double x = isnan(a->score) ? -INFINITY : a->score,
                 y = isnan(b->score) ? -INFINITY : b->score;
    return x != y ? (x < y) - (x > y) : (a->index > b->index) - (a->index < b->index);
}

static void print_label(const struct findings *findings, int64_t index)
{
    AUTO_FREE char *name = labels_name(findings->labels, index);
    text_print(stdout, name, 0);
    putchar('\n');
}

static bool is_classifier(const struct findings *findings, const struct output *output)
{
    const struct array *array = &output->array;
    size_t long_axes = 0;
    for (size_t axis = array->rank > 1; axis < array->rank; axis++)
        long_axes += array->dims[axis] > 1;
    const bool plausible =
        findings->labels->count || findings->photo->pixels || model_has(findings->model, "softmax");
    return plausible && long_axes <= 1 && array_elements(array) && !holds_class_numbers(output);
}

static void report_classes(const struct findings *findings, const struct output *output)
{
    const size_t rows = output->array.rank > 1 ? (size_t)output->array.dims[0] : 1;
    const size_t classes = array_elements(&output->array) / rows;
    labels_fit(findings->labels, classes);
    AUTO_FREE struct ranked *ranking = allocate(classes, sizeof *ranking);
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < classes; i++)
            ranking[i] = (struct ranked){i, output_value(output, row * classes + i)};
        qsort(ranking, classes, sizeof *ranking, compare_ranked);
        if (rows > 1)
            printf("item %zu\n", row);
        for (size_t i = 0; i < classes && i < (size_t)findings->options->top; i++) {
            printf("%7.3f  %5zu  ", ranking[i].score, ranking[i].index);
            print_label(findings, (int64_t)ranking[i].index);
        }
    }
}

struct detections {
    struct output boxes, classes, scores, count;
};

static bool all_whole(const struct output *output)
{
    for (size_t i = 0; i < array_elements(&output->array); i++)
        if (output_value(output, i) != trunc(output_value(output, i)))
            return false;
    return true;
}

// TensorFlow 1 exports boxes, classes, scores, count; TensorFlow 2 scores, boxes, count, classes.
static bool find_detections(const struct findings *findings, struct detections *found)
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

static void report_object(const struct findings *findings, const struct detections *found,
                          size_t slot)
{
    struct image *photo = findings->photo;
    const double score = output_value(&found->scores, slot);
    const int64_t label = llround(output_value(&found->classes, slot));
    const struct box box = {.top = output_value(&found->boxes, 4 * slot),
                            .left = output_value(&found->boxes, 4 * slot + 1),
                            .bottom = output_value(&found->boxes, 4 * slot + 2),
                            .right = output_value(&found->boxes, 4 * slot + 3)};
    AUTO_FREE char *name = labels_name(findings->labels, label);
    printf("%7.3f  %5lld  ", score, (long long)label);
    text_print(stdout, name, 16);
    if (!photo->pixels) {
        printf("  [%.3f, %.3f, %.3f, %.3f]\n", box.left, box.top, box.right, box.bottom);
        return;
    }
    printf("  [%ld, %ld, %ld, %ld]\n", lround(box.left * photo->width),
           lround(box.top * photo->height), lround(box.right * photo->width),
           lround(box.bottom * photo->height));
    AUTO_FREE char *caption = format_text("%.32s %.2f", name, score);
    image_draw_box(photo, box, (size_t)label, caption);
}

static bool report_objects(const struct findings *findings, const struct detections *found)
{
    const struct options *options = findings->options;
    labels_fit(findings->labels, 0);
    const size_t rows = (size_t)found->scores.array.dims[0],
                 slots = (size_t)found->scores.array.dims[1];
    for (size_t row = 0; row < rows; row++) {
        if (rows > 1)
            printf("item %zu\n", row);
        size_t listed = 0;
        for (size_t i = 0; i < slots && (double)i < output_value(&found->count, row); i++) {
            if (output_value(&found->scores, row * slots + i) >= options->threshold) {
                report_object(findings, found, row * slots + i);
                listed++;
            }
        }
        if (!listed)
            printf("no object scores %g or more; see --threshold\n", options->threshold);
    }
    return !options->draw || image_write_png(findings->photo, options->draw);
}

static bool is_segmenter(const struct output *output)
{
    const struct array *array = &output->array;
    return (array->rank == 4 || (array->rank == 3 && holds_class_numbers(output))) &&
           array->dims[1] > 1 && array->dims[2] > 1 && array_elements(array);
}

static size_t class_of_pixel(const struct output *output, size_t pixel, size_t channels)
{
    const size_t first = pixel * channels;
    if (channels == 1 && holds_class_numbers(output))
        return (size_t)fmin(fmax(output_value(output, first), 0), MAX_SEGMENT_CLASSES - 1);
    if (channels == 1)
        return output_value(output, first) > 0.5;
    size_t best = 0;
    for (size_t i = 1; i < channels && i < MAX_SEGMENT_CLASSES; i++)
        if (output_value(output, first + i) > output_value(output, first + best))
            best = i;
    return best;
}

// Of the first item in the batch.
static bool report_segments(const struct findings *findings, const struct output *output)
{
    const struct array *array = &output->array;
    const size_t channels = array->rank == 4 ? (size_t)array->dims[3] : 1;
    CLEANUP(image_free) struct image mask = image_new((int)array->dims[2], (int)array->dims[1]);
    const size_t pixels = (size_t)mask.width * (size_t)mask.height;
    AUTO_FREE struct ranked *shares = allocate(MAX_SEGMENT_CLASSES, sizeof *shares);
    for (size_t i = 0; i < pixels; i++) {
        const size_t label = class_of_pixel(output, i, channels);
        shares[label] = (struct ranked){label, shares[label].score + 1};
        const struct colour colour = palette_colour(label);
        memcpy(mask.pixels + i * IMAGE_CHANNELS, colour.rgb, IMAGE_CHANNELS);
    }
    qsort(shares, MAX_SEGMENT_CLASSES, sizeof *shares, compare_ranked);
    for (size_t i = 0;
         i < MAX_SEGMENT_CLASSES && i < (size_t)findings->options->top && shares[i].score > 0;
         i++) {
        printf("%6.1f%%  %5zu  ", 100 * shares[i].score / (double)pixels, shares[i].index);
        print_label(findings, (int64_t)shares[i].index);
    }
    return !findings->options->mask || image_write_png(&mask, findings->options->mask);
}

static void report_values(const struct findings *findings)
{
    enum { SHOWN = 8 };
    for (size_t i = 0; i < armcld_model_output_count(findings->model); i++) {
        const struct output output = output_at(findings, i);
        const size_t count = array_elements(&output.array);
        printf("output %zu: %s %s:", i, storage_text(output.array.dtype).text,
               shape_text(&output.array).text);
        for (size_t j = 0; j < count && j < SHOWN; j++)
            printf(" %g", array_get(&output.array, j));
        puts(count > SHOWN ? " ..." : "");
    }
}

bool findings_report(const struct findings *findings)
{
    const struct options *options = findings->options;
    struct detections detections;
    const struct output first = output_at(findings, 0);
    const bool single = armcld_model_output_count(findings->model) == 1;
    const bool detector = find_detections(findings, &detections);
    const bool segmenter =
        is_segmenter(&first) &&
        (options->mask || (single && (holds_class_numbers(&first) || findings->labels->count)));
    if (options->draw && !(detector && findings->photo->pixels))
        return fail(
            ARMCLD_ERROR_USAGE,
            "--draw needs a photo, and a detector that gives boxes, classes, scores and a count");
    if (options->mask && !segmenter)
        return fail(
            ARMCLD_ERROR_USAGE,
            "--mask needs a segmenter, with an output [N,H,W] or [N,H,W,classes]; this one has %s",
            shape_text(&first.array).text);

    if (detector)
        return report_objects(findings, &detections);
    if (segmenter)
        return report_segments(findings, &first);
    if (single && is_classifier(findings, &first))
        report_classes(findings, &first);
    else
        report_values(findings);
    return true;
}
