# The kernels are embedded in the daemon as text.
KERNELS = \
	kernels/abi/box_nms.h \
	kernels/abi/boxes.h \
	kernels/abi/depthwise.h \
	kernels/abi/encoding.h \
	kernels/abi/fixed_point.h \
	kernels/abi/function.h \
	kernels/abi/greedy_nms.h \
	kernels/abi/index.h \
	kernels/abi/layout.h \
	kernels/abi/packing.h \
	kernels/abi/postprocess.h \
	kernels/abi/product.h \
	kernels/abi/proposals.h \
	kernels/abi/roi_align.h \
	kernels/abi/separable.h \
	kernels/abi/spare.h \
	kernels/abi/stage.h \
	kernels/abi/storage.h \
	kernels/abi/tensor.h \
	kernels/abi/x86_gemm.h \
	kernels/detection/batch_nms.h \
	kernels/detection/box_nms.cl \
	kernels/detection/boxes.cl \
	kernels/detection/elements.h \
	kernels/detection/exact_math.h \
	kernels/detection/geometry.h \
	kernels/detection/greedy_nms.h \
	kernels/detection/group.h \
	kernels/detection/matrix_nms.h \
	kernels/detection/postprocess.cl \
	kernels/detection/proposals.cl \
	kernels/detection/ranked_nms.h \
	kernels/detection/ranking.h \
	kernels/detection/roi_align.cl \
	kernels/detection/suppression.cl \
	kernels/fixed_point.h \
	kernels/linear/depthwise.h \
	kernels/linear/depthwise_column.cl \
	kernels/linear/depthwise_general.cl \
	kernels/linear/depthwise_planar.cl \
	kernels/linear/depthwise_row.cl \
	kernels/linear/depthwise_rows.h \
	kernels/linear/depthwise_tiled.cl \
	kernels/linear/gemm_dot.cl \
	kernels/linear/gemm_float.cl \
	kernels/linear/gemm_patch.cl \
	kernels/linear/lanes.h \
	kernels/linear/layout.cl \
	kernels/linear/prepare.cl \
	kernels/linear/product.h \
	kernels/linear/quantize_down.cl \
	kernels/linear/real.h \
	kernels/linear/requantize.h \
	kernels/linear/tile.h \
	kernels/neon/depthwise.cl \
	kernels/neon/gemm.cl \
	kernels/neon/primitives.h \
	kernels/neon/sixteen.h \
	kernels/nvidia/gemm_mma.cl \
	kernels/nvidia/gemm_mma_shallow.cl \
	kernels/nvidia/gemm_mma_staged.cl \
	kernels/nvidia/mma_direct.h \
	kernels/nvidia/mma_tile.h \
	kernels/nvidia/primitives.h \
	kernels/nvidia/separable.cl \
	kernels/primitives.h \
	kernels/tensor/arithmetic.h \
	kernels/tensor/bilinear.h \
	kernels/tensor/binary.cl \
	kernels/tensor/chunks.h \
	kernels/tensor/convert.cl \
	kernels/tensor/fixed_functions.h \
	kernels/tensor/index.cl \
	kernels/tensor/move.cl \
	kernels/tensor/normalize.cl \
	kernels/tensor/picks.h \
	kernels/tensor/pool.cl \
	kernels/tensor/reduce.cl \
	kernels/tensor/resize.cl \
	kernels/tensor/rows.cl \
	kernels/tensor/rows.h \
	kernels/tensor/scalar.h \
	kernels/tensor/scalar_floats.cl \
	kernels/tensor/scalar_integers.cl \
	kernels/tensor/scatter.cl \
	kernels/tensor/spans.h \
	kernels/tensor/storage.h \
	kernels/tensor/teams.h \
	kernels/tensor/top_k.cl \
	kernels/tensor/unary.cl \
	kernels/x86/arg_max.cl \
	kernels/x86/depthwise.cl \
	kernels/x86/gemm.cl \
	kernels/x86/layout.cl \
	kernels/x86/primitives.h \
	kernels/x86/resize.cl \
	kernels/x86/sixteen.h \
	kernels/x86/tile.h

EXTRA_DIST += kernels/embed.awk $(KERNELS)
CLEANFILES += kernels/embedded.c

kernels/embedded.c: kernels/embed.awk $(KERNELS) Makefile
	$(AM_V_GEN)$(MKDIR_P) kernels && \
	$(AWK) -v root=$(top_srcdir) -f $(top_srcdir)/kernels/embed.awk $(KERNELS) >$@.tmp && mv $@.tmp $@
