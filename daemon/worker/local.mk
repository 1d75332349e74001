noinst_LTLIBRARIES += daemon/libworker.la
daemon_libworker_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_CFLAGS) $(XXHASH_CFLAGS) $(NETTLE_CFLAGS)
daemon_libworker_la_LIBADD = $(OPENCL_LIBS) $(XXHASH_LIBS) $(NETTLE_LIBS) -ldl -lm
daemon_libworker_la_LIBTOOLFLAGS = --tag=disable-shared
daemon_libworker_la_SOURCES = \
	daemon/worker/driver/board.c daemon/worker/driver/board.h \
	daemon/worker/driver/device.c daemon/worker/driver/device.h \
	daemon/worker/driver/discovery.c daemon/worker/driver/discovery.h \
	daemon/worker/driver/gpu_names.c daemon/worker/driver/gpu_names.h \
	daemon/worker/driver/importer.c daemon/worker/driver/importer.h \
	daemon/worker/driver/lull.c daemon/worker/driver/lull.h \
	daemon/worker/driver/opencl.c daemon/worker/driver/opencl.h \
	daemon/worker/driver/probe.c daemon/worker/driver/probe.h \
	daemon/worker/driver/quirks.c daemon/worker/driver/quirks.h \
	daemon/worker/driver/turns.c daemon/worker/driver/turns.h \
	daemon/worker/events.c daemon/worker/events.h \
	daemon/worker/executor/imports.c daemon/worker/executor/imports.h \
	daemon/worker/executor/install.c daemon/worker/executor/install.h \
	daemon/worker/executor/instance.c daemon/worker/executor/instance.h \
	daemon/worker/executor/instance_state.h \
	daemon/worker/executor/mappings.c daemon/worker/executor/mappings.h \
	daemon/worker/executor/policy.c daemon/worker/executor/policy.h \
	daemon/worker/executor/resident.c daemon/worker/executor/resident.h \
	daemon/worker/executor/run.c daemon/worker/executor/run.h \
	daemon/worker/executor/scheduler.c daemon/worker/executor/scheduler.h \
	daemon/worker/executor/scheduler_state.h \
	daemon/worker/executor/shares.c daemon/worker/executor/shares.h \
	daemon/worker/executor/slice.c daemon/worker/executor/slice.h \
	daemon/worker/executor/step.c daemon/worker/executor/step.h \
	daemon/worker/executor/workbench.c daemon/worker/executor/workbench.h \
	daemon/worker/graph_store.c daemon/worker/graph_store.h \
	daemon/worker/memory/commons.c daemon/worker/memory/commons.h \
	daemon/worker/memory/ledger.c daemon/worker/memory/ledger.h \
	daemon/worker/memory/region_store.c daemon/worker/memory/region_store.h \
	daemon/worker/memory/route.c daemon/worker/memory/route.h \
	daemon/worker/order.c daemon/worker/order.h \
	daemon/worker/prepare_command.c daemon/worker/prepare_command.h \
	daemon/worker/programs/cache.c daemon/worker/programs/cache.h \
	daemon/worker/programs/compiler.c daemon/worker/programs/compiler.h \
	daemon/worker/programs/driver_cache.c daemon/worker/programs/driver_cache.h \
	daemon/worker/programs/exam.c daemon/worker/programs/exam.h \
	daemon/worker/programs/known_answers.c daemon/worker/programs/known_answers.h \
	daemon/worker/programs/known_graph.c daemon/worker/programs/known_graph.h \
	daemon/worker/programs/library.c daemon/worker/programs/library.h \
	daemon/worker/programs/preparation.c daemon/worker/programs/preparation.h \
	daemon/worker/programs/self_test.c daemon/worker/programs/self_test.h \
	daemon/worker/report.c daemon/worker/report.h \
	daemon/worker/run_command.c daemon/worker/run_command.h \
	daemon/worker/state.c daemon/worker/state.h \
	daemon/worker/tune_command.c daemon/worker/tune_command.h \
	daemon/worker/tuning/search.c daemon/worker/tuning/search.h \
	daemon/worker/tuning/specimen.c daemon/worker/tuning/specimen.h \
	daemon/worker/tuning/winners.c daemon/worker/tuning/winners.h \
	daemon/worker/worker.c daemon/worker/worker.h

# The tests' OpenCL layer. -rpath makes libtool link a shared object that is not installed.
noinst_LTLIBRARIES += tests/layer/layer.la
tests_layer_layer_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_CFLAGS)
tests_layer_layer_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere
tests_layer_layer_la_SOURCES = tests/layer/clock.c tests/layer/counting.c tests/layer/disguises.c \
	tests/layer/faults.c tests/layer/guards.c tests/layer/layer.c tests/layer/layer.h \
	tests/layer/imports.c tests/layer/manners.c tests/layer/serial.c tests/layer/spoiler.c

noinst_LTLIBRARIES += tests/layer/slow_motion.la
tests_layer_slow_motion_la_LDFLAGS = $(tests_layer_layer_la_LDFLAGS)

check_PROGRAMS += tests/unit/scheduler
TESTS += tests/unit/scheduler
tests_unit_scheduler_CPPFLAGS = $(daemon_libworker_la_CPPFLAGS)
tests_unit_scheduler_LDADD = daemon/libworker.la proto/libworker.la daemon/libcore.la
