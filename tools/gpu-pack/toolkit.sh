# shellcheck shell=bash disable=SC2154
# For `run`: finds NVIDIA's driver and tools, and builds the baselines.

declare driver=
PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin:/usr/local/nvidia/bin

has() {
    command -v "$1" >/dev/null
}

# A container often has the driver in a folder that the loader has not been told of.
find_driver() {
    local folder
    local -a folders
    IFS=: read -ra folders <<<"${LD_LIBRARY_PATH:-}"
    folders+=(/usr/local/nvidia/{lib64,lib} "/usr/lib/$(uname -m)-linux-gnu"{,/nvidia/current} /usr/lib64
        /usr/lib /usr/lib/wsl/lib /run/opengl-driver/lib)
    # The loader's cache is only the last resort.
    mapfile -t -O "${#folders[@]}" folders < <(/sbin/ldconfig -p 2>/dev/null | sed -n 's|.*=> \(.*\)/libcuda.so.1$|\1|p')
    # The toolkit's stub opens no device.
    for folder in "${folders[@]}"; do
        [[ -e $folder/libcuda.so.1 && $(realpath "$folder/libcuda.so.1") != */stubs/* ]] || continue
        driver=$(realpath -s "$folder/libcuda.so.1")
        export LD_LIBRARY_PATH=${driver%/*}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        return 0
    done
    return 1
}

describe_machine() {
    echo "driver: $(realpath "$driver")"
    cat version
    uname -a
    ! has nvcc || nvcc --version
    ! has nvidia-smi || timeout 10 nvidia-smi
    device=$(timeout 30 bin/gpu-benchmarks --small launch_chain 2>&1 | sed -n 's/^on //p')
    device=${device:-no device}
}

# The test driver knows little more PTX than syclone writes. So a shuffle loses its unused predicate,
# arithmetic keeps denormals, and two words are joined by a shift.
simplify_ptx() {
    sed -i -E 's/\|%p[0-9]+//; s/\b(add|sub|mul|fma\.rn)\.ftz/\1/
        s/bfi\.b64\s+(\S+), (\S+), (\S+), 32, 32;/shl.b64 \1, \2, 32; or.b64 \1, \1, \3;/' "$@"
}

# Builds every baseline at once. One that fails leaves only its own rows without a ratio.
build_baselines() {
    local name
    local -r to=$work/baselines
    local -a module=(-cubin -arch=native) program=(-arch=native)
    local -ar host=(-O2 -std=c++17 -Xcompiler -ffp-contract=off -Xlinker "$driver")
    local -A builds
    [ -z "$rehearsal" ] || module=(-ptx -arch=sm_75) program=(-arch=sm_90)
    build() {
        logged "build_$1" 100 nvcc "${@:3}" "baselines/$2" -o "$to/$1" &
        builds[$1]=$!
    }
    build kernels kernels.cu "${module[@]}" --fmad=false
    build strict float_modes.cu "${module[@]}" --fmad=false
    build fast float_modes.cu "${module[@]}" --use_fast_math
    build driver driver.cpp "${host[@]}" -cudart none
    build cub cub.cu "${host[@]}" "${program[@]}"
    for name in kernels strict fast driver cub; do
        if wait "${builds[$name]}"; then row "build_$name" pass; else failed "build_$name"; fi
    done
    [ -z "$rehearsal" ] || simplify_ptx "$to"/{kernels,strict,fast} 2>/dev/null
    cp "$to"/{kernels,strict,fast} "$results/baselines" 2>/dev/null
}
