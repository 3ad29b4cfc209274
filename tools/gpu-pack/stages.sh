# shellcheck shell=bash disable=SC2154
# For `run`: the stages. A step's own limit keeps one that hangs from taking the others' time.

stage_smoke() {
    local program
    for program in programs/*; do
        check "${program#*/}" 30 "$program"
    done
}

# figures LOG NAME: the time and the digest that a benchmark printed.
figures() {
    awk -F '\t' -v name="$2" '$1 == name { print $2, $3 }' "$results/logs/$1.log"
}

# Exact digests start with `#`. The others may differ in their fifth digit, and a NaN matches nothing.
digests_agree() {
    [[ $1 == \#* && $1 == "$2" ]] || { [[ $1$2 =~ ^[-+.e0-9]+$ ]] &&
        awk -v a="$1" -v b="$2" 'BEGIN { exit (a - b) ^ 2 > (1e-4 * b) ^ 2 }'; }
}

# benchmark NAME PROGRAM TARGET
benchmark() {
    local -r name=$1 program=$2 target=$3
    local ours theirs='' our_digest their_digest ratio='' result=alone remark="no baseline, so the result is unchecked"
    local -a size=()
    [ -z "$rehearsal" ] || size=(--small)
    is_late && row "$name" late && return
    if ! logged "$name" 30 env SYCLONE_DUMP="$results/syclone/$name" bin/gpu-benchmarks "${size[@]}" "$name"; then
        failed "$name"
        return
    fi
    read -r ours our_digest < <(figures "$name" "$name")

    if [[ -n $rehearsal && $program == cub ]]; then
        remark="CUB needs a real device"
    elif [ ! -x "$work/baselines/$program" ]; then
        :
    elif logged "$name.baseline" 30 env -C "$work/baselines" "./$program" "${size[@]}" "$name"; then
        read -r theirs their_digest < <(figures "$name.baseline" "$name")
        read -r ratio result < <(awk -v a="$ours" -v b="$theirs" -v most="$target" \
            'BEGIN { printf "%.2f %s\n", a / b, (a > most * b ? "slow" : "pass") }')
        remark=
        [ -z "$rehearsal" ] || result=pass
        digests_agree "$our_digest" "$their_digest" || result=FAIL remark="$our_digest is not $their_digest"
    else
        result=FAIL remark="the baseline failed"
        failed_logs+=("$name.baseline")
    fi
    row "$name" "$result" "$ours" "$theirs" "$ratio" "$target" "$remark"
}

stage_benchmarks() {
    local name program target
    if is_late; then
        row baselines late
    elif has nvcc; then
        build_baselines
    else
        skip baselines "there is no nvcc"
    fi
    logged workloads 10 bin/gpu-benchmarks --list || { failed workloads && return; }
    while read -r name program target; do
        benchmark "$name" "$program" "$target"
    done <"$results/logs/workloads.log"
}

# sanitize NAME TOOL COMMAND...
sanitize() {
    if is_late; then
        row "$1" late
    # Failed calls are left out, since syclone answers some, such as a lack of memory, by trying again.
    elif logged "$1" 40 compute-sanitizer --tool "$2" --error-exitcode 1 --report-api-errors no "${@:3}"; then
        row "$1" pass
    elif grep -q 'Device not supported' "$results/logs/$1.log"; then
        skip "$1" "compute-sanitizer does not support this device"
    else
        failed "$1"
    fi
}

# The tests choose their own devices, and fail if `cuda` is not among them.
declare -ar as_a_test=(env -u SYCLONE_DEVICE SYCLONE_TEST_BACKENDS=cuda SYCLONE_EXPECT_DEVICES=cuda
    'ONEAPI_DEVICE_SELECTOR=cuda:*;host:*;!check:*')

stage_sanitizer() {
    local tool
    [ -n "$rehearsal" ] && skip sanitizer "it needs a real device" && return
    has compute-sanitizer || { skip sanitizer "there is no compute-sanitizer" && return; }
    for tool in memcheck racecheck synccheck; do
        sanitize "$tool" "$tool" bin/gpu-benchmarks --small
    done
    # These index out of bounds on purpose, and no such access may happen.
    SYCLONE_EXPECT_DEVICES=cuda ONEAPI_DEVICE_SELECTOR='cuda:*;host:*;!check:*' \
        sanitize memcheck_of_panics memcheck tests/kernels panics::
}

stage_tests() {
    local suite
    for suite in kernels conformance library runtime math; do
        check "${suite}_tests" 150 "${as_a_test[@]}" "tests/$suite"
    done
    check random_kernels 60 "${as_a_test[@]}" ONEAPI_DEVICE_SELECTOR='cuda:*' tests/batch --nocapture
    if [ -n "$rehearsal" ]; then
        skip huge_range_tests "it needs a real device"
    else
        check huge_range_tests 60 "${as_a_test[@]}" tests/runtime --ignored ranges::
    fi
}

# Every `expect` line of the script is a pattern that the transcript must match.
stage_debugger() {
    local pattern
    [ -n "$rehearsal" ] && skip debugger "it needs a real device" && return
    has cuda-gdb || { skip debugger "there is no cuda-gdb" && return; }
    is_late && row debugger late && return
    SYCLONE_DEBUG=full logged debugger 45 cuda-gdb -batch -ex 'set cuda break_on_launch application' \
        -x debug.gdb bin/debuggee
    while read -r pattern; do
        grep -qE "$pattern" "$results/logs/debugger.log" || { failed debugger && return; }
    done < <(sed -n 's/^# expect //p' debug.gdb)
    row debugger pass
}

# The workloads have no baseline of their own here. Where they have just run on CUDA, that is their baseline.
time_on_vulkan() {
    local name ours theirs our_digest their_digest result
    local -a size=()
    [ -z "$rehearsal" ] || size=(--small)
    check vulkan_benchmarks 120 bin/gpu-benchmarks "${size[@]}"
    while IFS=$'\t' read -r name ours our_digest; do
        theirs='' result=alone
        if [ -e "$results/logs/$name.log" ] && read -r theirs their_digest < <(figures "$name" "$name"); then
            if digests_agree "$our_digest" "$their_digest"; then result=pass; else result=FAIL; fi
        fi
        row "vulkan_$name" "$result" "$ours" "$theirs"
    done < <(grep -s $'\t' "$results/logs/vulkan_benchmarks.log")
}

stage_vulkan() {
    local kind=gpu program suite
    [ -z "$rehearsal" ] || kind=cpu
    local -x SYCLONE_DEVICE=vulkan:$kind SYCLONE_EXPECT_DEVICES=vulkan:$kind SYCLONE_TEST_BACKENDS=vulkan
    local -x ONEAPI_DEVICE_SELECTOR="vulkan:$kind;host:*;!check:*"
    is_late && row vulkan late && return
    if ! logged vulkan_devices 60 env SYCLONE_LOG=debug bin/syclone devices; then
        # Only a run that asked for nothing else fails for want of a device.
        if [[ ${stages[*]} == vulkan ]]; then failed vulkan_devices; else skip vulkan "see vulkan_devices.log"; fi
        return
    fi
    [[ ${stages[*]} != vulkan ]] || device=$(sed -n 's/  (default)$//p' "$results/logs/vulkan_devices.log")
    for program in programs/*; do
        if [[ $program == */library ]] && grep -qE '^ +lacks +f64(,|$)' "$results/logs/vulkan_devices.log"; then
            skip vulkan_library "it needs f64"
        else
            check "vulkan_${program#*/}" 30 "$program"
        fi
    done
    time_on_vulkan
    for suite in conformance kernels library runtime math batch; do
        check "vulkan_${suite}_tests" 300 env -u SYCLONE_DEVICE "tests/$suite"
    done
}
