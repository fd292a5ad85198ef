"""Times `catchwise bench` and the PyTorch peer in one run, one thread each, and prints their ratios.

Needs PyTorch. The peer's figure for a model is the best of its ways to handle ragged lengths.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path

PEER = Path(__file__).with_name("peer") / "torch_train.py"
AVX2_ONLY = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}
# Operations of the products with weights, for a token: forward, and twice that going back.
ENCODER = 6 * 2 * (4 * 200 * 200 + 2 * 200 * 800)
LSTM = 6 * 2 * 4 * 256 * (200 + 256)
OPERATIONS = {"proposed": ENCODER + LSTM, "transformer": ENCODER, "bilstm": LSTM}


def ours(command: list[str]) -> tuple[dict[tuple[str, str], float], float]:
    """Tokens a second by model and precision, and the core's peak in operations a second."""
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    speeds = {(row["model"], row["precision"]): row["tokens_per_second"] for row in rows}
    return speeds, float(re.findall(r"(\d+) GFLOP/s", done.stderr)[0]) * 1e9


def peer(arguments: list[str], environment: dict[str, str]) -> tuple[float, str]:
    command = [sys.executable, str(PEER), *arguments]
    output = subprocess.check_output(command, text=True, env=os.environ | environment)
    rows = [json.loads(line) for line in output.splitlines()]
    return max((float(row["tokens_per_second"]), str(row["way"])) for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="target/release/catchwise")
    parser.add_argument("--avx2", action="store_true", help="hold both sides to AVX2")
    args, for_peer = parser.parse_known_args()
    bench = [args.binary, "bench", *(["--instructions=avx2"] if args.avx2 else ["--device=cpu"])]
    speeds, peak = ours(bench)
    print(f"Peak in f32: {peak / 1e9:.0f} GFLOP/s\n")
    print("| Model | Precision | catchwise | PyTorch | Its best way | Ratio | Share of f32 peak |")
    print("|---|---|--:|--:|---|--:|--:|")
    for (model, precision), speed in speeds.items():
        arguments = ["--models", model, *for_peer, *(["--bf16"] if precision == "bf16" else [])]
        theirs, way = peer(arguments, AVX2_ONLY if args.avx2 else {})
        print(
            f"| `{model}` | {precision} | {speed:,.0f} | {theirs:,.0f} | {way} "
            f"| {speed / theirs:.1f} | {speed * OPERATIONS[model] / peak:.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
