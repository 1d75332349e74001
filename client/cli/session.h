// What the commands share in talking to the daemon.
#pragma once

#include "client/cli/array.h"
#include "client/cli/options.h"

// For CLEANUP.
void client_close(armcld_client **client);
void graph_close(armcld_graph **graph);
void model_close(armcld_model **model);
void run_close(armcld_run **run);
void status_close(armcld_status **status);

double now_s(void);
void sleep_until(double time_s);

bool session_connect(const struct options *options, armcld_client **client);
// The same, for commands whose answers come at once: they time out even without --timeout.
bool session_connect_briefly(const struct options *options, armcld_client **client);

// Applies --batch, --input-shape, --variant, --precision and --no-fuse.
void session_configure(const struct options *options, armcld_graph *graph);
// A model file, configured.
bool session_read_model(const struct options *options, const char *path, armcld_graph **graph);
// Like armcld_describe(). These two take 1 for a batch that the model leaves open.
armcld_error session_describe(const struct options *options, armcld_client *client,
                              armcld_graph *graph, armcld_model **model);
bool session_prepare_model(const struct options *options, armcld_client *client,
                           armcld_graph *graph, armcld_model **model);
// Shows a terminal the progress of compiling.
bool session_prepare(const struct options *options, armcld_client *client, armcld_graph *graph,
                     armcld_model **model);
struct arrays session_random_inputs(const armcld_model *model);
// There is one array for each input.
bool session_set_inputs(const armcld_model *model, armcld_run *run, const struct array *inputs);
// Runs a model once.
bool session_run(const struct options *options, armcld_model *model, const struct array *inputs,
                 armcld_run **run);
// Whether the problem is about the request, and not about reaching the daemon.
bool session_got_verdict(void);

// Like armcld_status_text(), but never NULL.
const char *status_text(const armcld_status *status, const char *path);
// The caller frees it.
bool session_device_name(armcld_client *client, char **name);
