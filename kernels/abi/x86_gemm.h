// How the x86 product divides its output.
#pragma once

struct blocks {
    int rows, columns;
    int input_bytes;
};
