# One build for the whole tree. Each folder's local.mk adds to the lists here.
ACLOCAL_AMFLAGS = -I build-aux/m4
AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(top_srcdir) -I$(top_builddir) $(PROTOBUF_C_CFLAGS)
# Multipliers and tables must not depend on whether the host fuses a*b+c.
AM_CFLAGS = -std=gnu11 -pthread -ffp-contract=off -Wall -Wextra -Wshadow -Wformat=2 -Wvla \
	-Wstrict-prototypes -Wmissing-prototypes -Wno-missing-braces $(WERROR)

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
FUZZERS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
include_HEADERS =
dist_pkgdata_DATA =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST =
TESTS =

include proto/local.mk
include kernels/local.mk
include daemon/local.mk
include daemon/worker/local.mk
include daemon/server/local.mk
include client/lib/local.mk
include client/cli/local.mk
include client/delegate/local.mk
include client/gstreamer/local.mk
include tests/local.mk
include tests/bench/peers.mk
include packaging/local.mk

.PHONY: fuzzers
fuzzers: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) $(FUZZERS)
