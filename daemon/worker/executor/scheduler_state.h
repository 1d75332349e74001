// What the scheduler knows of its queues and runs, and its policy chooses by.
#pragma once

#include "daemon/worker/driver/board.h"
#include "daemon/worker/executor/shares.h"
#include "daemon/worker/executor/slice.h"
#include "proto/rhythm.h"

enum { QUEUE_SLICES = 4 };

// An in-order queue. Slices in different queues overlap.
struct queue {
    cl_command_queue commands;
    // For profiles. The same as `commands` where timers cost nothing, and NULL if there are none.
    cl_command_queue timed;
    uint64_t finished_ns; // when its latest slice came back
    struct board_slot *slot;
    struct slice slices[QUEUE_SLICES];
    unsigned oldest, count;
};

struct scheduler_hooks {
    // The run has ended, with its outputs or with run->stopped, and is the caller's again.
    void (*ended)(struct run *run);
    // A run waits because all of the graph's instances are in use. It is urgent if the run is high
    // and none of those is.
    void (*needs_instance)(const struct run *run, enum priority priority, bool is_urgent);
    // From any thread: scheduler_work has something to do.
    void (*wake)(void);
};

struct scheduler {
    const struct device *device;
    const struct quanta *quanta;
    struct scheduler_hooks hooks;
    struct shares shares;
    struct queue queues[MAX_QUEUES];
    unsigned queue_count;
    struct board_slot *slot; // for the run that is being enqueued
    bool timers_failed, has_spare_core;
    unsigned refusals;         // of launches, since a slice last came back
    uint64_t next_deadline_ns; // of a run that has not started, or earlier
    uint64_t progress_ns;      // when a slice last went in or came out
    uint64_t careful_until_ns; // so long, only one slice is in flight
    uint64_t held_until_ns;    // lower work waits for a high run that is due; else 0
    uint64_t delivered_ns;     // until then, the latest high run's result is on its way
    uint64_t watch_until_ns;   // the run that was rehearsed is awaited so long
    struct camera cameras[MAX_CAMERAS];
    struct activity {
        unsigned slices;                // in flight
        double flying_ns;               // what those are expected to take
        uint64_t enqueued_ns;           // when the latest went in
        uint64_t connection, active_ns; // of the latest run
        uint64_t other, shared_ns;      // of the latest run of another connection
    } activity[PRIORITY_COUNT];
};
