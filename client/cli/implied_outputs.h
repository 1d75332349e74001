// A request for one operator may leave its outputs out. They then follow from its inputs.
#pragma once

#include <jansson.h>

void imply_outputs(json_t *request);
