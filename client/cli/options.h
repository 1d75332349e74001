// The command line, and the commands that it chooses from.
#pragma once

#include "client/cli/array.h"

enum { EXIT_USAGE = 2, MAX_VARIANTS = 16, MAX_INPUT_SHAPES = 32, COLOURS = 3 };

struct colour_values {
    bool given;
    double values[COLOURS];
};

struct input_shapes {
    struct {
        const char *name; // NULL for the first input
        struct array shape;
    } items[MAX_INPUT_SHAPES];
    size_t count;
};

struct options {
    char **arguments; // after the command's name
    size_t argument_count;

    const char *socket, *name, *device, *cache_dir;
    bool private_daemon;
    double timeout_s; // 0: the command's default
    armcld_priority priority;

    const char *variants[MAX_VARIANTS + 1];
    armcld_precision precision;
    bool no_fuse;
    long batch;
    struct input_shapes input_shapes;

    bool json, profile, send_inline;
    const char *output_dir, *labels, *draw, *mask;
    const char *detector, *fit, *classifier;
    struct colour_values mean, std, classifier_mean, classifier_std;
    long top, runs, clients, count;
    double threshold, rate, interval_s;
};

// False on failure. A command that has already reported it leaves no problem code.
typedef bool command_function(const struct options *options);
command_function command_run, command_validate, command_bench, command_infer, command_inspect,
    command_warm, command_tune, command_demo, command_status, command_top, command_metrics,
    command_models, command_doctor, command_report;

// Ends the program after --help, --version or a mistake.
command_function *options_parse(struct options *options, int argc, char **argv);

static inline bool options_ask_for_objects(const struct options *options)
{
    return options->detector || options->fit || options->classifier;
}

const char *priority_name(armcld_priority priority);
