KERNELS += kernels/detection/exact_math.h
