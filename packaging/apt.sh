# shellcheck shell=bash
# Installs Debian and Ubuntu packages, for ./bootstrap, CI and the release checks.

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# need_packages NAME...: installs those that are missing, and says which.
need_packages() {
    # Elsewhere, configure names whatever is missing.
    command -v apt-get >/dev/null || return 0

    local name missing=() sudo=()
    for name; do
        dpkg-query -W -f '${db:Status-Status}\n' "$name" 2>/dev/null | grep -x installed >/dev/null ||
            missing+=("$name")
    done
    ((${#missing[@]})) || return 0

    if ((EUID != 0)); then
        command -v sudo >/dev/null ||
            die "there is no sudo; as root, run: apt-get install ${missing[*]}"
        sudo=(sudo)
    fi
    echo "Installing: ${missing[*]}"
    # One unreachable repository should not stop an install from the others.
    "${sudo[@]}" apt-get -qq update || true
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 \
        -o Dpkg::Use-Pty=0 install --no-install-recommends "${missing[@]}" >/dev/null ||
        die "could not install: ${missing[*]}"
}
