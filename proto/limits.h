// What both ends of the socket agree on. The daemon's other limits come in its Welcome.
#pragma once

#define DEFAULT_SOCKET_PATH "/run/armcld/armcld.sock"
#define SOCKET_PATH_VARIABLE "ARMCLD_SOCKET"

enum {
    PROTOCOL_VERSION = 1,
    FRAME_HEADER_BYTES = 4,
    // Every daemon accepts frames of this size, and no reply is larger.
    BASE_FRAME_BYTES = 4 << 20,
    // Payloads that together pass this size travel in chunks of this size.
    CHUNK_BYTES = 256 << 10,
    // Of a connection, or of a model.
    MAX_NAME_BYTES = 64,
};
