# shellcheck shell=bash
# Completion for armcld and armclctl. Commands and options come from --help, so they never lag.

_armcld() {
    local program=$1 current=$2 previous=$3 word command=() commands
    # Bash splits --option=value into three words.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $current != = ]] || current=

    commands=$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p')
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ ${#command[@]} == 0 && $commands && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]]; then
            command=("$word")
        fi
    done
    local help choices=
    help=$("$program" "${command[@]}" --help 2>/dev/null)

    if [[ $previous == --priority ]]; then
        choices='high normal low'
    elif [[ $previous == --detector ]]; then
        choices='auto ssd faster_rcnn yolov5 yolov8 yolo11 yolox'
    elif [[ $previous == --fit ]]; then
        choices='stretch letterbox corner'
    elif [[ $previous == --log-level ]]; then
        choices='error warning info debug'
    elif [[ $previous == --device ]]; then
        choices='gpu cpu'
    elif [[ $previous == --as ]]; then
        choices='mali-g610 mali-g57 mali-g52 adreno-630 adreno-660 adreno-740 adreno-750'
        choices+=' cortex-a76 cortex-a53 h100 x86-avx2'
    elif [[ $previous == --* && $help == *$'\n'"  $previous "[[:upper:]]* ]]; then
        : # Another option's value: no choices, so bash offers files.
    elif [[ $current == -* || -z $commands ]]; then
        choices=$(sed -n 's/^  \(--[a-z-]*\).*/\1/p' <<<"$help")
    elif ((${#command[@]} == 0)); then
        choices=$commands
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _armcld armcld armclctl
