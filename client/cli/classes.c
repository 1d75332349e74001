#include "client/cli/classes.h"

#include <math.h>
#include <string.h>

#include "client/cli/text.h"

static size_t row_count(const struct output *output)
{
    return output->array.rank > 1 ? (size_t)output->array.dims[0] : 1;
}

static size_t row_length(const struct output *output)
{
    return array_elements(&output->array) / row_count(output);
}

static bool all_fractions(const struct output *output)
{
    for (size_t i = 0; i < array_elements(&output->array); i++)
        if (output_value(output, i) < 0 || output_value(output, i) > 1)
            return false;
    return true;
}

static double first_row_sum(const struct output *output, double power)
{
    double sum = 0;
    for (size_t i = 0; i < row_length(output); i++)
        sum += pow(output_value(output, i), power);
    return sum;
}

static bool holds_probabilities(const struct findings *findings, const struct output *output)
{
    return all_fractions(output) &&
           (model_has(findings->model, "softmax") || model_has(findings->model, "logistic") ||
            fabs(first_row_sum(output, 1) - 1) < 0.02);
}

static bool is_named(const struct findings *findings, const char *word)
{
    return strcasestr(armcld_tensor_name(armcld_model_output(findings->model, 0)), word);
}

// Nothing in a model tells an embedding from logits for sure. Returns the sign of one, or NULL.
static const char *sign_of_embedding(const struct findings *findings, const struct output *output)
{
    const size_t length = row_length(output);
    if (length == 1 || labels_match(findings->labels, length) != LABELS_DIFFER ||
        holds_probabilities(findings, output) || model_has(findings->model, "log_softmax") ||
        is_named(findings, "logit"))
        return NULL;
    if (is_named(findings, "embed") || is_named(findings, "feature"))
        return "name";
    if (fabs(first_row_sum(output, 2) - 1) < (dtype_kind(output->array.dtype) == 'f' ? 2e-3 : 0.05))
        return "length of 1";
    // Networks have such widths, and sets of classes seldom do.
    return length >= 64 && length % 32 == 0 ? "size" : NULL;
}

bool is_classifier(const struct findings *findings, const struct output *output)
{
    const struct array *array = &output->array;
    size_t long_axes = 0;
    for (size_t axis = array->rank > 1; axis < array->rank; axis++)
        long_axes += array->dims[axis] > 1;
    const bool has_labels = findings->labels->source.count;
    const bool plausible =
        has_labels || findings->photo->pixels || model_has(findings->model, "softmax");
    if (!plausible || long_axes > 1 || !array_elements(array) || holds_class_numbers(output))
        return false;
    const char *sign = sign_of_embedding(findings, output);
    if (sign)
        print_warning(
            "by its %s, the output is an embedding; if it scores classes, give --labels with %zu "
            "names",
            sign, row_length(output));
    else if (!has_labels && !holds_probabilities(findings, output))
        print_warning(
            "the output holds no probabilities; if it is an embedding, these are no classes");
    return !sign;
}

void report_classes(const struct findings *findings, const struct output *output)
{
    const size_t rows = row_count(output), length = row_length(output);
    // As in Keras, one score for two classes is that of the second.
    const bool binary = length == 1 && labels_match(findings->labels, 1) != LABELS_MATCH &&
                        labels_match(findings->labels, 2) != LABELS_DIFFER;
    const bool logit = binary && !all_fractions(output);
    if (logit || (binary && !model_has(findings->model, "logistic")))
        print_warning("the output is no sigmoid's; it is taken as the %s of the second label",
                      logit ? "logit" : "probability");
    const size_t classes = binary ? 2 : length;
    labels_fit(findings->labels, classes);
    AUTO_FREE struct ranked *ranking = allocate(classes, sizeof *ranking);
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < length; i++)
            ranking[i] = (struct ranked){i, output_value(output, row * length + i)};
        if (binary) {
            const double second = logit ? 1 / (1 + exp(-ranking[0].score)) : ranking[0].score;
            ranking[0].score = 1 - second;
            ranking[1] = (struct ranked){1, second};
        }
        qsort(ranking, classes, sizeof *ranking, compare_ranked);
        if (rows > 1)
            printf("item %zu\n", row);
        for (size_t i = 0; i < classes && i < (size_t)findings->options->top; i++) {
            AUTO_FREE char *name = labels_name(findings->labels, (int64_t)ranking[i].index);
            printf("%7.3f  %5zu  ", ranking[i].score, ranking[i].index);
            text_print(stdout, name, 0);
            putchar('\n');
        }
    }
}
