// Keeps samples apart where operands are broadcast and the batch size is not the model's own.
#pragma once

#include "daemon/import/tflite/operation.h"

// Broadcasting lines up the last axes, so a batched operand of lower rank gets axes of size 1 after
// its batch axis. An operator that broadcasts along the batch axis is refused.
void align_batch_axes(struct operation *operation);
