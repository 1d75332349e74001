// The command `infer`: files become a model's inputs, and its outputs become files and findings.
#include "client/cli/findings.h"
#include "client/cli/frame_objects.h"
#include "client/cli/npy.h"
#include "client/cli/open_sizes.h"
#include "client/cli/profile.h"
#include "client/cli/session.h"

struct inference {
    struct options options;
    armcld_client *client;
    armcld_graph *graph;
    armcld_model *description, *model;
    armcld_run *run;
    struct inputs inputs;
    struct labels labels;
};

static void inference_free(struct inference *job)
{
    armcld_run_free(job->run);
    armcld_model_free(job->model);
    armcld_model_free(job->description);
    armcld_disconnect(job->client);
    armcld_graph_free(job->graph);
    inputs_free(&job->inputs);
    labels_free(&job->labels);
}

static bool write_outputs(const char *folder, const armcld_run *run)
{
    for (size_t i = 0; armcld_run_output(run, i); i++) {
        const struct array array = array_of_tensor(armcld_run_output(run, i));
        AUTO_FREE char *path = format_text("%s/output_%zu.npy", folder, i);
        if (!npy_write(path, &array))
            return false;
    }
    return true;
}

// `folder` may be NULL.
static bool execute(struct inference *job, const struct array *arrays, const char *folder)
{
    armcld_run_free(job->run);
    armcld_model_free(job->model);
    job->run = NULL;
    job->model = NULL;
    return (!folder || make_folder(folder)) &&
           session_prepare(&job->options, job->client, job->graph, &job->model) &&
           session_run(&job->options, job->model, arrays, &job->run) &&
           (!folder || write_outputs(folder, job->run));
}

// What --output-dir holds does not depend on metadata, and 8-bit inputs take pixels as they are.
static void adopt_normalisation(struct inference *job)
{
    struct options *options = &job->options;
    const armcld_tensor *input = armcld_model_input(job->description, 0);
    if (options->mean.given || options->std.given || options->output_dir || !input ||
        dtype_kind(armcld_tensor_dtype(input)) != 'f')
        return;
    float mean, std;
    for (size_t i = 0;
         i < COLOURS && armcld_model_normalisation(job->description, i, &mean, &std) && std != 0;
         i++) {
        options->mean.values[i] = mean;
        options->std.values[i] = std;
        options->mean.given = options->std.given = true;
    }
}

static bool run_plainly(struct inference *job)
{
    return inputs_convert(&job->options, job->description, &job->inputs) &&
           execute(job, job->inputs.arrays.items, job->options.output_dir);
}

// Unless an option asks for objects, --output-dir gets the model's own outputs, from a second run.
static bool run_on_frame(struct inference *job)
{
    const struct options *options = &job->options;
    const struct image *photo = &job->inputs.photo;
    const bool writes_objects = options_ask_for_objects(options);
    if (!photo->pixels || options->argument_count != 2 ||
        armcld_model_input_count(job->description) != 1 || options->mask)
        return fail(ARMCLD_ERROR_USAGE, "finding objects takes a model with one input, one photo, "
                                        "and no --mask");
    if (options->output_dir && !writes_objects && !run_plainly(job))
        return false;
    frame_objects_configure(options, photo, job->graph);
    const struct array frame = {.dtype = ARMCLD_U8,
                                .rank = 3,
                                .dims = {photo->height, photo->width, IMAGE_CHANNELS},
                                .data = photo->pixels};
    return execute(job, &frame, writes_objects ? options->output_dir : NULL);
}

bool command_infer(const struct options *given)
{
    const char *path = given->arguments[0];
    CLEANUP(inference_free) struct inference job = {.options = *given};
    const struct options *options = &job.options;
    if ((options->labels && !labels_read(&job.labels, options->labels)) ||
        !session_read_model(options, path, &job.graph) || !session_connect(options, &job.client))
        return false;

    // The inputs are checked first, so that a mistake costs no compile.
    if (!inputs_read(options, &job.inputs))
        return false;
    if (!describe_for_inputs(options, &job.inputs, job.client, job.graph, &job.description))
        return fail_in("%s", path);
    if (!options->labels)
        labels_adopt(&job.labels, job.description);
    const bool on_frame = frame_objects_are_wanted(options, job.description, &job.inputs.photo);
    if (!on_frame)
        adopt_normalisation(&job);
    if (!(on_frame ? run_on_frame(&job) : run_plainly(&job)))
        return false;
    const struct findings findings = {options, job.model, job.run, &job.labels, &job.inputs.photo};
    if (!(on_frame ? frame_objects_report(&findings) : findings_report(&findings)))
        return false;

    if (options->profile) {
        json_auto_t *profile = json_array();
        profile_add(profile, job.run, 0);
        profile_print(profile);
    }
    return true;
}
