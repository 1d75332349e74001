check_PROGRAMS += tests/bench/peers_bare
tests_bench_peers_bare_CFLAGS = $(AM_CFLAGS) $(OPENCL_CFLAGS)
tests_bench_peers_bare_LDADD = $(OPENCL_LIBS)
