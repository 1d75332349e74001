// The commands `inspect` and `warm`.
#include "client/cli/progress.h"
#include "client/cli/session.h"
#include "client/cli/text.h"

typedef const armcld_tensor *tensor_getter(const armcld_model *model, size_t index);

static json_t *open_axes(const armcld_tensor *tensor)
{
    json_t *axes = json_array();
    for (size_t axis = 0; axis < armcld_tensor_rank(tensor); axis++)
        if (armcld_tensor_axis_is_open(tensor, axis))
            json_array_append_new(axes, json_integer((json_int_t)axis));
    return axes;
}

static void print_tensors(const armcld_model *model, const char *side, tensor_getter *get)
{
    const armcld_tensor *tensor;
    for (size_t i = 0; (tensor = get(model, i)); i++) {
        const struct array array = array_of_tensor(tensor);
        printf("%-6s %zu  ", side, i);
        text_print(stdout, armcld_tensor_name(tensor), 0);
        printf(": %s %s", storage_text(array.dtype).text, shape_text(&array).text);
        if (armcld_tensor_scale_count(tensor))
            printf(", %s, scale %.9g, zero point %d", armcld_dtype_name(array.dtype),
                   armcld_tensor_scales(tensor)[0], armcld_tensor_zero_point(tensor));
        const char *separator = ", open axes ";
        for (size_t axis = 0; axis < array.rank; axis++) {
            if (armcld_tensor_axis_is_open(tensor, axis)) {
                printf("%s%zu", separator, axis);
                separator = ",";
            }
        }
        putchar('\n');
    }
}

static json_t *tensors_to_json(const armcld_model *model, tensor_getter *get)
{
    json_t *list = json_array();
    const armcld_tensor *tensor;
    for (size_t i = 0; (tensor = get(model, i)); i++) {
        json_t *shape = json_array();
        for (size_t axis = 0; axis < armcld_tensor_rank(tensor); axis++)
            json_array_append_new(shape, json_integer(armcld_tensor_dims(tensor)[axis]));
        json_t *item =
            json_pack("{so ss? so}", "name", text_to_json(armcld_tensor_name(tensor)), "dtype",
                      armcld_dtype_name(armcld_tensor_dtype(tensor)), "shape", shape);
        if (armcld_tensor_scale_count(tensor))
            json_object_update_new(item, json_pack("{sf si}", "scale",
                                                   (double)armcld_tensor_scales(tensor)[0],
                                                   "zero_point", armcld_tensor_zero_point(tensor)));
        json_auto_t *open = open_axes(tensor);
        if (json_array_size(open))
            json_object_set(item, "open_axes", open);
        json_array_append_new(list, item);
    }
    return list;
}

static void print_model(const armcld_model *model)
{
    print_tensors(model, "input", armcld_model_input);
    print_tensors(model, "output", armcld_model_output);
    puts("operators");
    const char *op;
    uint32_t nodes;
    for (size_t i = 0; (op = armcld_model_operator(model, i, &nodes)); i++) {
        printf("  %5u  ", nodes);
        text_print(stdout, op, 0);
        putchar('\n');
    }
}

static json_t *model_to_json(const armcld_model *model)
{
    json_t *operators = json_object();
    const char *op;
    uint32_t nodes;
    for (size_t i = 0; (op = armcld_model_operator(model, i, &nodes)); i++)
        json_object_set_new(operators, op, json_integer(nodes));
    return json_pack("{so so so}", "inputs", tensors_to_json(model, armcld_model_input), "outputs",
                     tensors_to_json(model, armcld_model_output), "operators", operators);
}

bool command_inspect(const struct options *options)
{
    CLEANUP(graph_close) armcld_graph *graph = NULL;
    CLEANUP(client_close) armcld_client *client = NULL;
    CLEANUP(model_close) armcld_model *model = NULL;
    if (!session_read_model(options, options->arguments[0], &graph) ||
        !session_connect(options, &client))
        return false;
    const bool valid = check(session_describe(options, client, graph, &model));
    if (!valid && !session_got_verdict())
        return false;
    if (options->json) {
        json_t *report =
            json_pack("{sb so*}", "valid", valid, "error", valid ? NULL : json_problem());
        if (model)
            json_object_update_new(report, model_to_json(model));
        json_print(report);
    } else {
        if (model)
            print_model(model);
        fputs(valid ? "can run: yes" : "can run: no\n", stdout);
        if (!valid)
            text_print_lines(stdout, problem.message);
    }
    putchar('\n');
    problem.code = ARMCLD_OK;
    return valid;
}

static bool warm_model(const struct options *options, armcld_client *client, size_t index)
{
    const char *path = options->arguments[index];
    CLEANUP(graph_close) armcld_graph *graph = NULL;
    CLEANUP(model_close) armcld_model *model = NULL;
    CLEANUP(run_close) armcld_run *run = NULL;
    const double start = now_s();
    if (!session_read_model(options, path, &graph))
        return false;
    progress_show("Preparing model %zu of %zu", index + 1, options->argument_count);
    if (!session_prepare_model(options, client, graph, &model))
        return fail_in("%s", path);
    // Some drivers finish compiling only when a kernel first runs.
    CLEANUP(arrays_free) struct arrays inputs = session_random_inputs(model);
    progress_show("Running it once");
    const bool has_run = session_run(options, model, inputs.items, &run);
    progress_clear();
    if (!has_run)
        return fail_in("%s", path);
    uint32_t built, total;
    armcld_model_progress(model, &built, &total);
    text_print(stdout, path, 0);
    printf(": %u programs, %u newly compiled, %.1f s\n", armcld_model_programs(model), total,
           now_s() - start);
    fflush(stdout);
    return true;
}

bool command_warm(const struct options *options)
{
    CLEANUP(client_close) armcld_client *client = NULL;
    if (!session_connect(options, &client))
        return false;
    bool all_done = true;
    for (size_t i = 0; i < options->argument_count; i++) {
        if (!warm_model(options, client, i)) {
            problem_print();
            all_done = false;
        }
    }
    CLEANUP(status_close) armcld_status *status = NULL;
    if (!check(armcld_status_get(client, &status)))
        return false;
    if (all_done && !armcld_status_number(status, "cache.writable"))
        return fail(ARMCLD_ERROR_FILE,
                    "the daemon cannot write its cache folder %s, so nothing was stored",
                    status_text(status, "cache.directory"));
    problem.code = ARMCLD_OK;
    return all_done;
}
