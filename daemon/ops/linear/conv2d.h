// The parts of conv2d that a fused kernel needs too.
#pragma once

#include "daemon/ops/linear/convolution.h"
#include "daemon/ops/linear/gemm.h"

bool conv2d_read(struct convolution *convolution, struct convolution_operands operands,
                 struct status *status);

// The convolution as a product, on the tensors' own buffers.
struct gemm conv2d_gemm(const struct convolution *convolution);

void conv2d_lower(struct convolution_operands operands, buffer_id wanted_images, struct plan *plan);

// For a node whose first two inputs are those of a conv2d. It says so of any image but the weights.
bool conv2d_takes_view(const struct node *node, const Armcld__V1__ConvolutionParams *params,
                       const struct tensor *tensor, const struct placement *placement);
