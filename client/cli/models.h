// The models of the daemon's configuration.
#pragma once

#include <jansson.h>

// "@NAME", or the path of one that is only preloaded. The caller frees it.
char *model_title(const json_t *model);
// One line for each, after `heading`, and one for each fault.
void models_print(const json_t *status, const char *heading);
