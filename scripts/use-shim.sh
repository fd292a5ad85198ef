# Builds the host shim, and makes it the GPU of the script that sources this one. Needs Linux, g++ and make.

shim=$(realpath -m "${CARGO_TARGET_DIR:-target}/shim")
make --silent --jobs 2 --directory tests/shim OUT="$shim"
export LD_LIBRARY_PATH=$shim${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
# Without this, the real libraries of an installed PyTorch would come before the shim's.
export CATCHWISE_CUDA_LIBRARIES=$shim
