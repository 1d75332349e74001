# shellcheck shell=bash
# Runs a script's phase_NAME functions, for CI and the release checks.

# run_phases [NAME...]: runs those named, or all of $PHASES, and fails at the end if any did.
run_phases() {
    (($#)) || set -- "${PHASES[@]}"
    local phase started status result failed=0 table=()
    for phase; do
        declare -F "phase_$phase" >/dev/null || die "no phase '$phase'; there are: ${PHASES[*]}"
    done
    for phase; do
        echo "=== $phase"
        started=$SECONDS
        # Not "( ... ) || ...": that would switch errexit off inside the phase.
        set +e
        (
            set -e
            "phase_$phase"
        )
        status=$?
        set -e
        result=ok
        ((status == 0)) || result=FAILED failed=1
        table+=("$(printf '%-12s %-6s %4d s' "$phase" "$result" $((SECONDS - started)))")
        echo "=== ${table[-1]}"
    done
    printf '%s\n' "" "${table[@]}" "$(printf '%-19s %4d s' total "$SECONDS")"
    return "$failed"
}
