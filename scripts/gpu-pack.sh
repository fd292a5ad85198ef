#!/usr/bin/env bash
# Packs all that scripts/gpu-check.sh needs on a machine with no Rust and no network: the program, the specs,
# the benchmarks and the mined samples. The pack holds mined code, so keep it out of git.
set -euo pipefail

if [[ $# -lt 2 || ! -x $1 ]]; then
    echo "usage: $0 BINARY PACK.tar.xz [--set KEY=VALUE]..." >&2
    exit 2
fi
binary=$(realpath "$1") pack=$(realpath -m "$2")
shift 2
cd "$(dirname "$0")/.."
folder=$(mktemp -d)
trap 'rm -rf "$folder" "$pack.part"' EXIT

mine() {
    "$binary" run experiments/table2-gpu.toml --device cpu "$@"
}

# The usual cache keeps the wheels. It lends them to a new cache, which so gets only the steps that are needed.
step_folder=$(mine --step text "$@")
usual_cache=${step_folder%/steps/*}
mkdir "$folder/cache"
ln -s "$usual_cache/wheels" "$folder/cache/wheels"
for step in text dataset/pytorch dataset/tensorflow; do
    mine --cache "$folder/cache" --step "$step" "$@" >/dev/null
done
rm "$folder/cache/wheels"

cp "$binary" "$folder/catchwise"
cp -r experiments benches "$folder"
# The samples are cached under these settings, so the run must have the same.
for option in "$@"; do printf '%s\0' "$option"; done >"$folder/options"
git describe --always --dirty --abbrev=40 --exclude='*' >"$folder/commit" 2>/dev/null || true

mkdir -p "$(dirname "$pack")"
XZ_OPT=${XZ_OPT:--2 --threads=0} tar --create --xz --file "$pack.part" --directory "$folder" .
mv "$pack.part" "$pack"
echo "$pack: $(du -h "$pack" | cut -f1)"
