#include "daemon/device/board.h"

#include <sys/mman.h>
#include <unistd.h>

static struct worker_board *board;

bool board_open(int fd)
{
    board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return board != MAP_FAILED;
}

struct board_slot *board_lane_slot(unsigned lane)
{
    return &board->device[lane];
}

struct board_slot *board_thread_slot(unsigned thread)
{
    return &board->device[BOARD_LANE_SLOTS + thread];
}

struct board_slot *board_build_slot(unsigned thread)
{
    return &board->build[thread];
}
