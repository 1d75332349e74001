#include "daemon/base/background.h"

#include <sched.h>
#include <stddef.h>
#include <sys/resource.h>
#include <unistd.h>

static void append(struct task_list *list, struct task *task)
{
    task->next = NULL;
    *(list->first ? &list->last->next : &list->first) = task;
    list->last = task;
}

void give_way_to_runs(void)
{
    enum { NICENESS = 10 };
    // On Linux a thread has its own. The process's is that of its main thread.
    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, (id_t)getpid()) + NICENESS);
    // Such a thread does not take a core from another when it wakes.
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}

static void *serve(void *argument)
{
    struct background *background = argument;
    give_way_to_runs();
    pthread_mutex_lock(&background->lock);
    unsigned number = background->first_number + background->numbered++;
    for (;;) {
        struct task *task;
        while (!(task = background->waiting.first))
            pthread_cond_wait(&background->added, &background->lock);
        background->waiting.first = task->next;
        pthread_mutex_unlock(&background->lock);
        task->work(task, number);
        pthread_mutex_lock(&background->lock);
        append(&background->finished, task);
        background->wake();
    }
    return NULL;
}

static bool start_thread(struct background *background)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, background) != 0)
        return false;
    pthread_detach(thread);
    background->threads++;
    return true;
}

bool background_init(struct background *background, unsigned first_number, unsigned max_threads,
                     void (*wake)(void))
{
    *background = (struct background){.lock = PTHREAD_MUTEX_INITIALIZER,
                                      .added = PTHREAD_COND_INITIALIZER,
                                      .first_number = first_number,
                                      .max_threads = max_threads,
                                      .wake = wake};
    return start_thread(background);
}

void background_add(struct background *background, struct task *task)
{
    if (++background->open > background->threads && background->threads < background->max_threads)
        start_thread(background);
    pthread_mutex_lock(&background->lock);
    append(&background->waiting, task);
    pthread_cond_signal(&background->added);
    pthread_mutex_unlock(&background->lock);
}

void background_post(struct background *background, struct task *task)
{
    pthread_mutex_lock(&background->lock);
    append(&background->finished, task);
    background->wake();
    pthread_mutex_unlock(&background->lock);
}

void background_collect(struct background *background)
{
    pthread_mutex_lock(&background->lock);
    struct task *task = background->finished.first;
    background->finished.first = NULL;
    pthread_mutex_unlock(&background->lock);
    for (struct task *next; task; task = next) {
        next = task->next;
        background->open -= task->work != NULL;
        if (task->done)
            task->done(task);
    }
}
