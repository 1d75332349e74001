// Slow work, beside the event loop. Each crew has threads of its own, and only while it has jobs,
// so that one user's work never waits behind another's.
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

struct job {
    void (*work)(struct job *job); // on another thread
    void (*done)(struct job *job); // then on the loop
    STAILQ_ENTRY(job) link;
};

struct crew {
    STAILQ_HEAD(, job) waiting;
    unsigned threads, max_threads;
};

void jobs_start(void);
void jobs_stop(void);
bool jobs_are_pending(void);

void crew_init(struct crew *crew, unsigned max_threads);
void crew_add(struct crew *crew, struct job *job);
