# What the server and the worker share: everything from a graph's bytes to its plan.
noinst_LTLIBRARIES += daemon/libcore.la
daemon_libcore_la_LIBADD = proto/libproto.la -lm
daemon_libcore_la_LIBTOOLFLAGS = --tag=disable-shared
daemon_libcore_la_SOURCES = \
	daemon/base/files.c daemon/base/files.h \
	daemon/targets/profiles.c daemon/targets/profiles.h \
	daemon/base/pool.c daemon/base/pool.h \
	daemon/base/status.c daemon/base/status.h \
	daemon/base/util.h \
	daemon/graph/decode.c daemon/graph/decode.h \
	daemon/graph/fuse.c daemon/graph/fuse.h \
	daemon/graph/graph.c daemon/graph/graph.h \
	daemon/graph/implied.c daemon/graph/implied.h \
	daemon/graph/lower.c \
	daemon/graph/memory.c daemon/graph/memory.h \
	daemon/graph/ports.c daemon/graph/ports.h \
	daemon/graph/tensors.c daemon/graph/tensors.h \
	daemon/graph/unpack.c daemon/graph/unpack.h \
	daemon/ops/op.h daemon/ops/registry.c \
	daemon/ops/rules.c daemon/ops/rules.h \
	daemon/plan/device_info.h \
	daemon/plan/plan.c daemon/plan/plan.h \
	daemon/plan/tensor.c daemon/plan/tensor.h \
	kernels/embedded.h
nodist_daemon_libcore_la_SOURCES = kernels/embedded.c

KERNELS = kernels/fixed_point.h kernels/primitives.h kernels/storage.h
EXTRA_DIST += kernels/embed.awk $(KERNELS)
CLEANFILES += kernels/embedded.c

kernels/embedded.c: kernels/embed.awk $(KERNELS) Makefile
	$(AM_V_GEN)$(MKDIR_P) kernels && \
	$(AWK) -v root=$(top_srcdir) -f $(top_srcdir)/kernels/embed.awk $(KERNELS) >$@.tmp && mv $@.tmp $@
