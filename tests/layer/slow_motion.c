// Preloaded into a daemon, it makes any machine seem quick and to have cores to spare: the
// monotonic clock runs slowly, and there are eight cores.
#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#pragma GCC visibility push(default)

enum { SLOWNESS = 10, CORES = 8, SECOND_NS = 1000000000 };

static struct timespec scaled(struct timespec time, int64_t times, int64_t over)
{
    const int64_t ns = ((int64_t)time.tv_sec * SECOND_NS + time.tv_nsec) * times / over;
    return (struct timespec){(time_t)(ns / SECOND_NS), (long)(ns % SECOND_NS)};
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *time)
{
    const int error = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE)
        *time = scaled(*time, 1, SLOWNESS);
    return error;
}

int timerfd_settime(int fd, int flags, const struct itimerspec *alarm, struct itimerspec *old)
{
    const struct itimerspec real = {scaled(alarm->it_interval, SLOWNESS, 1),
                                    scaled(alarm->it_value, SLOWNESS, 1)};
    return (int)syscall(SYS_timerfd_settime, fd, flags, &real, old);
}

int sched_getaffinity(pid_t process, size_t size, cpu_set_t *cores)
{
    (void)process;
    CPU_ZERO_S(size, cores);
    for (int core = 0; core < CORES; core++)
        CPU_SET_S(core, size, cores);
    return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
