#include "daemon/server/dma_buf.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

// Any call on the descriptor itself could reach a file system of the client's choosing.
bool dma_buf_size(int fd, uint64_t *size)
{
    static const char size_key[] = "\nsize:";
    char path[64], text[1024];
    snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
    const int info = open(path, O_RDONLY | O_CLOEXEC);
    if (info < 0)
        return false;
    const ssize_t length = read(info, text, sizeof(text) - 1);
    close(info);
    text[length > 0 ? length : 0] = '\0';
    const char *line = strstr(text, size_key);
    if (!line || !strstr(text, "\nexp_name:"))
        return false;
    *size = strtoull(line + strlen(size_key), NULL, 10);
    return true;
}

static bool synchronise(int fd, uint64_t edge)
{
    struct dma_buf_sync sync = {edge | DMA_BUF_SYNC_READ};
    while (ioctl(fd, DMA_BUF_IOCTL_SYNC, &sync) != 0)
        if (errno != EINTR && errno != EAGAIN)
            return false;
    return true;
}

bool dma_buf_begin_reading(int fd)
{
    return synchronise(fd, DMA_BUF_SYNC_START);
}

void dma_buf_end_reading(int fd)
{
    synchronise(fd, DMA_BUF_SYNC_END);
}
