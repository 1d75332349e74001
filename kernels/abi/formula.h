// Several element-wise nodes as the program of one kernel.
#pragma once

#include "kernels/abi/tensor.h"

#define FORMULA_REGISTERS 3
#define FORMULA_BUFFERS 8 // the operands, and then the tables

// A source below FORMULA_REGISTERS is a register, and the rest are the buffers in their order. The
// last instruction gives the output.
struct instruction {
    int a, b, to;                 // a function of one operand has `b` equal to `a`
    int table;                    // the source through which bytes are looked up, or 0
    struct binary_quantization q; // floats have only its function, and a conversion its zero point
    float alpha, low, high;       // a conversion's scale is its alpha
    int from;                     // how the buffers that a step of floats reads are stored
};
