# shellcheck shell=bash disable=SC2154
# For `run`: steps within the time limit, the table, and the archive.

declare -i failures=0 step_process=0
declare -a failed_logs=()
declare device="no device"

format_row() {
    printf '%-28s %-8s %12s %12s %6s %6s  %s\n' "$@" | sed 's/ *$//'
}

# row NAME RESULT [SYCLONE BASELINE RATIO TARGET REMARK]
row() {
    format_row "$@" | tee -a "$work/rows"
    [[ $2 != FAIL && $2 != late ]] || failures+=1
}

# skip NAME REASON
skip() {
    row "$1" skipped "" "" "" "" "$2"
}

is_late() {
    ((SECONDS >= limit))
}

# logged LOG SECONDS COMMAND...: runs a command for at most that long, and not past the run's limit.
logged() {
    local -r log=$results/logs/$1.log
    local -i seconds=$(($2 < limit - SECONDS ? $2 : limit - SECONDS)) status=124
    if ((seconds > 0)); then
        # In the background, so that a signal to this script is handled at once.
        timeout --kill-after 3 "$seconds" "${@:3}" >>"$log" 2>&1 </dev/null &
        step_process=$!
        wait "$step_process"
        status=$? step_process=0
    fi
    case $status in
    0) ;;
    124) echo "[it ran out of time, after $((seconds > 0 ? seconds : 0)) s]" >>"$log" ;;
    *) echo "[it ended with status $status]" >>"$log" ;;
    esac
    return "$status"
}

# failed NAME: for a step whose log has that name.
failed() {
    row "$1" FAIL
    failed_logs+=("$1")
}

# check NAME SECONDS COMMAND...
check() {
    if is_late; then row "$1" late; elif logged "$@"; then row "$1" pass; else failed "$1"; fi
}

# Only the end of a remote command's output may be shown, so the table comes last.
finish() {
    local name log
    local -r archive=$out/syclone-gpu-results.tar.gz
    ((step_process == 0)) || kill "$step_process" 2>/dev/null
    for name in "${failed_logs[@]}"; do
        printf '\n--- the end of logs/%s.log\n' "$name"
        grep -v '^$' "$results/logs/$name.log" | tail -n 12 | cut -c 1-200
    done
    {
        printf '\nOn %s\n' "$device"
        [ -z "$rehearsal" ] || echo "A rehearsal: the driver is no GPU, and these times mean nothing."
        format_row check result 'syclone, us' 'baseline, us' ratio target
        cat "$work/rows"
        echo "$failures failed or were left out, in $SECONDS s."
    } | tee "$results/table.txt"
    for log in "$results"/logs/*.log; do
        [ -e "$log" ] && tail -c 1M "$log" >"$work/end" && mv "$work/end" "$log"
    done
    tar -C "$work" -czf "$archive" "${results##*/}" && echo "The logs and generated code are in $archive" ||
        failures+=1
    rm -rf "$work"
    exit $((failures > 0))
}
