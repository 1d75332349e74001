// Which input channels sixteen outputs of a depthwise convolution read, from `channel` on.
#pragma once

#include "kernels/abi/depthwise.h"
#include "kernels/primitives.h"

// The start of sixteen that hold them all.
INLINE int first_source(int channel, struct depthwise d)
{
    return max(min(channel / (d.output_channels / d.channels), d.channels - 16), 0);
}

// Exact, since channels are few.
INLINE int16 sources_of(int channel, struct depthwise d)
{
    const float16 middles = CONVERT_VECTOR(float16, LANE_NUMBERS + channel) + 0.5F;
    return CONVERT_VECTOR(int16, middles / (float)(d.output_channels / d.channels));
}
