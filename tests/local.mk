# make check runs the C tests. The Python tests run from the source tree: see ./bootstrap.
# They are found by name, so that adding one needs no line here.
dist-hook: dist-tests
.PHONY: dist-tests tidy-flags
dist-tests:
	cd $(srcdir) && find tests client/python client/examples/go docs -type f ! -path '*/.*' \
		! -name '*.pyc' ! -name '*.o' ! -name '*.lo' ! -name '*.log' ! -name '*.trs' ! -path '*.egg-info/*' \
		! -path '*/build/*' -exec cp -n --parents -t '$(abspath $(distdir))' {} +

# For .ci/lint: one set of flags that compiles any file in the tree.
CLEANFILES += tidy-flags
tidy-flags: $(BUILT_SOURCES) config.h
	echo -D_GNU_SOURCE -include $(abs_top_builddir)/config.h -I$(abs_top_srcdir) \
		-I$(abs_top_builddir) -I$(abs_top_srcdir)/client/lib \
		'-DSYSCONFDIR="$(sysconfdir)"' \
		$(STB_CFLAGS:-I%=-isystem %) $(PHOTO_CFLAGS:-I%=-isystem %) \
		$(GSTREAMER_CFLAGS:-I%=-isystem %) \
		$(filter-out -Werror,$(AM_CFLAGS)) >$@
