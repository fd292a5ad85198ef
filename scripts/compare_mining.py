"""Hold `catchwise mine` to CPython's parser, statement by statement.

    catchwise mine WHEEL... | python3.14 scripts/compare_mining.py WHEEL...

Both must find the same statements, with the same `nested`, and each mined body must parse to
the tree of the original. A folder may stand for a wheel. Files that CPython rejects are left out.
"""

import ast
import json
import sys
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

TRY = (ast.Try, ast.TryStar)
Statement = tuple[int, bool, str]


def python_files(source: Path) -> Iterator[tuple[str, bytes]]:
    if source.is_dir():
        for path in source.rglob("*.py"):
            yield path.relative_to(source).as_posix(), path.read_bytes()
    else:
        with zipfile.ZipFile(source) as wheel:
            for name in wheel.namelist():
                if name.endswith(".py"):
                    yield name, wheel.read(name)


def statements(module: ast.Module) -> set[Statement]:
    found = set()
    for node in ast.walk(module):
        if isinstance(node, TRY) and node.handlers:
            body = ast.Module(node.body, [])
            nested = any(isinstance(inner, TRY) for inner in ast.walk(body))
            found.add((node.lineno, nested, ast.dump(body)))
    return found


def tree(body: str) -> str:
    try:
        return ast.dump(ast.parse(body))
    except SyntaxError as error:
        return str(error)


def main() -> int:
    warnings.simplefilter("ignore")
    mined: dict[tuple[str, str], set[Statement]] = defaultdict(set)
    for row in map(json.loads, sys.stdin):
        mined[row["source"], row["path"]].add((row["line"], row["nested"], tree(row["body"])))
    same = different = 0
    for source in sys.argv[1:]:
        for path, text in python_files(Path(source)):
            try:
                expected = statements(ast.parse(text)) if b"except" in text else set()
            except SyntaxError:
                continue
            same += len(expected & mined[source, path])
            for line in sorted({line for line, _, _ in expected ^ mined[source, path]}):
                different += 1
                print(f"{source}/{path}:{line}: differs")
    print(f"{same} statements agree, {different} differ")
    return 1 if different or not same else 0


if __name__ == "__main__":
    sys.exit(main())
