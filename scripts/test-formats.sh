#!/usr/bin/env bash
# Checks the spec schema and the TensorBoard files with outside readers. Needs Python 3.11 with venv.
set -euo pipefail
cd "$(dirname "$0")/.."

target=${CARGO_TARGET_DIR:-target}
cargo build --locked
python3 -m venv "$target/formats"
"$target/formats/bin/pip" install --quiet 'jsonschema==4.*' 'tensorboard==2.*'
"$target/formats/bin/python" scripts/check_formats.py "$target/debug/catchwise"
