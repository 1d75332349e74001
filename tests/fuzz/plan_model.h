#pragma once

#include <stddef.h>
#include <stdint.h>

// Imports a model file and outlines it, and checks and plans the graph that comes of it.
void exercise_model(const uint8_t *data, size_t size);
