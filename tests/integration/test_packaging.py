"""What `make install` puts in place: the libraries' symbols, the manual and the service."""

import os
import re
import subprocess

import pytest

import harness
from harness import BUILD, ROOT, require

MAN_PAGES = {"armcld": "armcld.8", "armclctl": "armclctl.1"}


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def make(*arguments):
    output("make", "-s", "-C", BUILD, *arguments, env=harness.environment({"MAKEFLAGS": None}))


def program(name):
    return BUILD / ("daemon" if name == "armcld" else "client") / name


def flags_in_help(*command):
    flags = set(re.findall(r"^  (--[a-z-]+)", output(*command, "--help"), re.M))
    assert "--socket" in flags
    return flags


def commands_in_help():
    commands = set(re.findall(r"^  ([a-z]+) ", output(program("armclctl"), "--help"), re.M))
    assert "infer" in commands
    return commands


def man_entries(page):
    """The first word of each tagged paragraph."""
    text = (BUILD / "packaging/man" / page).read_text().replace("\\-", "-")
    return set(re.findall(r"^\.TP\n\.B[IR]? (\S+)", text, re.M))


def complete(name, *words):
    script = """source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _armcld "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    source = BUILD / "packaging/completions" / name
    return set(output("bash", "-c", script, source, program(name), *words).split())


def exported(library):
    table = output("nm", "--dynamic", "--defined-only", BUILD / "client/.libs" / library)
    return {line.split()[-1].replace("@@", "@") for line in table.splitlines()}


def test_the_library_exports_the_listed_symbols():
    heading, _, *lines = (ROOT / "packaging/debian/libarmcld1.symbols").read_text().splitlines()
    listed = {line.split()[0] for line in lines if not line.startswith(" ARMCLD_")}
    assert {name for name in exported("libarmcld.so") if not name.startswith("ARMCLD_")} == listed
    soname = heading.split()[0]
    assert f"[{soname}]" in output("readelf", "--dynamic", BUILD / "client/.libs/libarmcld.so")


def test_the_library_exports_what_the_header_declares():
    header = re.sub(r"//.*|/\*[\s\S]*?\*/", "", (ROOT / "client/lib/armcld.h").read_text())
    declared = set(re.findall(r"\b(armcld_\w+)\(", header))
    names = {symbol.partition("@")[0] for symbol in exported("libarmcld.so")}
    assert {name for name in names if not name.startswith("ARMCLD_")} == declared


def test_the_library_needs_only_libc_and_protobuf_c():
    dynamic = output("readelf", "--dynamic", BUILD / "client/.libs/libarmcld.so")
    needed = set(re.findall(r"\(NEEDED\).*\[(lib[\w-]+)\.so", dynamic))
    assert needed - {"libasan", "libubsan", "libtsan"} == {"libc", "libprotobuf-c"}


def test_the_delegate_exports_its_two_entry_points():
    assert exported("libarmcld_delegate.so") == {
        "tflite_plugin_create_delegate",
        "tflite_plugin_destroy_delegate",
    }


@pytest.mark.parametrize("name", MAN_PAGES)
def test_man_pages_describe_exactly_the_flags(name):
    described = {entry for entry in man_entries(MAN_PAGES[name]) if entry.startswith("--")}
    assert described == flags_in_help(program(name))


def test_the_man_page_describes_every_command():
    assert commands_in_help() <= man_entries("armclctl.1")


def test_the_man_page_describes_exactly_the_settings():
    source = (ROOT / "daemon/server/config.c").read_text()
    keys = re.findall(r'(?:\] = \{|strcasecmp\(key, )"(\w+)"', source)
    assert man_entries("armcld.conf.5") == set(keys)


def test_the_sample_configuration_is_valid_with_its_examples_switched_on(tmp_path):
    sample = (ROOT / "packaging/armcld.conf").read_text()
    switched_on = re.sub(r"^#(\w)", r"\1", sample, flags=re.M)
    assert switched_on != sample
    for text in sample, switched_on:
        (tmp_path / "armcld.conf").write_text(text)
        output(program("armcld"), "--check-config", "--config", tmp_path / "armcld.conf")


@pytest.mark.parametrize("name", MAN_PAGES)
def test_completion_offers_every_flag(name):
    assert complete(name, "--") == flags_in_help(program(name))


def test_completion_follows_the_command():
    assert complete("armclctl", "") == commands_in_help()
    assert complete("armclctl", "--private", "in") == {"infer", "inspect"}
    assert complete("armclctl", "top", "--") == flags_in_help(program("armclctl"), "top")
    assert complete("armclctl", "bench", "--priority", "h") == {"high"}
    assert complete("armclctl", "bench", "--priority", "=", "l") == {"low"}
    # With nothing offered, bash completes file names.
    assert complete("armclctl", "--socket", "") == set()
    assert complete("armclctl", "infer", "") == set()


def configured(variable):
    rule = f"show: ; @echo $({variable})"
    return output("make", "-s", "--no-print-directory", "-C", BUILD, "--eval", rule, "show").strip()


@pytest.mark.slow
def test_changed_settings_outlive_install_and_uninstall(tmp_path):
    settings = tmp_path / configured("sysconfdir").lstrip("/") / "armcld.conf"
    make("install", f"DESTDIR={tmp_path}")
    settings.write_text("[daemon]\ndevice = Mali\n")
    make("install", f"DESTDIR={tmp_path}")
    make("uninstall", f"DESTDIR={tmp_path}")
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == [settings]
    assert "Mali" in settings.read_text()


def broken_links(pages):
    links = [
        (page, *target.partition("#")[::2])
        for page in pages
        for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text())
    ]
    assert links
    for page, name, anchor in links:
        target = page.parent / (name or page.name)
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
        anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
        if not target.exists() or (anchor and anchor not in anchors):
            yield f"{page.name}: {name}#{anchor}"


def test_the_manuals_links_work():
    assert not list(broken_links([ROOT / "README.md", *ROOT.glob("docs/*.md")]))


@pytest.mark.slow
def test_the_installed_manuals_links_work(tmp_path):
    make("install", f"DESTDIR={tmp_path}")
    assert not list(broken_links(list(tmp_path.rglob("*.md"))))


@pytest.fixture
def service(tmp_path):
    """The units side by side, naming the daemon of this build."""
    require(os.path.exists("/usr/bin/systemd-analyze"), "systemd-analyze")
    text = (BUILD / "packaging/systemd/armcld.service").read_text()
    (tmp_path / "armcld.service").write_text(
        text.replace(f"={configured('bindir')}/", f"={BUILD}/daemon/")
    )
    (tmp_path / "armcld.socket").write_text((ROOT / "packaging/systemd/armcld.socket").read_text())
    return tmp_path / "armcld.service"


@pytest.mark.slow
def test_systemd_has_no_complaint_about_the_units(service):
    command = ["systemd-analyze", "verify", "--man=no", service, service.with_suffix(".socket")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "armcld" not in done.stdout + done.stderr


@pytest.mark.slow
def test_the_sandbox_is_tight_and_leaves_gpus_reachable(service):
    report = output("systemd-analyze", "security", "--offline=true", "--threshold=25", service)
    assert float(re.search(r"exposure level .*: ([\d.]+)", report)[1]) <= 2.5
    unit = service.read_text()
    allowed = set(re.findall(r"^DeviceAllow=(\S+) rw$", unit, re.M))
    assert {"char-drm", "/dev/mali0", "/dev/kgsl-3d0", "char-nvidia*"} <= allowed
    assert not re.search(r"^(PrivateDevices|MemoryDenyWriteExecute)=", unit, re.M)
