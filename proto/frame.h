// The transport for both ends of every socket: a 4-byte little-endian length, then one message,
// perhaps with a descriptor. It serves blocking and non-blocking sockets and never raises SIGPIPE.
// Failures are negative errno values. A zeroed reader or writer is ready for use; neither locks.
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <sys/types.h>

struct frame_buffer {
    uint8_t *bytes;
    size_t capacity, start, end;
    uint64_t position; // of bytes[start] in the stream
    struct frame_fd *fds;
    size_t fd_count;
    unsigned small_uses_left; // before its memory is given back
};

struct frame_reader {
    struct frame_buffer buffer;
};

struct frame_writer {
    struct frame_buffer buffer;
};

struct frame {
    const uint8_t *bytes; // valid until the next frame_receive
    size_t size;
};

// Reads from the socket once. Returns the byte count, 0 at the end of the stream, or -EAGAIN and
// the like. Descriptors that do not fit the process's table are lost.
ssize_t frame_receive(struct frame_reader *reader, int socket);

// Takes the next whole frame. Returns 1, 0 if more must be received, or -EMSGSIZE with the
// announced size in frame->size.
int frame_next(struct frame_reader *reader, size_t max_size, struct frame *frame);

// Looks at whole frames without taking them. `position` is in the stream, and moves past the one
// that is found; one that lies behind the reader counts as the reader's.
bool frame_peek(const struct frame_reader *reader, uint64_t *position, struct frame *frame);

// The oldest descriptor received, now the caller's, or -1. It arrives no later than its frame.
int frame_take_fd(struct frame_reader *reader);

// The same, for a descriptor that no frame still to be taken can own.
int frame_take_stray_fd(struct frame_reader *reader);

// Closes the descriptors that were not taken.
void frame_reader_free(struct frame_reader *reader);

// Queues a message, with a duplicate of `fd` unless that is -1. Returns 0 on success.
int frame_queue(struct frame_writer *writer, const ProtobufCMessage *message, int fd);

// Sends what is queued. Returns 0 once all is sent, or -EAGAIN and the like.
int frame_flush(struct frame_writer *writer, int socket);

static inline size_t frame_unsent(const struct frame_writer *writer)
{
    return writer->buffer.end - writer->buffer.start;
}

void frame_writer_free(struct frame_writer *writer);
