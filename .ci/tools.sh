# shellcheck shell=bash
# Tools from PyPI, pinned, in virtual environments outside the checkout.

tools=${ARMCLD_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/armcld-ci}

# need_venv NAME REQUIREMENT...: makes $tools/NAME, anew whenever the requirements change.
need_venv() {
    local venv=$tools/$1
    shift
    [ "$(cat "$venv/requirements" 2>/dev/null)" != "$*" ] || return 0
    need_packages python3-venv
    echo "Installing into $venv: $*"
    /usr/bin/python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --no-compile "$@"
    echo "$*" >"$venv/requirements"
}
