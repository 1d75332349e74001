daemon_libcore_la_SOURCES += \
	daemon/ops/tensor/arg_max.c \
	daemon/ops/tensor/binary.c daemon/ops/tensor/binary.h \
	daemon/ops/tensor/common.c daemon/ops/tensor/common.h \
	daemon/ops/tensor/concatenation.c \
	daemon/ops/tensor/convert.c \
	daemon/ops/tensor/gather.c daemon/ops/tensor/gather.h \
	daemon/ops/tensor/pad.c \
	daemon/ops/tensor/pool.c \
	daemon/ops/tensor/reshape.c \
	daemon/ops/tensor/resize.c \
	daemon/ops/tensor/softmax.c \
	daemon/ops/tensor/strided_slice.c \
	daemon/ops/tensor/transpose.c \
	daemon/ops/tensor/unary.c daemon/ops/tensor/unary.h

KERNELS += \
	kernels/tensor/arguments.h \
	kernels/tensor/arithmetic.h \
	kernels/tensor/binary.cl \
	kernels/tensor/chunks.h \
	kernels/tensor/convert.cl \
	kernels/tensor/lanes.h \
	kernels/tensor/move.cl \
	kernels/tensor/pool.cl \
	kernels/tensor/resize.cl \
	kernels/tensor/rows.cl \
	kernels/tensor/unary.cl
