// Runs a formula on a chunk at a time. Every branch goes the same way for all work-items, and the
// registers are named, since an array that a variable indexes would lie in memory.
#include "kernels/abi/formula.h"
#include "kernels/abi/storage.h"
#include "kernels/detection/exact_math.h"
#include "kernels/tensor/functions.h"
#include "kernels/tensor/spans.h"

// A phone's GPU has no registers for whole chunks, and Mesa takes minutes to spill them. So there
// only the first lanes are stored, and the compiler drops the others.
#if FEW_REGISTERS
#define BYTE_LANES 4
#define FLOAT_LANES 1
#else
#define BYTE_LANES CHUNK
#define FLOAT_LANES CHUNK
#endif
#define FIRST_LANES(lanes, chunk)                                                                  \
    (lanes == 1 ? chunk.s00000000 : lanes == 4 ? chunk.s01230123 : chunk)

#define PARAMETER(i) global const uchar *buffer##i
#define BUFFER(i) buffer##i

struct source {
    global const uchar *buffer;
    uint at, count;
    bool is_broadcast;
};

INLINE struct source find_source(int number, global const uchar *const buffers[FORMULA_BUFFERS],
                                 const struct broadcast *shape, const struct span *span, int done)
{
    struct source source = {buffers[0]};
    number -= FORMULA_REGISTERS;
    REPEAT(FORMULA_BUFFERS, i, source.buffer = number == i ? buffers[i] : source.buffer);
    REPEAT(
        MAX_OPERANDS, i, if (number == i) {
            source.at = span->operands[i] + done * shape->operands[i].stride[0];
            source.count = shape->operands[i].count;
            source.is_broadcast = !shape->operands[i].stride[0];
        });
    return source;
}

#define SOURCE(number) find_source(number, buffers, &shape, &span, done)
#define REGISTER(number) (number == 0 ? r0 : number == 1 ? r1 : r2)

// `FETCH` takes a source and its flip, and `RESULT` has `a`, `b` and `step`.
#define RUN_FORMULA(type, lanes, FETCH, RESULT, STORE)                                             \
    if (get_global_id(0) >= (size_t)shape.items)                                                   \
        return;                                                                                    \
    global const uchar *const buffers[] = {EACH(BUFFER)};                                          \
    const struct span span = find_span(&shape, MAX_OPERANDS);                                      \
    for (int done = 0; done < span.length; done += lanes) {                                        \
        type r0 = 0, r1 = 0, r2 = 0, result = 0;                                                   \
        for (int i = 0; i < length; i++) {                                                         \
            const struct instruction step = program[i];                                            \
            const type a = step.a < FORMULA_REGISTERS ? REGISTER(step.a)                           \
                                                      : FETCH(SOURCE(step.a), step.q.a.flip);      \
            const type b = step.b == step.a             ? a                                        \
                           : step.b < FORMULA_REGISTERS ? REGISTER(step.b)                         \
                                                        : FETCH(SOURCE(step.b), step.q.b.flip);    \
            result = RESULT;                                                                       \
            if (step.to == 0)                                                                      \
                r0 = result;                                                                       \
            else if (step.to == 1)                                                                 \
                r1 = result;                                                                       \
            else                                                                                   \
                r2 = result;                                                                       \
        }                                                                                          \
        const int wanted = SMALLER(span.length - done, lanes);                                     \
        result = FIRST_LANES(lanes, result);                                                       \
        STORE;                                                                                     \
    }

INLINE int8 fetch_bytes(struct source from, int flip)
{
    return from.is_broadcast ? (int8)(from.buffer[from.at] ^ flip)
                             : load_bytes(from.buffer, from.at, from.count, flip);
}

INLINE int8 map_bytes(int8 x, global const uchar *table, const struct binary_quantization *q)
{
    return look_up_chunk(table, x ^ q->a.flip) ^ q->output.flip;
}

kernel void formula_bytes(EACH(PARAMETER), global uchar *output, struct broadcast shape,
                          global const struct instruction *program, int length){RUN_FORMULA(
    int8, BYTE_LANES, fetch_bytes,
    step.table ? map_bytes(a, SOURCE(step.table).buffer, &step.q) : combine_bytes(a, b, &step.q),
    store_bytes(output, span.output + done, wanted, result, program[length - 1].q.output.flip))}

// Among floats, a register holds an integer as the float of its stored value.
INLINE float8 fetch_floats(struct source from, int storage)
{
    const int flip = storage == STORAGE_S8 ? 128 : 0;
#define SUM(i)                                                                                     \
    ((global const int *)                                                                          \
         from.buffer)[from.is_broadcast ? from.at : SMALLER(from.at + i, from.count - 1)]
    return storage == STORAGE_S32  ? CONVERT(float, (int8)(EACH(SUM)))
           : storage > STORAGE_F16 ? CONVERT(float, fetch_bytes(from, flip) - flip)
           : !from.is_broadcast
               ? load_reals(from.buffer, from.at, from.count, storage == STORAGE_F16)
               : (float8)(storage == STORAGE_F16
                              ? vload_half(from.at, (global const half *)from.buffer)
                              : ((global const float *)from.buffer)[from.at]);
}

// NaN gives 0.
INLINE float8 whole_steps(float8 x, bool ties_to_even)
{
    x = limit_floats(x == x ? x : (float8)0, -512, 512);
    const float8 even = (x + WHOLE_FLOATS) - WHOLE_FLOATS, rest = x - even;
    return ties_to_even ? even : rest == (x < 0 ? (float8)-0.5F : (float8)0.5F) ? x + rest : even;
}

INLINE float8 calculate(float8 a, float8 b, const struct instruction *step)
{
    const int function = step->q.function;
    const float zero_point = step->q.a.zero_point;
    if (function == FUNCTION_DIV || function >= FUNCTION_QUANTIZE) {
        b = function == FUNCTION_DIV ? b : (float8)step->alpha;
#define QUOTIENT(i) exact_divide(a.s##i, b.s##i)
        a = (float8)(EACH(QUOTIENT));
    }
    return function == FUNCTION_DIV ? a
           : function >= FUNCTION_QUANTIZE
               ? whole_steps(a, function == FUNCTION_QUANTIZE_TO_EVEN) + zero_point
           : function <= FUNCTION_LAST_BINARY ? combine_floats(a, b, function)
           : function == FUNCTION_DEQUANTIZE  ? (a - zero_point) * step->alpha
           : function == FUNCTION_SQRT        ? sqrt(a)
           : function == FUNCTION_RSQRT       ? rsqrt(a)
           : function == FUNCTION_ERF         ? erf(a)
                                              : evaluate(a, function, step->alpha);
}

INLINE void store_result(global uchar *output, uint at, int wanted, float8 result, int storage)
{
    if (storage <= STORAGE_F16)
        store_reals(output, at, wanted, result, storage == STORAGE_F16);
    else
        store_bytes(output, at, wanted, CONVERT(int, result), 0);
}

kernel void formula_floats(EACH(PARAMETER), global uchar *output, struct broadcast shape,
                           global const struct instruction *program, int length, int to)
{
#define FETCH_FLOATS(source, flip) fetch_floats(source, step.from)
    RUN_FORMULA(float8, FLOAT_LANES, FETCH_FLOATS,
                limit_floats(calculate(a, b, &step), step.low, step.high),
                store_result(output, span.output + done, wanted, result, to))
}
