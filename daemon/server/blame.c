#include "daemon/server/blame.h"

#include <stddef.h>

const struct board_slot *oldest_slot(const struct board_slot *slots, unsigned count)
{
    const struct board_slot *oldest = NULL;
    uint64_t oldest_ns = UINT64_MAX;
    for (const struct board_slot *slot = slots; slot < slots + count; slot++) {
        const uint64_t since_ns = slot->since_ns;
        if (since_ns && since_ns < oldest_ns) {
            oldest_ns = since_ns;
            oldest = slot;
        }
    }
    return oldest;
}

// Whether every busy slot holds the same work as `one`.
static bool all_like(const struct board_slot *slots, unsigned count, const struct board_slot *one)
{
    for (const struct board_slot *slot = slots; slot < slots + count; slot++)
        if (slot->since_ns && (slot->graph != one->graph || slot->uid != one->uid))
            return false;
    return true;
}

static bool all_belong_to(const struct board_slot *slots, uint32_t uid)
{
    for (const struct board_slot *slot = slots; slot < slots + BOARD_SLOTS; slot++)
        if (slot->since_ns && slot->uid != uid)
            return false;
    return true;
}

// Returns the most faults in a row among their graphs.
static unsigned blame_all(const struct board_slot *slots, judge *tell)
{
    unsigned most = 0;
    for (size_t i = 0; i < BOARD_SLOTS; i++) {
        size_t first = 0;
        while (first < i && !(slots[first].since_ns && slots[first].graph == slots[i].graph))
            first++;
        if (slots[i].since_ns && first == i) {
            const unsigned faults = tell((struct verdict){slots[i].graph, NO_UID, false});
            most = faults > most ? faults : most;
        }
    }
    return most;
}

bool blame_by_board(const struct worker_board *board, enum fault fault, judge *tell)
{
    if (fault == FAULT_SILENCE)
        return true;
    const struct board_slot *running = oldest_slot(board->device, BOARD_QUEUE_SLOTS);
    const struct board_slot *building = oldest_slot(board->build, BOARD_SLOTS);
    // A thread's slot may only be waiting for what the executor has put on the device.
    const struct board_slot *suspect =
        fault == FAULT_BUILD_HANG ? building : running ?: oldest_slot(board->device, BOARD_SLOTS);
    if (running && fault != FAULT_BUILD_HANG &&
        (!all_like(board->device, BOARD_QUEUE_SLOTS, running) ||
         (fault == FAULT_CRASH && running->is_shared)))
        return false;
    if (fault != FAULT_CRASH) {
        if (suspect)
            tell((struct verdict){suspect->graph, suspect->uid, true});
        return true;
    }
    // Any thread can crash the process.
    suspect = suspect ?: building;
    if (!suspect)
        return true;
    if (all_like(board->device, BOARD_SLOTS, suspect) &&
        all_like(board->build, BOARD_SLOTS, suspect)) {
        tell((struct verdict){suspect->graph, suspect->uid, false});
        return true;
    }
    // A graph that is being built cannot clear itself by running, so it is spared if a running one
    // has done this before.
    if (blame_all(board->device, tell) <= 1)
        blame_all(board->build, tell);
    if (all_belong_to(board->device, suspect->uid) && all_belong_to(board->build, suspect->uid))
        tell((struct verdict){0, suspect->uid, false});
    return true;
}
