#!/usr/bin/env bash
# Does all that needs a real GPU, with no network, and leaves one archive of logs and results. See docs/gpu.md.
set -uo pipefail

if [[ $# != 2 || ! -f $1 ]]; then
    echo "usage: $0 PACK.tar.xz RESULTS.tar.gz" >&2
    echo "Make the pack with \`just gpu-pack\`, on a machine with Rust and a network." >&2
    exit 2
fi
# The defaults suit a large GPU. A test on the host shim asks for less.
small_models=${GPU_CHECK_SMALL_MODELS:-bilstm,transformer,proposed}
large_model=${GPU_CHECK_LARGE_MODEL:-encoder-12}
folds=${GPU_CHECK_FOLDS:-10}
limit=${GPU_CHECK_SECONDS:-570}

refuse() {
    echo "$1" >&2
    exit 2
}

pack=$(realpath "$1") archive=$(realpath -m "$2")
[[ $archive == *.tar.gz && ! -d $archive ]] || refuse "$2 cannot take the results; name a file that ends in .tar.gz"
folder=$(mktemp -d) || exit 2
trap 'rm -rf "$folder"' EXIT
tar --extract --file "$pack" --directory "$folder" && [[ -x $folder/catchwise && -f $folder/options ]] ||
    refuse "$1 is not a pack; make one with \`just gpu-pack\`"
mkdir -p "$(dirname "$archive")" && touch "$archive.part" || refuse "cannot write $2; name a file in another folder"
lengths=$(realpath -m "${GPU_CHECK_LENGTHS:-$folder/benches/peer/lengths.txt}")
out=$folder/gpu-results
mkdir -p "$out/logs"

# Whatever has finished is kept, even if a step fails or the script is stopped.
finish() {
    if tar --create --gzip --file "$archive.part" --directory "$folder" gpu-results && mv "$archive.part" "$archive"; then
        rm -rf "$folder"
        echo "the logs and results are in $archive"
    else
        echo "cannot write $archive; the logs and results are in $out" >&2
        exit 2
    fi
}
trap finish EXIT
trap 'kill $(jobs -p) 2>/dev/null; exit 130' INT TERM

cd "$folder" && mapfile -d '' options <options || exit 2
CATCHWISE_COMMIT=$(<commit)
export CATCHWISE_COMMIT PYTHONUNBUFFERED=1
failed=()

# step NAME SECONDS COMMAND...: a step has a limit of its own, so that one which hangs does not cost all the time.
step() {
    local name=$1 seconds=$2 start=$SECONDS status
    shift 2
    seconds=$((seconds < limit - start ? seconds : limit - start))
    echo "== $name"
    # To `timeout`, 0 would mean no limit. Waiting for a job lets a signal through at once.
    timeout --kill-after 3 $((seconds > 0 ? seconds : 1)) "$@" 2>&1 | tee "$out/logs/$name.log" &
    wait %%
    status=$?
    echo "== $name: status $status after $((SECONDS - start)) seconds" | tee -a "$out/logs/steps.log"
    [[ $status == 0 ]] || failed+=("$name")
    return "$status"
}

# train NAME THREADS: runs the experiment with no trained step cached.
train() {
    cp -r cache "cache-$1"
    step "$1" 150 ./catchwise run experiments/table2-gpu.toml --device cuda --cache "cache-$1" --out "$out/$1" --threads "$2" "${options[@]}"
}

command -v nvidia-smi >/dev/null && nvidia-smi >"$out/logs/nvidia-smi.log"
# The speed of wrong kernels is of no interest.
step doctor 240 ./catchwise doctor --device cuda || exit 1
train side-by-side "$folds"

bench=(./catchwise bench --device cuda --lengths "$lengths")
step bench-alone 90 "${bench[@]}" --models "$small_models,$large_model"
step bench-side-by-side 90 "${bench[@]}" --models "$small_models" --threads "$folds"
if python3 -c 'import sys, torch; sys.exit(not torch.cuda.is_available())' 2>/dev/null; then
    # Each model has a process of its own, since a graph that cannot be captured may spoil the whole context.
    peer=(python3 benches/peer/torch_gpu.py --lengths "$lengths")
    step "peer-$large_model" 120 "${peer[@]}" --models "$large_model"
    for model in ${small_models//,/ }; do
        step "peer-$model" 120 "${peer[@]}" --models "$model" --folds "1,$folds"
    done
else
    echo "== peer: not run, since python3 has no PyTorch with CUDA" | tee -a "$out/logs/steps.log"
fi

train one-by-one 1
step same-predictions 10 diff -rq "$out"/{side-by-side,one-by-one}/predictions
# The table is worth having even when the time is up.
limit=$((SECONDS + 10))
step speeds 10 python3 benches/gpu_table.py "$lengths" "$out"/logs/*.log

if [[ ${#failed[@]} -gt 0 ]]; then
    echo "failed: ${failed[*]}"
    exit 1
fi
echo "every step passed in $SECONDS seconds"
