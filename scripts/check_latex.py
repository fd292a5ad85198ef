"""Checks that pdfLaTeX prints the numbers of each table, with their signs.

    check_latex.py TABLE.tex...

The numbers to expect are those of the Markdown file beside each table.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

MINUS = "\N{MINUS SIGN}"
# A page holds one table, and is large enough that none runs off it.
PREAMBLE = r"""\documentclass{article}
\usepackage{booktabs}
\pdfpagewidth=30in \pdfpageheight=30in \textwidth=28in \textheight=28in
\pagestyle{empty}
\renewcommand{\thetable}{}
"""


def numbers(text: str) -> Counter[str]:
    return Counter(re.findall(rf"(?:[-{MINUS}]|< ?)?\d+(?:[.,]\d+)*", text.replace("\\", "")))


def printed_pages(tables: list[Path]) -> list[str]:
    body = "".join(table.read_text(encoding="utf-8") + "\\clearpage\n" for table in tables)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "tables.tex")
        source.write_text(rf"{PREAMBLE}\begin{{document}}{body}\end{{document}}", encoding="utf-8")
        latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", source.name]
        compiled = subprocess.run(latex, cwd=folder, capture_output=True, check=False)
        if compiled.returncode != 0:
            sys.exit(compiled.stdout.decode(errors="replace")[-1000:])
        reader = ["pdftotext", "-layout", "-enc", "UTF-8", "tables.pdf", "-"]
        return subprocess.check_output(reader, cwd=folder, encoding="utf-8").split("\f")[:-1]


def main() -> None:
    tables = [Path(argument) for argument in sys.argv[1:]]
    read: Counter[str] = Counter()
    for table, page in zip(tables, printed_pages(tables), strict=True):
        expected = numbers(table.with_suffix(".md").read_text(encoding="utf-8"))
        printed = numbers(page)
        if printed != expected:
            lost, added = list(expected - printed), list(printed - expected)
            sys.exit(f"{table}: the PDF lacks {lost}, and has {added} instead")
        read += printed
    negative = sum(count for number, count in read.items() if number.startswith(MINUS))
    if not negative:
        sys.exit("no table has a negative number, so signs went unchecked")
    print(f"{len(tables)} tables print their {read.total()} numbers, {negative} of them negative")


if __name__ == "__main__":
    main()
