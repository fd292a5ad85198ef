#!/usr/bin/env bash
# Installs the program away from the checkout, and uses it as a new user would.
#
# Usage: test-install.sh [package|git] [options of cargo install]
set -euo pipefail
cd "$(dirname "$0")/.."

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
# The dev profile reuses the dependencies that the tests have built.
CARGO_TARGET_DIR=$(realpath "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR

if [[ ${1:-package} == git ]]; then
    origin=(--git "file://$PWD" --rev "$(git rev-parse HEAD)")
else
    cargo package --quiet --locked --no-verify --allow-dirty --target-dir "$folder"
    # The libraries' packages stand in for the registry that they would be published to.
    for package in "$folder"/package/catchwise-*.crate; do
        tar -xzf "$package" -C "$folder"
        unpacked=$(basename "$package" .crate)
        if [[ ${unpacked%-*} == catchwise ]]; then
            origin+=(--path "$folder/$unpacked")
        else
            origin+=(--config "patch.crates-io.${unpacked%-*}.path='$folder/$unpacked'")
            origin+=(--config "profile.dev.package.${unpacked%-*}.opt-level=0")
        fi
    done
fi
cd "$folder"
# Unoptimised, our own code compiles in a third of the time.
cargo install --locked --debug --config profile.dev.package.catchwise.opt-level=0 --root installed "${origin[@]}" "${@:2}"
rm -rf package catchwise-*
export PATH=$folder/installed/bin:$PATH CATCHWISE_CACHE=$folder/cache

catchwise init study
cd study
# Unoptimised, its whole training would take a quarter of an hour.
catchwise run starter.toml --out short \
    --set training.epochs=1 --set models.proposed.pretraining.epochs=1 --set folds.count=3
[[ $(grep -c ',auprc,' short/summary.csv) == 3 ]]

printf 'try:\n    port = settings["port"]\nexcept:\n    port = 80\n' >example.py
catchwise suggest example.py >findings || [[ $? == 1 ]]
grep -F '`KeyError`' findings
catchwise completions bash | bash -n
