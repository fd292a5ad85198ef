#!/usr/bin/env bash
# Tests the CUDA code with no GPU, on the host shim of tests/shim. Needs Linux, g++ and make.
set -euo pipefail
cd "$(dirname "$0")/.."

shim=$(realpath -m "${CARGO_TARGET_DIR:-target}/shim")
make --silent --jobs 2 --directory tests/shim OUT="$shim"
export LD_LIBRARY_PATH=$shim${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} CATCHWISE_TEST_CUDA=1
# Without this, the real libraries of an installed PyTorch would come before the shim's.
export CATCHWISE_CUDA_LIBRARIES=$shim

cargo test --lib -- ops:: models:: train::
cargo test --test it -- --include-ignored cuda::
