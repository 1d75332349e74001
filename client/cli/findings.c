#include "client/cli/findings.h"

#include "client/cli/classes.h"
#include "client/cli/objects.h"
#include "client/cli/segments.h"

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
    const bool segmenter = is_segmenter(findings, &first);
    if (options->draw && !(detector && findings->photo->pixels))
        return fail(
            ARMCLD_ERROR_USAGE,
            "--draw needs a photo, and a detector that gives boxes, classes, scores and a count");
    if (options->mask && !segmenter)
        return fail(ARMCLD_ERROR_USAGE,
                    "--mask needs a segmenter, with an output [N,H,W], [N,H,W,classes] or "
                    "[N,classes,H,W]; this one has %s",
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
