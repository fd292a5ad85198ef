#!/usr/bin/env bash
# Compiles every kernel for sm_80 and sm_90 with the real NVRTC. Needs pip, and no GPU.
set -euo pipefail
cd "$(dirname "$0")/.."

wheel=$(realpath -m "${CARGO_TARGET_DIR:-target}/nvrtc")
libraries=$wheel/nvidia/cu13/lib
if [[ ! -e $libraries/libnvrtc.so.13 ]]; then
    python3 -m pip install --quiet --no-deps --only-binary=:all: --upgrade --target "$wheel" \
        'nvidia-cuda-nvrtc==13.0.*'
fi
# This name is tried first, so it keeps a toolkit on the machine from being tested instead.
ln -sf libnvrtc.so.13 "$libraries/libnvrtc.so"

LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} cargo test --lib -- --ignored nvrtc_
