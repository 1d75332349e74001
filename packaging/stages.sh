# shellcheck shell=bash
# Runs a script's stage_NAME functions, for CI and the release checks.

# run_stages [NAME...]: runs those named, or all of $STAGES, and fails at the end if any did.
run_stages() {
    (($#)) || set -- "${STAGES[@]}"
    local stage started status result failed=0 table=()
    for stage; do
        declare -F "stage_$stage" >/dev/null || die "no stage '$stage'; there are: ${STAGES[*]}"
    done
    for stage; do
        echo "=== $stage"
        started=$SECONDS
        # Not "( ... ) || ...": that would switch errexit off inside the stage.
        set +e
        (
            set -e
            "stage_$stage"
        )
        status=$?
        set -e
        result=ok
        ((status == 0)) || result=FAILED failed=1
        table+=("$(printf '%-12s %-6s %4d s' "$stage" "$result" $((SECONDS - started)))")
        echo "=== ${table[-1]}"
    done
    printf '%s\n' "" "${table[@]}" "$(printf '%-19s %4d s' total "$SECONDS")"
    return "$failed"
}
