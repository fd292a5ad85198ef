"""Records the ids and last hidden states that transformers gives with the real roberta-base and t5-small."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import AutoModelForTextEncoding, AutoTokenizer

FOLDER = Path(__file__).resolve().parent.parent / "tests" / "fixtures"
# The same texts and steps stand in tests/it/published.rs. The second is cut at 256 tokens.
CASES = [
    ('value = table["é"]', 1),
    ("with open(path) as file:\n    rows = json.load(file)\n" * 20, 51),
]
CPP = ("int main() {\r\n\tif (a<b) cout << '\\n';\n}", 5)


def record(name: str, cases: list[tuple[str, int]]) -> None:
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForTextEncoding.from_pretrained(name).eval()
    saved = {}
    for index, (text, step) in enumerate(cases):
        ids = tokenizer(text, truncation=True, max_length=256, return_tensors="pt").input_ids
        with torch.no_grad():
            states = model(ids).last_hidden_state[0]
        saved[f"ids.{index}"] = ids[0].float()
        saved[f"states.{index}"] = states[::step].flatten()
    save_file(saved, FOLDER / f"{name.split('/')[1]}.safetensors")


if __name__ == "__main__":
    record("FacebookAI/roberta-base", CASES)
    record("google-t5/t5-small", [*CASES, CPP])
