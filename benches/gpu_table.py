"""Prints a table of the speeds that `catchwise bench` and the PyTorch peer wrote to their logs.

The peer's figure for a model is the best of its ways. A time is that of one step, so with several folds
side by side it is the time for all of them, divided by the number of steps that they take together.
"""

import argparse
import json
from pathlib import Path

PEER = "PyTorch"


def read_speeds(logs: list[Path]) -> dict[tuple[str, int], dict[str, float]]:
    """Returns tokens a second by model and number of folds, then by our precision or by `PEER`."""
    speeds: dict[tuple[str, int], dict[str, float]] = {}
    lines = (line for log in logs for line in log.read_text().splitlines())
    for row in (json.loads(line) for line in lines if line.startswith('{"')):
        columns = speeds.setdefault((row["model"], row["folds"]), {})
        column = row.get("precision", PEER)
        columns[column] = max(columns.get(column, 0.0), row["tokens_per_second"])
    return speeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lengths", type=Path, help="the batches that were timed")
    parser.add_argument("logs", type=Path, nargs="+")
    args = parser.parse_args()
    batches = [line.split() for line in args.lengths.read_text().splitlines() if line.strip()]
    tokens_per_step = sum(int(length) for batch in batches for length in batch) / len(batches)
    speeds = read_speeds(args.logs)
    if not speeds:
        parser.error("the logs hold no speeds")

    names = ["f32", "tf32", "bf16", PEER]
    print(f"| Model | Folds | {' | '.join(f'{name}, ms' for name in names)} | Ratio in tf32 | In bf16 |")
    print("|---|" + "--:|" * (len(names) + 3))
    for (model, folds), columns in speeds.items():
        times = [
            f"{1000 * tokens_per_step / columns[name]:.2f}" if columns.get(name) else "" for name in names
        ]
        ratios = [
            f"{columns[name] / columns[PEER]:.1f}" if name in columns and PEER in columns else ""
            for name in ("tf32", "bf16")
        ]
        print(f"| `{model}` | {folds} | {' | '.join(times + ratios)} |")


if __name__ == "__main__":
    main()
