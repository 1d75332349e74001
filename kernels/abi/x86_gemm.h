// How the x86 product divides its output.
#pragma once

struct blocks {
    int rows, columns;
    int input_bytes;
};

// For x86/words.h. A block must fit in a thread's stack, which musl makes 128 KiB.
enum { WORD_BLOCK_ROWS = 64, WORD_BLOCK_BYTES = 96 << 10 };
