#!/usr/bin/env bash
# Does all that needs a real GPU, in under ten minutes and with no network. See docs/gpu.md.
set -uo pipefail

if [[ $# -lt 3 || ! -x $1 || ! -d $2 ]]; then
    echo "usage: $0 BINARY CACHE OUT [more arguments for \`catchwise run\`]" >&2
    echo "BINARY is a built catchwise, CACHE holds its mined samples, and OUT gets the logs and results." >&2
    exit 2
fi
binary=$(realpath "$1") cache=$2 out=$3 root=$(dirname "$0")/..
shift 3
mkdir -p "$out" || exit 2
failed=()

# PyTorch's wheels bring NVRTC and cuBLAS, in folders that the loader does not search.
wheels=$(python3 -c '
import nvidia, pathlib
print(":".join(str(lib) for root in nvidia.__path__ for lib in sorted(pathlib.Path(root).glob("*/lib"))))' 2>/dev/null)
if [[ -n $wheels ]]; then
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$wheels
fi

# step NAME SECONDS COMMAND...
step() {
    local name=$1 limit=$2 start=$SECONDS status
    shift 2
    echo "== $name"
    timeout --kill-after 3 "$limit" "$@" 2>&1 | tee "$out/$name.log"
    status=$?
    echo "== $name: status $status after $((SECONDS - start)) of $limit seconds"
    [[ $status == 0 ]] || failed+=("$name")
    return "$status"
}

# The speed of wrong kernels is of no interest.
step doctor 90 "$binary" doctor --device cuda || exit 1
step bench 60 "$binary" bench --device cuda
if timeout 30 python3 -c 'import torch; assert torch.cuda.is_available()' 2>/dev/null; then
    peer=(python3 "$root/benches/peer/torch_train.py" --device cuda)
    step peer-f32 70 "${peer[@]}"
    step peer-bf16 70 "${peer[@]}" --bf16
else
    echo "== peer: not run, since python3 has no PyTorch with CUDA"
fi
step ten-folds $((580 - SECONDS)) "$binary" run "$root/experiments/table2.toml" --device cuda \
    --cache "$cache" --out "$out/table2" --datasets pytorch --models proposed --threads 10 "$@"

if [[ ${#failed[@]} -gt 0 ]]; then
    echo "failed: ${failed[*]}"
    exit 1
fi
echo "every step passed in $SECONDS seconds"
