// The report on a classifier.
#pragma once

#include "client/cli/output.h"

bool is_classifier(const struct findings *findings, const struct output *output);
void report_classes(const struct findings *findings, const struct output *output);
