if INSTALL_UNITS
nodist_systemdsystemunit_DATA = packaging/systemd/armcld.service
dist_systemdsystemunit_DATA = packaging/systemd/armcld.socket
dist_udevrules_DATA = packaging/systemd/70-armcld.rules
nodist_sysusers_DATA = packaging/systemd/armcld.conf
endif
nodist_man_MANS = packaging/man/armclctl.1 packaging/man/armcld.conf.5 packaging/man/armcld.8
nodist_bashcompletion_DATA = packaging/completions/armcld packaging/completions/armclctl

TEMPLATED = $(nodist_man_MANS) packaging/systemd/armcld.service
CLEANFILES += $(TEMPLATED) $(nodist_bashcompletion_DATA) packaging/systemd/armcld.conf

$(TEMPLATED): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|@bindir[@]|$(bindir)|g' -e 's|@docdir[@]|$(docdir)|g' \
		-e 's|@sysconfdir[@]|$(sysconfdir)|g' -e 's|@VERSION[@]|$(VERSION)|g' $< >$@

packaging/systemd/armcld.conf: packaging/systemd/armcld.sysusers
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $< >$@

$(nodist_bashcompletion_DATA): packaging/completion.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $< >$@

# The manual links to these, so they are installed with it.
linkeddir = $(docdir)/source
nobase_linked_DATA = client/lib/armcld.h client/examples/gemm.c client/examples/detector_head.c \
	client/examples/detector_head.json client/examples/objects.c

# Settings that someone has changed outlive both an install and an uninstall.
install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(sysconfdir)" "$(DESTDIR)$(docdir)"
	test -e "$(DESTDIR)$(sysconfdir)/armcld.conf" || \
		$(INSTALL_DATA) $(srcdir)/packaging/armcld.conf "$(DESTDIR)$(sysconfdir)"
	$(INSTALL_DATA) $(srcdir)/docs/*.md "$(DESTDIR)$(docdir)"
	cd $(srcdir)/docs && for page in *.md; do \
		sed 's|](\.\./|](source/|g' "$$page" >"$(DESTDIR)$(docdir)/$$page" || exit; \
	done

uninstall-local:
	if cmp -s $(srcdir)/packaging/armcld.conf "$(DESTDIR)$(sysconfdir)/armcld.conf"; then \
		rm "$(DESTDIR)$(sysconfdir)/armcld.conf"; \
	fi
	for page in $(srcdir)/docs/*.md; do rm -f "$(DESTDIR)$(docdir)/$${page##*/}"; done

EXTRA_DIST += LICENSE bootstrap $(TEMPLATED:=.in) packaging/apt.sh packaging/armcld.conf \
	packaging/build-deb packaging/completion.bash packaging/debian packaging/release \
	packaging/phases.sh packaging/systemd/armcld.sysusers packaging/yocto
