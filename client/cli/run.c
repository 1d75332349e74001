// The commands `run` and `validate`.
#include <ctype.h>
#include <string.h>

#include "client/cli/npy.h"
#include "client/cli/request.h"
#include "client/cli/request_file.h"
#include "client/cli/session.h"
#include "client/cli/tensor_json.h"
#include "client/cli/text.h"

struct batch {
    const struct options *options;
    armcld_client *client;
    const char *folder;
    json_t *file_names; // those written, in lower case, each with the times that it was wanted
};

// Prints the line of a request that succeeds, and nothing for one that fails.
typedef bool request_handler(struct batch *batch, json_t *json);

// A path in the output folder that no other output has, even where letter case is ignored.
static char *output_path(struct batch *batch, const char *request, const char *role)
{
    AUTO_FREE char *stem =
        format_text("%.160s.%.60s", request && *request ? request : "request", role);
    for (char *c = stem; *c; c++)
        if (!isalnum((unsigned char)*c) && (c == stem || (*c != '.' && *c != '-')))
            *c = '_';
    AUTO_FREE char *key = format_text("%s", stem);
    for (char *c = key; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    const json_int_t uses = json_integer_value(json_object_get(batch->file_names, key)) + 1;
    json_object_set_new(batch->file_names, key, json_integer(uses));

    // No stem holds a '+'.
    const char *folder = batch->options->output_dir;
    return uses == 1 ? format_text("%s/%s.npy", folder, stem)
                     : format_text("%s/%s+%lld.npy", folder, stem, (long long)uses);
}

static bool write_outputs(struct batch *batch, json_t *json, const armcld_run *run, json_t *paths)
{
    const armcld_tensor *output;
    for (size_t i = 0; (output = armcld_run_output(run, i)); i++) {
        const struct array array = array_of_tensor(output);
        AUTO_FREE char *path = output_path(batch, json_string_value(json_member(json, "name")),
                                           armcld_tensor_name(output));
        if (!npy_write(path, &array))
            return false;
        json_array_append_new(paths, text_to_json(path));
    }
    return true;
}

// Leaves the output's object open.
static struct array print_output_head(const armcld_tensor *output, size_t index)
{
    const struct array array = array_of_tensor(output);
    fputs(index ? "," : "", stdout);
    json_print(text_to_json(armcld_tensor_name(output)));
    fputs(":{", stdout);
    tensor_json_print_type(&array);
    return array;
}

static void print_name(json_t *json)
{
    json_t *name = json_member(json, "name");
    fputs("{\"name\":", stdout);
    json_print(name ? json_incref(name) : json_null());
}

static bool run_request(struct batch *batch, json_t *json)
{
    CLEANUP(request_free) struct request request = {0};
    if (!request_build(&request, json, batch->folder, MISSING_IS_ERROR))
        return false;
    if (request.data_problem.code)
        return check(armcld_validate(batch->client, request.graph, NULL)) &&
               request_check_data(&request);

    CLEANUP(model_close) armcld_model *model = NULL;
    CLEANUP(run_close) armcld_run *run = NULL;
    json_auto_t *paths = json_array();
    session_configure(batch->options, request.graph);
    if (!session_prepare(batch->options, batch->client, request.graph, &model) ||
        !session_run(batch->options, model, request.inputs.items, &run) ||
        (batch->options->output_dir && !write_outputs(batch, json, run, paths)))
        return false;

    print_name(json);
    fputs(",\"outputs\":{", stdout);
    for (size_t i = 0; i < armcld_model_output_count(model); i++) {
        const struct array array = print_output_head(armcld_run_output(run, i), i);
        putchar(',');
        if (batch->options->output_dir) {
            fputs("\"file\":", stdout);
            json_print(json_incref(json_array_get(paths, i)));
        } else {
            tensor_json_print_data(&array);
        }
        putchar('}');
    }
    puts("}}");
    return true;
}

static bool validate_request(struct batch *batch, json_t *json)
{
    CLEANUP(request_free) struct request request = {0};
    CLEANUP(model_close) armcld_model *model = NULL;
    if (!request_build(&request, json, batch->folder, MISSING_IS_FINE) ||
        !check(armcld_validate(batch->client, request.graph, &model)) ||
        !request_check_data(&request))
        return false;

    print_name(json);
    fputs(",\"valid\":true,\"outputs\":{", stdout);
    for (size_t i = 0; i < armcld_model_output_count(model); i++) {
        const armcld_tensor *output = armcld_model_output(model, i);
        print_output_head(output, i);
        fputs(armcld_tensor_has_variable_rows(output) ? ",\"variable_rows\":true}" : "}", stdout);
    }
    puts("}}");
    return true;
}

static bool handle_requests(const struct options *options, request_handler *handle)
{
    CLEANUP(file_free) struct file file = {0};
    CLEANUP(request_file_close) struct request_file requests = {0};
    CLEANUP(client_close) armcld_client *client = NULL;
    if (!file_read(&file, options->arguments[0]) ||
        !request_file_open(&requests, &file, options->arguments[0]) ||
        (options->output_dir && !make_folder(options->output_dir)) ||
        !session_connect(options, &client))
        return false;
    file_free(&file);

    json_auto_t *file_names = json_object();
    struct batch batch = {options, client, requests.folder, file_names};
    bool all_done = true;
    for (json_t *next; request_file_next(&requests, &next); fflush(stdout)) {
        json_auto_t *json = next;
        if (json && handle(&batch, json))
            continue;
        if (handle == validate_request && !session_got_verdict())
            return false;
        all_done = false;
        print_name(json);
        fputs(handle == validate_request ? ",\"valid\":false,\"error\":" : ",\"error\":", stdout);
        json_print(json_problem());
        puts("}");
    }
    problem.code = ARMCLD_OK;
    return all_done;
}

bool command_run(const struct options *options)
{
    return handle_requests(options, run_request);
}

bool command_validate(const struct options *options)
{
    return handle_requests(options, validate_request);
}
