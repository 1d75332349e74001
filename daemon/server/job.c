#include "daemon/server/job.h"

#include "daemon/base/background.h"

#include <pthread.h>
#include <uv.h>

// Guards every crew and `finished`.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static STAILQ_HEAD(, job) finished = STAILQ_HEAD_INITIALIZER(finished);
static uv_async_t wakeup;
static bool stopped;
static size_t pending; // the loop's own

static void *crew_work(void *context)
{
    struct crew *crew = context;
    give_way_to_runs();
    pthread_mutex_lock(&lock);
    while (!STAILQ_EMPTY(&crew->waiting)) {
        struct job *job = STAILQ_FIRST(&crew->waiting);
        STAILQ_REMOVE_HEAD(&crew->waiting, link);
        pthread_mutex_unlock(&lock);
        job->work(job);
        pthread_mutex_lock(&lock);
        STAILQ_INSERT_TAIL(&finished, job, link);
        if (!stopped)
            uv_async_send(&wakeup);
    }
    crew->threads--;
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void on_wakeup(uv_async_t *handle)
{
    (void)handle;
    pthread_mutex_lock(&lock);
    struct job *job = STAILQ_FIRST(&finished);
    STAILQ_INIT(&finished);
    pthread_mutex_unlock(&lock);
    while (job) {
        struct job *next = STAILQ_NEXT(job, link);
        pending--;
        job->done(job);
        job = next;
    }
}

void jobs_start(void)
{
    uv_async_init(uv_default_loop(), &wakeup, on_wakeup);
}

void jobs_stop(void)
{
    pthread_mutex_lock(&lock);
    stopped = true;
    pthread_mutex_unlock(&lock);
}

bool jobs_are_pending(void)
{
    return pending > 0;
}

void crew_init(struct crew *crew, unsigned max_threads)
{
    *crew = (struct crew){.max_threads = max_threads};
    STAILQ_INIT(&crew->waiting);
}

void crew_add(struct crew *crew, struct job *job)
{
    pending++;
    pthread_mutex_lock(&lock);
    STAILQ_INSERT_TAIL(&crew->waiting, job, link);
    const bool has_room = crew->threads < crew->max_threads;
    crew->threads += has_room;
    pthread_mutex_unlock(&lock);
    if (!has_room)
        return;
    pthread_t thread;
    if (pthread_create(&thread, NULL, crew_work, crew) == 0)
        pthread_detach(thread);
    else
        crew_work(crew); // a stall is better than a job that never runs
}
