// Threads for slow work, started as they are needed. Tasks begin in the order given.
#pragma once

#include <pthread.h>
#include <stdbool.h>

struct task {
    struct task *next;
    void (*work)(struct task *task, unsigned thread); // on a background thread
    void (*done)(struct task *task);                  // then in background_collect, unless NULL
};

struct task_list {
    struct task *first, *last;
};

struct background {
    pthread_mutex_t lock;
    pthread_cond_t added;
    struct task_list waiting, finished;
    unsigned first_number, max_threads; // threads are numbered from first_number
    unsigned threads, numbered;
    unsigned open; // tasks that have not been collected
    void (*wake)(void);
};

// Lowers this thread's claim to a core, as those of a background have it.
void give_way_to_runs(void);

// `wake` is called when there is something to collect. False if no thread can be started.
bool background_init(struct background *background, unsigned first_number, unsigned max_threads,
                     void (*wake)(void));

// From a task's thread: has background_collect call `done` of a task that has no `work`.
void background_post(struct background *background, struct task *task);

// These two belong to one thread.
void background_add(struct background *background, struct task *task);
void background_collect(struct background *background);
