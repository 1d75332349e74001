// What a model's outputs mean: the top classes, the objects or the segments.
#pragma once

#include "client/cli/output.h"

// Prints them, and writes what --draw and --mask ask for.
bool findings_report(const struct findings *findings);
