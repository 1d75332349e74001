// The worker's side of the watchdog: notes on the board, which the server reads.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/worker_board.h"

bool board_open(int fd);
struct board_slot *board_queue_slot(unsigned queue);
struct board_slot *board_thread_slot(unsigned thread);
struct board_slot *board_build_slot(unsigned thread);

// Again at each sign of progress.
static inline void board_note(struct board_slot *slot, uint64_t graph)
{
    atomic_store_explicit(&slot->graph, graph, memory_order_relaxed);
    atomic_store_explicit(&slot->since_ns, monotonic_ns(), memory_order_release);
}

static inline void board_clear(struct board_slot *slot)
{
    atomic_store_explicit(&slot->since_ns, 0, memory_order_release);
}
