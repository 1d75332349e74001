#include "client/cli/segments.h"

#include <math.h>
#include <string.h>

#include "client/cli/text.h"

enum { MAX_SEGMENT_CLASSES = 65536 };

// Where an output keeps the scores of each pixel.
struct mask_layout {
    size_t height, width, channels;
    size_t pixel_step, channel_step;
};

bool is_segmenter(const struct findings *findings, const struct output *output)
{
    const int64_t *dims = output->array.dims;
    const size_t rank = output->array.rank;
    const bool numbers = holds_class_numbers(output), asked = findings->options->mask;
    const bool single = armcld_model_output_count(findings->model) == 1;
    if (!(rank == 4 || (rank == 3 && numbers)) || dims[2] <= 1 || !array_elements(&output->array))
        return false;
    if (dims[1] > 1)
        return asked || (single && (numbers || findings->labels->source.count));
    // One channel, first.
    return rank == 4 && dims[3] > 1 &&
           (asked || (single && (numbers || labels_match(findings->labels, 1) != LABELS_DIFFER)));
}

// The labels decide where they can. Else the classes are the axis that differs from a square
// picture's two, or the shortest.
static bool has_channels_first(const struct findings *findings, const struct array *array)
{
    const int64_t first = array->dims[1], middle = array->dims[2], last = array->dims[3];
    if (first == 1 || last == 1)
        return first == 1;
    const enum label_match on_first = labels_match(findings->labels, (size_t)first),
                           on_last = labels_match(findings->labels, (size_t)last);
    bool chosen, sure;
    if (on_first != on_last && (on_first == LABELS_MATCH || on_last == LABELS_MATCH)) {
        chosen = on_first == LABELS_MATCH;
        // With a background class more or less, the labels could be for the other axis.
        sure = (chosen ? on_last : on_first) == LABELS_DIFFER || middle != (chosen ? first : last);
    } else if (first != last && (middle == first || middle == last)) {
        chosen = middle == last;
        sure = chosen ? first < last : last < first;
    } else {
        chosen = on_first != on_last ? on_first > on_last : first < middle && first < last;
        sure = !chosen && last < first && last < middle;
    }
    if (!sure)
        print_warning(
            "the layout of %s is ambiguous, and is read as channels %s; --labels with one name a "
            "class can settle it",
            shape_text(array).text, chosen ? "first" : "last");
    return chosen;
}

static struct mask_layout find_layout(const struct findings *findings, const struct array *array)
{
    const size_t a = (size_t)array->dims[1], b = (size_t)array->dims[2];
    if (array->rank == 3)
        return (struct mask_layout){a, b, 1, 1, 0};
    const size_t c = (size_t)array->dims[3];
    return has_channels_first(findings, array) ? (struct mask_layout){b, c, a, 1, b * c}
                                               : (struct mask_layout){a, b, c, c, 1};
}

static size_t class_of_pixel(const struct output *output, const struct mask_layout *layout,
                             size_t pixel)
{
    const size_t first = pixel * layout->pixel_step, step = layout->channel_step;
    if (layout->channels == 1 && holds_class_numbers(output))
        return (size_t)fmin(fmax(output_value(output, first), 0), MAX_SEGMENT_CLASSES - 1);
    if (layout->channels == 1)
        return output_value(output, first) > 0.5;
    size_t best = 0;
    for (size_t i = 1; i < layout->channels && i < MAX_SEGMENT_CLASSES; i++)
        if (output_value(output, first + i * step) > output_value(output, first + best * step))
            best = i;
    return best;
}

bool report_segments(const struct findings *findings, const struct output *output)
{
    const struct mask_layout layout = find_layout(findings, &output->array);
    if (layout.channels == 1 && holds_class_numbers(output))
        labels_fit_class_map(findings->labels);
    else
        labels_fit(findings->labels, layout.channels == 1 ? 2 : layout.channels);
    CLEANUP(image_free) struct image mask = image_new((int)layout.width, (int)layout.height);
    const size_t pixels = layout.width * layout.height;
    AUTO_FREE struct ranked *shares = allocate(MAX_SEGMENT_CLASSES, sizeof *shares);
    for (size_t i = 0; i < pixels; i++) {
        const size_t label = class_of_pixel(output, &layout, i);
        shares[label] = (struct ranked){label, shares[label].score + 1};
        const struct colour colour = palette_colour(label);
        memcpy(mask.pixels + i * IMAGE_CHANNELS, colour.rgb, IMAGE_CHANNELS);
    }
    qsort(shares, MAX_SEGMENT_CLASSES, sizeof *shares, compare_ranked);
    for (size_t i = 0;
         i < MAX_SEGMENT_CLASSES && i < (size_t)findings->options->top && shares[i].score > 0;
         i++) {
        AUTO_FREE char *name = labels_name(findings->labels, (int64_t)shares[i].index);
        printf("%6.1f%%  %5zu  ", 100 * shares[i].score / (double)pixels, shares[i].index);
        text_print(stdout, name, 0);
        putchar('\n');
    }
    return !findings->options->mask || image_write_png(&mask, findings->options->mask);
}
