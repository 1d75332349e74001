daemon_libcore_la_SOURCES += \
	daemon/ops/linear/conv2d.c \
	daemon/ops/linear/conv2d.h \
	daemon/ops/linear/convolution.c \
	daemon/ops/linear/convolution.h \
	daemon/ops/linear/depthwise.h \
	daemon/ops/linear/depthwise_conv2d.c \
	daemon/ops/linear/fully_connected.c \
	daemon/ops/linear/gemm.c \
	daemon/ops/linear/gemm.h \
	daemon/ops/linear/gemm_lowp.c \
	daemon/ops/linear/layout.c \
	daemon/ops/linear/layout.h \
	daemon/ops/linear/options.c \
	daemon/ops/linear/options.h \
	daemon/ops/linear/quantize_down.c \
	daemon/ops/linear/separable.c \
	daemon/ops/linear/separable.h \
	daemon/ops/linear/stage.c \
	daemon/ops/linear/stage.h \
	daemon/ops/linear/weights.c \
	daemon/ops/linear/weights.h

KERNELS += \
	kernels/linear/depthwise.h \
	kernels/linear/depthwise_general.cl \
	kernels/linear/depthwise_planar.cl \
	kernels/linear/depthwise_rows.h \
	kernels/linear/depthwise_tiled.cl \
	kernels/linear/depthwise_x86.cl \
	kernels/linear/gemm_dot.cl \
	kernels/linear/gemm_float.cl \
	kernels/linear/gemm_mma.cl \
	kernels/linear/gemm_mma_shallow.cl \
	kernels/linear/gemm_mma_staged.cl \
	kernels/linear/gemm_x86.cl \
	kernels/linear/lanes.h \
	kernels/linear/layout.cl \
	kernels/linear/layout_x86.cl \
	kernels/linear/mma_direct.h \
	kernels/linear/mma_tile.h \
	kernels/linear/prepare.cl \
	kernels/linear/product.h \
	kernels/linear/quantize_down.cl \
	kernels/linear/real.h \
	kernels/linear/requantize.h \
	kernels/linear/separable.cl \
	kernels/linear/sixteen.h \
	kernels/linear/x86_tile.h
