"""Lets CPython judge the cases of `dead-handler`, and the rule's list of built-in names.

The Rust tests hold the rule to the same cases, in tests/fixtures/suggest/dead.toml.
"""

import builtins
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
CASES = tomllib.loads((ROOT / "tests/fixtures/suggest/dead.toml").read_text())


def reaches_last_clause(folder: Path, case: dict[str, Any], clauses: list[str], imports: str = "") -> bool:
    handlers = "".join(f"except {types}:\n    print({index})\n" for index, types in enumerate(clauses, 1))
    code = f"{imports}{CASES['opening']}{case.get('before', '')}\ntry:\n    {case['body']}\n{handlers}"
    compile(code, "main.py", "exec")
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, check=False
    )
    return run.stdout == f"{len(clauses)}\n"


def check_cases(folder: Path) -> None:
    (folder / "errors.py").write_text(CASES["errors"])
    for case in CASES["case"]:
        clauses = case["clauses"]
        assert reaches_last_clause(folder, case, clauses) == ("message" not in case), case
        if fixed := case.get("fixed"):
            # The opening imports every other module that a fix names.
            imports = "import queue\n" if fixed.startswith("queue.") else ""
            assert reaches_last_clause(folder, case, [*clauses[:-1], fixed], imports), case


def check_builtins() -> None:
    source = (ROOT / "crates/python/src/digest/meanings.rs").read_text()
    [listed] = re.findall(r'OTHER_BUILTINS: &str = "([^"]*)"', source)
    actual = {
        name
        for name, value in vars(builtins).items()
        if not (isinstance(value, type) and issubclass(value, BaseException) or name.startswith("_"))
    }
    assert set(listed.replace("\\", "").split()) == actual - {"True", "False", "None"}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        check_cases(Path(temporary))
    check_builtins()
    print(f"CPython agrees on all {len(CASES['case'])} cases of dead-handler.")
