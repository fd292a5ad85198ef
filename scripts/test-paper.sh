#!/usr/bin/env bash
# Checks that the committed paper is what its source and results/ give, and has 5 to 8 pages.
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
    echo "paper/paper.pdf $1" >&2
    exit 1
}

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
just paper "$folder/paper.pdf"

# Another release of Typst writes other bytes.
version=$(typst --version | cut -d' ' -f2)
grep -aqF "(Typst $version)" paper/paper.pdf || fail "was not built with this Typst, $version; install the release that the justfile names"
cmp -s "$folder/paper.pdf" paper/paper.pdf || fail "is out of date; run \`just paper\` and commit it"

pages=$(grep -aoE '/Type ?/Page\b' paper/paper.pdf | wc -l)
((pages >= 5 && pages <= 8)) || fail "has $pages pages, but must have 5 to 8"
