#!/usr/bin/env bash
# Packs real samples, and runs scripts/gpu-check.sh to its end on the host shim, at a tiny size.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --locked
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

settings=(
    'corpus.only=["torchrl","tf-keras"]' labels.min_samples=8 folds.count=3 storage=exact
    training.epochs=1 training.max_tokens=4 models.proposed.pretraining.epochs=1
)
for model in proposed bilstm transformer; do
    settings+=("models.$model."{encoder.vocabulary=300,encoder.width=8,classifier.hidden=8})
done
settings+=(models.{proposed,transformer}.encoder.{layers=1,heads=1,feed_forward=8} models.{proposed,bilstm}.classifier.lstm=4)
XZ_OPT=-0 scripts/gpu-pack.sh "${CARGO_TARGET_DIR:-target}/debug/catchwise" "$folder/pack.tar.xz" "${settings[@]/#/--set=}"

source scripts/use-shim.sh
echo "2 1" >"$folder/lengths.txt"
# scripts/test-shim.sh checks a GPU with clusters, so this one is older.
SHIM_ARCHITECTURE=86 GPU_CHECK_SMALL_MODELS=transformer GPU_CHECK_LARGE_MODEL=bilstm GPU_CHECK_FOLDS=2 \
    GPU_CHECK_LENGTHS=$folder/lengths.txt scripts/gpu-check.sh "$folder/pack.tar.xz" "$folder/results.tar.gz"

# With its arguments swapped, the script must refuse, and keep both files.
before=$(cksum "$folder"/*.tar.*)
scripts/gpu-check.sh "$folder/results.tar.gz" "$folder/pack.tar.xz" 2>/dev/null && exit 1
scripts/gpu-check.sh "$folder/lengths.txt" "$folder/results.tar.gz" 2>/dev/null && exit 1
[[ $(cksum "$folder"/*.tar.*) == "$before" ]]

cd "$folder"
tar -xzf results.tar.gz
# There are two data sets and three models.
[[ $(grep -c ',auprc,' gpu-results/side-by-side/summary.csv) == 6 ]]
provenance=gpu-results/side-by-side/provenance/pytorch/proposed.json
grep -qF 'cuda: host shim (not a GPU)' $provenance
grep -qF '"precision": "tf32"' $provenance
grep -qF '| `transformer` | 2 |' gpu-results/logs/speeds.log
