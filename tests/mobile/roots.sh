# shellcheck shell=bash
# Debian roots with a Mesa or a PoCL that is newer than the host's, or for another CPU. They are only
# unpacked, never installed, and are kept under $work between runs.

work=${ARMCLD_MOBILE_DIR:-/var/tmp/armcld-mobile}

# need_unpacked NAME SUITE ARCHITECTURE PACKAGE...: the suite's backports win where it has them.
need_unpacked() {
    local folder=$work/$1 suite=$2 recipe="${*:2}" IFS=, name
    local mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}
    [ "$(cat "$folder.recipe" 2>/dev/null)" != "$recipe" ] || return 0
    need_packages mmdebstrap debian-archive-keyring
    echo "Unpacking $folder"
    rm -rf --one-file-system "$folder" "$folder.recipe"
    mkdir -p "$work"
    local sources=("deb $mirror $suite main")
    [[ $recipe != *mesa* ]] || sources+=("deb $mirror $suite-backports main")
    mmdebstrap --quiet --variant=extract --skip=check/qemu --architectures="$3" --include="${*:4}" \
        --aptopt="APT::Default-Release \"/^$suite(-backports)?\$/\"" "$suite" "$folder" "${sources[@]}"
    mkdir -p "$folder/proc"
    for name in lib lib64 bin; do
        [ -e "$folder/$name" ] || [ ! -d "$folder/usr/$name" ] || ln -s "usr/$name" "$folder/$name"
    done
    echo "$recipe" >"$folder.recipe"
}
