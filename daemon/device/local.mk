noinst_LTLIBRARIES += daemon/libdevice.la
daemon_libdevice_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_CFLAGS) $(XXHASH_CFLAGS)
daemon_libdevice_la_LIBADD = $(OPENCL_LIBS) $(XXHASH_LIBS) -lm
daemon_libdevice_la_LIBTOOLFLAGS = --tag=disable-shared
daemon_libdevice_la_SOURCES = \
	daemon/device/background.c daemon/device/background.h \
	daemon/device/board.c daemon/device/board.h \
	daemon/device/cache.c daemon/device/cache.h \
	daemon/device/compiler.c daemon/device/compiler.h \
	daemon/device/device.c daemon/device/device.h \
	daemon/device/driver_cache.c daemon/device/driver_cache.h \
	daemon/device/events.c \
	daemon/device/graphs.c \
	daemon/device/instance.c \
	daemon/device/known_answers.c daemon/device/known_answers.h \
	daemon/device/opencl.c daemon/device/opencl.h \
	daemon/device/orders.c \
	daemon/device/prepare.c daemon/device/prepare.h \
	daemon/device/prepared.c daemon/device/prepared.h \
	daemon/device/programs.c daemon/device/programs.h \
	daemon/device/regions.c \
	daemon/device/run.c daemon/device/run.h \
	daemon/device/runs.c \
	daemon/device/scheduler.c daemon/device/scheduler.h \
	daemon/device/self_test.c daemon/device/self_test.h \
	daemon/device/shares.c daemon/device/shares.h \
	daemon/device/specimen.c daemon/device/specimen.h \
	daemon/device/state.h \
	daemon/device/step.c daemon/device/step.h \
	daemon/device/tuner.c daemon/device/tuner.h \
	daemon/device/tuning_cache.c daemon/device/tuning_cache.h \
	daemon/device/tunings.c \
	daemon/device/turns.c daemon/device/turns.h \
	daemon/device/worker.c daemon/device/worker.h

# The tests' OpenCL layer. -rpath makes libtool link a shared object that is not installed.
noinst_LTLIBRARIES += tests/layer/layer.la
tests_layer_layer_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_CFLAGS)
tests_layer_layer_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere
tests_layer_layer_la_SOURCES = tests/layer/clock.c tests/layer/counting.c tests/layer/disguises.c \
	tests/layer/faults.c tests/layer/guards.c tests/layer/layer.c tests/layer/layer.h \
	tests/layer/serial.c

check_PROGRAMS += tests/unit/scheduler
TESTS += tests/unit/scheduler
tests_unit_scheduler_CPPFLAGS = $(daemon_libdevice_la_CPPFLAGS)
tests_unit_scheduler_LDADD = daemon/libdevice.la daemon/libcore.la
