if INSTALL_UNITS
nodist_systemdsystemunit_DATA = packaging/systemd/armcld.service
dist_systemdsystemunit_DATA = packaging/systemd/armcld.socket
nodist_sysusers_DATA = packaging/systemd/armcld.conf
endif
CLEANFILES += packaging/systemd/armcld.service packaging/systemd/armcld.conf

packaging/systemd/armcld.service: packaging/systemd/armcld.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	sed -e 's|@bindir[@]|$(bindir)|g' -e 's|@sysconfdir[@]|$(sysconfdir)|g' $< >$@

packaging/systemd/armcld.conf: packaging/systemd/armcld.sysusers
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $< >$@

EXTRA_DIST += LICENSE bootstrap packaging/apt.sh packaging/stages.sh packaging/build-deb \
	packaging/debian packaging/release packaging/yocto \
	packaging/systemd/armcld.service.in packaging/systemd/armcld.sysusers
