// Buffers that a camera or a decoder exports. The worker maps them for reading, and the server
// tells the kernel when that begins and ends, which keeps the CPU's caches right.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// False if the descriptor is of anything else. It never blocks.
bool dma_buf_size(int fd, uint64_t *size);

// Waits for the device that writes the buffer. False with errno on failure.
bool dma_buf_begin_reading(int fd);
void dma_buf_end_reading(int fd);
