#include "client/cli/session.h"

#include <errno.h>
#include <time.h>

#include "client/cli/private_daemon.h"
#include "client/cli/progress.h"

enum { BRIEF_TIMEOUT_MS = 15000, PROGRESS_MS = 100 };

void client_close(armcld_client **client)
{
    armcld_disconnect(*client);
}

void graph_close(armcld_graph **graph)
{
    armcld_graph_free(*graph);
}

void model_close(armcld_model **model)
{
    armcld_model_free(*model);
}

void run_close(armcld_run **run)
{
    armcld_run_free(*run);
}

void status_close(armcld_status **status)
{
    armcld_status_free(*status);
}

double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void sleep_until(double time_s)
{
    const time_t seconds = (time_t)time_s;
    const struct timespec due = {seconds, (long)((time_s - (double)seconds) * 1e9)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == EINTR)
        continue;
}

static int timeout_ms(const struct options *options, int otherwise)
{
    return options->timeout_s > 0 ? (int)(options->timeout_s * 1000) : otherwise;
}

bool session_connect(const struct options *options, armcld_client **client)
{
    const char *path = options->socket;
    if (options->private_daemon && !(path = private_daemon_socket(options)))
        return false;
    if (!check(armcld_connect_named(path, options->name, options->priority,
                                    timeout_ms(options, BRIEF_TIMEOUT_MS), client))) {
        AUTO_FREE char *reason = format_text("%s", problem.message);
        if (problem.code == ARMCLD_ERROR_CONNECTION && !options->private_daemon)
            problem_set(problem.code, "%s. With --private, armclctl starts a daemon of its own",
                        reason);
        return false;
    }
    armcld_set_timeout(*client, timeout_ms(options, ARMCLD_FOREVER));
    return true;
}

bool session_connect_briefly(const struct options *options, armcld_client **client)
{
    if (!session_connect(options, client))
        return false;
    armcld_set_timeout(*client, timeout_ms(options, BRIEF_TIMEOUT_MS));
    return true;
}

void session_configure(const struct options *options, armcld_graph *graph)
{
    for (const char *const *variant = options->variants; *variant; variant++)
        armcld_graph_use_variant(graph, *variant);
    armcld_graph_set_precision(graph, options->precision);
    if (options->no_fuse)
        armcld_graph_set_fusion(graph, false);
    if (options->batch)
        armcld_graph_set_batch_size(graph, (uint32_t)options->batch);
    for (size_t i = 0; i < options->input_shapes.count; i++) {
        const char *name = options->input_shapes.items[i].name;
        const struct array *shape = &options->input_shapes.items[i].shape;
        if (name)
            armcld_graph_set_input_shape(graph, name, shape->rank, shape->dims);
        else
            armcld_graph_set_input_shape_at(graph, 0, shape->rank, shape->dims);
    }
}

bool session_read_model(const struct options *options, const char *path, armcld_graph **graph)
{
    *graph = armcld_graph_from_file(ARMCLD_FORMAT_MODEL, path);
    session_configure(options, *graph);
    return check(armcld_graph_error(*graph));
}

static bool wait_with_progress(const struct options *options, armcld_model *model)
{
    const double start = now_s();
    armcld_error error;
    while ((error = armcld_model_wait(model, PROGRESS_MS)) == ARMCLD_ERROR_TIMEOUT) {
        uint32_t built, total;
        armcld_model_progress(model, &built, &total);
        if (total)
            progress_show("Compiling kernels, for the first run only: %u of %u", built, total);
        if (options->timeout_s > 0 && now_s() - start > options->timeout_s)
            break;
    }
    progress_clear();
    if (error == ARMCLD_ERROR_TIMEOUT)
        return fail(error, "the daemon has not prepared the graph within %g s", options->timeout_s);
    return check(error);
}

armcld_error session_describe(const struct options *options, armcld_client *client,
                              armcld_graph *graph, armcld_model **model)
{
    const armcld_error verdict = armcld_describe(client, graph, model);
    bool has_open_batch = false;
    for (size_t i = 0; verdict && *model && i < armcld_model_input_count(*model); i++)
        has_open_batch |= armcld_tensor_axis_is_open(armcld_model_input(*model, i), 0);
    if (!has_open_batch || options->batch || options->input_shapes.count)
        return verdict;
    armcld_model_free(*model);
    armcld_graph_set_batch_size(graph, 1);
    return armcld_describe(client, graph, model);
}

bool session_prepare(const struct options *options, armcld_client *client, armcld_graph *graph,
                     armcld_model **model)
{
    return check(armcld_prepare_start(client, graph, model)) && wait_with_progress(options, *model);
}

bool session_prepare_model(const struct options *options, armcld_client *client,
                           armcld_graph *graph, armcld_model **model)
{
    if (session_prepare(options, client, graph, model))
        return true;
    // That may be for want of a batch size.
    CLEANUP(model_close) armcld_model *description = NULL;
    if (problem.code != ARMCLD_ERROR_INPUT_SHAPE ||
        !check(session_describe(options, client, graph, &description)))
        return false;
    problem.code = ARMCLD_OK;
    armcld_model_free(*model);
    return session_prepare(options, client, graph, model);
}

struct arrays session_random_inputs(const armcld_model *model)
{
    struct arrays inputs = {.count = armcld_model_input_count(model)};
    inputs.items = allocate(inputs.count, sizeof *inputs.items);
    for (size_t i = 0; i < inputs.count; i++) {
        inputs.items[i] = array_of_tensor(armcld_model_input(model, i));
        array_allocate(&inputs.items[i]);
        array_randomize(&inputs.items[i]);
    }
    return inputs;
}

bool session_set_inputs(const armcld_model *model, armcld_run *run, const struct array *inputs)
{
    for (size_t i = 0; i < armcld_model_input_count(model); i++)
        if (!check(armcld_run_set_input(run, i, inputs[i].data, array_bytes(&inputs[i]))))
            return false;
    return true;
}

bool session_run(const struct options *options, armcld_model *model, const struct array *inputs,
                 armcld_run **run)
{
    if (!check(armcld_run_new(model, run)) || !session_set_inputs(model, *run, inputs))
        return false;
    armcld_run_set_profiling(*run, options->profile);
    return check(armcld_run_execute(*run));
}

bool session_got_verdict(void)
{
    return problem.code != ARMCLD_ERROR_CONNECTION && problem.code != ARMCLD_ERROR_TIMEOUT &&
           problem.code != ARMCLD_ERROR_SHUTTING_DOWN;
}

const char *status_text(const armcld_status *status, const char *path)
{
    const char *text = armcld_status_text(status, path);
    return text ? text : "";
}

bool session_device_name(armcld_client *client, char **name)
{
    CLEANUP(status_close) armcld_status *status = NULL;
    if (!check(armcld_status_get(client, &status)))
        return false;
    *name = format_text("%s", status_text(status, "device.name"));
    return true;
}
