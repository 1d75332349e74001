// The command `infer`: files become a model's inputs, and its outputs become files and findings.
#include "client/cli/findings.h"
#include "client/cli/inputs.h"
#include "client/cli/npy.h"
#include "client/cli/profile.h"
#include "client/cli/session.h"

// Gives the graph the open sizes of the .npy files, and checks it.
static bool describe(const struct options *options, const struct inputs *inputs,
                     armcld_client *client, armcld_graph *graph, armcld_model **model)
{
    armcld_error verdict = armcld_describe(client, graph, model);
    if (*model && !options->batch && inputs_set_shapes(options, inputs, *model, graph)) {
        armcld_model_free(*model);
        verdict = armcld_describe(client, graph, model);
    }
    problem.code = ARMCLD_OK;
    return check(verdict);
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

bool command_infer(const struct options *options)
{
    const char *path = options->arguments[0];
    CLEANUP(labels_free) struct labels labels = {0};
    CLEANUP(graph_close) armcld_graph *graph = NULL;
    CLEANUP(client_close) armcld_client *client = NULL;
    if ((options->labels && !labels_read(&labels, options->labels)) ||
        !session_read_model(options, path, &graph) || !session_connect(options, &client))
        return false;

    // The inputs are checked first, so that a mistake costs no compile.
    CLEANUP(model_close) armcld_model *description = NULL;
    CLEANUP(inputs_free) struct inputs inputs = {0};
    if (!inputs_read(options, &inputs))
        return false;
    if (!describe(options, &inputs, client, graph, &description))
        return fail_in("%s", path);
    CLEANUP(model_close) armcld_model *model = NULL;
    CLEANUP(run_close) armcld_run *run = NULL;
    if (!inputs_convert(options, description, &inputs) ||
        (options->output_dir && !make_folder(options->output_dir)) ||
        !session_prepare(options, client, graph, &model) ||
        !session_run(options, model, inputs.arrays.items, &run) ||
        (options->output_dir && !write_outputs(options->output_dir, run)) ||
        !findings_report(&(struct findings){options, model, run, &labels, &inputs.photo}))
        return false;

    if (options->profile) {
        json_auto_t *profile = json_array();
        profile_add(profile, run, 0);
        profile_print(profile);
    }
    return true;
}
