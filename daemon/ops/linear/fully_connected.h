#pragma once

#include "daemon/ops/linear/stage.h"

struct linear fully_connected_linear(const struct node *node);
