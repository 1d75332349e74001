#include "proto/frame.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/limits.h"

enum {
    LEAST_CAPACITY = 4096,
    LARGEST_IDLE_CAPACITY = 4 * CHUNK_BYTES,
    // After this many small uses in a row, the large one is taken to have been a model's upload.
    SMALL_USES = 4,
    // Linux's bound. With less room the kernel would close the rest here, which can block.
    MAX_FDS_IN_MESSAGE = 253,
};

struct frame_fd {
    int fd;
    // In a writer, where its frame starts. In a reader, where the read that brought it ended.
    uint64_t position;
};

// Forgets its bytes. free() alone may leave their pages in the heap.
static void buffer_give_back(struct frame_buffer *buffer)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t skipped = page - (uintptr_t)buffer->bytes % page;
    if (buffer->capacity > skipped + page)
        madvise(buffer->bytes + skipped, (buffer->capacity - skipped) / page * page, MADV_DONTNEED);
    free(buffer->bytes);
    buffer->bytes = NULL;
    buffer->capacity = buffer->start = buffer->end = 0;
}

// Makes room for `size` more bytes.
static bool buffer_reserve(struct frame_buffer *buffer, size_t size)
{
    const size_t used = buffer->end - buffer->start;
    if (used == 0) {
        if (buffer->end > LEAST_CAPACITY)
            buffer->small_uses_left = SMALL_USES;
        else if (buffer->small_uses_left && --buffer->small_uses_left == 0)
            buffer_give_back(buffer);
        buffer->start = buffer->end = 0;
    }
    if (buffer->bytes && buffer->capacity - buffer->end >= size)
        return true;
    if (buffer->bytes && buffer->start > 0) {
        memmove(buffer->bytes, buffer->bytes + buffer->start, used);
        buffer->start = 0;
        buffer->end = used;
    }
    // Room for as much again keeps the moves linear in the bytes passed.
    const size_t capacity = 2 * used + (size > LEAST_CAPACITY ? size : LEAST_CAPACITY);
    if (buffer->bytes && capacity <= buffer->capacity)
        return true;
    uint8_t *bytes = malloc(capacity);
    if (!bytes)
        return false;
    if (buffer->bytes)
        memcpy(bytes, buffer->bytes, used);
    buffer_give_back(buffer);
    buffer->bytes = bytes;
    buffer->end = used;
    buffer->capacity = capacity;
    return true;
}

static void buffer_consume(struct frame_buffer *buffer, size_t size)
{
    buffer->start += size;
    buffer->position += size;
}

// Ties a descriptor to the end of the buffered bytes, or closes it.
static bool buffer_push_fd(struct frame_buffer *buffer, int fd)
{
    struct frame_fd *fds = reallocarray(buffer->fds, buffer->fd_count + 1, sizeof(*fds));
    if (!fds) {
        close(fd);
        return false;
    }
    buffer->fds = fds;
    fds[buffer->fd_count++] = (struct frame_fd){fd, buffer->position + buffer->end - buffer->start};
    return true;
}

static int buffer_pop_fd(struct frame_buffer *buffer)
{
    if (buffer->fd_count == 0)
        return -1;
    const int fd = buffer->fds[0].fd;
    memmove(buffer->fds, buffer->fds + 1, --buffer->fd_count * sizeof(*buffer->fds));
    return fd;
}

static bool buffer_fd_is_due(const struct frame_buffer *buffer)
{
    return buffer->fd_count > 0 && buffer->fds[0].position <= buffer->position;
}

static void buffer_free(struct frame_buffer *buffer)
{
    for (size_t i = 0; i < buffer->fd_count; i++)
        close(buffer->fds[i].fd);
    free(buffer->fds);
    free(buffer->bytes);
    *buffer = (struct frame_buffer){0};
}

static bool buffer_peek_size(const struct frame_buffer *buffer, size_t *size)
{
    uint32_t header;
    if (buffer->end - buffer->start < sizeof(header))
        return false;
    memcpy(&header, buffer->bytes + buffer->start, sizeof(header));
    *size = le32toh(header);
    return true;
}

static void receive_fds(struct frame_buffer *buffer, struct msghdr *message)
{
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
            continue;
        for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= part->cmsg_len; at += sizeof(int)) {
            int fd;
            memcpy(&fd, CMSG_DATA(part) + at, sizeof(fd));
            buffer_push_fd(buffer, fd);
        }
    }
}

ssize_t frame_receive(struct frame_reader *reader, int socket)
{
    struct frame_buffer *buffer = &reader->buffer;
    // Memory follows the bytes that have come, not the size that a header claims.
    size_t room = LEAST_CAPACITY, announced;
    if (buffer_peek_size(buffer, &announced) && announced > room)
        room = announced < CHUNK_BYTES ? announced : CHUNK_BYTES;
    if (buffer->start == buffer->end && buffer->capacity > LARGEST_IDLE_CAPACITY)
        buffer_give_back(buffer);
    if (!buffer_reserve(buffer, room))
        return -ENOMEM;

    _Alignas(struct cmsghdr) char control[CMSG_SPACE(MAX_FDS_IN_MESSAGE * sizeof(int))];
    struct iovec space = {buffer->bytes + buffer->end, buffer->capacity - buffer->end};
    struct msghdr message = {.msg_iov = &space,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof(control)};
    const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    if (size < 0)
        return -errno;
    buffer->end += (size_t)size;
    receive_fds(buffer, &message);
    return size;
}

int frame_next(struct frame_reader *reader, size_t max_size, struct frame *frame)
{
    struct frame_buffer *buffer = &reader->buffer;
    if (!buffer_peek_size(buffer, &frame->size))
        return 0;
    if (frame->size > max_size)
        return -EMSGSIZE;
    if (buffer->end - buffer->start - FRAME_HEADER_BYTES < frame->size)
        return 0;
    frame->bytes = buffer->bytes + buffer->start + FRAME_HEADER_BYTES;
    buffer_consume(buffer, FRAME_HEADER_BYTES + frame->size);
    return 1;
}

bool frame_peek(const struct frame_reader *reader, uint64_t *position, struct frame *frame)
{
    struct frame_reader ahead = *reader;
    if (*position > ahead.buffer.position)
        buffer_consume(&ahead.buffer, (size_t)(*position - ahead.buffer.position));
    const bool found = frame_next(&ahead, SIZE_MAX / 2, frame) == 1;
    *position = ahead.buffer.position;
    return found;
}

int frame_take_fd(struct frame_reader *reader)
{
    return buffer_pop_fd(&reader->buffer);
}

int frame_take_stray_fd(struct frame_reader *reader)
{
    return buffer_fd_is_due(&reader->buffer) ? buffer_pop_fd(&reader->buffer) : -1;
}

void frame_reader_free(struct frame_reader *reader)
{
    buffer_free(&reader->buffer);
}

int frame_queue(struct frame_writer *writer, const ProtobufCMessage *message, int fd)
{
    struct frame_buffer *buffer = &writer->buffer;
    const size_t size = protobuf_c_message_get_packed_size(message);
    if (size > INT32_MAX)
        return -EMSGSIZE;
    if (!buffer_reserve(buffer, FRAME_HEADER_BYTES + size))
        return -ENOMEM;
    if (fd >= 0) {
        const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
        if (copy < 0)
            return -errno;
        if (!buffer_push_fd(buffer, copy))
            return -ENOMEM;
    }
    const uint32_t header = htole32((uint32_t)size);
    memcpy(buffer->bytes + buffer->end, &header, sizeof(header));
    protobuf_c_message_pack(message, buffer->bytes + buffer->end + sizeof(header));
    buffer->end += sizeof(header) + size;
    return 0;
}

int frame_flush(struct frame_writer *writer, int socket)
{
    struct frame_buffer *buffer = &writer->buffer;
    while (buffer->start < buffer->end) {
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
        struct iovec bytes = {buffer->bytes + buffer->start, buffer->end - buffer->start};
        struct msghdr message = {.msg_iov = &bytes, .msg_iovlen = 1};

        const bool with_fd = buffer_fd_is_due(buffer);
        if (with_fd) {
            message.msg_control = control;
            message.msg_controllen = sizeof(control);
            struct cmsghdr *part = CMSG_FIRSTHDR(&message);
            part->cmsg_len = CMSG_LEN(sizeof(int));
            part->cmsg_level = SOL_SOCKET;
            part->cmsg_type = SCM_RIGHTS;
            memcpy(CMSG_DATA(part), &buffer->fds[0].fd, sizeof(int));
        }
        // Each descriptor goes with the first byte of its own frame.
        const size_t next = with_fd ? 1 : 0;
        if (next < buffer->fd_count)
            bytes.iov_len = (size_t)(buffer->fds[next].position - buffer->position);

        const ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
        if (sent < 0)
            return -errno;
        if (with_fd)
            close(buffer_pop_fd(buffer));
        buffer_consume(buffer, (size_t)sent);
    }
    return 0;
}

void frame_writer_free(struct frame_writer *writer)
{
    buffer_free(&writer->buffer);
}
