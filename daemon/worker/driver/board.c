#include "daemon/worker/driver/board.h"

#include <sys/mman.h>
#include <unistd.h>

static struct worker_board *board;

bool board_open(int fd)
{
    board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return board != MAP_FAILED;
}

struct board_slot *board_queue_slot(unsigned queue)
{
    return &board->device[queue];
}

struct board_slot *board_thread_slot(unsigned thread)
{
    return &board->device[BOARD_QUEUE_SLOTS + thread];
}

struct board_slot *board_build_slot(unsigned thread)
{
    return &board->build[thread];
}
