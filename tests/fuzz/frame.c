// A stream arrives in arbitrary pieces, some with descriptors. The frames must be those that a
// plain walk over the bytes finds, and every descriptor must come out once.
#include "proto/frame.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/armcld.pb-c.h"
#include "proto/limits.h"
#include "tests/fuzz/mutate.h"

enum { MAX_SIZE = 1 << 16 };

static size_t announced_size(const uint8_t *at)
{
    return at[0] | at[1] << 8 | at[2] << 16 | (size_t)at[3] << 24;
}

// Returns the number of frames' bytes that were taken.
static size_t take_frames(struct frame_reader *reader, const uint8_t *expected, size_t size)
{
    for (size_t at = 0;;) {
        struct frame frame;
        const int found = frame_next(reader, MAX_SIZE, &frame);
        const size_t left = size - at;
        const size_t wanted = left < FRAME_HEADER_BYTES ? 0 : announced_size(expected + at);
        REQUIRE(found == (wanted > MAX_SIZE ? -EMSGSIZE : left >= FRAME_HEADER_BYTES + wanted));
        if (found != 1)
            return at;
        at += FRAME_HEADER_BYTES;
        REQUIRE(frame.size == wanted && memcmp(frame.bytes, expected + at, wanted) == 0);
        at += wanted;
    }
}

static void read_in_pieces(const int ends[2], const uint8_t *data, size_t size, size_t piece)
{
    struct frame_reader reader = {0};
    for (size_t sent = 0, taken = 0; sent < size;) {
        const size_t step = piece < size - sent ? piece : size - sent;
        REQUIRE(write(ends[0], data + sent, step) == (ssize_t)step);
        sent += step;
        while (frame_receive(&reader, ends[1]) > 0)
            continue;
        taken += take_frames(&reader, data + taken, sent - taken);
    }
    frame_reader_free(&reader);
}

// Each byte asks for a message: its size from the high bits, and a descriptor if it is odd.
static void write_and_read_back(const int ends[2], const uint8_t *data, size_t count)
{
    static uint8_t filler[128 * 128];
    struct frame_writer writer = {0};
    struct frame_reader reader = {0};
    Armcld__V1__Chunk chunk = ARMCLD__V1__CHUNK__INIT;
    chunk.has_index = chunk.has_data = true;
    for (chunk.index = 0; chunk.index < count; chunk.index++) {
        const size_t side = data[chunk.index] / 2;
        chunk.data = (ProtobufCBinaryData){side * side, filler};
        REQUIRE(frame_queue(&writer, &chunk.base, data[chunk.index] & 1 ? STDERR_FILENO : -1) == 0);
    }
    for (size_t index = 0; index < count; index++) {
        struct frame frame;
        while (frame_next(&reader, MAX_SIZE, &frame) == 0) {
            frame_flush(&writer, ends[0]);
            REQUIRE(frame_receive(&reader, ends[1]) > 0);
        }
        Armcld__V1__Chunk *got = armcld__v1__chunk__unpack(NULL, frame.size, frame.bytes);
        REQUIRE(got && got->index == index);
        armcld__v1__chunk__free_unpacked(got, NULL);
        if (data[index] & 1)
            REQUIRE(close(frame_take_fd(&reader)) == 0);
        REQUIRE(frame_take_stray_fd(&reader) == -1);
    }
    REQUIRE(frame_take_fd(&reader) == -1 && frame_unsent(&writer) == 0);
    frame_reader_free(&reader);
    frame_writer_free(&writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static int ends[2] = {-1, -1};
    if (ends[0] < 0)
        REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    if (size == 0)
        return 0;
    read_in_pieces(ends, data + 1, size - 1, 1 + (size_t)data[0] * data[0] / 8 + size / 64);
    write_and_read_back(ends, data, size < 24 ? size : 24);
    return 0;
}
