noinst_LTLIBRARIES += daemon/libserver.la
daemon_libserver_la_CPPFLAGS = $(AM_CPPFLAGS) -DSYSCONFDIR='"$(sysconfdir)"' \
	$(LIBUV_CFLAGS) $(SYSTEMD_CFLAGS) $(XXHASH_CFLAGS) $(INIH_CFLAGS)
daemon_libserver_la_LIBADD = $(LIBUV_LIBS) $(SYSTEMD_LIBS) $(XXHASH_LIBS) $(INIH_LIBS)
daemon_libserver_la_LIBTOOLFLAGS = --tag=disable-shared
daemon_libserver_la_SOURCES = \
	daemon/server/blame.c daemon/server/blame.h \
	daemon/server/blob.c daemon/server/blob.h \
	daemon/server/catalog.c daemon/server/catalog.h \
	daemon/server/channel.c daemon/server/channel.h \
	daemon/server/checked_graph.c daemon/server/checked_graph.h \
	daemon/server/config.c daemon/server/config.h \
	daemon/server/connection.c daemon/server/connection.h \
	daemon/server/dma_buf.c daemon/server/dma_buf.h \
	daemon/server/escort.c daemon/server/escort.h \
	daemon/server/follower.c daemon/server/follower.h \
	daemon/server/handle.c daemon/server/handle.h \
	daemon/server/intake.c daemon/server/intake.h \
	daemon/server/job.c daemon/server/job.h \
	daemon/server/journal.c daemon/server/journal.h \
	daemon/server/latency.c daemon/server/latency.h \
	daemon/server/listener.c daemon/server/listener.h \
	daemon/server/loader.c daemon/server/loader.h \
	daemon/server/message.c daemon/server/message.h \
	daemon/server/model.c daemon/server/model.h \
	daemon/server/process.c daemon/server/process.h \
	daemon/server/quarantine.c daemon/server/quarantine.h \
	daemon/server/recipe.c daemon/server/recipe.h \
	daemon/server/region.c daemon/server/region.h \
	daemon/server/rehearsal.c daemon/server/rehearsal.h \
	daemon/server/report.c daemon/server/report.h \
	daemon/server/request.c daemon/server/request.h \
	daemon/server/run.c daemon/server/run.h \
	daemon/server/server.c daemon/server/server.h \
	daemon/server/source.c daemon/server/source.h \
	daemon/server/spool.c daemon/server/spool.h \
	daemon/server/supervisor.c daemon/server/supervisor.h \
	daemon/server/tune.c daemon/server/tune.h \
	daemon/server/user.c daemon/server/user.h

EXTRA_PROGRAMS += tests/fuzz/frame tests/fuzz/request
FUZZERS += tests/fuzz/frame tests/fuzz/request
tests_fuzz_frame_SOURCES = tests/fuzz/frame.c
tests_fuzz_frame_LDADD = proto/libproto.la
tests_fuzz_frame_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_request_SOURCES = tests/fuzz/request.c tests/fuzz/mutate.c tests/fuzz/mutate.h
tests_fuzz_request_LDADD = daemon/libserver.la proto/libworker.la \
	daemon/libcore.la
tests_fuzz_request_LDFLAGS = -fsanitize=fuzzer
bin_PROGRAMS += daemon/armcld
daemon_armcld_SOURCES = daemon/main.c daemon/print_plan.c daemon/print_plan.h
daemon_armcld_CPPFLAGS = $(daemon_libserver_la_CPPFLAGS)
daemon_armcld_LDADD = daemon/libserver.la daemon/libworker.la \
	proto/libworker.la daemon/libcore.la

check_PROGRAMS += tests/unit/escort
TESTS += tests/unit/escort
tests_unit_escort_LDADD = daemon/libserver.la proto/libworker.la daemon/libcore.la
