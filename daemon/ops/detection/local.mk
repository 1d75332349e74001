daemon_libcore_la_SOURCES += \
	daemon/ops/detection/bbox_transform.c \
	daemon/ops/detection/box_nms_limit.c \
	daemon/ops/detection/common.c \
	daemon/ops/detection/common.h \
	daemon/ops/detection/compute_all_anchors.c \
	daemon/ops/detection/detection_postprocess.c \
	daemon/ops/detection/generate_proposals.c \
	daemon/ops/detection/greedy.h \
	daemon/ops/detection/roi_align.c

KERNELS += \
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
	kernels/detection/roi_align.cl
