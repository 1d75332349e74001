// The report on a segmenter.
#pragma once

#include "client/cli/output.h"

bool is_segmenter(const struct findings *findings, const struct output *output);
// Of the first item in the batch.
bool report_segments(const struct findings *findings, const struct output *output);
