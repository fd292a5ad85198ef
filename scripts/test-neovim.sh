#!/usr/bin/env bash
# Types into a real Neovim that has the set-up of docs/suggest.md. Needs Neovim 0.11, or micromamba to install it.
set -euo pipefail
cd "$(dirname "$0")/.."

target=$(realpath "${CARGO_TARGET_DIR:-target}")
cargo build --locked
export PATH=$target/debug:$target/tools/neovim/bin:$PATH
if ! nvim --clean --headless +'if has("nvim-0.11") | quit | else | cquit | endif' 2>/dev/null; then
    micromamba create --yes --quiet --prefix "$target/tools/neovim" --channel conda-forge 'nvim>=0.11'
    hash -r
fi

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
sed -n '/^```lua$/,/^```$/{/^```/!p}' docs/suggest.md >"$folder/init.lua"
script=$PWD/scripts/neovim.lua
cd "$folder"
XDG_STATE_HOME=$folder XDG_DATA_HOME=$folder XDG_CONFIG_HOME=$folder nvim --clean -l "$script"
python3 -m py_compile shop/buy.py
