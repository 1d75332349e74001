// `infer` for a detector whose decoding the daemon does: the photo goes to it whole, as a frame.
#pragma once

#include "client/cli/output.h"

// Whether the options, or the kind of model, ask for that.
bool frame_objects_are_wanted(const struct options *options, const armcld_model *description,
                              const struct image *photo);
// Makes the graph a pipeline for this photo.
void frame_objects_configure(const struct options *options, const struct image *photo,
                             armcld_graph *graph);
// Prints them, and writes what --draw asks for.
bool frame_objects_report(const struct findings *findings);
