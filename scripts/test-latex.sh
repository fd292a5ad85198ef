#!/usr/bin/env bash
# Compiles every table under results/ with pdfLaTeX, and reads its numbers back from the PDF.
# Then it does the same with titles that hold characters which pdfLaTeX lacks.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v pdflatex >/dev/null || ! command -v pdftotext >/dev/null || ! kpsewhich booktabs.sty >/dev/null; then
    apt-get update && apt-get install --yes --no-install-recommends texlive-latex-recommended poppler-utils
fi
python3 scripts/check_latex.py results/*/*.tex
cargo test --locked --test it -- --ignored latex::
