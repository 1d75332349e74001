#include "client/cli/frame_objects.h"

#include <math.h>
#include <string.h>

#include "client/cli/objects.h"

bool frame_objects_are_wanted(const struct options *options, const armcld_model *description,
                              const struct image *photo)
{
    const char *kind = armcld_model_detector(description, NULL);
    return options_ask_for_objects(options) || (photo->pixels && options->argument_count == 2 &&
                                                !options->mask && kind && strcmp(kind, "ssd") != 0);
}

static void set_colour_values(armcld_graph *graph, const char *option,
                              const struct colour_values *colours)
{
    const double *values = colours->values;
    if (colours->given)
        armcld_graph_set_numbers(
            graph, option, values[0] == values[1] && values[1] == values[2] ? 1 : COLOURS, values);
}

void frame_objects_configure(const struct options *options, const struct image *photo,
                             armcld_graph *graph)
{
    armcld_graph_set_frame(graph, "rgb", photo->width, photo->height);
    armcld_graph_find_objects(graph, options->detector);
    armcld_graph_set_number(graph, "score_threshold", fmax(options->threshold, 0));
    set_colour_values(graph, "mean", &options->mean);
    set_colour_values(graph, "std", &options->std);
    if (options->fit)
        armcld_graph_set_choice(graph, "fit", options->fit);
    if (!options->classifier)
        return;
    armcld_graph *classifier = armcld_graph_from_file(ARMCLD_FORMAT_MODEL, options->classifier);
    armcld_graph_set_classifier(graph, classifier);
    armcld_graph_free(classifier);
    armcld_graph_set_number(graph, "max_classified", (double)options->top);
    set_colour_values(graph, "classifier_mean", &options->classifier_mean);
    set_colour_values(graph, "classifier_std", &options->classifier_std);
}

static void fit_labels(const struct findings *findings)
{
    size_t classes;
    const char *kind = armcld_model_detector(findings->model, &classes);
    if (kind && strcmp(kind, "faster_rcnn") == 0)
        labels_fit_from_one(findings->labels);
    else if (kind && strcmp(kind, "ssd") == 0)
        labels_fit_detector(findings->labels);
    else
        labels_fit(findings->labels, classes);
}

bool frame_objects_report(const struct findings *findings)
{
    const struct image *photo = findings->photo;
    const double width = photo->width, height = photo->height;
    fit_labels(findings);
    armcld_object object;
    size_t count = 0;
    for (; armcld_run_object(findings->run, count, &object, sizeof object); count++) {
        AUTO_FREE char *kind = object.kind < 0 ? NULL
                               : object.kind_label
                                   ? format_text("%.3f  %s", object.kind_score, object.kind_label)
                                   : format_text("%.3f  class %d", object.kind_score, object.kind);
        report_object(findings, object.score, object.class_id,
                      (struct box){object.left / width, object.top / height, object.right / width,
                                   object.bottom / height},
                      kind);
    }
    if (!count)
        report_no_object(findings->options);
    return !findings->options->draw || image_write_png(photo, findings->options->draw);
}
