"""Records the ids and last hidden states that transformers gives with the real roberta-base."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import AutoModel, AutoTokenizer

NAME = "FacebookAI/roberta-base"
FILE = Path(__file__).resolve().parent.parent / "tests" / "fixtures" / "roberta-base.safetensors"
# The same texts and steps stand in tests/it/roberta_base.rs. The second is cut at 256 tokens.
CASES = [
    ('value = table["é"]', 1),
    ("with open(path) as file:\n    rows = json.load(file)\n" * 20, 51),
]


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    model = AutoModel.from_pretrained(NAME, add_pooling_layer=False).eval()
    saved = {}
    for index, (text, step) in enumerate(CASES):
        ids = tokenizer(text, truncation=True, max_length=256, return_tensors="pt").input_ids
        with torch.no_grad():
            states = model(ids).last_hidden_state[0]
        saved[f"ids.{index}"] = ids[0].float()
        saved[f"states.{index}"] = states[::step].flatten()
    save_file(saved, FILE)


if __name__ == "__main__":
    main()
