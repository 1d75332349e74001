// The command `report`. It prints nothing that names a person, a host, a path or another client.
#include <stdarg.h>
#include <string.h>
#include <sys/utsname.h>

#include "client/cli/bench.h"
#include "client/cli/request.h"
#include "client/cli/session.h"
#include "client/cli/status_json.h"
#include "client/cli/text.h"

enum { RUNS = 20 };

static const struct layer {
    const char *name, *op;
    int side, channels, outputs, size, stride;
    bool is_float;
} layers[] = {
    {"First convolution, 224x224x3 to 32", "conv2d", 224, 3, 32, 3, 2, false},
    {"1x1, 56x56x144 to 24", "conv2d", 56, 144, 24, 1, 1, false},
    {"1x1, 14x14x512 to 512", "conv2d", 14, 512, 512, 1, 1, false},
    {"1x1, 7x7x960 to 160", "conv2d", 7, 960, 160, 1, 1, false},
    {"3x3, 28x28x64 to 64", "conv2d", 28, 64, 64, 3, 1, false},
    {"Depthwise 3x3, 56x56x144", "depthwise_conv2d", 56, 144, 144, 3, 1, false},
    {"Depthwise 5x5, 28x28x120", "depthwise_conv2d", 28, 120, 120, 5, 1, false},
    {"Float 1x1, 28x28x128 to 128", "conv2d", 28, 128, 128, 1, 1, true},
};

// A table's cell cannot hold a bar or a line break.
static void print_cell(const char *text)
{
    AUTO_FREE char *own = format_text("%s", text);
    for (char *bar = own; (bar = strchr(bar, '|'));)
        *bar = '/';
    putchar(' ');
    text_print(stdout, own, 0);
    fputs(" |", stdout);
}

__attribute__((format(printf, 2, 3))) static void print_fact(const char *name, const char *format,
                                                             ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    printf("| %s |", name);
    print_cell(text);
    putchar('\n');
}

static void print_device(const json_t *status)
{
    const json_t *device = json_object_get(status, "device"),
                 *extensions = json_object_get(device, "extensions");
    struct utsname system;
    uname(&system);
    puts("## armcld report\n\n| | |\n| --- | --- |");
    print_fact("armcld", "%s", member_text(status, "version"));
    // The rest of the kernel's release often names who built it.
    print_fact("System", "Linux %.*s on %s", (int)strspn(system.release, "0123456789."),
               system.release, system.machine);
    print_fact("Device", "%s (%s)", member_text(device, "name"), member_text(device, "type"));
    print_fact("Driver", "%s, %s", member_text(device, "platform"), member_text(device, "driver"));
    print_fact("Worker restarts", "%llu", member_number(device, "worker_restarts"));
    fputs("\nExtensions:", stdout);
    for (size_t i = 0; i < json_array_size(extensions); i++) {
        putchar(' ');
        text_print(stdout, json_string_value(json_array_get(extensions, i)), 0);
    }
    putchar('\n');
}

// Returns whether all passed.
static bool print_kernels(armcld_client *client)
{
    fputs("\n### Kernels\n\n", stdout);
    fflush(stdout);
    CLEANUP(status_close) armcld_status *result = NULL;
    json_auto_t *status = check(armcld_self_test(client, &result)) ? status_to_json(result) : NULL;
    if (!status) {
        printf("The test failed as `%s`.\n", armcld_error_name(problem.code));
        return false;
    }
    const json_t *variants = json_object_get(status, "variants");
    size_t failed = 0;
    for (size_t i = 0; i < json_array_size(variants); i++) {
        const json_t *variant = json_array_get(variants, i);
        if (member_number(variant, "disabled"))
            failed += printf("- `%s` fails.\n", member_text(variant, "name")) > 0;
    }
    printf("%s%zu of %zu variants give the known answers.\n", failed ? "\n" : "",
           json_array_size(variants) - failed, json_array_size(variants));
    return !failed;
}

static json_t *tensor_json(const struct layer *layer, double scale, json_t *shape)
{
    return layer->is_float ? json_pack("{ss so*}", "dtype", "F32", "shape", shape)
                           : json_pack("{ss sf si so*}", "dtype", "QASYMM8_SIGNED", "scale", scale,
                                       "zero_point", 0, "shape", shape);
}

static json_t *request_json(const struct layer *layer)
{
    const int outer = strcmp(layer->op, "conv2d") != 0 ? 1 : layer->outputs;
    return json_pack(
        "{ss s{ss s[ii]} s{so so} s{so}}", "op", layer->op, "params", "padding_mode", "same",
        "stride", layer->stride, layer->stride, "inputs", "input",
        tensor_json(layer, 0.05, json_pack("[iiii]", 1, layer->side, layer->side, layer->channels)),
        "weights",
        tensor_json(layer, 0.01,
                    json_pack("[iiii]", outer, layer->size, layer->size, layer->channels)),
        "outputs", "output", tensor_json(layer, 0.5, NULL));
}

// Only an error's code is printed, since its message may hold names. It takes `figures`.
static bool print_times(const char *name, json_t *figures)
{
    json_auto_t *own = figures;
    putchar('|');
    print_cell(name);
    if (!own) {
        printf(" | | | `%s` |\n", armcld_error_name(problem.code));
        problem_prefix("%s", name);
        problem_print();
        return false;
    }
    printf(" %.0f | %.0f | %llu |", json_number_value(json_object_get(own, "device_us")),
           json_number_value(json_object_get(own, "p50_us")), member_number(own, "dispatches"));
    const json_t *variants = json_object_get(own, "variants");
    for (size_t i = 0; i < json_array_size(variants); i++)
        printf(" %s", json_string_value(json_array_get(variants, i)));
    puts(member_number(own, "tuned") ? " (tuned) |" : " |");
    fflush(stdout);
    return true;
}

static json_t *time_layer(const struct options *options, const struct layer *layer)
{
    json_auto_t *json = request_json(layer);
    CLEANUP(request_free) struct request request = {0};
    return request_build(&request, json, ".", MISSING_IS_RANDOM)
               ? bench_run(options, NULL, &request.graph, request.inputs.items)
               : NULL;
}

bool command_report(const struct options *given)
{
    struct options options = *given;
    options.runs = RUNS;
    CLEANUP(client_close) armcld_client *client = NULL;
    json_auto_t *status = session_connect(&options, &client) ? status_fetch_json(client) : NULL;
    if (!status)
        return false;
    print_device(status);
    bool is_sound = print_kernels(client);
    printf("\n### Times\n\nThe median of %d runs, in microseconds. Layers are int8 unless they say "
           "float.\n\n"
           "| work | on the device | from the client | dispatches | variants |\n| --- | --- | --- "
           "| --- | --- |\n",
           RUNS);
    for (const struct layer *layer = layers; layer < layers + COUNT_OF(layers); layer++)
        is_sound &= print_times(layer->name, time_layer(&options, layer));
    for (size_t i = 0; i < options.argument_count; i++) {
        AUTO_FREE char *name = format_text("Model %zu", i + 1);
        CLEANUP(graph_close) armcld_graph *graph = NULL;
        is_sound &= print_times(name, session_read_model(&options, options.arguments[i], &graph)
                                          ? bench_run(&options, NULL, &graph, NULL)
                                          : NULL);
    }
    problem.code = ARMCLD_OK;
    return is_sound;
}
