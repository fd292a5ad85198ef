#!/usr/bin/env bash
# Checks that the committed tables and figures are what the recorded predictions give, and that
# the real pipeline runs from wheels to tables.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --locked
catchwise=$(realpath "${CARGO_TARGET_DIR:-target}/debug/catchwise")
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -r experiments results "$copy"

for folder in results/*/; do
    (cd "$copy" && "$catchwise" report "experiments/$(basename "$folder").toml" >/dev/null)
done
diff -rq results "$copy/results"
diff -rq figures "$copy/figures"

"$catchwise" run experiments/quick.toml --device cpu --out "$copy/quick" \
    --set training.epochs=1 --set folds.count=3 --set models.proposed.pretraining.epochs=1 >/dev/null
# Two data sets and six models.
[[ $(grep -c ',auprc,' "$copy/quick/summary.csv") == 12 ]]
